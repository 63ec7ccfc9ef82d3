#include "gst/operations/stretch.h"

#include "gst/formats/lines.h"
#include "kernels/gain.h"
#include "kernels/random.h"

#define SPF_SETTINGS SpfStretchSettings
const SpfOption spf_stretch_options[] = {
    {SPF_DOUBLE("factor", factor, 1, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, a fixed factor for every utterance; above 1 is faster", .live = TRUE},
    {SPF_BOOL("expand", expand, FALSE),
     "Do not draw, but output a copy of each utterance for every value in factors"},
    {SPF_INT64("seed", seed, 0),
     "Seed of the random choices, which also depend on the utterance's key and the epoch",
     .live = TRUE},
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

gboolean spf_stretch_finish(SpfStretchSettings *settings, const SpfStretchKind *kind,
                            GError **error)
{
    const gboolean range =
        spf_settings_given(settings, "min-factor") || spf_settings_given(settings, "max-factor");
    settings->kind = kind;
    settings->plans = spf_plan_cache_new();
    settings->fixed = spf_settings_given(settings, "factor");
    if (range + settings->fixed + spf_settings_given(settings, "factors") > 1)
        return spf_throw(
            error, SPF_ERROR_SETTINGS,
            "factor, factors and min-factor with max-factor are alternatives; set only one");
    if (settings->min_factor > settings->max_factor)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-factor=%g exceeds max-factor=%g",
                         settings->min_factor, settings->max_factor);

    if (!settings->fixed && (range || !settings->factors_text)) {
        spf_settings_note(settings, "drawn-from", "range");
        if (settings->expand)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "expand needs factors, such as factors=0.9,1.0,1.1");
        return TRUE;
    }
    spf_settings_note(settings, "drawn-from", settings->fixed ? "factor" : "factors");
    settings->factors = g_array_new(FALSE, FALSE, sizeof(double));
    if (!settings->fixed)
        return parse_factors(settings, error);
    g_array_append_val(settings->factors, settings->factor);
    return TRUE;
}

void spf_stretch_clear(gpointer data)
{
    SpfStretchSettings *settings = data;
    g_clear_pointer(&settings->factors, g_array_unref);
    g_clear_pointer(&settings->plans, spf_plan_cache_free);
}

void spf_stretch_get_traits(gconstpointer data, SpfTraits *traits)
{
    const SpfStretchSettings *settings = data;
    traits->expands = settings->expand;
    if (!settings->factors)
        traits->is_slow_to_prepare = settings->kind->make_outline != NULL;
    else if (settings->expand)
        traits->variants = settings->factors->len;
}

gboolean spf_stretch_check_change(gconstpointer settings, gconstpointer next, GError **error)
{
    return !((const SpfStretchSettings *)settings)->expand ||
           spf_throw(error, SPF_ERROR_SETTINGS,
                     "under expand=true the factors name the outputs, and cannot change");
}

char *spf_stretch_variant_prefix(gconstpointer data, guint variant)
{
    const SpfStretchSettings *settings = data;
    const double factor = settings->expand ? g_array_index(settings->factors, double, variant) : 1;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (factor == 1)
        return NULL;
    g_ascii_formatd(text, sizeof(text), factor == floor(factor) ? "%.1f" : "%.15g", factor);
    return g_strconcat(settings->kind->prefix, text, "-", NULL);
}

static double draw(const SpfRequest *request)
{
    const SpfStretchSettings *settings = request->settings;
    const double uniform = spf_random_uniform(request->seed, 1);
    if (settings->expand || settings->fixed)
        return g_array_index(settings->factors, double, settings->expand ? request->variant : 0);
    if (!spf_augment_applies(request, settings->probability))
        return 1;
    if (settings->factors)
        return g_array_index(settings->factors, double, (int)(uniform * settings->factors->len));
    /* Six decimals, so that the factor that is reported is exactly the one that was used. */
    const double drawn =
        settings->min_factor + uniform * (settings->max_factor - settings->min_factor);
    return CLAMP(round(drawn * 1e6) / 1e6, settings->min_factor, settings->max_factor);
}

static SpfPlan *make_plan(gconstpointer data, SpfPlanKey key, SpfKernelError *error)
{
    const SpfStretchSettings *settings = data;
    if (key.factor == 1)
        return spf_gain_plan(1, key.channels, error);
    return settings->kind->make_plan(settings, key, error);
}

gboolean spf_stretch_prepare(SpfRequest *request, GError **error)
{
    const SpfStretchSettings *settings = request->settings;
    const SpfPlanKey key = {.factor = draw(request),
                            .rate = request->input->rate_n,
                            .channels = request->input->pcm.channels};
    spf_request_log(request, "a factor of %g", key.factor);
    request->time_scale = key.factor;
    request->needs_whole = "expand=true";
    if (!request->length_only)
        spf_utterance_multiply(request->utterance, settings->kind->attribute, key.factor);

    /* A factor from a range hardly ever comes again. */
    SpfKernelError cause;
    if (request->length_only && !settings->factors && settings->kind->make_outline)
        return spf_pass_take(request->pass, settings->kind->make_outline(settings, key, &cause),
                             &cause, error);
    if (!settings->factors) {
        if (!spf_pass_take(request->pass, make_plan(settings, key, &cause), &cause, NULL))
            return spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
        return TRUE;
    }
    g_autoptr(SpfSharedPlan) plan =
        spf_plan_cache_get(settings->plans, key, make_plan, settings, &cause);
    if (!plan)
        return spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
    spf_pass_add(request->pass, plan);
    return TRUE;
}
