/* A thread that runs an epoch, pads its utterances into the planned batches, and keeps a few of
 * them ready. */
#include "gst/app/batch.h"
#include "gst/app/call.h"
#include "gst/app/catalogue.h"
#include "gst/app/epoch.h"
#include "gst/app/run.h"
#include "gst/engine/memory.h"
#include "kernels/cuda/cuda.h"

/* Batches and their utterances come back in bursts, which would overflow the usual store of idle
 * memory. */
#define RECYCLED_BATCHES 6

typedef struct {
    SpfSettings head;
    gint64 epoch, max_frames, max_length, max_device_memory;
    double max_cut;
    gboolean skip_overlong, plan;
    int prefetch, device;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption option_table[] = {
    {SPF_INT64("epoch", epoch, 0)},
    {SPF_INT64("max-frames", max_frames, 0)},
    {SPF_INT64("max-length", max_length, 0)},
    {SPF_DOUBLE("max-cut", max_cut, 0, 0, 1e9)},
    {SPF_BOOL("skip-overlong", skip_overlong, FALSE)},
    {SPF_BOOL("plan", plan, FALSE)},
    {SPF_INT("prefetch", prefetch, 2, 1, G_MAXINT)},
    {SPF_INT("device", device, -1, -1, G_MAXINT)},
    {SPF_INT64("max-device-memory", max_device_memory, SPF_CUDA_DEFAULT_MEMORY)},
    {0},
};

struct SpeechfeatLoader {
    Settings *settings;
    SpeechfeatLine *line;
    SpfCorpus *corpus;
    GArray *schedule;
    guint *variants; /* as in SpfEpoch */
    gint64 *sizes, batch_count;
    float pad_value;
    SpfBackend *device; /* or NULL */
    gboolean plans;     /* its batches are planned ones */
    SpfCancel cancel;
    GThread *thread;
    guint generation;

    /* For the thread that fills batches. */
    SpeechfeatBatch *filling;
    gint64 batch;    /* its number */
    guint position;  /* of the next utterance, in the schedule */
    gssize reserved; /* of recycled memory */
    gboolean told_cut;
    GError *failure;

    GMutex lock;
    GCond changed;
    GQueue ready;
    int ready_with_data;
    GPtrArray *warnings; /* for the next batch */
    GError *error;
    gboolean ended, stopped;
    gboolean card_full; /* the thread waits until the consumer asks for a batch */
    gboolean starved;   /* when it last did, there was none for it */
};

/* Waits until at most `most` batches with data are ready. FALSE if the loader is stopped. */
static gboolean wait_for_room(SpeechfeatLoader *self, int most)
{
    spf_fork_allow();
    g_mutex_lock(&self->lock);
    while (self->ready_with_data > most && !self->stopped)
        g_cond_wait(&self->changed, &self->lock);
    const gboolean stopped = self->stopped;
    g_mutex_unlock(&self->lock);
    spf_fork_forbid();
    return !stopped;
}

static gboolean allocate_on_host(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    const gssize wanted = (gssize)spf_batch_size(batch) * RECYCLED_BATCHES;
    if (wanted > self->reserved) {
        spf_buffers_reserve(wanted - self->reserved);
        self->reserved = wanted;
    }
    batch->buffer = spf_buffer_new(spf_batch_size(batch), &batch->data, error);
    return batch->buffer != NULL;
}

/* Only the consumer's thread can recall the batches that it has let go of. FALSE if the loader is
 * stopped. */
static gboolean wait_for_recall(SpeechfeatLoader *self, gboolean *starved)
{
    spf_info(SPF_LOG_APP, "the card is full; waiting until the next batch is asked for");
    spf_fork_allow();
    g_mutex_lock(&self->lock);
    self->card_full = TRUE;
    g_cond_broadcast(&self->changed);
    while (self->card_full && !self->stopped)
        g_cond_wait(&self->changed, &self->lock);
    const gboolean stopped = self->stopped;
    *starved = self->starved;
    g_mutex_unlock(&self->lock);
    spf_fork_forbid();
    return !stopped;
}

/* It fails only if the consumer waits for this very batch, and so holds all the others. */
static gboolean allocate_on_device(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    const gsize size = spf_batch_size(batch);
    SpfKernelError cause;
    gboolean starved = FALSE;
    for (;;) {
        if (!spf_cuda_lend(self->device, size, &batch->data, &cause))
            return spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
        if (batch->data)
            break;
        if (starved)
            return spf_throw(error, SPF_ERROR_FAILED,
                             "%s has no room for a batch of %" G_GSIZE_FORMAT " bytes; let go of "
                             "earlier batches, raise max_device_memory or lower max_frames",
                             self->device->name, size);
        if (!wait_for_recall(self, &starved))
            return FALSE;
    }
    batch->device = self->settings->device;
    batch->buffer = spf_device_buffer_wrap(self->device, size, batch->data);
    return TRUE;
}

static void take_warning(gpointer loader, const char *warning)
{
    SpeechfeatLoader *self = loader;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    spf_collect_warning(&self->warnings, warning);
}

static const char *key_at(const SpeechfeatLoader *self, guint position)
{
    const guint number = g_array_index(self->schedule, guint, position);
    return spf_catalogue_entry(self->corpus->catalogue, number)->key;
}

/* The most rows that each utterance of a batch may have. */
static gint64 room_in(const SpeechfeatBatch *batch, const Settings *settings)
{
    const gint64 room = settings->max_length ? settings->max_length : G_MAXINT64;
    return settings->max_frames ? MIN(room, settings->max_frames / batch->shape[0]) : room;
}

static void tell_cut(SpeechfeatLoader *self, const char *key, gint64 excess)
{
    if (self->told_cut)
        return;
    self->told_cut = TRUE;
    g_autofree char *warning =
        g_strdup_printf("utterance %s is a little longer than was planned, and loses its last "
                        "%" G_GINT64_FORMAT " frames to fit its batch; so may others",
                        key, excess);
    take_warning(self, warning);
}

/* A batch was planned from lengths that may be wrong. This keeps it within its limits. */
static gboolean fit_batch(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    const Settings *settings = self->settings;
    while (batch->shape[0] > 0 && batch->shape[1] > room_in(batch, settings)) {
        const guint index = spf_batch_longest(batch);
        const char *key = key_at(self, self->position - batch->lengths->len + index);
        const gint64 length = batch->shape[1], room = room_in(batch, settings);
        const double most = settings->max_cut * speechfeat_batch_get_frame_rate(batch);
        if ((double)(length - room) <= most && length - room < room) {
            tell_cut(self, key, length - room);
            spf_batch_cut(batch, index, room);
        } else if (settings->skip_overlong) {
            spf_batch_drop(batch, index,
                           g_strdup_printf("it has %" G_GINT64_FORMAT " frames, and its batch has "
                                           "room for %" G_GINT64_FORMAT "; the duration that "
                                           "it was planned with is wrong",
                                           length, room));
        } else {
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "the batch with utterance %s exceeds %s, because the corpus has "
                             "changed since its lengths were read, or its header is wrong",
                             key, room == settings->max_length ? "max_length" : "max_frames");
        }
    }
    return TRUE;
}

