/* The spectral kernel as its formulas read: one frame at a time, in double precision. */
#include "kernels/cpu/spectral_input.h"
#include "kernels/random.h"

#include <complex.h>
#include <math.h>

/* The DFT of the fft_size / stride values x[0], x[stride], ..., as a sum of the DFTs of its
 * interleaved parts. `work` is as long as `out`. */
static void dft(const SpfSpectralPlan *plan, const double *x, int stride, double complex *out,
                double complex *work)
{
    const double complex *roots = SPF_TABLE(double complex, plan, roots);
    const int size = plan->fft_size / stride;
    if (size == 1) {
        out[0] = x[0];
        return;
    }

    int parts = 2;
    while (size % parts)
        parts++;
    const int part_size = size / parts;
    for (int p = 0; p < parts; p++)
        dft(plan, x + p * stride, stride * parts, work + p * part_size, out);
    for (int k = 0; k < size; k++) {
        out[k] = work[k % part_size];
        for (int p = 1; p < parts; p++)
            out[k] += work[p * part_size + k % part_size] * roots[p * k % size * stride];
    }
}

static double sum_of_squares(const double *x, int count)
{
    double sum = 0;
    for (int n = 0; n < count; n++)
        sum += x[n] * x[n];
    return sum;
}

/* Turns samples into the padded, windowed frame x, and returns its energy. */
static double window_frame(const SpfSpectralPlan *plan, const float *samples, uint32_t key,
                           double *x)
{
    const int length = plan->frame_length;
    const uint32_t *salts = SPF_TABLE(uint32_t, plan, salts);
    const float *window = SPF_TABLE(float, plan, window);

    double sum = 0;
    for (int n = 0; n < length; n++) {
        x[n] = (double)samples[n] + plan->dither * spf_dither_noise(key, salts[n / 2], n % 2);
        sum += x[n];
    }
    for (int n = 0; n < length && plan->remove_dc_offset; n++)
        x[n] -= sum / length;
    const double raw_energy = sum_of_squares(x, length);

    for (int n = length - 1; n >= 0; n--)
        x[n] = (x[n] - plan->preemphasis * x[n ? n - 1 : 0]) * window[n];
    for (int n = length; n < plan->fft_size; n++)
        x[n] = 0;
    return plan->raw_energy ? raw_energy : sum_of_squares(x, length);
}

static double squared_magnitude(double complex bin)
{
    return creal(bin) * creal(bin) + cimag(bin) * cimag(bin);
}

static void mel_values(const SpfSpectralPlan *plan, const double complex *spectrum, double *mel)
{
    for (int j = 0; j < plan->num_bins; j++) {
        const SpfMelFilter filter = SPF_TABLE(SpfMelFilter, plan, filters)[j];
        const float *weights = SPF_TABLE(float, plan, weights) + filter.weights;
        double sum = 0;
        for (int k = 0; k < filter.width; k++) {
            const double power = squared_magnitude(spectrum[filter.first + k]);
            sum += weights[k] * (plan->use_power ? power : sqrt(power + plan->power_offset));
        }
        mel[j] = plan->use_log
                     ? plan->log_scale * log(fmax(sum + plan->log_offset, plan->log_floor))
                     : sum;
    }
}

static double dct_value(const SpfSpectralPlan *plan, const double *mel, int i)
{
    const float *basis = SPF_TABLE(float, plan, dct) + i * plan->num_bins;
    double sum = 0;
    for (int j = 0; j < plan->num_bins; j++)
        sum += basis[j] * mel[j];
    return sum;
}

/* For a value that only rounding can take beyond its bound. That happens where the prediction is
 * all but perfect, and the recursions would then overflow. */
static double within(double value, double bound)
{
    return fmin(fmax(value, -bound), bound);
}

/* Levinson's recursion, from the autocorrelation r[0..order] to the predictor a[1..order]. Returns
 * the prediction error. */
