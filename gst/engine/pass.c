#include "gst/engine/pass.h"

#include "gst/base/messages.h"
#include "gst/engine/memory.h"

#include <stdlib.h>

#define MAX_STAGES 6

typedef struct {
    SpfSharedPlan *plan;
    SpfDeriveFunc derive;
    gconstpointer settings;
    SpfPcm pcm;
    int dim;
    gsize unit_size;
    gpointer state;

    GString *history; /* input from unit history_first on*/
    gint64 history_first;
    gint64 produced;
} Stage;

struct SpfChain {
    SpfPcm pcm; /* what the next stage to be added will read */
    int dim;
    guint64 seed;
    gboolean saw_damage;
    const double *stats;
    int count;
    Stage stages[MAX_STAGES];
};

/* One feed's pass through one stage. */
typedef struct {
    SpfFeed *feed;
    Stage *stage;
    GstMapInfo map;
    GstBuffer *output;
} Step;

SpfSharedPlan *spf_plan_share(SpfPlan *plan, const SpfKernelError *cause, GError **error)
{
    if (plan)
        return g_bytes_new_with_free_func(plan, plan->size, free, plan);
    (void)spf_throw_kernel(error, SPF_ERROR_SETTINGS, cause);
    return NULL;
}

SpfChain *spf_chain_new(const SpfFormat *input, guint64 seed)
{
    SpfChain *chain = g_new0(SpfChain, 1);
    chain->pcm = input->pcm;
    chain->dim = input->dim;
    chain->seed = seed;
    return chain;
}

void spf_chain_free(SpfChain *chain)
{
    for (Stage *stage = chain->stages; stage < chain->stages + chain->count; stage++) {
        g_clear_pointer(&stage->plan, g_bytes_unref);
        g_free(stage->state);
        if (stage->history)
            g_string_free(stage->history, TRUE);
    }
    g_free(chain);
}

void spf_chain_set_channel(SpfChain *chain, int channel)
{
    chain->pcm.channel = channel;
}

static Stage *add_stage(SpfChain *chain)
{
    g_assert(chain->count < MAX_STAGES);
    Stage *stage = &chain->stages[chain->count++];
    stage->pcm = chain->pcm;
    stage->dim = chain->dim;
    stage->unit_size = spf_format_unit_size(&(SpfFormat){.dim = chain->dim, .pcm = chain->pcm});
    return stage;
}

void spf_chain_add(SpfChain *chain, SpfSharedPlan *shared)
{
    const SpfPlan *plan = spf_plan_of(shared);
    Stage *stage = add_stage(chain);
    stage->plan = g_bytes_ref(shared);
    stage->state = g_malloc0(plan->state_size);
    if (plan->output_kind == SPF_OUTPUT_AUDIO)
        chain->pcm = (SpfPcm){SPF_F32, plan->output_dim, 0};
    else if (plan->output_dim)
        chain->dim = plan->output_dim;
}

gboolean spf_chain_take(SpfChain *chain, SpfPlan *plan, const SpfKernelError *cause, GError **error)
{
    g_autoptr(GBytes) shared = spf_plan_share(plan, cause, error);
    if (shared)
        spf_chain_add(chain, shared);
    return shared != NULL;
}

void spf_chain_add_derived(SpfChain *chain, SpfDeriveFunc derive, gconstpointer settings)
{
    Stage *stage = add_stage(chain);
    stage->derive = derive;
    stage->settings = settings;
}

gboolean spf_chain_waits_for_end(const SpfChain *chain)
{
    for (int i = 0; i < chain->count; i++)
        if (chain->stages[i].derive)
            return TRUE;
    return FALSE;
}

gint64 spf_chain_length(const SpfChain *chain, gint64 length)
{
    for (int i = 0; i < chain->count; i++) {
        const SpfPlan *plan = chain->stages[i].plan ? spf_plan_of(chain->stages[i].plan) : NULL;
        length = plan ? plan->geometry->length(plan, length) : length;
    }
    return length;
}

