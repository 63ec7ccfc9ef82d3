#include "gst/engine/stage.h"

#include "gst/engine/memory.h"
#include "gst/system/bytes.h"

/* Pitch has a far larger state, of which one output reads little. */
#define MAX_PREFETCHED_STATE (16 << 10)

void spf_stage_clear(SpfStage *self)
{
    g_clear_pointer(&self->plan, g_bytes_unref);
    g_clear_pointer(&self->side, g_bytes_unref);
    g_free(self->state);
    spf_history_clear(&self->history);
}

static void begin_span(const SpfStage *stage, SpfSpan *span)
{
    const SpfPlan *plan = spf_plan_of(stage->plan);
    *span = (SpfSpan){.plan = plan, .pcm = stage->pcm, .state = stage->state, .seed = stage->seed};
    if (stage->side && plan->side_unit_size) {
        gsize size;
        span->side = g_bytes_get_data(stage->side, &size);
        span->side_count = (gint64)(size / plan->side_unit_size);
    }
}

/* Adds units to the history, and makes that the span's input. */
static gboolean keep_input(SpfStage *stage, const void *units, gint64 count, SpfSpan *span,
                           GError **error)
{
    SpfHistory *history = &stage->history;
    if (!spf_history_append(history, units, count, error))
        return FALSE;
    span->input = history->data;
    span->input_count = history->count;
    span->input_ring = history->window ? history->capacity : 0;
    return TRUE;
}

/* Gives a span that has its input all the outputs that this allows. */
static void claim_outputs(SpfStage *stage, gboolean ends, SpfSpan *span)
{
    const SpfPlan *plan = span->plan;
    const gint64 arrived = stage->history.first + span->input_count;
    const gint64 end =
        ends ? plan->geometry->length(plan, arrived) : plan->geometry->ready(plan, arrived);
    span->input_first = stage->history.first;
    span->input_total = ends ? arrived : SPF_OPEN_ENDED;
    span->output_first = stage->produced;
    span->output_count = MAX(MIN(end, stage->end) - stage->produced, 0);
    stage->produced = end;
}

gboolean spf_stage_take(SpfStage *stage, const void *units, gint64 count, SpfSpan *span,
                        GError **error)
{
    begin_span(stage, span);
    if (!keep_input(stage, units, count, span, error))
        return FALSE;
    claim_outputs(stage, FALSE, span);
    return TRUE;
}

void spf_stage_trim(SpfStage *stage)
{
    const SpfPlan *plan = spf_plan_of(stage->plan);
    if (stage->history.count)
        spf_history_release(&stage->history, plan->geometry->needs(plan, stage->produced));
}

void spf_stage_prefetch(const SpfStage *stage, gint64 count)
{
    const gsize state_size = spf_plan_of(stage->plan)->state_size;
    spf_history_prefetch(&stage->history, count);
    if (state_size)
        spf_prefetch(stage->state, MIN(state_size, MAX_PREFETCHED_STATE));
}

gint64 spf_stage_take_whole(SpfStage *stage, gint64 count, SpfSpan *span)
{
    begin_span(stage, span);
    span->input_count = count;
    claim_outputs(stage, TRUE, span);
    return stage->produced;
}

static gboolean can_work_in_place(const SpfStageRun *run)
{
    return run->stage->in_place && run->input && run->ends && !run->stage->history.data &&
           !run->kept && !run->backend->allocate && spf_buffer_can_overwrite(run->input);
}

/* Points the span at the stage's input: the buffer itself where possible, else the history. */
static gboolean locate_input(SpfStageRun *run, gboolean in_place, SpfSpan *span, GError **error)
{
    SpfStage *stage = run->stage;
    const gboolean is_all = run->ends && !stage->history.count;
    const gsize size = run->input ? gst_buffer_get_size(run->input) : 0;
    gpointer address;

    span->input_count = (gint64)(size / stage->history.unit_size);
    if (size && is_all && spf_buffer_device(run->input, &address) == run->backend) {
        span->input = address;
        span->input_on_device = TRUE;
        return TRUE;
    }
    if (size &&
        !spf_buffer_map(run->input, &run->map, in_place ? GST_MAP_READWRITE : GST_MAP_READ, error))
        return FALSE;
    if (!is_all || (guintptr)run->map.data % sizeof(float) != 0)
        return keep_input(stage, run->map.data, span->input_count, span, error);
    span->input = run->map.data;
    return TRUE;
}

static gboolean make_output(SpfStageRun *run, gboolean in_place, SpfSpan *span, GError **error)
{
    const gsize size = span->output_count * span->plan->output_dim * sizeof(float);
    gpointer data = NULL;
    if (in_place && span->input == run->map.data && size == run->map.size) {
        run->output = gst_buffer_ref(run->input);
        span->output = (float *)run->map.data;
        return TRUE;
    }
    /* Pieces are joined on the host, so only a whole utterance gains from staying on a device. */
    if (run->to_device && run->ends && span->output_first == 0)
        run->output = spf_device_buffer_new(run->backend, size, &data);
    span->output_on_device = run->output != NULL;
    if (!run->output && run->kept)
        run->output = spf_buffer_new_exact(size, &data, error);
    else if (!run->output)
        run->output = spf_buffer_new(size, &data, error);
    span->output = data;
    return run->output != NULL;
}

gboolean spf_stage_begin(SpfStageRun *run, SpfSpan *span, GError **error)
{
    const gboolean in_place = can_work_in_place(run);
    begin_span(run->stage, span);
    if (!locate_input(run, in_place, span, error))
        return FALSE;
    claim_outputs(run->stage, run->ends, span);

    if (span->plan->output_kind != SPF_OUTPUT_STATE)
        return span->output_count == 0 || make_output(run, in_place, span, error);
    run->output = run->input ? gst_buffer_ref(run->input) : NULL;
    return TRUE;
}

GstBuffer *spf_stage_end(SpfStageRun *run)
{
    if (run->map.memory)
        gst_buffer_unmap(run->input, &run->map);
    gst_clear_buffer(&run->input);
    spf_stage_trim(run->stage);
    return run->output;
}