static gboolean complete_batch(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    if (self->plans)
        return spf_batch_plan(batch, self->device, self->pad_value, 1, error);
    return (self->device ? allocate_on_device : allocate_on_host)(self, batch, error) &&
           spf_batch_pack(batch, self->device, self->pad_value, error);
}

static gboolean queue_batch(SpeechfeatLoader *self, GError **error)
{
    g_autoptr(SpeechfeatBatch) batch = g_steal_pointer(&self->filling);
    if (!fit_batch(self, batch, error))
        return FALSE;
    if (spf_batch_size(batch) > 0 &&
        (!wait_for_room(self, self->settings->prefetch - 1) || !complete_batch(self, batch, error)))
        return FALSE;

    spf_debug(SPF_LOG_APP, "batch %" G_GINT64_FORMAT " is ready, with %u utterances", self->batch,
              batch->lengths->len);
    self->batch++;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    batch->warnings = g_steal_pointer(&self->warnings);
    self->ready_with_data += spf_batch_size(batch) > 0;
    g_queue_push_tail(&self->ready, g_steal_pointer(&batch));
    g_cond_broadcast(&self->changed);
    return TRUE;
}

static const char *next_key(const SpeechfeatLoader *self)
{
    return self->position < self->schedule->len ? key_at(self, self->position) : NULL;
}

