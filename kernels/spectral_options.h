/* The options of the spectral kernel. */
#pragma once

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
