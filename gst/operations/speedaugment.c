/* speed-augment changes tempo and pitch together, by resampling.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! speed-augment expand=true ! fbank \
 *     ! arkwriter location=feats.ark
 */
#include "gst/operations/stretch.h"
#include "kernels/resample.h"

G_DECLARE_FINAL_TYPE(GstSpeedAugment, spf_speed_augment, SPF, SPEED_AUGMENT, SpfStretch)
struct _GstSpeedAugment {
    SpfStretch parent;
};
G_DEFINE_FINAL_TYPE(GstSpeedAugment, spf_speed_augment, SPF_TYPE_STRETCH)

static void spf_speed_augment_init(GstSpeedAugment *self)
{
}

typedef struct {
    SpfStretchSettings stretch;
    int zero_crossings;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("factors", stretch.factors_text), "Factors to draw from", "0.9,1.0,1.1"},
    {SPF_DOUBLE("min-factor", stretch.min_factor, 0.9, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, draw from a range instead: its least factor"},
    {SPF_DOUBLE("max-factor", stretch.max_factor, 1.1, SPF_MIN_FACTOR, SPF_MAX_FACTOR),
     "If set, draw from a range instead: its greatest factor"},
    {SPF_DOUBLE("probability", stretch.probability, 1, 0, 1),
     "Share of utterances that get a drawn factor"},
    {SPF_INT("zero-crossings", zero_crossings, SPF_KALDI_ZERO_CROSSINGS, 1, 128),
     "Zero crossings on each side of the filter; more is sharper and slower"},
    {0},
};

static gboolean finish_settings(gpointer settings, GError **error)
{
    return spf_stretch_finish(settings, "sp", error);
}

static SpfPlan *make_plan(gconstpointer settings, double factor, const SpfFormat *input,
                          SpfKernelError *error)
{
    return spf_speed_plan(factor, ((const Settings *)settings)->zero_crossings, input->pcm.channels,
                          error);
}

static void spf_speed_augment_class_init(GstSpeedAugmentClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings),
                                     {options, spf_stretch_options, spf_compute_options},
                                     .finish = finish_settings,
                                     .clear = spf_stretch_clear};
    SPF_STRETCH_CLASS(class)->make_plan = make_plan;
    SPF_STRETCH_CLASS(class)->draw_offset = G_STRUCT_OFFSET(SpfUtterance, speed);
    spf_filter_class_describe(class, SPF_AUDIO_TO_AUDIO, &set, "Speed augmentation",
                              "Changes the tempo and the pitch of each utterance");
}
