/* tempo-augment changes the tempo and keeps the pitch, as SoX's tempo effect does.
 *
 *   gst-launch-1.0 corpussrc location=data/train epoch=3 ! tempo-augment ! fbank \
 *     ! arkwriter location=feats.ark
 */
#include "gst/operations/stretch.h"
#include "kernels/tempo.h"

typedef struct {
    SpfStretchSettings stretch;
    SpfTempoProfile profile;
} Settings;

static const SpfChoices profiles = SPF_CHOICES(
    "SpfTempoProfile", {SPF_TEMPO_DEFAULT, "SoX's default: segments of 82 ms", "default"},
    {SPF_TEMPO_SPEECH, "SoX's -s: segments of up to 35 ms", "speech"},
    {SPF_TEMPO_MUSIC, "SoX's -m: segments of up to 82 ms", "music"},
    {SPF_TEMPO_LINEAR, "SoX's -l: no search for the best overlap", "linear"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-factor", stretch.min_factor, 0.8, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "Least tempo factor to draw; below 1 is slower", .live = TRUE},
    {SPF_DOUBLE("max-factor", stretch.max_factor, 1.2, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "Greatest tempo factor to draw; above 1 is faster", .live = TRUE},
    {SPF_STRING("factors", stretch.factors_text),
     "Factors to draw from in place of the range, such as 0.9,1.0,1.1", .live = TRUE},
    {SPF_DOUBLE("probability", stretch.probability, 0.9, 0, 1),
     "Probability that an utterance gets a random factor; the others stay as they are",
     .live = TRUE},
    {SPF_ENUM("profile", profile, SPF_TEMPO_DEFAULT),
     "How the audio is cut into overlapping segments, as in SoX's tempo effect",
     .choices = &profiles, .live = TRUE},
    {0},
};

static SpfPlan *make_plan(gconstpointer settings, SpfPlanKey key, SpfKernelError *error)
{
    return spf_tempo_plan(key.factor, ((const Settings *)settings)->profile, key.rate, key.channels,
                          error);
}

static gboolean finish_settings(gpointer settings, GError **error)
{
    static const SpfStretchKind kind = {
        .attribute = "tempo", .prefix = "tp", .make_plan = make_plan};
    return spf_stretch_finish(settings, &kind, error);
}

const SpfOperation spf_tempo_augment_operation = {
    .options = {.name = "tempo-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_stretch_options, spf_gap_options, spf_compute_options},
                .finish = finish_settings,
                .clear = spf_stretch_clear},
    .title = "Tempo augmentation",
    .description = "Changes the tempo of each utterance and keeps its pitch",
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
