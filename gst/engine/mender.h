/* The holes of one utterance, between the time when they are known and the time when the input
 * reaches them, and the silence that fills them. It begins as zeros. */
#pragma once

#include "gst/engine/dataformat.h"
#include "gst/engine/hole.h"

/* A longer hole is closed: it is more likely a clock that was set than a pause. */
#define SPF_MAX_FILL_MINUTES 10

typedef struct {
    /*< private >*/
    GQueue holes;         /* SpfHole, with offsets that do not count our silence */
    GstClockTime filled;  /* by us, in all */
    gint64 silence, owed; /* samples: in all, and not yet taken */
} SpfMender;

void spf_mender_clear(SpfMender *mender);
/* One that begins where the last ends becomes a part of that. */
void spf_mender_add(SpfMender *mender, const SpfHole *hole);
/* The oldest hole, or NULL. */
const SpfHole *spf_mender_peek(const SpfMender *mender);
/* Removes that, and returns it with its place among the samples and the silence. */
SpfHole spf_mender_pop(SpfMender *mender, const SpfFormat *format);
/* The same, and fills it after the first `samples` of the input. */
SpfHole spf_mender_fill(SpfMender *mender, const SpfFormat *format, gint64 samples);

gboolean spf_mender_owes_silence(const SpfMender *mender);
/* The next part of that, which is never large. NULL on error. */
GstBuffer *spf_mender_take_silence(SpfMender *mender, const SpfFormat *format, GError **error);
