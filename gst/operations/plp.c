/* plp turns audio into the cepstra of perceptual linear prediction, with the options and the
 * numbers of Kaldi's compute-plp-feats. Digital silence gives cepstra of 0, where Kaldi's are NaN.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! plp config=conf/plp.conf \
 *     ! arkwriter location=plp.ark
 */
#include "gst/operations/frontend.h"

#define SPF_SETTINGS SpfFrontEndSettings
static const SpfOption options[] = {
    {SPF_INT("lpc-order", spectral.lpc_order, 12, 1, SPF_MAX_LPC_ORDER),
     "Order of the linear prediction"},
    {SPF_INT("num-ceps", spectral.num_ceps, 13, 1, SPF_MAX_LPC_ORDER + 1),
     "Number of cepstral coefficients, including the first (C0); at most lpc-order + 1"},
    {SPF_DOUBLE("compress-factor", spectral.compress_factor, 0.33333, 0, 1),
     "Exponent that turns the filters' outputs into loudness"},
    {SPF_DOUBLE("cepstral-lifter", spectral.cepstral_lifter, 22, 0, 1e6),
     "Liftering constant, which scales up the higher coefficients; 0 for no liftering"},
    {SPF_DOUBLE("cepstral-scale", spectral.cepstral_scale, 1, -1e6, 1e6),
     "Factor to multiply the cepstra by, but not the log energy"},
    {SPF_BOOL("use-energy", spectral.use_energy, TRUE),
     "Replace the first coefficient (C0) with the log energy"},
    {0},
};

static gboolean finish(gpointer settings, GError **error)
{
    return spf_front_end_finish(settings, SPF_SPECTRAL_PLP, error);
}

const SpfOperation spf_plp_operation = {
    .options = SPF_FRONT_END_OPTIONS("plp", options, spf_mel_options, NULL, finish),
    .title = "PLP",
    .description = "Computes the cepstra of perceptual linear prediction as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = spf_front_end_output_format,
    .prepare = spf_front_end_prepare,
    .describe_columns = spf_front_end_describe_columns,
    .get_traits = spf_front_end_get_traits,
    .preferred_rate = spf_front_end_rate,
};
