#include "gst/operations/stretch.h"

#include "gst/formats/lines.h"
#include "kernels/gain.h"
#include "kernels/random.h"

/* The plans of the listed factors, for the format that was last seen. */
typedef struct {
    SpfFormat format;
    GPtrArray *plans;
} SpfStretchPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(SpfStretch, spf_stretch, SPF_TYPE_FILTER)

#define SPF_SETTINGS SpfStretchSettings
const SpfOption spf_stretch_options[] = {
    {SPF_DOUBLE("factor", factor, 1, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, the one factor, which is always applied; above 1 is faster"},
    {SPF_BOOL("expand", expand, FALSE), "Send each utterance once for every one of the factors"},
    {SPF_INT64("seed", seed, 0), "Seed of the draws"},
    {0},
};

static gboolean parse_factors(SpfStretchSettings *settings, GError **error)
{
    g_auto(GStrv) words = g_strsplit(settings->factors_text, ",", -1);
    for (char **word = words; *word || word == words; word++) {
        double factor;
        if (!*word || !spf_parse_number(g_strstrip(*word), &factor) || factor < SPF_MIN_FACTOR ||
            factor > SPF_MAX_FACTOR)
            return spf_throw(
                error, SPF_ERROR_SETTINGS,
                "factors=%s must be numbers from 0.1 to 10 between commas, such as 0.9,1.0,1.1",
                settings->factors_text);
        for (guint i = 0; settings->expand && i < settings->factors->len; i++)
            if (g_array_index(settings->factors, double, i) == factor)
                return spf_throw(error, SPF_ERROR_SETTINGS,
                                 "factors names %g twice, which expand cannot name apart", factor);
        g_array_append_val(settings->factors, factor);
    }
    return TRUE;
}

gboolean spf_stretch_finish(SpfStretchSettings *settings, const char *prefix, GError **error)
{
    const gboolean range =
        spf_settings_given(settings, "min-factor") || spf_settings_given(settings, "max-factor");
    settings->prefix = prefix;
    settings->fixed = spf_settings_given(settings, "factor");
    if (range + settings->fixed + spf_settings_given(settings, "factors") > 1)
        return spf_throw(
            error, SPF_ERROR_SETTINGS,
            "factor, factors and min-factor with max-factor are alternatives; set only one");
    if (settings->min_factor > settings->max_factor)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-factor=%g exceeds max-factor=%g",
                         settings->min_factor, settings->max_factor);

    const gboolean listed = !range && !settings->fixed && settings->factors_text;
    spf_settings_note(settings, "drawn-from",
                      settings->fixed ? "factor"
                      : listed        ? "factors"
                                      : "range");
    if (!listed && !settings->fixed)
        return !settings->expand || spf_throw(error, SPF_ERROR_SETTINGS,
                                              "expand needs factors, such as factors=0.9,1.0,1.1");
    settings->factors = g_array_new(FALSE, FALSE, sizeof(double));
    if (settings->fixed)
        g_array_append_val(settings->factors, settings->factor);
    return settings->fixed || parse_factors(settings, error);
}

void spf_stretch_clear(gpointer data)
{
    g_clear_pointer(&((SpfStretchSettings *)data)->factors, g_array_unref);
}

static guint variants(gconstpointer data)
{
    const SpfStretchSettings *settings = data;
    return settings->expand ? settings->factors->len : 1;
}

static char *variant_prefix(gconstpointer data, guint variant)
{
    const SpfStretchSettings *settings = data;
    const double factor = settings->expand ? g_array_index(settings->factors, double, variant) : 1;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (factor == 1)
        return NULL;
    g_ascii_formatd(text, sizeof(text), factor == floor(factor) ? "%.1f" : "%.15g", factor);
    return g_strconcat(settings->prefix, text, "-", NULL);
}

/* `index` is set to the factor's place in the list, or to -1. */
static double draw(const SpfRequest *request, int *index)
{
    const SpfStretchSettings *settings = request->settings;
    const double uniform = spf_random_uniform(request->seed, 1);
    const gboolean certain = settings->expand || settings->fixed;
    *index = -1;
    if (!certain && !spf_augment_applies(request, settings->probability))
        return 1;
    if (!settings->factors) {
        /* Six decimals, so that the factor that is reported is exactly the one that was used. */
        const double drawn =
            settings->min_factor + uniform * (settings->max_factor - settings->min_factor);
        return CLAMP(round(drawn * 1e6) / 1e6, settings->min_factor, settings->max_factor);
    }
    *index = certain ? (int)request->variant : (int)(uniform * settings->factors->len);
    return g_array_index(settings->factors, double, *index);
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    const SpfStretchClass *class = SPF_STRETCH_GET_CLASS(filter);
    SpfStretchPrivate *priv = spf_stretch_get_instance_private(SPF_STRETCH(filter));
    const SpfStretchSettings *settings = request->settings;
    int index;
    const double factor = draw(request, &index);
    request->time_scale = factor;
    request->needs_whole = "expand=true";
    G_STRUCT_MEMBER(double, request->utterance, class->draw_offset) *= factor;

    if (!spf_format_equal(&priv->format, request->input)) {
        priv->format = *request->input;
        g_ptr_array_set_size(priv->plans, 0);
        g_ptr_array_set_size(priv->plans, settings->factors ? (int)settings->factors->len : 0);
    }
    g_autoptr(GBytes) plan = index >= 0 ? g_steal_pointer(&priv->plans->pdata[index]) : NULL;
    SpfKernelError cause;
    if (!plan)
        plan =
            spf_plan_share(factor == 1 ? spf_gain_plan(1, request->input->pcm.channels, &cause)
                                       : class->make_plan(settings, factor, request->input, &cause),
                           &cause, NULL);
    if (!plan)
        return spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
    spf_chain_add(request->chain, plan);
    if (index >= 0)
        priv->plans->pdata[index] = g_steal_pointer(&plan);
    return TRUE;
}

static gboolean start(SpfFilter *filter, GError **error)
{
    SpfStretchPrivate *priv = spf_stretch_get_instance_private(SPF_STRETCH(filter));
    *priv =
        (SpfStretchPrivate){.plans = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    return TRUE;
}

static void stop(SpfFilter *filter)
{
    SpfStretchPrivate *priv = spf_stretch_get_instance_private(SPF_STRETCH(filter));
    g_clear_pointer(&priv->plans, g_ptr_array_unref);
}

static void spf_stretch_init(SpfStretch *self)
{
}

static void spf_stretch_class_init(SpfStretchClass *class)
{
    SpfFilterClass *filter_class = SPF_FILTER_CLASS(class);
    filter_class->transform = spf_filter_same_format;
    filter_class->prepare = prepare;
    filter_class->variants = variants;
    filter_class->variant_prefix = variant_prefix;
    filter_class->start = start;
    filter_class->stop = stop;
}
