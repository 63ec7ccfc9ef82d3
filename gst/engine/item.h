/* One whole utterance with its data, on its way from a list or a caller through a line. */
#pragma once

#include "gst/corpus/clip.h"
#include "gst/engine/piece.h"
#include "gst/formats/longmatrix.h"

typedef struct {
    SpfUtterance *utterance; /* with its length, unless there is an error */
    SpfFormat format;
    GstBuffer *buffer;     /* all the data; NULL if there is none, or if it is long */
    SpfClip *clip;         /* for audio that is too long to be held whole */
    SpfLongMatrix *matrix; /* the same for features */
    GError *error;         /* a fault of this utterance, without its name */

    gboolean is_narrowed; /* to the window of a line */
    gboolean is_too_loud; /* its file holds floats on the scale of integers */

    /* After spf_item_prepare(): what is still to be done to the buffer. */
    SpfPass *pass;
    gboolean on_card; /* the buffer only wraps an address there */

    /* What a line has met in it. */
    gboolean saw_damage;
    char *warning;
} SpfItem;

void spf_item_clear(SpfItem *item);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfItem, spf_item_clear)

/* Sets the format, and the utterance's length and duration. */
void spf_item_set_shape(SpfItem *item, SpfFormat format, gint64 length);
/* Takes the clip, and its shape. */
void spf_item_set_clip(SpfItem *item, SpfClip *clip);
/* Whether its data is still in the clip or the matrix. */
gboolean spf_item_is_unread(const SpfItem *item);
/* Reads the clip or matrix into the buffer and closes it, unless it is long. A fault goes into the
 * item. If the line that it is for takes only a window, the item becomes that window, of which the
 * line makes the same. `line` may be NULL. */
void spf_item_load(SpfItem *item, const SpfLine *line);
/* Reads all of it, however long it is. */
gboolean spf_item_read_all(SpfItem *item, GError **error);
/* Reads a piece of the clip or matrix, from unit `first` on. */
GstBuffer *spf_item_read_piece(SpfItem *item, gint64 first, GError **error);
/* A range of its units, wherever they are. */
GstBuffer *spf_item_read_range(SpfItem *item, gint64 first, gint64 count, GError **error);
/* Warns of what was wrong with its file. */
void spf_item_tell_reading(const SpfItem *item, SpfWarnings *warnings);

/* Takes items that have no error yet through a line that does not gather, on this thread. Each
 * becomes its own output, or gets an error. FALSE is for a failure that is no item's fault.
 * `cancel` may be NULL. */
gboolean spf_items_run(SpfItem *const *items, guint count, const SpfLine *line,
                       SpfOutputPlace place, const SpfCancel *cancel, GError **error);
/* In place of that, for a card's program. The item gets the utterance and the format that it will
 * have, as floats, but keeps its data, which must have been read. A fault goes into the item. */
void spf_item_prepare(SpfItem *item, const SpfLine *line, guint variant);
/* Turns audio in any sample format into floats from -1 to 1, and leaves features alone. */
gboolean spf_item_convert_to_floats(SpfItem *item, GError **error);