static gboolean is_next(const SpeechfeatLoader *self, const char *key)
{
    if (!key || !next_key(self))
        return FALSE;
    return self->variants ? g_str_has_suffix(key, next_key(self))
                          : g_str_equal(key, next_key(self));
}

static gboolean add_item(SpeechfeatLoader *self, SpfItem *item, GError **error)
{
    const SpfUtterance *utterance = item->utterance;
    if (!is_next(self, utterance->key))
        return spf_throw(error, SPF_ERROR_FAILED,
                         "utterance %s came out of turn; an element of the line drops, adds or "
                         "renames utterances",
                         GST_STR_NULL(utterance->key));
    self->position++;
    if (!self->filling)
        self->filling = self->plans ? spf_batch_new_planned() : spf_batch_new();

    const gint64 size = self->sizes[self->batch];
    const gboolean gets_row = size > 0 && !utterance->skipped && utterance->length > 0;
    if ((gets_row && !spf_item_convert_to_floats(item, error)) ||
        !spf_batch_add(self->filling, item, gets_row, error))
        return FALSE;
    /* The last batch waits for the end of the run, which may still show that it is wrong. */
    if (self->filling->lengths->len < ABS(size) || !next_key(self))
        return TRUE;
    return queue_batch(self, error);
}

static gboolean take_item(gpointer loader, SpfItem *item)
{
    SpeechfeatLoader *self = loader;
    return !self->failure && add_item(self, item, &self->failure);
}

static void stop(gpointer loader)
{
    SpeechfeatLoader *self = loader;
    spf_cancel(&self->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->stopped = TRUE;
    g_cond_broadcast(&self->changed);
}

static gpointer run(gpointer loader)
{
    SpeechfeatLoader *self = loader;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfEpoch epoch = {.line = self->line,
                            .corpus = self->corpus,
                            .schedule = self->schedule,
                            .variants = self->variants,
                            .epoch = self->settings->epoch,
                            .to_device = self->device != NULL,
                            .only_prepares = self->plans,
                            .cancel = &self->cancel,
                            .take = take_item,
                            .warn = take_warning,
                            .stop = stop,
                            .owner = self};
    GError *error = NULL;
    const gboolean ok = spf_epoch_run(&epoch, &error);
    if (ok && next_key(self))
        error = g_error_new(SPF_ERROR, SPF_ERROR_FAILED,
                            "an element of the line drops utterance %s", next_key(self));
    else if (ok && self->filling && !self->failure)
        queue_batch(self, &error);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->error = error ? error : g_steal_pointer(&self->failure);
    self->ended = TRUE;
    g_cond_broadcast(&self->changed);
    return NULL;
}

static gboolean check_sizes(const SpeechfeatLoader *self, GError **error)
{
    gint64 left = self->schedule->len;
    for (gint64 i = 0; i < self->batch_count && left >= 0; i++)
        left = self->sizes[i] && self->sizes[i] >= -left ? left - ABS(self->sizes[i]) : -1;
    if (left != 0)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the sizes must not be 0, and must add up to the %u keys",
                         self->schedule->len);
    return TRUE;
}

