#include "gst/engine/line.h"

#include "gst/store/frontend.h"
#include "kernels/random.h"

SpfLine *spf_line_new(void)
{
    return g_atomic_rc_box_new0(SpfLine);
}

SpfLine *spf_line_ref(SpfLine *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_line(gpointer data)
{
    SpfLine *self = data;
    for (guint i = 0; i < self->count; i++) {
        spf_settings_unref(self->steps[i].settings);
        g_clear_pointer(&self->steps[i].front_end, g_ref_string_release);
    }
    g_free(self->steps);
}

void spf_line_unref(SpfLine *self)
{
    g_atomic_rc_box_release_full(self, clear_line);
}

static void append_step(SpfLine *self, const SpfStep *step)
{
    self->steps = g_renew(SpfStep, self->steps, self->count + 1);
    self->steps[self->count++] = *step;
    spf_settings_ref(step->settings);
    if (step->front_end)
        g_ref_string_acquire(step->front_end);
}

static void set_settings(SpfStep *step, gpointer settings)
{
    const SpfOperation *operation = step->operation;
    const SpfOption *seed = spf_option_find(&operation->options, "seed");
    step->settings = settings;
    step->traits = (SpfTraits){.variants = 1, .silence = NAN};
    step->seed = seed ? G_STRUCT_MEMBER(gint64, settings, seed->offset) : 0;
    if (operation->get_traits)
        operation->get_traits(settings, &step->traits);
}

gboolean spf_line_append(SpfLine *self, const SpfOperation *operation, gpointer settings,
                         GError **error)
{
    if (!spf_backends_check(settings, error))
        return FALSE;
    SpfStep step = {.operation = operation, .log = spf_debug_category(operation->options.name)};
    set_settings(&step, settings);
    append_step(self, &step);
    return TRUE;
}

SpfLine *spf_line_revise(const SpfLine *self, gpointer settings)
{
    SpfLine *revised = spf_line_new();
    SpfStep step = self->steps[0];
    set_settings(&step, settings);
    append_step(revised, &step);
    return revised;
}

static void record_step(const SpfStep *step, SpfProvenance *provenance)
{
    SpfRecordedElement *record = spf_settings_record(step->settings, provenance);
    record->backend = step->backends.name;
    record->on_gpu = step->backends.on_gpu;
    record->cufft = step->backends.cufft;
    const SpfOperation *operation = step->operation;
    record->shapes_features =
        operation->output == SPF_FEATURES && !operation->augments && !operation->observes;
    record->is_front_end = record->shapes_features && operation->input == SPF_AUDIO;
}

gboolean spf_line_place(SpfLine *self, SpfPlacement *placement, SpfProvenance *upstream,
                        char **notice, GError **error)
{
    for (guint i = 0; i < self->count; i++) {
        SpfStep *step = &self->steps[i];
        if (!spf_backends_choose(&step->backends, step->settings, step->traits.spectral, placement,
                                 notice, error))
            return FALSE;
        step->ordinal = spf_provenance_count(upstream, step->operation->options.name);
        g_autofree char *front_end = spf_front_end_describe(upstream);
        if (front_end && !step->front_end)
            step->front_end = g_ref_string_new(front_end);
        record_step(step, upstream);
    }
    return TRUE;
}

void spf_line_record(const SpfLine *self, SpfProvenance *provenance)
{
    for (guint i = 0; i < self->count; i++)
        record_step(&self->steps[i], provenance);
}

SpfLine *spf_line_slice(const SpfLine *self, guint first, guint count)
{
    SpfLine *slice = spf_line_new();
    for (guint i = first; i < first + count; i++)
        append_step(slice, &self->steps[i]);
    return slice;
}

gboolean spf_line_needs_length(const SpfLine *self)
{
    for (guint i = 0; i < self->count; i++)
        if (self->steps[i].traits.needs_length)
            return TRUE;
    return FALSE;
}

guint spf_line_find_needs_results(const SpfLine *self, guint first)
{
    while (first < self->count && !self->steps[first].traits.needs_results)
        first++;
    return MIN(first, self->count);
}

gboolean spf_line_on_gpu(const SpfLine *self)
{
    for (guint i = 0; i < self->count; i++)
        if (self->steps[i].backends.on_gpu)
            return TRUE;
    return FALSE;
}

/* Replaces the step's input format by its output's. */
static gboolean map_format(const SpfStep *step, SpfFormat *format, GError **error)
{
    const SpfOperation *operation = step->operation;
    const SpfFormat input = *format;
    if (spf_format_media(&input) != operation->input)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s takes %s, not %s", operation->options.name,
                         spf_media_name(operation->input),
                         spf_media_name(spf_format_media(&input)));
    return operation->output_format(step->settings, &input, format, error);
}

gboolean spf_line_output_format(const SpfLine *self, const SpfFormat *input, SpfFormat *output,
                                GError **error)
{
    *output = *input;
    for (guint i = 0; i < self->count; i++)
        if (!map_format(&self->steps[i], output, error))
            return FALSE;
    return TRUE;
}

