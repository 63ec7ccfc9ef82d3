/* Utterances side by side, padded to one length. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/item.h"
#include "gst/engine/program.h"

struct SpeechfeatBatch {
    gint64 shape[3];
    GstBuffer *buffer; /* NULL until it is packed, and if it has no values */
    gpointer data;
    int device;              /* the card that holds it, or -1 */
    SpfCardProgram *program; /* in place of the buffer, if it is planned */

    /* For each utterance that was added. */
    GArray *lengths, *true_lengths;
    GPtrArray *skipped;
    GPtrArray *warnings; /* or NULL */

    /*< private >*/
    GPtrArray *members; /* a buffer or NULL for each row, until it is packed */
    GArray *planned;    /* in place of those, an SpfProgramMember for each row */
    SpfFormat format;
};

SpeechfeatBatch *spf_batch_new(void);
/* One that takes items from spf_item_prepare(). */
SpeechfeatBatch *spf_batch_new_planned(void);

/* Notes an utterance's length, or its reason. With `gets_row`, it also takes the item's buffer, of
 * floats, and fails if that does not suit those before it. */
gboolean spf_batch_add(SpeechfeatBatch *batch, SpfItem *item, gboolean gets_row, GError **error);

/* For a batch in which just the utterances with a length have a row, before it is packed. The
 * index of the longest; making that one shorter; and taking its row away, for a reason that it
 * takes. */
guint spf_batch_longest(const SpeechfeatBatch *batch);
void spf_batch_cut(SpeechfeatBatch *batch, guint index, gint64 length);
void spf_batch_drop(SpeechfeatBatch *batch, guint index, char *reason);

gsize spf_batch_size(const SpeechfeatBatch *batch);
/* For a planned one, in place of packing it. `threads` is as for spf_queue_new(). */
gboolean spf_batch_plan(SpeechfeatBatch *batch, SpfBackend *card, float pad_value, int threads,
                        GError **error);
/* Copies the rows into `buffer`, which the caller has set with `data`. `device` holds it, or is
 * NULL for the host. */
gboolean spf_batch_pack(SpeechfeatBatch *batch, SpfBackend *device, float pad_value,
                        GError **error);