static gboolean can_plan(const SpeechfeatLine *line, const SpfBackend *card)
{
    if (line->dependence || spf_app_line_cpu_only(line))
        return FALSE;
    for (guint i = 0; i < line->steps->count; i++) {
        const SpfBackends *backends = &line->steps->steps[i].backends;
        if (backends->count != 1 || backends->all[0] != card)
            return FALSE;
    }
    return TRUE;
}

static gboolean open_device(SpeechfeatLoader *self, GError **error)
{
    self->device = spf_open_card(self->settings->device, self->settings->max_device_memory, error);
    if (!self->device)
        return spf_rethrow(error, "backend=cuda: ");
    self->plans = self->settings->plan && can_plan(self->line, self->device);
    spf_info(SPF_LOG_APP, "batches are %s for %s", self->plans ? "planned" : "computed ahead",
             self->device->name);
    if (!self->plans)
        spf_cuda_expect_batches(self->device, 1);
    return TRUE;
}

static gboolean schedule_keys(SpeechfeatLoader *self, const char *const *keys, GError **error)
{
    if (!spf_app_line_check_single(self->line, error))
        return FALSE;
    self->schedule = spf_schedule_keys(self->corpus->catalogue, keys, error);
    if (self->schedule && spf_app_line_expands(self->line))
        self->variants = g_new0(guint, self->schedule->len + 1);
    return self->schedule != NULL;
}

static gboolean schedule_numbers(SpeechfeatLoader *self, const gint64 *numbers, gint64 count,
                                 GError **error)
{
    const gint64 variants = speechfeat_line_get_variants(self->line);
    self->schedule = g_array_sized_new(FALSE, FALSE, sizeof(guint), (guint)count);
    if (spf_app_line_expands(self->line))
        self->variants = g_new(guint, count + 1);
    for (gint64 i = 0; i < count; i++) {
        if (numbers[i] < 0 || numbers[i] / variants >= self->corpus->catalogue->entries->len)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "there is no utterance number %" G_GINT64_FORMAT, numbers[i]);
        const guint entry = (guint)(numbers[i] / variants);
        g_array_append_val(self->schedule, entry);
        if (self->variants)
            self->variants[i] = (guint)(numbers[i] % variants);
    }
    return TRUE;
}

static gboolean start(SpeechfeatLoader *self, const char *const *options, GError **error)
{
    static const SpfOptionSet set = {
        .name = "a loader", .size = sizeof(Settings), .tables = {option_table}};
    g_autoptr(SpfValues) values = spf_values_new();
    if (!spf_parse_options(values, &set, options, error))
        return FALSE;
    self->settings = spf_settings_new(&set, NULL, values, error);
    if (!self->settings)
        return FALSE;
    if (!check_sizes(self, error) || (self->settings->device >= 0 && !open_device(self, error)))
        return FALSE;

    spf_info(SPF_LOG_APP, "loading %u utterances in %" G_GINT64_FORMAT " batches",
             self->schedule->len, self->batch_count);
    self->thread = g_thread_try_new("speechfeat", run, self, error);
    return self->thread != NULL;
}

static SpeechfeatLoader *make_loader(SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                                     const gint64 *sizes, gint64 count, float pad_value)
{
    SpeechfeatLoader *self = g_new0(SpeechfeatLoader, 1);
    self->line = spf_app_line_ref(line);
    self->corpus = spf_corpus_ref(spf_corpus_of(catalogue));
    self->sizes = g_memdup2(sizes, count * sizeof(gint64));
    self->batch_count = count;
    self->pad_value = pad_value;
    self->generation = spf_fork_generation();
    spf_cancel_init(&self->cancel);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    return self;
}