gint64 spf_chain_delay(const SpfChain *chain)
{
    const gint64 many = 1 << 30;
    double delay = 0, inputs_per_unit = 1;
    for (int i = 0; i < chain->count && chain->stages[i].plan; i++) {
        const SpfPlan *plan = spf_plan_of(chain->stages[i].plan);
        delay += inputs_per_unit * (double)plan->delay;
        inputs_per_unit *= (double)many / (double)plan->geometry->length(plan, many);
    }
    return llround(delay);
}

const double *spf_chain_stats(const SpfChain *chain)
{
    return chain->stats;
}

gboolean spf_chain_saw_damage(const SpfChain *chain)
{
    return chain->saw_damage;
}

/* Points the span at the stage's input: the buffer itself where possible, else the history. */
static gboolean gather_input(Step *step, SpfBackend *backend, gboolean in_place, SpfSpan *span)
{
    Stage *stage = step->stage;
    GstBuffer *buffer = step->feed->buffer;
    const gboolean alone = !stage->history || !stage->history->len;
    gsize size = buffer ? gst_buffer_get_size(buffer) : 0;
    gpointer address;

    if (size && alone && step->feed->ends && spf_buffer_device(buffer, &address) == backend) {
        span->input = address;
        span->input_on_device = TRUE;
    } else if (size &&
               !gst_buffer_map(buffer, &step->map, in_place ? GST_MAP_READWRITE : GST_MAP_READ)) {
        return FALSE;
    } else if (alone && step->feed->ends && (guintptr)step->map.data % sizeof(float) == 0) {
        span->input = step->map.data;
    } else {
        if (!stage->history)
            stage->history = g_string_new(NULL);
        if (size)
            g_string_append_len(stage->history, (const char *)step->map.data, (gssize)size);
        span->input = stage->history->str;
        size = stage->history->len;
    }
    span->input_first = stage->history_first;
    span->input_count = (gint64)(size / stage->unit_size);
    span->input_total = step->feed->ends ? span->input_first + span->input_count : SPF_OPEN_ENDED;
    return TRUE;
}

static gboolean can_work_in_place(const Step *step, SpfBackend *backend)
{
    const Stage *stage = step->stage;
    GstBuffer *buffer = step->feed->buffer;
    return (stage->derive || spf_plan_of(stage->plan)->kernel == SPF_KERNEL_AFFINE) && buffer &&
           step->feed->ends && !stage->history && !backend->allocate &&
           gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer);
}

/* Prepares the span, whose output_count is 0 if there is nothing to compute. */
static gboolean begin_step(Step *step, SpfBackend *backend, gboolean last, SpfSpan *span,
                           GError **error)
{
    SpfFeed *feed = step->feed;
    Stage *stage = step->stage;
    const gboolean in_place = can_work_in_place(step, backend);
    *span = (SpfSpan){.pcm = stage->pcm, .state = stage->state, .seed = feed->chain->seed};
    if (!gather_input(step, backend, in_place, span))
        return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");

    const gint64 arrived = span->input_first + span->input_count;
    if (stage->derive && feed->ends && arrived) {
        const SpfWholeInput input = {stage->settings, feed->chain->stats, stage->dim, arrived,
                                     feed->chain->seed};
        SpfKernelError cause;
        if (!(stage->plan = spf_plan_share(stage->derive(&input, &cause), &cause, error)))
            return FALSE;
    }
    if (!stage->plan)
        return TRUE;

    const SpfPlan *plan = span->plan = spf_plan_of(stage->plan);
    const SpfGeometry *geometry = plan->geometry;
    span->output_first = stage->produced;
    span->output_count =
        (feed->ends ? geometry->length : geometry->ready)(plan, arrived) - stage->produced;
    const gsize size = span->output_count * plan->output_dim * sizeof(float);
    gpointer output = NULL;

    if (!plan->output_dim) {
        step->output = feed->buffer ? gst_buffer_ref(feed->buffer) : NULL;
        feed->chain->stats = stage->state;
    } else if (last && feed->destination) {
        output = feed->destination;
    } else if (size && in_place && span->input == step->map.data && size == step->map.size) {
        step->output = gst_buffer_ref(feed->buffer);
        output = step->map.data;
    } else if (size) {
        if (feed->ends && !stage->produced && (feed->to_device || !last))
            step->output = spf_device_buffer_new(backend, size, &output);
        span->output_on_device = step->output != NULL;
        if (!step->output)
            step->output = spf_buffer_new(size, &output);
    }
    span->output = output;
    stage->produced += span->output_count;
    return TRUE;
}

