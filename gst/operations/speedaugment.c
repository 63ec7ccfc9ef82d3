/* speed-augment changes tempo and pitch together, by resampling.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! speed-augment expand=true ! fbank \
 *     ! arkwriter location=feats.ark
 */
#include "gst/operations/stretch.h"
#include "kernels/resample.h"

typedef struct {
    SpfStretchSettings stretch;
    int zero_crossings;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("factors", stretch.factors_text),
     "Speed factors to draw from, separated by commas; above 1 is faster", "0.9,1.0,1.1",
     .live = TRUE},
    {SPF_DOUBLE("min-factor", stretch.min_factor, 0.9, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, the lower end of a range to draw from, in place of factors", .live = TRUE},
    {SPF_DOUBLE("max-factor", stretch.max_factor, 1.1, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, the upper end of a range to draw from, in place of factors", .live = TRUE},
    {SPF_DOUBLE("probability", stretch.probability, 1, 0, 1),
     "Probability that an utterance gets a random factor; the others stay as they are",
     .live = TRUE},
    {SPF_INT("zero-crossings", zero_crossings, SPF_KALDI_ZERO_CROSSINGS, 1, 128),
     "Zero crossings on each side of the resampling filter; more is sharper and slower",
     .live = TRUE},
    {0},
};

static SpfPlan *make_plan(gconstpointer settings, SpfPlanKey key, SpfKernelError *error)
{
    return spf_speed_plan(key.factor, ((const Settings *)settings)->zero_crossings, key.channels,
                          error);
}

static SpfPlan *make_outline(gconstpointer settings, SpfPlanKey key, SpfKernelError *error)
{
    return spf_speed_outline(key.factor, key.channels, error);
}

static gboolean finish_settings(gpointer settings, GError **error)
{
    static const SpfStretchKind kind = {
        .attribute = "speed", .prefix = "sp", .make_plan = make_plan, .make_outline = make_outline};
    return spf_stretch_finish(settings, &kind, error);
}

const SpfOperation spf_speed_augment_operation = {
    .options = {.name = "speed-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_stretch_options, spf_gap_options, spf_compute_options},
                .finish = finish_settings,
                .clear = spf_stretch_clear},
    .title = "Speed augmentation",
    .description = "Changes the tempo and the pitch of each utterance together, by resampling",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .augments = TRUE,
    .changes_at_once = TRUE,
    .output_format = spf_keep_format,
    .prepare = spf_stretch_prepare,
    .get_traits = spf_stretch_get_traits,
    .variant_prefix = spf_stretch_variant_prefix,
    .check_change = spf_stretch_check_change,
};