SpeechfeatLoader *speechfeat_loader_new(SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                                        const char *const *keys, const gint64 *sizes, gint64 count,
                                        float pad_value, const char *const *options, GError **error)
{
    g_return_val_if_fail(line && catalogue && keys && (count == 0 || (count > 0 && sizes)), NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(SpeechfeatLoader) self = make_loader(line, catalogue, sizes, count, pad_value);
    GError *cause = NULL;
    if (!schedule_keys(self, keys, &cause) || !start(self, options, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&self);
}

SpeechfeatLoader *speechfeat_loader_new_numbered(SpeechfeatLine *line,
                                                 SpeechfeatCatalogue *catalogue,
                                                 const gint64 *numbers, gint64 number_count,
                                                 const gint64 *sizes, gint64 count, float pad_value,
                                                 const char *const *options, GError **error)
{
    g_return_val_if_fail(line && catalogue && (count == 0 || (count > 0 && sizes)), NULL);
    g_return_val_if_fail(number_count == 0 || (number_count > 0 && numbers), NULL);
    g_return_val_if_fail(number_count < G_MAXUINT, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(SpeechfeatLoader) self = make_loader(line, catalogue, sizes, count, pad_value);
    GError *cause = NULL;
    if (!schedule_numbers(self, numbers, number_count, &cause) || !start(self, options, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&self);
}

/* On the consumer's thread, which is not capturing a CUDA graph while it asks for a batch. */
static gboolean recall_batches(SpeechfeatLoader *self, GError **error)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_mutex_lock(&self->lock);
    const gboolean needed = self->card_full;
    g_mutex_unlock(&self->lock);
    SpfKernelError cause;
    if (!spf_cuda_recall(self->device, needed, &cause))
        return spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
    if (needed) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        self->card_full = FALSE;
        self->starved = !self->ready.length;
        g_cond_broadcast(&self->changed);
    }
    return TRUE;
}

/* Waits for a batch, the end or the deadline. FALSE if the card is found full before that. */
static gboolean wait_for_batch(SpeechfeatLoader *self, gint64 deadline)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    while (!self->ready.length && !self->ended) {
        if (self->card_full)
            return FALSE;
        if (!g_cond_wait_until(&self->changed, &self->lock, deadline))
            break;
    }
    return TRUE;
}

SpeechfeatBatch *speechfeat_loader_next(SpeechfeatLoader *self, gint64 timeout, GError **error)
{
    if (self->generation != spf_fork_generation())
        return spf_return_error(error,
                                g_error_new(SPF_ERROR, SPF_ERROR_FAILED,
                                            "this loader's thread stayed in the process that "
                                            "forked this one; make a new loader"));
    const gint64 now = g_get_monotonic_time();
    const gint64 deadline = timeout < 0 || timeout > G_MAXINT64 - now ? G_MAXINT64 : now + timeout;
    do {
        GError *cause = NULL;
        if (self->device && !self->plans && !recall_batches(self, &cause))
            return spf_return_error(error, cause);
    } while (!wait_for_batch(self, deadline));

    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    SpeechfeatBatch *batch = g_queue_pop_head(&self->ready);
    if (!batch)
        return self->error ? spf_return_error(error, g_error_copy(self->error)) : NULL;
    self->ready_with_data -= spf_batch_size(batch) > 0;
    g_cond_broadcast(&self->changed);
    return batch;
}

void speechfeat_loader_free(SpeechfeatLoader *self)
{
    /* In a forked child there is no thread to stop, and what it was changing is half changed. */
    if (!self || self->generation != spf_fork_generation())
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    stop(self);
    if (self->thread) {
        spf_fork_allow();
        g_thread_join(self->thread);
        spf_fork_forbid();
    }
    g_queue_clear_full(&self->ready, (GDestroyNotify)speechfeat_batch_free);
    speechfeat_batch_free(self->filling);
    spf_buffers_reserve(-self->reserved);
    if (self->device && !self->plans)
        spf_cuda_expect_batches(self->device, -1);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_clear_error(&self->error);
    g_clear_error(&self->failure);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    spf_cancel_clear(&self->cancel);
    g_free(self->sizes);
    g_free(self->variants);
    g_clear_pointer(&self->schedule, g_array_unref);
    g_clear_pointer(&self->settings, spf_settings_unref);
    spf_corpus_unref(self->corpus);
    speechfeat_line_free(self->line);
    g_free(self);
}
