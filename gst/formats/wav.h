/* The header of a RIFF, RIFX or RF64 wave file. */
#pragma once

#include "gst/formats/extent.h"
#include "kernels/kernel.h"

typedef struct {
    int channels, rate;
    gboolean is_plain; /* its samples are of `format`, and need no decoding */
    SpfSampleFormat format;
    gboolean format_comes_first;   /* before the audio, as it should */
    gint64 data_offset, data_size; /* within the extent, and never past its end */
    guint64 missing;               /* bytes of audio that the header promises beyond those */
} SpfWav;

/* The error is SPF_ERROR_CODEC if it is something else, or if its chunks make no sense. */
gboolean spf_wav_parse(const SpfExtent *extent, SpfWav *wav, GError **error);
