/* mfcc turns audio into mel cepstra, with the options and the numbers of Kaldi's
 * compute-mfcc-feats.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc config=conf/mfcc.conf \
 *     ! arkwriter location=mfcc.ark
 */
#include "gst/operations/frontend.h"

enum {
    KALDI,
    HIRES
};

static const SpfChoices preset_names =
    SPF_CHOICES("SpfMfccPreset", {KALDI, "Kaldi's defaults", "kaldi"},
                {HIRES, "The high-resolution MFCC of Kaldi's neural recipes", "hires"});

static const char *const presets[] = {
    [KALDI] = "",
    [HIRES] = "num-mel-bins=40 num-ceps=40 use-energy=false low-freq=20 high-freq=-400",
};

#define SPF_SETTINGS SpfFrontEndSettings
static const SpfOption options[] = {
    {SPF_ENUM("preset", preset, KALDI),
     "Compute the features of this toolkit or model. Other properties and config override it",
     .choices = &preset_names, .free_on_resume = TRUE, .incidental = TRUE},
    {SPF_INT("num-ceps", spectral.num_ceps, 13, 1, 4096),
     "Number of cepstral coefficients, including the first (C0)"},
    {SPF_DOUBLE("cepstral-lifter", spectral.cepstral_lifter, 22, 0, 1e6),
     "Liftering constant, which scales up the higher coefficients; 0 for no liftering"},
    {SPF_BOOL("use-energy", spectral.use_energy, TRUE),
     "Replace the first coefficient (C0) with the log energy"},
    {0},
};

static gboolean finish(gpointer settings, GError **error)
{
    return spf_front_end_finish(settings, SPF_SPECTRAL_MFCC, error);
}

const SpfOperation spf_mfcc_operation = {
    .options = SPF_FRONT_END_OPTIONS("mfcc", options, spf_mel_options, presets, finish),
    .title = "MFCC",
    .description = "Computes mel-frequency cepstral coefficients as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = spf_front_end_output_format,
    .prepare = spf_front_end_prepare,
    .describe_columns = spf_front_end_describe_columns,
    .get_traits = spf_front_end_get_traits,
    .preferred_rate = spf_front_end_rate,
};
