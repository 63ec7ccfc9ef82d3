/* The options of the spectral kernel. */
#pragma once

/* What becomes of a frame's spectrum. */
typedef enum {
    SPF_SPECTRAL_FBANK,
    SPF_SPECTRAL_MFCC,
    SPF_SPECTRAL_PLP,       /* the cepstrum of an all-pole model of the compressed mel powers */
    SPF_SPECTRAL_LOG_POWER, /* bins 0 to K / 2, with the log energy in the place of bin 0 */
    SPF_SPECTRAL_RAW_FFT,   /* Re X[0], Re X[K / 2], then Re and Im of bins 1 to K / 2 - 1 */
} SpfSpectralOutput;

typedef enum {
    SPF_WINDOW_POVEY,
    SPF_WINDOW_HANNING,
    SPF_WINDOW_HAMMING,
    SPF_WINDOW_SINE,
    SPF_WINDOW_BLACKMAN,
    SPF_WINDOW_RECTANGULAR,
    SPF_WINDOW_PERIODIC_HANN,
    SPF_WINDOW_PERIODIC_HAMMING,
} SpfWindow;

typedef enum {
    SPF_MEL_KALDI,       /* triangles in mel = 1127 ln(1 + f / 700), with a peak of 1 */
    SPF_MEL_SLANEY,      /* triangles in Hz of unit area, on a scale that is linear up to 1 kHz */
    SPF_MEL_HTK,         /* Kaldi's corners and peak, but triangles in Hz */
    SPF_MEL_SPEECHBRAIN, /* the same, but each falls as steeply as it rises */
} SpfMelStyle;

/* What lies beyond the ends of the audio. */
typedef enum {
    SPF_EDGE_REFLECT,
    SPF_EDGE_ZERO,
} SpfEdge;

typedef enum {
    SPF_PREEMPHASIS_FRAME,  /* after dither and DC removal, with the first sample repeated */
    SPF_PREEMPHASIS_SIGNAL, /* before the audio is extended and cut into frames */
} SpfPreemphasisScope;

/* Named as Kaldi names them. Flags are ints, so that an option table can fill them in. */
typedef struct {
    SpfSpectralOutput output;
    double sample_frequency;
    double frame_length, frame_shift;              /* ms */
    int frame_length_samples, frame_shift_samples; /* these count instead, unless they are 0 */
    int fft_size;                                  /* 0 to take it from the frame length */
    double dither;                                 /* in 16-bit steps, whatever sample_scale is */
    double preemphasis_coefficient, blackman_coeff;
    SpfPreemphasisScope preemphasis_scope;
    SpfWindow window_type;
    int remove_dc_offset, round_to_power_of_two, snip_edges;
    int center;        /* frame t is centred on sample t S; overrides snip_edges */
    int center_offset; /* samples by which centred frames lie later */
    int last_frame;    /* center gives 1 + N / S frames, and not N / S */
    SpfEdge edge;
    double pad_duration; /* seconds; shorter audio is extended with zeros */
    double cut_duration; /* seconds; the rest of longer audio is not read. 0 for no limit */
    double sample_scale; /* the value of a full-scale sample */

    int num_mel_bins;
    SpfMelStyle mel_style;
    int allow_empty_filters;
    double low_freq, high_freq, vtln_warp, vtln_low, vtln_high;
    int use_power, use_log_fbank;
    double power_offset, log_offset, log_floor;
    int log10;

    int use_energy, raw_energy, htk_compat;
    double energy_floor;

    int num_ceps; /* for MFCC and PLP */
    double cepstral_lifter;

    int lpc_order; /* these are for PLP */
    double compress_factor, cepstral_scale;
} SpfSpectralOptions;
