/* Which frames of an utterance are voiced. An utterance is announced before its data is computed,
 * so it carries its marks as an object that is filled in later, before its last row leaves. */
#pragma once

#include "gst/engine/utterance.h"

typedef struct {
    int rate_n, rate_d; /* of the frames */
    gint64 length;      /* as it was announced, or -1 */

    /*< private >*/
    GBytes *values;
} SpfMarks;

SpfMarks *spf_marks_new(const SpfFormat *format, gint64 length);
/* Gives the utterance new marks for frames of this format, and returns a reference to them. */
SpfMarks *spf_marks_attach(SpfUtterance *utterance, const SpfFormat *format);
/* A reference to the utterance's marks, or NULL. */
SpfMarks *spf_marks_of(const SpfUtterance *utterance);
void spf_marks_detach(SpfUtterance *utterance);
/* The key that the utterance's marks are stored under. */
const char *spf_marks_key(const SpfUtterance *utterance);
void spf_marks_unref(gpointer marks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfMarks, spf_marks_unref)

/* Once, on any thread. */
void spf_marks_fill(SpfMarks *marks, const guint8 *values, gsize count);
/* A byte for each frame, 1 if it is voiced; or NULL until they are filled in. */
GBytes *spf_marks_values(SpfMarks *marks);
