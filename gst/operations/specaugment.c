/* spec-augment masks random runs of frames and of columns in each utterance.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank num-mel-bins=80 ! cmvn ! spec-augment \
 *     ! fakesink
 */
#include "gst/engine/operation.h"
#include "kernels/cmvn.h"
#include "kernels/mask.h"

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
    if (settings->masks.time_share > 0 && !spf_settings_given(settings, "time-width"))
        settings->masks.time_width = G_MAXINT;
    return TRUE;
}

static SpfPlan *derive(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    double sum = 0;
    for (int c = 0; settings->fill_mean && c < input->dim; c++)
        sum += input->stats[c];
    return spf_mask_plan(&settings->masks, input->dim, input->rows,
                         (float)(sum / ((double)input->rows * input->dim)), input->seed + 1, error);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfKernelError cause;
    if (!spf_augment_applies(request, settings->probability))
        return TRUE;
    if (settings->fill_mean &&
        !spf_pass_take(request->pass, spf_stats_plan(request->input->dim, FALSE, &cause), &cause,
                       error))
        return FALSE;
    spf_pass_add_derived(request->pass, derive, settings, SPF_DEFAULT_BACKLOG_BYTES);
    return TRUE;
}

const SpfOperation spf_spec_augment_operation = {
    .options = {.name = "spec-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options},
                .finish = finish_settings},
    .title = "SpecAugment",
    .description = "Masks runs of frames and of columns in each utterance",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .augments = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
};
