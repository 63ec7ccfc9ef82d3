/* The header of a RIFF, RIFX or RF64 wave file. */
#pragma once

#include "gst/system/error.h"

typedef enum {
    SPF_WAV_INTEGER = 1,
    SPF_WAV_FLOAT = 3,
    SPF_WAV_ALAW = 6,
    SPF_WAV_ULAW = 7,
} SpfWavCodec;

typedef struct {
    int codec; /* an SpfWavCodec, or the tag of another */
    int sample_size, channels, rate;
    gboolean big_endian;
    gint64 format_offset, format_size; /* of the format chunk's contents */
    gint64 data_offset, data_size;     /* within the file, and never past its end */
} SpfWav;

/* Parses the wave that begins at `offset` of a file of `size` bytes. The error is SPF_ERROR_CODEC
 * if something else begins there. */
gboolean spf_wav_parse(int fd, gint64 offset, gint64 size, SpfWav *wav, GError **error);
