/* The base class of the elements that store features. A subclass lays out matrices in its files.
 * This class owns the utterance protocol, the journal, resuming, the side files, and the rule that
 * nothing gets its final name unless it is complete. */
#pragma once

#include "gst/engine/options.h"
#include "gst/store/journal.h"

#include <gst/base/gstbasesink.h>

G_BEGIN_DECLS

#define SPF_TYPE_WRITER (spf_writer_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfWriter, spf_writer, SPF, WRITER, GstBaseSink)

typedef enum {
    SPF_SIDE_SCP,
    SPF_SIDE_UTT2NUM_FRAMES,
    SPF_SIDE_UTT2DUR,
    SPF_SIDE_UTT2SPK,
    SPF_SIDE_MANIFEST, /* renamed last, so it vouches for the others */
    SPF_SIDE_COUNT,
} SpfSideFile;

typedef struct {
    SpfSettings head;
    const char *location; /* the subclass describes this one */
    const char *sides[SPF_SIDE_COUNT];
    const char *key;
    gboolean resume;
    double sync_interval;
} SpfWriterSettings;

extern const SpfOption spf_writer_options[];

/* How a subclass works with the settings at hand. */
typedef struct {
    char *journal, *partial; /* paths, or NULL where the output is written in place */
    /* A matrix can be written before its length is known; and it can then be taken back. */
    gboolean can_stream, can_abort;
    /* Turns a matrix into the bytes for write_encoded(). NULL if rows are written as they are. It
     * runs on `threads` workers. */
    GBytes *(*encode)(gconstpointer settings, const float *values, gint64 rows, int dim,
                      GError **error);
    int threads;
    const char *why_no_stream;
} SpfWriterLayout;

struct _SpfWriterClass {
    GstBaseSinkClass parent;

    /* Names the files. It must not change any. */
    gboolean (*locate)(SpfWriter *self, SpfWriterLayout *layout, GError **error);
    /* Opens them, leaving what an earlier run wrote, and may correct the layout. */
    gboolean (*open)(SpfWriter *self, SpfWriterLayout *layout, GError **error);
    void (*close)(SpfWriter *self, gboolean keep_partial);

    /* Whether the data of an earlier run's record is there. */
    gboolean (*holds)(SpfWriter *self, const SpfRecord *record);
    /* Drops all that was written but for `keys`, the last of which ends at `end`. */
    gboolean (*rewind)(SpfWriter *self, GHashTable *keys, gint64 end, GError **error);

    /* One matrix: begin(), any number of append(), and end() or abort(). `rows` is -1 if unknown.
     * seal() makes the file valid as it stands, in case nothing more comes. */
    gboolean (*begin)(SpfWriter *self, SpfRecord *record, gint64 rows, int dim, GError **error);
    gboolean (*append)(SpfWriter *self, const float *values, gint64 rows, int dim, GError **error);
    gboolean (*seal)(SpfWriter *self, const SpfRecord *record, int dim, GError **error);
    gboolean (*end)(SpfWriter *self, SpfRecord *record, int dim, GError **error);
    gboolean (*abort)(SpfWriter *self, const SpfRecord *record, GError **error);
    gboolean (*write_encoded)(SpfWriter *self, SpfRecord *record, GBytes *bytes, GError **error);

    /* Hands all that was written to the kernel and, if `sync`, to the disk. */
    gboolean (*flush)(SpfWriter *self, gboolean sync, GError **error);
    /* Gives the output its final name. */
    gboolean (*commit)(SpfWriter *self, SpfJournal *journal, GError **error);
    /* A record's location in the scp file. */
    char *(*address)(SpfWriter *self, const SpfRecord *record);
};

/* Sets up the pad template, the metadata and the properties of a final class. */
void spf_writer_class_describe(gpointer class, const SpfOptionSet *options, const char *name,
                               const char *description);
gconstpointer spf_writer_settings(SpfWriter *self);

G_END_DECLS
