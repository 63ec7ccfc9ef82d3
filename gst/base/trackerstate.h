/* The state of a tracker. tracker.c follows the utterances, and trackerholes.c their holes. */
#pragma once

#include "gst/base/protocol.h"
#include "gst/base/witness.h"
#include "gst/engine/converter.h"
#include "gst/engine/coverage.h"
#include "gst/engine/gapmeter.h"
#include "gst/engine/mender.h"

typedef struct {
    /* An utterance begins, in the tracker's `current`. `first` is its first buffer, or NULL if it
     * has none. Where it is `whole`, that buffer is all of it. */
    GstFlowReturn (*open)(gpointer owner, GstBuffer *first, gboolean whole);
    /* Takes the next buffer, of one or more whole units. It may be NULL when the utterance `ends`.
     */
    GstFlowReturn (*data)(gpointer owner, GstBuffer *buffer, gboolean ends);
    /* An utterance has no data. If it `was_open`, what came of it so far is void. */
    GstFlowReturn (*skip)(gpointer owner, const SpfUtterance *utterance, gboolean was_open);
    /* Optional. The open utterance has a hole, at an offset that the data may not have reached yet.
     * If it is filled, the silence follows as data. A long hole may be told in parts. An owner that
     * has this passes on no event SPF_EVENT_HOLE but its own. */
    GstFlowReturn (*hole)(gpointer owner, const SpfHole *hole);
} SpfTrackerFuncs;

typedef struct {
    gpointer element; /* that posts its errors */
    GstPad *pad;      /* NULL if lengths are not to be checked */
    const SpfTrackerFuncs *funcs;
    gpointer owner;
    SpfGaps gaps; /* the owner sets it after each reset */

    SpfFormat format;
    SpfUtterance *current;
    gboolean opened; /* `current` has had its call of open() */
    gboolean in_corpus, is_shard, splits_speakers, skip_faults;

    /* Why the input is known to be incomplete, or NULL; and whether an error has said so. */
    char *lack;
    gboolean upstream_failed;

    /*< private >*/
    gboolean announced, discarding;
    gboolean keeps_length; /* all that lies between this pad and our last element */
    gboolean is_resampled; /* by any of that */
    gint64 received;       /* the units of `current` so far */
    guint32 stream_seqnum;
    SpfCoverage coverage;
    SpfWitness *witness;
    SpfConverter *converter; /* if the caps are not those of `format` */
    GstBuffer *remainder;    /* the start of a unit */

    gboolean follows_ours; /* an element of ours upstream has found the holes, at this rate */
    gboolean has_keys;     /* the last utterance had one, so the time after it is nobody's */
    gboolean just_filled, told_unfilled;
    SpfGapMeter meter;
    SpfMender mender;
} SpfTracker;
