/* spec-augment masks random runs of frames and of columns in each utterance, and may first warp its
 * time.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank num-mel-bins=80 ! cmvn ! spec-augment \
 *     ! fakesink
 */
#include "gst/engine/operation.h"
#include "gst/operations/derive.h"
#include "kernels/cmvn.h"
#include "kernels/mask.h"
#include "kernels/warp.h"

typedef struct {
    SpfComputeSettings compute;
    int preset;
    SpfMaskOptions masks;
    int time_warp;
    gboolean fill_mean;
    double probability;
    gint64 seed;
} Settings;

static const SpfChoices fills =
    SPF_CHOICES("SpfMaskFill", {FALSE, "Zero", "zero"},
                {TRUE, "The mean of all the utterance's values", "mean"});

enum {
    NONE,
    ICEFALL
};

static const SpfChoices preset_names =
    SPF_CHOICES("SpfSpecAugmentPreset", {NONE, "The defaults", "none"},
                {ICEFALL, "lhotse's SpecAugment, as icefall uses it", "icefall"});

/* lhotse's sizes of 100 and 27 are one more than its widest masks. */
static const char *const presets[] = {
    [NONE] = "",
    [ICEFALL] = "time-warp=80 time-masks=10 time-width=99 max-time-share=0.15 freq-width=26 "
                "fill=mean probability=0.9",
};

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_ENUM("preset", preset, NONE),
     "Use the settings of this training recipe. Other properties override it",
     .choices = &preset_names, .free_on_resume = TRUE},
    {SPF_INT("time-warp", time_warp, 0, 0, 1000000),
     "Most frames by which time warping moves its centre point; 0 for no warping",
     .added_later = TRUE, .live = TRUE},
    {SPF_INT("time-masks", masks.time_masks, 2, 0, 1000),
     "Number of time masks, each of which hides consecutive frames", .live = TRUE},
    {SPF_INT("time-width", masks.time_width, 40, 0, G_MAXINT), "Most frames in one time mask",
     .live = TRUE},
    {SPF_DOUBLE("time-share", masks.time_share, 0, 0, 1),
     "Greatest share of the utterance in one time mask; 0 for no such limit. It replaces "
     "time-width unless both are set",
     .live = TRUE},
    {SPF_DOUBLE("max-time-share", masks.max_time_share, 0, 0, 1),
     "Greatest share of the utterance in all time masks together; 0 for no limit",
     .added_later = TRUE, .live = TRUE},
    {SPF_INT("freq-masks", masks.freq_masks, 2, 0, 1000),
     "Number of frequency masks, each of which hides adjacent columns", .live = TRUE},
    {SPF_INT("freq-width", masks.freq_width, 27, 0, SPF_MAX_DIM),
     "Most columns in one frequency mask", .live = TRUE},
    {SPF_ENUM("fill", fill_mean, FALSE), "What a mask is filled with", .choices = &fills,
     .live = TRUE},
    {SPF_DOUBLE("probability", probability, 1, 0, 1), "Probability that an utterance is augmented",
     .live = TRUE},
    {SPF_INT64("seed", seed, 0),
     "Seed of the random choices, which also depend on the utterance's key and the epoch",
     .live = TRUE},
    {0},
};

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    if (settings->masks.time_share > 0 && !spf_settings_given(settings, "time-width"))
        settings->masks.time_width = G_MAXINT;
    return TRUE;
}

static SpfPlan *derive_warp(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    return spf_warp_plan(input->dim, input->true_rows, settings->time_warp, input->seed + 2, error);
}

static SpfPlan *derive_masks(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    SpfPlan *plan =
        spf_mask_plan(&settings->masks, input->dim, input->true_rows, 0, input->seed + 1, error);
    if (!settings->fill_mean)
        return plan;
    return spf_derive_numbers(input, plan, (SpfDerivation){.rule = SPF_DERIVE_FILL});
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfKernelError cause;
    if (!spf_augment_applies(request, settings->probability))
        return TRUE;
    if (settings->time_warp > 0)
        spf_pass_add_derived(request->pass, derive_warp, settings, SPF_DEFAULT_BACKLOG_BYTES);
    if (settings->fill_mean) {
        SpfPlan *stats = spf_stats_plan(request->input->dim, SPF_STATS_SUMS, &cause);
        if (!spf_pass_take(request->pass, stats, &cause, error))
            return FALSE;
        spf_pass_leave_out_padding(request->pass);
    }
    spf_pass_add_derived(request->pass, derive_masks, settings, SPF_DEFAULT_BACKLOG_BYTES);
    return TRUE;
}

const SpfOperation spf_spec_augment_operation = {
    .options = {.name = "spec-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options},
                .presets = presets,
                .finish = finish_settings},
    .title = "SpecAugment",
    .description = "Masks random spans of time and frequency, and can warp time (SpecAugment)",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .augments = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
};
