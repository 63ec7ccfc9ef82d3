#include "gst/base/filterprivate.h"

#include "gst/base/queries.h"
#include "gst/system/pool.h"
#include "kernels/random.h"

GST_DEBUG_CATEGORY(spf_filter_debug);
#define GST_CAT_DEFAULT spf_filter_debug

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfFilter, spf_filter, GST_TYPE_ELEMENT)

static GParamSpec *active_backend_spec;

SpfFilterPrivate *spf_filter_private(gpointer filter)
{
    return spf_filter_get_instance_private(filter);
}

gconstpointer spf_filter_settings(SpfFilter *self)
{
    return spf_filter_private(self)->settings;
}

static const char *kind_of(SpfFilter *self)
{
    return GST_OBJECT_NAME(gst_element_get_factory(GST_ELEMENT(self)));
}

static gboolean settle(SpfFilter *self, char **news, GError **error)
{
    SpfFilterPrivate *priv = spf_filter_private(self);
    g_autoptr(GArray) ancestors = spf_query_ancestors(priv->sink_pad);
    SpfBackends backends;
    if (!spf_backends_choose(&backends, priv->settings, ancestors, news, error))
        return FALSE;

    priv->backends = backends;
    priv->ordinal = 0;
    for (guint i = 0; i < ancestors->len; i++)
        priv->ordinal += g_str_equal(g_array_index(ancestors, SpfAncestor, i).kind, kind_of(self));
    GST_OBJECT_LOCK(self);
    priv->active_backend = backends.name;
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

const SpfBackends *spf_filter_backends(SpfFilter *self, GError **error)
{
    SpfFilterPrivate *priv = spf_filter_private(self);
    g_autofree char *news = NULL;
    g_mutex_lock(&priv->settle_lock);
    const gboolean settled = priv->backends.count > 0;
    const gboolean ok = settled || settle(self, &news, error);
    g_mutex_unlock(&priv->settle_lock);

    if (news)
        spf_post_progress(self, "backend", "%s", news);
    if (ok && !settled)
        g_object_notify_by_pspec(G_OBJECT(self), active_backend_spec);
    return ok ? &priv->backends : NULL;
}

guint spf_filter_variants(SpfFilter *self)
{
    const SpfFilterClass *class = SPF_FILTER_GET_CLASS(self);
    return class->variants ? class->variants(spf_filter_settings(self)) : 1;
}

static void add_prefix(char **name, const char *prefix)
{
    g_autofree char *old = *name;
    *name = g_strconcat(prefix, old, NULL);
}

static SpfUtterance *name_variant(SpfFilter *self, const SpfUtterance *input, guint variant)
{
    const SpfFilterClass *class = SPF_FILTER_GET_CLASS(self);
    SpfUtterance *utterance = spf_utterance_copy(input);
    g_autofree char *prefix =
        class->variant_prefix ? class->variant_prefix(spf_filter_settings(self), variant) : NULL;
    if (prefix)
        add_prefix(utterance->key ? &utterance->key : &utterance->prefix, prefix);
    if (prefix && utterance->speaker)
        add_prefix(&utterance->speaker, prefix);
    if (variant + 1 < spf_filter_variants(self))
        utterance->checkpoint = 0;
    return utterance;
}

static guint64 seed_for(SpfFilter *self, const SpfUtterance *utterance)
{
    const SpfFilterPrivate *priv = spf_filter_private(self);
    gint64 property = 0;
    gst_structure_get_int64(priv->settings->head.values, "seed", &property);
    guint64 seed = spf_random_mix(spf_random_mix(0, property), utterance->epoch);
    seed = spf_random_mix_string(seed, utterance->key ? utterance->key : "");
    return spf_random_mix(spf_random_mix_string(seed, kind_of(self)), priv->ordinal);
}

void spf_outcome_clear(SpfOutcome *outcome)
{
    g_clear_pointer(&outcome->utterance, spf_utterance_free);
    g_clear_pointer(&outcome->chain, spf_chain_free);
}

gboolean spf_filter_predict(SpfFilter *self, const SpfUtterance *input, const SpfFormat *format,
                            guint variant, gboolean live, SpfOutcome *outcome, GError **error)
{
    const SpfFilterClass *class = SPF_FILTER_GET_CLASS(self);
    gconstpointer settings = spf_filter_settings(self);
    SpfUtterance *output = name_variant(self, input, variant);
    *outcome = (SpfOutcome){.utterance = output, .time_scale = 1};
    if (input->skipped)
        return TRUE;
    if (!spf_filter_backends(self, error) ||
        !class->transform(settings, format, &outcome->format, error))
        return FALSE;

    const guint64 seed = seed_for(self, output);
    outcome->chain = spf_chain_new(format, seed);
    SpfRequest request = {settings, format, output, variant, seed, live, outcome->chain, 1};
    if (!class->prepare(self, &request, error))
        return FALSE;
    outcome->time_scale = request.time_scale;

    const gint64 length = spf_utterance_length_in(input, format);
    spf_utterance_set_length(output, &outcome->format,
                             length < 0 ? -1 : spf_chain_length(outcome->chain, length));
    if (length >= 0 && !format->dim)
        output->duration =
            spf_format_seconds(format, outcome->format.dim ? length : output->length);
    else if (output->duration > 0)
        output->duration /= request.time_scale;

    if (output->length == 0 && outcome->format.dim)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "too short for one frame (%g s)",
                         spf_format_seconds(format, length));
    if (live && length < 0 &&
        (spf_chain_waits_for_end(outcome->chain) || spf_filter_variants(self) > 1))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "%s needs each utterance whole, so it cannot work on live input",
                         request.needs_whole ? request.needs_whole : kind_of(self));
    return TRUE;
}

