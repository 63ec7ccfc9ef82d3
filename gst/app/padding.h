/* Copies utterances side by side into one padded batch, on the host or on a device. */
#pragma once

#include "gst/system/error.h"
#include "kernels/kernel.h"

typedef struct {
    float *data;
    gint64 rows, dim; /* of each utterance's place */
    float value;
    SpfBackend *device; /* that holds the data, or NULL for the host */
} SpfPadding;

/* `buffers` has a GstBuffer, or NULL, for each place. One that is longer is cut. */
gboolean spf_pad(const SpfPadding *padding, const GPtrArray *buffers, GError **error);