static double levinson(const double *r, int order, double *a)
{
    double error = r[0];
    for (int i = 1; i <= order; i++) {
        double rest = r[i], before[SPF_MAX_LPC_ORDER + 1];
        for (int j = 1; j < i; j++) {
            rest -= a[j] * r[i - j];
            before[j] = a[j];
        }
        const double k = within(rest / error, 1);
        for (int j = 1; j < i; j++)
            a[j] = before[j] - k * before[i - j];
        a[i] = k;
        error *= fmax(1 - k * k, SPF_MIN_ERROR_SHARE);
    }
    return error;
}

/* It spoils `mel`. */
static void write_plp(const SpfSpectralPlan *plan, double *mel, float *row)
{
    const float *loudness = SPF_TABLE(float, plan, loudness);
    const float *lifter = SPF_TABLE(float, plan, lifter);
    double r[SPF_MAX_LPC_ORDER + 1] = {0}, a[SPF_MAX_LPC_ORDER + 1] = {0}, c[SPF_MAX_LPC_ORDER + 1];

    for (int j = 0; j < plan->num_bins; j++)
        mel[j] = pow(fmax(loudness[j] * mel[j], plan->loudness_floor), plan->compress_factor);
    for (int lag = 0; lag <= plan->lpc_order; lag++)
        r[lag] = dct_value(plan, mel, lag);

    /* Kaldi floors the logarithm, so c0 is never negative. */
    c[0] = log(fmax(levinson(r, plan->lpc_order, a), 1));
    for (int n = 1; n < plan->num_ceps; n++) {
        c[n] = a[n];
        for (int j = 1; j < n; j++)
            c[n] += (double)j / n * c[j] * a[n - j];
        /* n c[n] is the sum of the poles' n-th powers, and they lie within the unit circle. */
        c[n] = within(c[n], (double)plan->lpc_order / n);
    }
    for (int column = 0; column < plan->num_ceps; column++) {
        const int n = (plan->first_cepstrum + column) % plan->num_ceps;
        row[column] = (float)(lifter[n] * c[n]);
    }
}

static void write_row(const SpfSpectralPlan *plan, const double complex *spectrum, double *mel,
                      double energy, float *row)
{
    const int nyquist = plan->fft_size / 2;
    switch (plan->output) {
    case SPF_SPECTRAL_FBANK:
        for (int j = 0; j < plan->num_bins; j++)
            row[plan->first_column + j] = (float)mel[j];
        break;
    case SPF_SPECTRAL_MFCC:
        for (int i = 0; i < plan->num_ceps; i++)
            row[i] = (float)dct_value(plan, mel, i);
        break;
    case SPF_SPECTRAL_PLP:
        write_plp(plan, mel, row);
        break;
    case SPF_SPECTRAL_LOG_POWER:
        for (int k = 0; k <= nyquist; k++)
            row[k] = (float)log(fmax(squared_magnitude(spectrum[k]), SPF_EPSILON));
        break;
    case SPF_SPECTRAL_RAW_FFT:
        for (int k = 0; k < nyquist; k++) {
            row[2 * k] = (float)creal(spectrum[k]);
            row[2 * k + 1] = (float)(k ? cimag(spectrum[k]) : creal(spectrum[nyquist]));
        }
        break;
    }
    if (plan->energy_column >= 0)
        row[plan->energy_column] =
            (float)log(fmax(plan->energy_scale * energy, plan->energy_floor));
}

bool spf_spectral_c(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const size_t size = plan->fft_size;
    double complex *spectrum = spf_scratch((6 * size + plan->num_bins) * sizeof(double));
    if (!spectrum)
        return false;
    double complex *work = spectrum + size;
    double *frame = (double *)(work + size), *mel = frame + size;
    float *samples = (float *)(mel + plan->num_bins);

    for (int64_t i = 0; i < span->output_count; i++) {
        const int64_t t = span->output_first + i;
        read_extended(cpu, span, t * plan->frame_shift + plan->frame_offset, plan->frame_length,
                      samples);
        const double energy = window_frame(plan, samples, spf_dither_key(span->seed, t), frame);
        dft(plan, frame, 1, spectrum, work);
        mel_values(plan, spectrum, mel);
        write_row(plan, spectrum, mel, energy, span->output + i * plan->base.output_dim);
    }
    spf_scratch_free(spectrum);
    return true;
}
