#include "kernels/mel.h"

#include <math.h>

/* Slaney's scale: 15 units up to 1 kHz, then 27 units for each factor of 6.4. */
#define SLANEY_KNEE_HZ 1000.0
#define SLANEY_KNEE 15.0
#define SLANEY_STEP (log(6.4) / 27.0)

typedef struct {
    const SpfSpectralOptions *options;
    double low, high, vtln_high;
    double bin_width;
    int bins; /* without the Nyquist bin, which is never used */
} Bank;

static double to_mel(const Bank *bank, double hz)
{
    if (bank->options->mel_style != SPF_MEL_SLANEY)
        return 1127.0 * log1p(hz / 700.0);
    return hz < SLANEY_KNEE_HZ ? hz * SLANEY_KNEE / SLANEY_KNEE_HZ
                               : SLANEY_KNEE + log(hz / SLANEY_KNEE_HZ) / SLANEY_STEP;
}

static double to_hz(const Bank *bank, double mel)
{
    if (bank->options->mel_style != SPF_MEL_SLANEY)
        return 700.0 * expm1(mel / 1127.0);
    return mel < SLANEY_KNEE ? mel * SLANEY_KNEE_HZ / SLANEY_KNEE
                             : SLANEY_KNEE_HZ * exp((mel - SLANEY_KNEE) * SLANEY_STEP);
}

/* Piecewise linear through (low, low), (l, l / alpha), (h, h / alpha) and (high, high). */
static double warp(const Bank *bank, double hz)
{
    const double alpha = bank->options->vtln_warp;
    const double l = bank->options->vtln_low * fmax(1, alpha), h = bank->vtln_high * fmin(1, alpha);
    if (alpha == 1)
        return hz;
    if (hz < l)
        return bank->low + (hz - bank->low) * (l / alpha - bank->low) / (l - bank->low);
    if (hz < h)
        return hz / alpha;
    return bank->high + (hz - bank->high) * (bank->high - h / alpha) / (bank->high - h);
}

/* Corner j of the triangles, in Hz. */
static double corner(const Bank *bank, int j)
{
    const int last = bank->options->num_mel_bins + 1;
    const double low = to_mel(bank, bank->low), high = to_mel(bank, bank->high);
    if (j == 0 || j == last)
        return j ? bank->high : bank->low;
    return warp(bank, to_hz(bank, low + (high - low) * j / last));
}

/* Where a filter ends, in Hz. */
static double upper_corner(const Bank *bank, int filter)
{
    if (bank->options->mel_style == SPF_MEL_SPEECHBRAIN)
        return 2 * corner(bank, filter + 1) - corner(bank, filter);
    return corner(bank, filter + 2);
}

static double weight(const Bank *bank, int filter, int bin)
{
    const SpfMelStyle style = bank->options->mel_style;
    double x[] = {corner(bank, filter), corner(bank, filter + 1), upper_corner(bank, filter),
                  bin * bank->bin_width};
    const double peak = style == SPF_MEL_SLANEY ? 2 / (x[2] - x[0]) : 1;
    if (style == SPF_MEL_KALDI)
        for (int i = 0; i < 4; i++)
            x[i] = to_mel(bank, x[i]);
    return peak * fmax(0, fmin((x[3] - x[0]) / (x[1] - x[0]), (x[2] - x[3]) / (x[2] - x[1])));
}

static bool check(const Bank *bank, SpfKernelError *error)
{
    const SpfSpectralOptions *o = bank->options;
    const double nyquist = o->sample_frequency / 2;
    if (!(bank->low >= 0 && bank->low < bank->high && bank->high <= nyquist))
        return spf_fail(error,
                        "low-freq=%g and high-freq=%g give filters from %g to %g Hz, which must "
                        "be a range within 0 to %g Hz (half of sample-frequency)",
                        o->low_freq, o->high_freq, bank->low, bank->high, nyquist);
    if (o->vtln_warp == 1)
        return true;
    if (!(bank->low < o->vtln_low && o->vtln_low < bank->vtln_high && bank->vtln_high < bank->high))
        return spf_fail(error,
                        "vtln-warp needs low-freq < vtln-low < vtln-high < high-freq, but these "
                        "are %g, %g, %g and %g Hz",
                        bank->low, o->vtln_low, bank->vtln_high, bank->high);
    if (o->vtln_low * fmax(1, o->vtln_warp) >= bank->vtln_high * fmin(1, o->vtln_warp))
        return spf_fail(error, "vtln-warp=%g leaves no room between vtln-low and vtln-high",
                        o->vtln_warp);
    return true;
}

/* Without the FFT's bins. */
static Bank make_bank(const SpfSpectralOptions *options)
{
    const double nyquist = options->sample_frequency / 2;
    return (Bank){
        .options = options,
        .low = options->low_freq,
        .high = options->high_freq + (options->high_freq > 0 ? 0 : nyquist),
        .vtln_high = options->vtln_high + (options->vtln_high < 0 ? nyquist : 0),
    };
}

double spf_mel_centre(const SpfSpectralOptions *options, int filter)
{
    const Bank bank = make_bank(options);
    return corner(&bank, filter + 1);
}

size_t spf_mel_design(const SpfSpectralOptions *options, int fft_size, SpfMelFilter *filters,
                      float *weights, SpfKernelError *error)
{
    Bank bank = make_bank(options);
    bank.bin_width = options->sample_frequency / fft_size;
    bank.bins = fft_size / 2;
    if (!check(&bank, error))
        return 0;

    const int count = options->num_mel_bins;
    int total = 0;
    for (int group = 0; group < count; group += SPF_FILTER_GROUP) {
        int first[SPF_FILTER_GROUP] = {0}, width = 1;
        for (int j = group; j < spf_min(group + SPF_FILTER_GROUP, count); j++) {
            const int begin = (int)floor(corner(&bank, j) / bank.bin_width) + 1;
            const int end = (int)fmin(ceil(upper_corner(&bank, j) / bank.bin_width), bank.bins);
            if (end <= begin && !options->allow_empty_filters)
                return spf_fail(error,
                                "num-mel-bins=%d is too many for a %d-point FFT at %g Hz: filter "
                                "%d covers no FFT bin; use fewer bins or a longer frame-length, or "
                                "set allow-empty-filters=true",
                                count, fft_size, options->sample_frequency, j);
            first[j - group] = begin;
            width = (int)spf_max(width, end - begin);
        }
        for (int j = group; j < group + SPF_FILTER_GROUP; j++, total += width) {
            if (!weights)
                continue;
            filters[j] = (SpfMelFilter){spf_min(first[j - group], bank.bins - width), width, total};
            for (int k = 0; k < width && j < count; k++)
                weights[total + k] = (float)weight(&bank, j, filters[j].first + k);
        }
    }
    return total;
}
