/* Checks the pages of an Ogg file, because libavformat passes over damaged and missing ones, and
 * finds the links of a chained file, each of which is a recording with its own headers. */
#pragma once

#include "gst/corpus/libav/input.h"

typedef struct {
    gint64 start, end; /* with only what comes before any damage, unless the job passes that */
    gint64 next;       /* where the next link begins, or 0 if none is to be read */
    char damage[100];  /* or "" */
} SpfOggLink;

/* The link that begins at the first page from `offset` on. */
SpfOggLink spf_ogg_find_link(const SpfInput *file, gint64 offset);
