/* spec-augment masks random runs of frames and of columns in each utterance.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank num-mel-bins=80 ! cmvn ! spec-augment \
 *     ! fakesink
 */
#include "gst/base/filter.h"
#include "kernels/cmvn.h"
#include "kernels/mask.h"

G_DECLARE_FINAL_TYPE(GstSpecAugment, spf_spec_augment, SPF, SPEC_AUGMENT, SpfFilter)
struct _GstSpecAugment {
    SpfFilter parent;
};
G_DEFINE_FINAL_TYPE(GstSpecAugment, spf_spec_augment, SPF_TYPE_FILTER)

static void spf_spec_augment_init(GstSpecAugment *self)
{
}

typedef struct {
    SpfComputeSettings compute;
    SpfMaskOptions masks;
    gboolean fill_mean;
    double probability;
    gint64 seed;
} Settings;

static const SpfChoices fills =
    SPF_CHOICES("SpfMaskFill", {FALSE, "Zero", "zero"},
                {TRUE, "The mean of all the utterance's values", "mean"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_INT("time-masks", masks.time_masks, 2, 0, 1000), "Number of masks over frames"},
    {SPF_INT("time-width", masks.time_width, 40, 0, G_MAXINT), "Most frames in one mask"},
    {SPF_DOUBLE("time-share", masks.time_share, 0, 0, 1),
     "Greatest share of the utterance in one mask; it replaces time-width unless both are set"},
    {SPF_INT("freq-masks", masks.freq_masks, 2, 0, 1000), "Number of masks over columns"},
    {SPF_INT("freq-width", masks.freq_width, 27, 0, SPF_MAX_DIM), "Most columns in one mask"},
    {SPF_ENUM("fill", fill_mean, FALSE), "What a mask is filled with", .choices = &fills},
    {SPF_DOUBLE("probability", probability, 1, 0, 1), "Share of utterances that get masks"},
    {SPF_INT64("seed", seed, 0), "Seed of the draws"},
    {0},
};

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    if (settings->masks.time_share > 0 && !spf_settings_given(settings, "time-width")) {
        settings->masks.time_width = G_MAXINT;
        gst_structure_set(settings->compute.head.values, "time-width", G_TYPE_INT, G_MAXINT, NULL);
    }
    return TRUE;
}

static SpfPlan *derive(const SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    double sum = 0;
    for (int c = 0; settings->fill_mean && c < input->dim; c++)
        sum += input->stats[c];
    return spf_mask_plan(&settings->masks, input->dim, input->rows,
                         (float)(sum / ((double)input->rows * input->dim)), input->seed + 1, error);
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfKernelError cause;
    if (!spf_augment_applies(request, settings->probability))
        return TRUE;
    if (settings->fill_mean &&
        !spf_chain_take(request->chain, spf_stats_plan(request->input->dim, FALSE, &cause), &cause,
                        error))
        return FALSE;
    spf_chain_add_derived(request->chain, derive, settings);
    return TRUE;
}

static void spf_spec_augment_class_init(GstSpecAugmentClass *class)
{
    static const SpfOptionSet set = {
        sizeof(Settings), {options, spf_compute_options}, .finish = finish_settings};
    SPF_FILTER_CLASS(class)->transform = spf_filter_same_format;
    SPF_FILTER_CLASS(class)->prepare = prepare;
    spf_filter_class_describe(class, SPF_FEATURES_TO_FEATURES, &set, "SpecAugment",
                              "Masks runs of frames and of columns in each utterance");
}