gboolean spf_filter_start(SpfFilter *self, GError **error)
{
    const SpfFilterClass *class = SPF_FILTER_GET_CLASS(self);
    SpfFilterPrivate *priv = spf_filter_private(self);
    if (!spf_check_process(error))
        return FALSE;
    SpfComputeSettings *settings = spf_settings_get(self, error);
    GST_OBJECT_LOCK(self);
    priv->settings = settings;
    priv->latency = 0;
    priv->time_scale = 1;
    priv->active_backend = NULL;
    GST_OBJECT_UNLOCK(self);

    spf_filter_reset_stream(self);
    if (settings && spf_backends_check(settings, error) &&
        (!class->start || class->start(self, error)))
        return TRUE;
    spf_filter_stop(self);
    return FALSE;
}

void spf_filter_stop(SpfFilter *self)
{
    const SpfFilterClass *class = SPF_FILTER_GET_CLASS(self);
    SpfFilterPrivate *priv = spf_filter_private(self);
    g_clear_pointer(&priv->runner, spf_runner_free);
    spf_filter_reset_stream(self);
    if (class->stop && priv->settings)
        class->stop(self);

    spf_tracker_reset(&priv->tracker);
    gst_clear_caps(&priv->output_caps);
    priv->warned = FALSE;
    g_mutex_lock(&priv->settle_lock);
    priv->backends.count = 0;
    g_mutex_unlock(&priv->settle_lock);
    GST_OBJECT_LOCK(self);
    g_clear_pointer(&priv->settings, spf_settings_unref);
    GST_OBJECT_UNLOCK(self);
    spf_settings_forget(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GError *error = NULL;
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED &&
        !spf_filter_start(SPF_FILTER(element), &error)) {
        spf_post_error(element, error);
        return GST_STATE_CHANGE_FAILURE;
    }
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(spf_filter_parent_class)->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        spf_filter_stop(SPF_FILTER(element));
    return result;
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    g_value_set_string(value, spf_filter_private(object)->active_backend);
    GST_OBJECT_UNLOCK(object);
}

static void constructed(GObject *object)
{
    SpfFilterPrivate *priv = spf_filter_private(object);
    G_OBJECT_CLASS(spf_filter_parent_class)->constructed(object);
    priv->sink_pad =
        spf_add_pad(GST_ELEMENT(object), "sink", spf_filter_sink_event, spf_filter_sink_query);
    priv->source_pad =
        spf_add_pad(GST_ELEMENT(object), "src", spf_filter_source_event, spf_filter_source_query);
    gst_pad_set_chain_function(priv->sink_pad, spf_filter_chain);
    GST_PAD_SET_ACCEPT_TEMPLATE(priv->sink_pad);
    GST_PAD_SET_ACCEPT_INTERSECT(priv->sink_pad);
}

static void finalize(GObject *object)
{
    g_mutex_clear(&spf_filter_private(object)->settle_lock);
    G_OBJECT_CLASS(spf_filter_parent_class)->finalize(object);
}

static void spf_filter_init(SpfFilter *self)
{
    SpfFilterPrivate *priv = spf_filter_private(self);
    g_mutex_init(&priv->settle_lock);
    priv->tracker = (SpfTracker){.element = self, .funcs = &spf_filter_tracker_funcs};
    priv->time_scale = 1;
}

static void spf_filter_class_init(SpfFilterClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    GST_DEBUG_CATEGORY_INIT(spf_filter_debug, "speechfeat-filter", 0,
                            "speechfeat's computing elements");
    object_class->constructed = constructed;
    object_class->finalize = finalize;
    object_class->get_property = get_property;
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    class->deliver = spf_filter_push;

    active_backend_spec = g_param_spec_string(
        "active-backend", "active-backend",
        "The back end in use, with its vector level or card, from the first data on", NULL,
        G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
    g_object_class_install_property(object_class, 1, active_backend_spec);
}

void spf_filter_class_describe(gpointer class, SpfFilterKind kind, const SpfOptionSet *options,
                               const char *name, const char *description)
{
    static const char *const features = SPF_ANYWHERE(SPF_FEATURES_TYPE, SPF_FEATURE_FIELDS);
    static const char *const categories[] = {"Filter/Effect/Audio", "Filter/Analyzer/Audio",
                                             "Filter/Effect"};
    spf_add_pad_template(class, GST_PAD_SINK,
                         kind == SPF_FEATURES_TO_FEATURES
                             ? features
                             : SPF_ANYWHERE("audio/x-raw", SPF_AUDIO_FIELDS(SPF_SAMPLE_FORMATS)));
    spf_add_pad_template(class, GST_PAD_SRC,
                         kind == SPF_AUDIO_TO_AUDIO
                             ? SPF_ANYWHERE("audio/x-raw", SPF_AUDIO_FIELDS("F32LE"))
                             : features);
    gst_element_class_set_static_metadata(class, name, categories[kind], description, SPF_AUTHORS);
    spf_options_install(class, options);
}

gboolean spf_filter_same_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                                GError **error)
{
    *output = *input;
    output->pcm.format = input->dim ? input->pcm.format : SPF_F32;
    return TRUE;
}

gboolean spf_augment_applies(const SpfRequest *request, double probability)
{
    return spf_random_uniform(request->seed, 0) < probability;
}