/* Drops what no output needs any more, once that is half of the history, so that the copying costs
 * a constant for each unit. */
static void trim_history(Stage *stage)
{
    const SpfPlan *plan = spf_plan_of(stage->plan);
    const gint64 held = (gint64)(stage->history->len / stage->unit_size);
    const gint64 spent =
        CLAMP(plan->geometry->needs(plan, stage->produced) - stage->history_first, 0, held);
    if (2 * spent >= held) {
        g_string_erase(stage->history, 0, (gssize)(spent * stage->unit_size));
        stage->history_first += spent;
    }
}

static void end_step(Step *step)
{
    if (step->map.memory)
        gst_buffer_unmap(step->feed->buffer, &step->map);
    gst_clear_buffer(&step->feed->buffer);
    step->feed->buffer = step->output;
    if (step->stage->history && step->stage->plan)
        trim_history(step->stage);
}

/* Spans of one kind go to the back end together. */
static gboolean run_spans(SpfBackend *backend, SpfSpan *spans, Step **owners, guint count,
                          GError **error)
{
    for (guint first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && spans[end].plan->kernel == spans[first].plan->kernel;)
            end++;
        SpfKernelError cause;
        if (!backend->run(backend, spans + first, end - first, &cause))
            return spf_throw(error, SPF_ERROR_FAILED, "%s: %s", backend->name, cause.message);
    }
    for (guint i = 0; i < count; i++)
        owners[i]->feed->chain->saw_damage |= spans[i].saw_non_finite;
    return TRUE;
}

/* The last three arrays are room for `count` each. */
static gboolean feed_all(SpfBackend *backend, SpfFeed *const *feeds, guint count, Step *steps,
                         Step **owners, SpfSpan *spans, GError **error)
{
    gboolean ok = TRUE;

    /* Chains are lined up at their ends, because it is a first stage, resampling, that some lack.
     */
    for (int left = MAX_STAGES; ok && left > 0; left--) {
        guint step_count = 0, span_count = 0;
        for (guint i = 0; ok && i < count; i++) {
            SpfChain *chain = feeds[i]->chain;
            if (chain->count < left || (!feeds[i]->buffer && !feeds[i]->ends))
                continue;
            Step *step = &steps[step_count++];
            *step = (Step){feeds[i], &chain->stages[chain->count - left]};
            ok = begin_step(step, backend, left == 1, &spans[span_count], error);
            if (ok && spans[span_count].output_count > 0)
                owners[span_count++] = step;
        }
        ok = ok && run_spans(backend, spans, owners, span_count, error);
        for (guint i = 0; i < step_count; i++)
            end_step(&steps[i]);
    }
    return ok;
}

gboolean spf_chains_feed(SpfBackend *backend, SpfFeed *const *feeds, guint count, GError **error)
{
    if (count == 1)
        return feed_all(backend, feeds, 1, &(Step){0}, &(Step *){NULL}, &(SpfSpan){0}, error);
    g_autofree Step *steps = g_new(Step, count);
    g_autofree Step **owners = g_new(Step *, count);
    g_autofree SpfSpan *spans = g_new(SpfSpan, count);
    return feed_all(backend, feeds, count, steps, owners, spans, error);
}
