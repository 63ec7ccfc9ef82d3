/* Audio to log-mel or cepstral features: framing, FFT, mel filters and DCT in one kernel. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

#define SPF_EPSILON 0x1p-23f
#define SPF_MAX_FFT_SIZE 32768
#define SPF_MAX_FFT_PASSES 16
/* Mel filters and DCT rows come in groups of this many, padded with zeros. */
#define SPF_FILTER_GROUP 4

typedef enum {
    SPF_WINDOW_POVEY,
    SPF_WINDOW_HANNING,
    SPF_WINDOW_HAMMING,
    SPF_WINDOW_SINE,
    SPF_WINDOW_BLACKMAN,
    SPF_WINDOW_RECTANGULAR,
    SPF_WINDOW_PERIODIC_HANN,
} SpfWindow;

typedef enum {
    SPF_MEL_KALDI,  /* triangles in mel = 1127 ln(1 + f / 700), with a peak of 1 */
    SPF_MEL_SLANEY, /* triangles in Hz of unit area, on a scale that is linear up to 1 kHz */
} SpfMelStyle;

/* Named as Kaldi names them. Flags are ints, so that an option table can fill them in. */
typedef struct {
    double sample_frequency;
    double frame_length, frame_shift; /* ms */
    double dither;                    /* in 16-bit steps, whatever sample_scale is */
    double preemphasis_coefficient, blackman_coeff;
    SpfWindow window_type;
    int remove_dc_offset, round_to_power_of_two, snip_edges;
    int center;          /* frame t is centred on sample t S; overrides snip_edges */
    double pad_duration; /* seconds; shorter audio is extended with zeros */
    double sample_scale; /* the value of a full-scale sample */

    int num_mel_bins;
    SpfMelStyle mel_style;
    double low_freq, high_freq, vtln_warp, vtln_low, vtln_high;
    int use_power, use_log_fbank;
    double log_floor;
    int log10;

    int use_energy, raw_energy, htk_compat;
    double energy_floor;

    int num_ceps; /* 0 for a filter bank */
    double cepstral_lifter;
} SpfSpectralOptions;

/* Weighs FFT bins [first, first + width). The filters of a group have the same width. */
typedef struct {
    int32_t first, width;
    int32_t weights; /* index of the first weight */
} SpfMelFilter;

typedef struct {
    SpfPlan base;
    int frame_length, frame_shift, fft_size;
    int frame_offset; /* frame t starts at sample t frame_shift + frame_offset */
    int64_t pad_length;
    bool snip_edges, center;
    bool remove_dc_offset, use_power, use_log, raw_energy;
    float dither, preemphasis;
    float log_floor, log_scale; /* a mel value is log_scale ln max(M, log_floor) */
    /* The log energy is ln max(energy_scale sum x^2, energy_floor). A windowed frame has the
     * sample scale in it already. */
    float energy_scale, energy_floor;

    int num_bins, num_ceps;
    int first_column;  /* of the mel values or cepstra in an output row */
    int energy_column; /* written last, so it may replace a cepstrum; -1 if there is none */

    size_t window;  /* float[fft_size], with the sample scale, zero past the frame */
    size_t salts;   /* uint32_t[fft_size / 2 + 4], for dither */
    size_t filters; /* SpfMelFilter[num_bins], and up to a whole group */
    size_t weights; /* float[] */
    size_t dct;     /* float[num_ceps][num_bins] in output order, with the lifter */
    size_t roots;   /* double[fft_size][2]: exp(-2 pi i k / fft_size) */

    /* The real FFT as an in-place, decimation-in-frequency complex one of half the size. */
    int passes, radix[SPF_MAX_FFT_PASSES];
    size_t twiddles;  /* float[][2]: for each pass and offset j > 0, radix - 1 factors */
    size_t positions; /* int32_t[fft_size / 2]: where the passes leave bin k */
    size_t untangle;  /* float[fft_size / 2][2]: the roots in single precision */
} SpfSpectralPlan;

/* Kaldi's defaults for a filter bank. */
SpfSpectralOptions spf_spectral_defaults(void);
SpfPlan *spf_spectral_plan(const SpfSpectralOptions *options, SpfKernelError *error);

/* The sample that position `index` reads in audio of `total` samples. A result at or past `total`
 * lies in the padding and reads as zero. */
SPF_INLINE int64_t spf_spectral_source(const SpfSpectralPlan *plan, int64_t index, int64_t total)
{
    const int64_t length = spf_max(total, plan->pad_length);
    if (index >= 0 && index < length)
        return index;

    /* Kaldi's mirror repeats the edge sample; a centred transform's does not. */
    const int repeat = plan->center ? 0 : 1;
    const int64_t period = spf_max(2 * (length - 1 + repeat), 1);
    const int64_t phase = (index % period + period) % period;
    return phase < length ? phase : period - repeat - phase;
}

SPF_END_DECLS
