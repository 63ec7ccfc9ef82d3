/* What the user says about a location of audio. */
#pragma once

typedef enum {
    SPF_LIST_AUTO,
    SPF_LIST_KALDI,
    SPF_LIST_FOLDER,
    SPF_LIST_LIBRISPEECH,
    SPF_LIST_LHOTSE,
    SPF_LIST_NEMO,
    SPF_LIST_WENET,
    SPF_LIST_WEBDATASET,
    SPF_LIST_COMMONVOICE,
    SPF_LIST_AUDIOFOLDER,
    SPF_LIST_COUNT,
} SpfListFormat;

/* What becomes of a data directory's spk2warp or utt2warp. */
typedef enum {
    SPF_WARPS_WARN,
    SPF_WARPS_APPLY,
    SPF_WARPS_IGNORE,
} SpfWarpPolicy;

/* The commands of a list that are not run, because we do their work. Each includes those before. */
typedef enum {
    SPF_BYPASS_FLAC,
    SPF_BYPASS_COPIES,
    SPF_BYPASS_SPEED,
} SpfBypass;

typedef struct {
    SpfListFormat format;
    /* These files override what the location has, and may be NULL. */
    const char *utt2spk, *segments, *text;
    SpfWarpPolicy warps;
    SpfBypass bypass;
    int threads; /* 0 for all cores */
} SpfListOptions;
