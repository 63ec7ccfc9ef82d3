/* The kinds and the header of Kaldi's compressed matrices. */
#pragma once

#include <glib.h>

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