static void add_prefix(char **name, const char *prefix)
{
    g_autofree char *old = *name;
    *name = g_strconcat(prefix, old, NULL);
}

static void name_variant(const SpfStep *step, SpfUtterance *utterance, guint variant)
{
    if (!step->operation->variant_prefix)
        return;
    g_autofree char *prefix = step->operation->variant_prefix(step->settings, variant);
    if (prefix)
        add_prefix(utterance->key ? &utterance->key : &utterance->prefix, prefix);
    if (prefix && utterance->speaker)
        add_prefix(&utterance->speaker, prefix);
    /* A run can only be resumed once all the variants of a list entry are written. */
    if (variant + 1 < step->traits.variants)
        utterance->checkpoint = 0;
}

/* Stored features depend on this formula. */
static guint64 seed_for(const SpfStep *step, const SpfUtterance *utterance)
{
    guint64 seed = spf_random_mix(spf_random_mix(0, step->seed), utterance->epoch);
    seed = spf_random_mix_string(seed, utterance->key ? utterance->key : "");
    seed = spf_random_mix_string(seed, step->operation->options.name);
    return spf_random_mix(seed, step->ordinal);
}

gboolean spf_line_window(const SpfLine *self, const SpfUtterance *utterance,
                         const SpfFormat *format, SpfRange *window)
{
    const SpfStep *step = self->steps;
    if (!self->count || !step->operation->window)
        return FALSE;
    *window = step->operation->window(step->settings, seed_for(step, utterance), format->rate_n,
                                      utterance->length);
    return window->count < utterance->length;
}

static gboolean prepare_step(const SpfStep *step, const SpfLineInput *input, SpfPrepared *prepared,
                             GError **error)
{
    SpfUtterance *utterance = prepared->utterance;
    const SpfFormat format = prepared->format;
    const gint64 length = spf_pass_length(prepared->pass);
    if (!map_format(step, &prepared->format, error))
        return FALSE;

    SpfRequest request = {.settings = step->settings,
                          .input = &format,
                          .variant = input->variant,
                          .seed = seed_for(step, utterance),
                          .live = input->live,
                          .length_only = input->length_only,
                          .history = input->history,
                          .front_end = step->front_end,
                          .log = step->log,
                          .utterance = utterance,
                          .pass = prepared->pass,
                          .time_scale = 1};
    spf_pass_begin_operation(prepared->pass, &step->backends, request.seed);
    if (!step->operation->prepare(&request, error))
        return FALSE;
    prepared->time_scale *= request.time_scale;

    const gboolean gives_features = prepared->format.dim > 0;
    spf_utterance_set_length(utterance, &prepared->format, spf_pass_length(prepared->pass));
    if (spf_pass_true_length(prepared->pass) >= 0)
        spf_set_true_length(utterance, spf_pass_true_length(prepared->pass));
    if (length >= 0 && !format.dim)
        utterance->duration = gives_features
                                  ? spf_format_seconds(&format, length)
                                  : spf_format_seconds(&prepared->format, utterance->length);
    else if (utterance->duration > 0)
        utterance->duration /= request.time_scale;
    spf_request_log(&request, "%" G_GINT64_FORMAT " units give %" G_GINT64_FORMAT, length,
                    utterance->length);

    if (utterance->length == 0 && gives_features)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "too short for one frame (%g s)",
                         spf_format_seconds(&format, length));
    if (input->live && length < 0 &&
        (spf_pass_waits_for_end(prepared->pass) || step->traits.needs_length ||
         step->traits.variants > 1))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "%s needs each utterance whole, so it cannot work on live input; in a "
                         "pipeline, put endpointer first",
                         request.needs_whole ? request.needs_whole : step->operation->options.name);
    return TRUE;
}

gboolean spf_line_prepare(const SpfLine *self, SpfLineInput input, SpfPrepared *prepared,
                          GError **error)
{
    SpfUtterance *utterance = spf_utterance_copy(input.utterance);
    *prepared = (SpfPrepared){.utterance = utterance, .format = *input.format, .time_scale = 1};
    if (!utterance->skipped) {
        /* Another project's element may have resampled it. */
        spf_utterance_set_length(utterance, input.format,
                                 spf_utterance_length_in(utterance, input.format));
        prepared->pass = spf_pass_new(input.format, utterance->length, utterance->key);
        spf_pass_set_true_length(prepared->pass, spf_true_length(utterance));
    }

    for (guint i = 0; i < self->count; i++) {
        name_variant(&self->steps[i], utterance, input.variant);
        if (prepared->pass && !prepare_step(&self->steps[i], &input, prepared, error))
            return FALSE;
    }
    return TRUE;
}

void spf_prepared_clear(SpfPrepared *prepared)
{
    g_clear_pointer(&prepared->utterance, spf_utterance_unref);
    g_clear_pointer(&prepared->pass, spf_pass_free);
}
