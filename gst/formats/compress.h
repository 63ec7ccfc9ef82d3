/* Kaldi's compressed matrices, byte for byte. */
#pragma once

#include "gst/system/error.h"

typedef enum {
    SPF_CM = 1, /* a byte a value, by columns, between four quantiles of each column */
    SPF_CM2,    /* two bytes a value */
    SPF_CM3,    /* a byte a value */
} SpfCompressedType;

/* As it is stored. */
typedef struct {
    float min, range;
    gint32 rows, columns;
} SpfCompressedHeader;

/* The bytes that follow the header. */
gint64 spf_compressed_size(SpfCompressedType type, const SpfCompressedHeader *header);
void spf_decompress(SpfCompressedType type, const SpfCompressedHeader *header, const guint8 *data,
                    float *values);

/* The whole binary object for a matrix that is not empty. `method` is Kaldi's compression-method,
 * from 1 to 7. Fails on values that are not finite. */
GBytes *spf_compress(const float *values, int rows, int columns, int method, GError **error);
