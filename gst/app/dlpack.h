/* What is needed of DLPack, the format in which libraries share their tensors. */
#pragma once

#include <glib.h>

#define SPF_DLPACK_CPU 1
#define SPF_DLPACK_CUDA 2
#define SPF_DLPACK_CUDA_MANAGED 13

#define SPF_DLPACK_INT 0
#define SPF_DLPACK_FLOAT 2

/* The layout of DLTensor. */
typedef struct {
    char *data;
    gint32 device_type, device;
    gint32 dimensions;
    guint8 type, bits;
    guint16 lanes;
    gint64 *shape, *strides; /* in values; without strides it is compact */
    guint64 byte_offset;
} SpfTensor;
