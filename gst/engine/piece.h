/* What flows, in order, through a runner and its parts. */
#pragma once

#include "gst/engine/line.h"
#include "gst/engine/packing.h"

/* One of three things:
 * - data: some or all of an utterance, with its `utterance` and `feed`;
 * - the news that an utterance is skipped or withdrawn: an `utterance` with its reason;
 * - neither, and then only a `marker`. */
typedef struct {
    SpfUtterance *utterance;
    SpfFeed feed;     /* without a pass once it is computed */
    SpfFormat format; /* of the output */

    /* For the owner, who gets them back. */
    GstMiniObject *marker; /* may be NULL */
    GstClockTime origin;   /* the time of the utterance's first output */
    gint64 first;          /* the outputs that came before this piece */
    gboolean discont;
} SpfPiece;

void spf_piece_clear(SpfPiece *piece);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfPiece, spf_piece_clear)

/* Where pieces go. */
typedef struct {
    /* May take the piece's buffer and marker. FALSE stops the flow, with or without an error. */
    gboolean (*deliver)(gpointer owner, SpfPiece *piece, GError **error);
    gpointer owner;
    const SpfMarkerPacking *markers; /* lets markers wait in a file; may be NULL */
} SpfOutlet;

/* Tells each kind of warning once in a run. Any thread may use it. */
typedef struct {
    void (*warn)(gpointer owner, const char *warning);
    gpointer owner;

    /*< private >*/
    int told_damage, told_scale, told_other;
} SpfWarnings;

/* The warning about input of this name that holds NaN. */
char *spf_describe_damage(const char *name);
/* `warning` may be NULL. */
void spf_warnings_tell(SpfWarnings *warnings, const char *warning);
void spf_warnings_tell_damage(SpfWarnings *warnings, const SpfUtterance *utterance);
void spf_warnings_tell_scale(SpfWarnings *warnings, const SpfUtterance *utterance);
/* Tells what a pass has met so far. */
void spf_warnings_check(SpfWarnings *warnings, const SpfPass *pass, const SpfUtterance *utterance);

/* Turns a whole utterance that is still to be computed into a finished piece with a deferred
 * buffer. The warnings must be a part of their owner, which is a GObject that the buffer keeps
 * alive. */
void spf_piece_defer(SpfPiece *piece, SpfLine *line, SpfWarnings *warnings);
