/* Turns what travels beside the data into bytes and back, exactly, so that it can wait in a file.
 * The bytes only have a meaning in the process that made them.
 *
 * Packing appends. Unpacking reads at `*cursor`, and moves it on. */
#pragma once

#include "gst/engine/utterance.h"

void spf_pack(GByteArray *bytes, const void *data, gsize size);
void spf_unpack(const guint8 **cursor, void *data, gsize size);

/* These give FALSE for a field that is not a number, a string or a segment. What they have appended
 * by then is of no use. The structure may be NULL. */
gboolean spf_pack_structure(GByteArray *bytes, const GstStructure *structure);
gboolean spf_pack_utterance(GByteArray *bytes, const SpfUtterance *utterance);

GstStructure *spf_unpack_structure(const guint8 **cursor);
SpfUtterance *spf_unpack_utterance(const guint8 **cursor);

/* The same for the markers of pieces, which only their owner understands. */
typedef struct {
    gboolean (*pack)(GByteArray *bytes, GstMiniObject *marker);
    GstMiniObject *(*unpack)(const guint8 **cursor);
} SpfMarkerPacking;
