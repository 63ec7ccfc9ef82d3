/* spectrogram turns audio into log power spectra, with the options and the numbers of Kaldi's
 * compute-spectrogram-feats. As there, column 0 holds the log energy and not the bin at 0 Hz.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! spectrogram ! arkwriter location=spectra.ark
 */
#include "gst/operations/frontend.h"

#define SPF_SETTINGS SpfFrontEndSettings
static const SpfOption options[] = {
    {SPF_BOOL("return-raw-fft", return_raw_fft, FALSE),
     "Give the FFT itself, without the energy: the real values at 0 Hz and at the Nyquist "
     "frequency, then the real and imaginary part of each bin between"},
    {0},
};

static gboolean finish(gpointer data, GError **error)
{
    SpfFrontEndSettings *settings = data;
    return spf_front_end_finish(
        settings, settings->return_raw_fft ? SPF_SPECTRAL_RAW_FFT : SPF_SPECTRAL_LOG_POWER, error);
}

static void get_traits(gconstpointer data, SpfTraits *traits)
{
    const SpfFrontEndSettings *settings = data;
    const double silence = settings->return_raw_fft ? 0 : log((double)SPF_EPSILON);
    spf_front_end_get_traits(settings, traits);
    traits->silence = spf_postprocess_constant(&settings->post, silence);
}

const SpfOperation spf_spectrogram_operation = {
    .options = SPF_FRONT_END_OPTIONS("spectrogram", options, spf_unfiltered_options, NULL, finish),
    .title = "Spectrogram",
    .description = "Computes log power spectra as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = spf_front_end_output_format,
    .prepare = spf_front_end_prepare,
    .describe_columns = spf_front_end_describe_columns,
    .get_traits = get_traits,
    .preferred_rate = spf_front_end_rate,
};
