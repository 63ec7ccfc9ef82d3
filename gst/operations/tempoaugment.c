/* tempo-augment changes the tempo and keeps the pitch, as SoX's tempo effect does.
 *
 *   gst-launch-1.0 corpussrc location=data/train epoch=3 ! tempo-augment ! fbank \
 *     ! arkwriter location=feats.ark
 */
#include "gst/operations/stretch.h"
#include "kernels/tempo.h"

G_DECLARE_FINAL_TYPE(GstTempoAugment, spf_tempo_augment, SPF, TEMPO_AUGMENT, SpfStretch)
struct _GstTempoAugment {
    SpfStretch parent;
};
G_DEFINE_FINAL_TYPE(GstTempoAugment, spf_tempo_augment, SPF_TYPE_STRETCH)

static void spf_tempo_augment_init(GstTempoAugment *self)
{
}

typedef struct {
    SpfStretchSettings stretch;
    SpfTempoProfile profile;
} Settings;

static const SpfChoices profiles = SPF_CHOICES(
    "SpfTempoProfile", {SPF_TEMPO_DEFAULT, "SoX's default: segments of 82 ms", "default"},
    {SPF_TEMPO_SPEECH, "SoX's -s: segments of up to 35 ms", "speech"},
    {SPF_TEMPO_MUSIC, "SoX's -m: segments of up to 82 ms", "music"},
    {SPF_TEMPO_LINEAR, "SoX's -l: no search", "linear"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-factor", stretch.min_factor, 0.8, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "Least factor to draw"},
    {SPF_DOUBLE("max-factor", stretch.max_factor, 1.2, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "Greatest factor to draw"},
    {SPF_STRING("factors", stretch.factors_text),
     "Factors to draw from instead, such as 0.9,1.0,1.1"},
    {SPF_DOUBLE("probability", stretch.probability, 0.9, 0, 1),
     "Share of utterances that get a drawn factor"},
    {SPF_ENUM("profile", profile, SPF_TEMPO_DEFAULT), "Lengths of the segments and of the search",
     .choices = &profiles},
    {0},
};

static gboolean finish_settings(gpointer settings, GError **error)
{
    return spf_stretch_finish(settings, "tp", error);
}

static SpfPlan *make_plan(gconstpointer settings, double factor, const SpfFormat *input,
                          SpfKernelError *error)
{
    return spf_tempo_plan(factor, ((const Settings *)settings)->profile, input->rate_n,
                          input->pcm.channels, error);
}

static void spf_tempo_augment_class_init(GstTempoAugmentClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings),
                                     {options, spf_stretch_options, spf_compute_options},
                                     .finish = finish_settings,
                                     .clear = spf_stretch_clear};
    SPF_STRETCH_CLASS(class)->make_plan = make_plan;
    SPF_STRETCH_CLASS(class)->draw_offset = G_STRUCT_OFFSET(SpfUtterance, tempo);
    spf_filter_class_describe(class, SPF_AUDIO_TO_AUDIO, &set, "Tempo augmentation",
                              "Changes the tempo of each utterance and keeps its pitch");
}
