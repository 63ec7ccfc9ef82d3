/* What the columns of features are. The caps do not say it; each operation adds what it knows. */
#pragma once

#include <glib.h>

typedef enum {
    SPF_COLUMN_VALUE, /* of a filter, a bin or a cepstrum; also one that nothing is known of */
    SPF_COLUMN_ENERGY,
    SPF_COLUMN_PITCH,
} SpfColumnKind;

typedef struct {
    SpfColumnKind kind;
    int number;   /* of a pitch feature, from 1; else 0 */
    int order;    /* of a derivative; else 0 */
    double hertz; /* the centre of a filter or a bin; else 0 */
} SpfColumn;

/* An array of SpfColumn. Setting a greater size adds plain values. */
typedef GArray SpfColumns;

SpfColumns *spf_columns_new(void);
/* Makes them `dim` plain values, unless that is their number. */
void spf_columns_expect(SpfColumns *columns, int dim);
/* Makes them `count` copies side by side. With `derives`, each is a derivative of the last. */
void spf_columns_repeat(SpfColumns *columns, int count, gboolean derives);
void spf_columns_add_pitch(SpfColumns *columns, int count);
