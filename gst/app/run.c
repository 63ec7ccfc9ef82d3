/* Runs a line on whole inputs: one, or a batch. Or it plans a batch for a card. */
#include "gst/app/run.h"

#include "gst/app/batch.h"
#include "gst/app/block.h"
#include "gst/app/bridge.h"
#include "gst/app/call.h"
#include "gst/app/input.h"
#include "gst/engine/memory.h"
#include "gst/engine/piece.h"
#include "gst/system/pool.h"
#include "kernels/cuda/cuda.h"

/* One input, on its way through the line. */
typedef struct {
    SpfJob job;
    const SpeechfeatLine *line;
    const SpeechfeatInput *input;
    SpfOutputPlace place;
    gboolean only_load;             /* a card computes the whole batch at once */
    gboolean only_prepare, on_card; /* for a planned batch */

    SpfItem item;
    GError *error; /* one that already names the utterance, or is not its fault */
    GPtrArray *warnings;
} Task;

static void clear_task(gpointer data)
{
    Task *task = data;
    spf_item_clear(&task->item);
    g_clear_error(&task->error);
    g_clear_pointer(&task->warnings, g_ptr_array_unref);
}

typedef struct {
    SpfItem item;
    int count;
    GPtrArray **warnings;
} Received;

static gboolean receive_item(gpointer data, SpfItem *item)
{
    Received *received = data;
    if (received->count++ == 0) {
        received->item = *item;
        *item = (SpfItem){0};
    }
    return TRUE;
}

static void receive_warning(gpointer data, const char *warning)
{
    spf_collect_warning(((Received *)data)->warnings, warning);
}

/* Each utterance gets a new pipeline, because a stock element may remember the one before. */
static gboolean run_in_pipeline(Task *task, GError **error)
{
    Received received = {.warnings = &task->warnings};
    const SpfBridgeOptions options = {
        .take = receive_item, .warn = receive_warning, .owner = &received, .alone = TRUE};
    SpfBridge *bridge = spf_bridge_new(task->line, &options, error);
    const gboolean ok =
        bridge && spf_bridge_send(bridge, &task->item, error) && spf_bridge_finish(bridge, error);
    g_clear_pointer(&bridge, spf_bridge_free);

    spf_item_clear(&task->item);
    task->item = received.item;
    if (ok && received.count != 1)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "an element of the line drops or adds utterances");
    return ok;
}

static void prepare_item(Task *task)
{
    SpfItem *item = &task->item;
    item->on_card = task->on_card;
    if (spf_item_read_all(item, &item->error))
        spf_item_prepare(item, task->line->steps, 0);
}

static void run_task(SpfJob *job)
{
    Task *task = (Task *)job;
    spf_fork_yield();
    spf_input_load(task->input, task->line->needs_pipeline ? NULL : task->line->steps, &task->item);
    if (task->item.error || task->only_load)
        return;
    if (task->only_prepare)
        prepare_item(task);
    else if (task->line->needs_pipeline)
        run_in_pipeline(task, &task->error);
    else
        spf_items_run(&(SpfItem *){&task->item}, 1, task->line->steps, task->place, NULL,
                      &task->error);
}

/* Leaves the item with floats, or skipped with the format that it would have had. */
static gboolean conclude(Task *task, GPtrArray **warnings, GError **error)
{
    SpfItem *item = &task->item;
    if (task->error) {
        g_propagate_error(error, g_steal_pointer(&task->error));
        return FALSE;
    }
    if (item->error && !spf_utterance_skip(item->utterance, FALSE, &item->error)) {
        g_propagate_error(error, g_steal_pointer(&item->error));
        return FALSE;
    }
    if (item->error) {
        const SpfFormat input = item->format;
        spf_line_output_format(task->line->steps, &input, &item->format, NULL);
    }

    SpfWarnings teller = {.warn = spf_collect_warning, .owner = warnings};
    spf_item_tell_reading(item, &teller);
    if (item->saw_damage)
        spf_warnings_tell_damage(&teller, item->utterance);
    spf_warnings_tell(&teller, item->warning);
    for (int i = 0; spf_nth_warning(task->warnings, i); i++)
        spf_collect_warning(warnings, spf_nth_warning(task->warnings, i));
    return task->only_prepare || spf_item_convert_to_floats(item, error);
}

