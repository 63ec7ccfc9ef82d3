/* The holes of one utterance: where the time that its audio lacked lies among its rows. Their
 * memory is bounded, however long a capture lasts. */
#pragma once

#include <glib.h>

/* Later holes of an utterance only count in its totals. */
#define SPF_MAX_LISTED_HOLES 10000

typedef struct {
    gint64 row;            /* the first that begins in it or after it */
    gint64 rows;           /* that begin in it, which is none unless it is filled */
    gint64 time, duration; /* nanoseconds of the stream that had it */
    gboolean filled;
} SpfStoredHole;

/* It begins as zeros. */
typedef struct {
    GArray *listed; /* SpfStoredHole; NULL if there is none */
    gint64 count;
    gint64 closed, filled; /* nanoseconds in all */

    /*< private >*/
    SpfStoredHole last;
} SpfHoles;

/* One that begins where the last ends is a part of that. */
void spf_holes_add(SpfHoles *holes, SpfStoredHole hole);
void spf_holes_clear(SpfHoles *holes);
