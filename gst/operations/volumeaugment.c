/* volume-augment multiplies each utterance by a gain that is drawn uniformly. It does not clip.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! volume-augment ! mfcc \
 *     ! arkwriter location=feats.ark
 */
#include "gst/engine/operation.h"
#include "kernels/gain.h"
#include "kernels/random.h"

typedef struct {
    SpfComputeSettings compute;
    double min_gain, max_gain, probability;
    gint64 seed;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("min-gain", min_gain, 0.125, 0, 1000), "Least gain to draw, as a linear factor",
     .live = TRUE},
    {SPF_DOUBLE("max-gain", max_gain, 2, 0, 1000), "Greatest gain to draw, as a linear factor",
     .live = TRUE},
    {SPF_DOUBLE("probability", probability, 1, 0, 1),
     "Probability that an utterance gets a random gain; the others stay as they are", .live = TRUE},
    {SPF_INT64("seed", seed, 0),
     "Seed of the random choices, which also depend on the utterance's key and the epoch",
     .live = TRUE},
    {0},
};

static gboolean check(gpointer data, GError **error)
{
    const Settings *settings = data;
    return settings->min_gain <= settings->max_gain ||
           spf_throw(error, SPF_ERROR_SETTINGS, "min-gain=%g exceeds max-gain=%g",
                     settings->min_gain, settings->max_gain);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const double drawn = settings->min_gain + spf_random_uniform(request->seed, 1) *
                                                  (settings->max_gain - settings->min_gain);
    const double gain = spf_augment_applies(request, settings->probability) ? drawn : 1;
    SpfKernelError cause;
    spf_request_log(request, "a gain of %g", gain);
    spf_utterance_multiply(request->utterance, "gain", gain);
    return spf_pass_take(request->pass, spf_gain_plan(gain, request->input->pcm.channels, &cause),
                         &cause, error);
}

const SpfOperation spf_volume_augment_operation = {
    .options = {.name = "volume-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_gap_options, spf_compute_options},
                .finish = check},
    .title = "Volume augmentation",
    .description = "Multiplies each utterance by a random gain",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .augments = TRUE,
    .changes_at_once = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
};
