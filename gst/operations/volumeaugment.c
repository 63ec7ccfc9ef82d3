/* volume-augment multiplies each utterance by a gain that is drawn uniformly. It does not clip.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! volume-augment ! mfcc \
 *     ! arkwriter location=feats.ark
 */
#include "gst/base/filter.h"
#include "kernels/gain.h"
#include "kernels/random.h"

G_DECLARE_FINAL_TYPE(GstVolumeAugment, spf_volume_augment, SPF, VOLUME_AUGMENT, SpfFilter)
struct _GstVolumeAugment {
    SpfFilter parent;
};
G_DEFINE_FINAL_TYPE(GstVolumeAugment, spf_volume_augment, SPF_TYPE_FILTER)

static void spf_volume_augment_init(GstVolumeAugment *self)
{
}

typedef struct {
    SpfComputeSettings compute;
    double min_gain, max_gain, probability;
    gint64 seed;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-gain", min_gain, 0.125, 0, 1000), "Least gain to draw, as a linear factor"},
    {SPF_DOUBLE("max-gain", max_gain, 2, 0, 1000), "Greatest gain to draw, as a linear factor"},
    {SPF_DOUBLE("probability", probability, 1, 0, 1), "Share of utterances that get a drawn gain"},
    {SPF_INT64("seed", seed, 0), "Seed of the draws"},
    {0},
};

static gboolean check(gpointer data, GError **error)
{
    const Settings *settings = data;
    return settings->min_gain <= settings->max_gain ||
           spf_throw(error, SPF_ERROR_SETTINGS, "min-gain=%g exceeds max-gain=%g",
                     settings->min_gain, settings->max_gain);
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const double drawn = settings->min_gain + spf_random_uniform(request->seed, 1) *
                                                  (settings->max_gain - settings->min_gain);
    const double gain = spf_augment_applies(request, settings->probability) ? drawn : 1;
    SpfKernelError cause;
    request->utterance->gain *= gain;
    return spf_chain_take(request->chain, spf_gain_plan(gain, request->input->pcm.channels, &cause),
                          &cause, error);
}

static void spf_volume_augment_class_init(GstVolumeAugmentClass *class)
{
    static const SpfOptionSet set = {
        sizeof(Settings), {options, spf_compute_options}, .finish = check};
    SPF_FILTER_CLASS(class)->transform = spf_filter_same_format;
    SPF_FILTER_CLASS(class)->prepare = prepare;
    spf_filter_class_describe(class, SPF_AUDIO_TO_AUDIO, &set, "Volume augmentation",
                              "Changes the volume of each utterance");
}