static gboolean check_line(const SpeechfeatLine *line, GError **error)
{
    return spf_app_line_check_single(line, error) && spf_app_line_check_independent(line, error);
}

static SpeechfeatBlock *run_one(Task *task, GError **error)
{
    g_autoptr(GPtrArray) warnings = NULL;
    if (!check_line(task->line, error))
        return NULL;
    run_task(&task->job);
    if (!conclude(task, &warnings, error))
        return NULL;
    SpfItem *item = &task->item;
    SpeechfeatBlock *block = spf_block_new(g_steal_pointer(&item->buffer), &item->format,
                                           item->utterance, 0, TRUE, error);
    if (block)
        block->warnings = g_steal_pointer(&warnings);
    return block;
}

SpeechfeatBlock *speechfeat_line_run(SpeechfeatLine *line, const SpeechfeatInput *input,
                                     GError **error)
{
    g_return_val_if_fail(line && input, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    Task task = {.line = line, .input = input, .place = SPF_OUTPUT_KEPT};
    GError *cause = NULL;
    SpeechfeatBlock *block = run_one(&task, &cause);
    clear_task(&task);
    return block ? block : spf_return_error(error, cause);
}

static int threads_of(const SpeechfeatLine *line)
{
    return line->steps->count ? line->steps->steps->settings->threads : 0;
}

static gboolean run_tasks(const SpeechfeatLine *line, GArray *tasks, int threads, GError **error)
{
    SpfQueue *queue = spf_queue_new(tasks->len > 1 ? threads : 1, NULL);
    for (guint i = 0; i < tasks->len; i++)
        spf_queue_push(queue, &g_array_index(tasks, Task, i).job);
    while (!spf_queue_is_empty(queue))
        spf_queue_pop(queue, TRUE);
    spf_queue_free(queue);
    if (!g_array_index(tasks, Task, 0).only_load)
        return TRUE;

    g_autofree SpfItem **items = g_new(SpfItem *, tasks->len);
    for (guint i = 0; i < tasks->len; i++)
        items[i] = &g_array_index(tasks, Task, i).item;
    return spf_items_run(items, tasks->len, line->steps, SPF_OUTPUT_RECYCLED, NULL, error);
}

static gboolean add_tasks(SpeechfeatBatch *batch, GArray *tasks, GError **error)
{
    for (guint i = 0; i < tasks->len; i++) {
        Task *task = &g_array_index(tasks, Task, i);
        if (!conclude(task, &batch->warnings, error))
            return spf_rethrow(error, "item %u: ", i);
        if (!spf_batch_add(batch, &task->item, TRUE, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean fill_batch(SpeechfeatBatch *batch, const SpeechfeatLine *line, GArray *tasks,
                           float pad_value, GError **error)
{
    if (!check_line(line, error) || !run_tasks(line, tasks, threads_of(line), error) ||
        !add_tasks(batch, tasks, error))
        return FALSE;
    if (!spf_batch_size(batch))
        return TRUE;
    batch->buffer = spf_buffer_new(spf_batch_size(batch), &batch->data, error);
    return batch->buffer && spf_batch_pack(batch, NULL, pad_value, error);
}

SpeechfeatBatch *speechfeat_line_run_batch(SpeechfeatLine *line, SpeechfeatInput *const *inputs,
                                           gint64 count, float pad_value, GError **error)
{
    g_return_val_if_fail(line && inputs && count > 0 && count <= G_MAXINT, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(GArray) tasks = g_array_sized_new(FALSE, FALSE, sizeof(Task), (guint)count);
    g_array_set_clear_func(tasks, clear_task);
    for (gint64 i = 0; i < count; i++) {
        const Task task = {.job = {.run = run_task},
                           .line = line,
                           .input = inputs[i],
                           .place = SPF_OUTPUT_RECYCLED,
                           .only_load = spf_line_on_gpu(line->steps) && !line->needs_pipeline};
        g_array_append_val(tasks, task);
    }

    g_autoptr(SpeechfeatBatch) batch = spf_batch_new();
    GError *cause = NULL;
    if (!fill_batch(batch, line, tasks, pad_value, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&batch);
}

gboolean spf_app_line_check_plannable(const SpeechfeatLine *line, GError **error)
{
    const char *obstacle = spf_app_line_cpu_only(line);
    if (obstacle)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "%s has no kernel for a GPU, so this line cannot work on data there; give "
                         "it the data on the host",
                         obstacle);
    return check_line(line, error);
}

SpfBackend *spf_open_card(int device, gint64 memory, GError **error)
{
    char number[16];
    SpfBackends backends;
    g_snprintf(number, sizeof(number), "%d", device);
    return spf_backends_open_cuda(&backends, number, memory, error) ? backends.all[0] : NULL;
}

SpfBackend *spf_app_line_open_card(const SpeechfeatLine *line, int device, GError **error)
{
    const SpfLine *steps = line->steps;
    const gint64 memory =
        steps->count ? steps->steps->settings->max_device_memory : (gint64)SPF_CUDA_DEFAULT_MEMORY;
    return spf_open_card(device, memory, error);
}

static gboolean locate_input(const SpfBatchRequest *request, Task *task, GError **error)
{
    const void *memory = spf_input_memory(task->input);
    if (!memory)
        return TRUE;
    const int card =
        request->all_on_card ? request->device : spf_card_locate(request->card, memory);
    task->on_card = card >= 0;
    if (task->on_card && card != request->device)
        return spf_throw(error, SPF_ERROR_FORMAT, "it is on card %d, not on card %d", card,
                         request->device);
    if (task->on_card && !spf_input_is_aligned(task->input))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "on a card, its address must be a multiple of the size of its values");
    return TRUE;
}

static gboolean is_slow_to_prepare(const SpfLine *line)
{
    for (guint i = 0; i < line->count; i++)
        if (line->steps[i].traits.is_slow_to_prepare)
            return TRUE;
    return FALSE;
}

SpeechfeatBatch *spf_plan_batch(SpeechfeatLine *line, const SpfBatchRequest *request,
                                GError **error)
{
    g_autoptr(GArray) tasks = g_array_sized_new(FALSE, FALSE, sizeof(Task), (guint)request->count);
    g_array_set_clear_func(tasks, clear_task);
    for (gint64 i = 0; i < request->count; i++) {
        Task task = {.job = {.run = run_task},
                     .line = line,
                     .input = request->inputs[i],
                     .only_prepare = TRUE};
        if (!locate_input(request, &task, error)) {
            g_prefix_error(error, "item %" G_GINT64_FORMAT ": ", i);
            return NULL;
        }
        g_array_append_val(tasks, task);
    }

    /* Most lines prepare a whole batch in less time than it takes to wake the workers. */
    const gboolean needs_workers = !request->all_on_card || is_slow_to_prepare(line->steps);
    g_autoptr(SpeechfeatBatch) batch = spf_batch_new_planned();
    if (!run_tasks(line, tasks, needs_workers ? threads_of(line) : 1, error) ||
        !add_tasks(batch, tasks, error) ||
        !spf_batch_plan(batch, request->card, request->pad_value, threads_of(line), error))
        return NULL;
    return g_steal_pointer(&batch);
}

SpeechfeatBatch *speechfeat_line_plan_batch(SpeechfeatLine *line, SpeechfeatInput *const *inputs,
                                            gint64 count, int device, float pad_value,
                                            GError **error)
{
    g_return_val_if_fail(line && inputs && count > 0 && count <= G_MAXINT && device >= 0, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpfBatchRequest request = {
        .inputs = inputs, .count = count, .device = device, .pad_value = pad_value};
    GError *cause = NULL;
    if (spf_app_line_check_plannable(line, &cause))
        request.card = spf_app_line_open_card(line, device, &cause);
    SpeechfeatBatch *batch = request.card ? spf_plan_batch(line, &request, &cause) : NULL;
    return batch ? batch : spf_return_error(error, cause);
}
