/* Audio to spectra, log-mel or cepstral features: framing, FFT, mel filters and DCT or linear
 * prediction in one kernel. */
#pragma once

#include "kernels/kernel.h"
#include "kernels/mel.h"
#include "kernels/spectral_options.h"

SPF_BEGIN_DECLS

#define SPF_EPSILON 0x1p-23f
#define SPF_MAX_FFT_SIZE 32768
#define SPF_MAX_FFT_PASSES 16
#define SPF_MAX_LPC_ORDER 63
/* The least share of the prediction error that a step of Levinson's recursion leaves. */
#define SPF_MIN_ERROR_SHARE 1e-5f

typedef struct {
    SpfPlan base;
    SpfSpectralOutput output;
    int frame_length, frame_shift, fft_size;
    int frame_offset;               /* frame t starts at sample t frame_shift + frame_offset */
    int64_t pad_length, cut_length; /* the audio's length is brought between these */
    bool snip_edges, center, last_frame, zero_edges;
    bool remove_dc_offset, use_power, use_log, raw_energy;
    float dither;
    float preemphasis, signal_preemphasis; /* of each frame, and of the audio; one of them is 0 */
    float power_offset;                    /* a magnitude is sqrt(|X|^2 + power_offset) */
    /* A mel value is log_scale ln max(M + log_offset, log_floor). */
    float log_offset, log_floor, log_scale;
    /* The log energy is ln max(energy_scale sum x^2, energy_floor). A windowed frame has the
     * sample scale in it already. */
    float energy_scale, energy_floor;

    /* PLP compresses a mel power M to max(loudness M, loudness_floor)^compress_factor. */
    float loudness_floor, compress_factor;
    int lpc_order;
    int first_cepstrum; /* PLP's column i holds cepstrum (first_cepstrum + i) % num_ceps */

    int num_bins, num_ceps; /* 0 if the output has none */
    int dct_rows;           /* MFCC's cepstra, or PLP's lags of the autocorrelation; otherwise 0 */
    int first_column;       /* of the mel values or cepstra in an output row */
    int energy_column;      /* written last, so it may replace a cepstrum; -1 if there is none */

    size_t window;   /* float[fft_size], with the sample scale, zero past the frame */
    size_t salts;    /* uint32_t[fft_size / 2 + 4], for dither */
    size_t filters;  /* SpfMelFilter[num_bins], and up to a whole group */
    size_t weights;  /* float[] */
    size_t dct;      /* float[dct_rows][num_bins]; for MFCC in output order, with the lifter */
    size_t loudness; /* float[num_bins], for PLP: the ear's sensitivity at each filter's centre */
    size_t lifter;   /* float[num_ceps], for PLP: by cepstrum, with the cepstral scale */
    size_t roots;    /* double[fft_size][2]: exp(-2 pi i k / fft_size) */

    /* The real FFT as an in-place, decimation-in-frequency complex one of half the size. */
    int passes, radix[SPF_MAX_FFT_PASSES];
    size_t twiddles;  /* float[][2]: for each pass and offset j > 0, radix - 1 factors */
    size_t positions; /* int32_t[fft_size / 2]: where the passes leave bin k */
    size_t untangle;  /* float[fft_size / 2][2]: the roots in single precision */
} SpfSpectralPlan;

/* Kaldi's defaults for a filter bank. */
SpfSpectralOptions spf_spectral_defaults(void);
SpfPlan *spf_spectral_plan(const SpfSpectralOptions *options, SpfKernelError *error);
/* A copy of a plan without padding, which reads at most `samples`, or as many as one frame needs.
 */
SpfPlan *spf_spectral_cut_plan(const SpfSpectralPlan *plan, int64_t samples, SpfKernelError *error);
/* The frames that this many samples would give if they were not extended to pad_length. */
int64_t spf_spectral_unpadded_length(const SpfSpectralPlan *plan, int64_t samples);

/* The end of the samples that count. */
SPF_INLINE int64_t spf_spectral_end(const SpfSpan *span)
{
    return spf_min(span->input_total, ((const SpfSpectralPlan *)span->plan)->cut_length);
}

/* The sample that position `index` reads in audio of `total` samples. A result at or past `total`
 * reads as zero. */
SPF_INLINE int64_t spf_spectral_source(const SpfSpectralPlan *plan, int64_t index, int64_t total)
{
    const int64_t length = spf_max(total, plan->pad_length);
    if (index >= 0 && index < length)
        return index;
    if (plan->zero_edges)
        return total;

    /* Kaldi's mirror repeats the edge sample; a centred transform's does not. */
    const int repeat = plan->center ? 0 : 1;
    const int64_t period = spf_max(2 * (length - 1 + repeat), 1);
    const int64_t phase = (index % period + period) % period;
    return phase < length ? phase : period - repeat - phase;
}

SPF_END_DECLS
