/* Decodes the frames of 16-bit FLAC (RFC 9639), mono or stereo. Frames do not depend on each other,
 * so each vector lane takes one. Finding frames in a file is gst/formats/flac.c's job. */
#pragma once

#include "kernels/kernel.h"

/* So many bytes after the last frame must be readable. What they hold does not matter. */
#define SPF_FLAC_SLACK 32
/* A multiple of every level's lanes. */
#define SPF_FLAC_BATCH 16

/* The values are those of a frame's header. */
typedef enum {
    SPF_FLAC_MONO = 0,
    SPF_FLAC_LEFT_RIGHT = 1,
    SPF_FLAC_LEFT_SIDE = 8,
    SPF_FLAC_SIDE_RIGHT = 9,
    SPF_FLAC_MID_SIDE = 10,
} SpfFlacChannels;

typedef struct {
    /* Offsets below 2^28: of its first subframe, and of a place that it must not pass. Decoding
     * sets `end` to just after the frame's CRC. */
    uint32_t body, end;
    int count; /* samples in each channel */
    SpfFlacChannels channels;
    int16_t *samples; /* interleaved */
} SpfFlacFrame;

typedef struct {
    /* The offset of the first sync code of a frame with a fixed block size, or else `size`. */
    size_t (*find_sync)(const uint8_t *bytes, size_t size);
    /* The frames are all mono or all stereo. False if one is malformed, or if memory runs out. */
    bool (*decode)(const uint8_t *bytes, SpfFlacFrame *frames, int count);
    /* Whether the bytes of a whole frame end with their CRC-16. */
    bool (*crc_holds)(const uint8_t *bytes, size_t size);
} SpfFlacFunctions;

/* Those of spf_cpu_backend(). Every level gives the same samples. */
const SpfFlacFunctions *spf_flac_functions(void);
