/* Ordinary FLAC files: 16 bits, mono or stereo, one block size, and a stated length. This only says
 * no to any other file and to a damaged one; the library reads those, and explains them. */
#pragma once

#include "gst/formats/extent.h"
#include "kernels/flac.h"

typedef struct {
    gint64 number, offset;
} SpfFlacPlace;

/* It owns nothing. */
typedef struct {
    int channels, rate;
    gint64 samples; /* in each channel */

    /*< private >*/
    SpfExtent extent;
    const SpfFlacFunctions *functions;
    int block_size;
    gint64 frame_count, first_offset, last_offset;
    SpfFlacPlace recent; /* a frame at or before which the last reading ended */
} SpfFlac;

/* Reads the metadata, and makes sure that the last frame is the one that they promise. */
gboolean spf_flac_open(SpfFlac *flac, const SpfExtent *extent, const SpfFlacFunctions *functions);
/* Decodes and checks only the frames that hold these samples. */
gboolean spf_flac_read(SpfFlac *flac, gint64 first, gint64 count, gint16 *samples);
