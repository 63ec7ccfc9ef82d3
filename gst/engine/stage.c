#include "gst/engine/stage.h"

#include "gst/engine/memory.h"

void spf_stage_clear(SpfStage *self)
{
    g_clear_pointer(&self->plan, g_bytes_unref);
    g_clear_pointer(&self->side, g_bytes_unref);
    g_free(self->state);
    spf_bytes_clear(&self->history);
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
    const gboolean is_all = run->ends && !stage->history.size;
    gsize size = run->input ? gst_buffer_get_size(run->input) : 0;
    gpointer address;

    if (size && is_all && spf_buffer_device(run->input, &address) == run->backend) {
        span->input = address;
        span->input_on_device = TRUE;
    } else if (size && !spf_buffer_map(run->input, &run->map,
                                       in_place ? GST_MAP_READWRITE : GST_MAP_READ, error)) {
        return FALSE;
    } else if (is_all && (guintptr)run->map.data % sizeof(float) == 0) {
        span->input = run->map.data;
    } else {
        if (!spf_bytes_append(&stage->history, run->map.data, size, "a window of input", error))
            return FALSE;
        span->input = stage->history.data;
        size = stage->history.size;
    }
    span->input_first = stage->history_first;
    span->input_count = (gint64)(size / stage->unit_size);
    span->input_total = run->ends ? span->input_first + span->input_count : SPF_OPEN_ENDED;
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
    if (run->to_device && run->ends && !run->stage->produced)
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
    SpfStage *stage = run->stage;
    const SpfPlan *plan = spf_plan_of(stage->plan);
    const gboolean in_place = can_work_in_place(run);
    *span = (SpfSpan){.plan = plan, .pcm = stage->pcm, .state = stage->state, .seed = stage->seed};
    if (stage->side && plan->side_unit_size) {
        gsize size;
        span->side = g_bytes_get_data(stage->side, &size);
        span->side_count = (gint64)(size / plan->side_unit_size);
    }
    if (!locate_input(run, in_place, span, error))
        return FALSE;

    const gint64 arrived = span->input_first + span->input_count;
    const gint64 end =
        run->ends ? plan->geometry->length(plan, arrived) : plan->geometry->ready(plan, arrived);
    span->output_first = stage->produced;
    span->output_count = MAX(MIN(end, stage->end) - stage->produced, 0);

    if (plan->output_kind == SPF_OUTPUT_STATE)
        run->output = run->input ? gst_buffer_ref(run->input) : NULL;
    else if (span->output_count > 0 && !make_output(run, in_place, span, error))
        return FALSE;
    stage->produced = end;
    return TRUE;
}

/* Drops what no output needs any more, once that is half of the history, so that the copying costs
 * a constant for each unit. */
static void trim_history(SpfStage *stage)
{
    const SpfPlan *plan = spf_plan_of(stage->plan);
    const gint64 held = (gint64)(stage->history.size / stage->unit_size);
    const gint64 spent =
        CLAMP(plan->geometry->needs(plan, stage->produced) - stage->history_first, 0, held);
    if (2 * spent >= held) {
        spf_bytes_drop_first(&stage->history, spent * stage->unit_size);
        stage->history_first += spent;
    }
}

GstBuffer *spf_stage_end(SpfStageRun *run)
{
    if (run->map.memory)
        gst_buffer_unmap(run->input, &run->map);
    gst_clear_buffer(&run->input);
    if (run->stage->history.size)
        trim_history(run->stage);
    return run->output;
}
