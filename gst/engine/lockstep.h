/* Takes a small piece of each of many open utterances through their passes, one stage of all of
 * them at a time. The kernels then fill their vectors from several utterances. No buffer is made,
 * because that would cost more than the arithmetic on 10 ms of audio. */
#pragma once

#include "gst/engine/pass.h"
#include "gst/system/bytes.h"

/* The most pieces in one call. They fill several vectors, and stay in the second-level cache. */
#define SPF_LOCKSTEP_PIECES 64
/* What its output is called when there is no memory for it. */
#define SPF_LOCKSTEP_ROWS "the rows of streams"

typedef struct {
    SpfPass *pass;
    guint stages; /* from spf_pass_count_plain_stages(), and not 0 */
    /* The input, and afterwards the output. */
    const void *data;
    gint64 count;
    gboolean saw_damage; /* set if NaN or infinity was read as 0 */
} SpfLockstepPiece;

/* Appends the outputs to `output`, in order. No pass may come twice. `scratch` is memory that the
 * caller keeps from call to call. After an error, none of the passes can be fed again. */
gboolean spf_lockstep_feed(SpfLockstepPiece *pieces, guint count, SpfBytes *scratch,
                           SpfBytes *output, GError **error);
