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

typedef struct {
    SpfListFormat format;
    /* These files override what the location has, and may be NULL. */
    const char *utt2spk, *segments, *text;
    int threads; /* 0 for all cores */
} SpfListOptions;
