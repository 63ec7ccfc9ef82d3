/* A way to lay matrices out in files, such as an archive or a folder of .npy files. */
#pragma once

#include "gst/store/journal.h"
#include "gst/system/output.h"

typedef enum {
    SPF_SIDE_SCP,
    SPF_SIDE_UTT2NUM_FRAMES,
    SPF_SIDE_UTT2DUR,
    SPF_SIDE_UTT2SPK,
    SPF_SIDE_SEGMENTS,
    SPF_SIDE_CUTS,
    SPF_SIDE_JOURNAL,
    SPF_SIDE_MANIFEST, /* renamed last, so that it vouches for the others */
    SPF_SIDE_COUNT,
} SpfSideFile;

typedef struct SpfStorage SpfStorage;

/* A matrix of floats that is not in memory. */
typedef struct {
    gboolean (*read)(gpointer owner, gint64 offset, void *data, gsize size, GError **error);
    gpointer owner;
    gint64 count;
    int dim;
} SpfLongRows;

typedef struct {
    /* Opens the files, and leaves what an earlier run wrote. The journal is locked by then. */
    gboolean (*open)(SpfStorage *self, SpfPatience patience, GError **error);
    /* Also called if open() has failed, or has not been called. */
    void (*close)(SpfStorage *self, gboolean keep_partial);

    /* Whether the data of an earlier run's record is there. */
    gboolean (*holds)(SpfStorage *self, const SpfRecord *record);
    /* Drops all that was written but for `keys`, the last of which ends at `end`. */
    gboolean (*rewind)(SpfStorage *self, GHashTable *keys, gint64 end, GError **error);

    /* Optional. An error says why this key cannot be stored, and is a fault of its utterance. */
    gboolean (*check_key)(SpfStorage *self, const char *key, GError **error);
    /* One matrix: begin(), any number of append(), and end() or abort(). `rows` is -1 if unknown.
     * seal() makes the file valid as it stands, in case nothing more comes. */
    gboolean (*begin)(SpfStorage *self, SpfRecord *record, gint64 rows, int dim, GError **error);
    gboolean (*append)(SpfStorage *self, const float *values, gint64 rows, int dim, GError **error);
    gboolean (*seal)(SpfStorage *self, const SpfRecord *record, int dim, GError **error);
    gboolean (*end)(SpfStorage *self, SpfRecord *record, int dim, GError **error);
    gboolean (*abort)(SpfStorage *self, const SpfRecord *record, GError **error);

    /* Or, where `encodes` is set, a whole matrix: encode() on any thread, then write_encoded(). */
    GBytes *(*encode)(const SpfStorage *self, const float *values, gint64 rows, int dim,
                      GError **error);
    gboolean (*write_encoded)(SpfStorage *self, SpfRecord *record, GBytes *bytes, GError **error);

    /* Or, where it cannot stream, a long one. SPF_ERROR_FORMAT means that nothing was written. */
    gboolean (*write_long)(SpfStorage *self, SpfRecord *record, const SpfLongRows *rows,
                           GError **error);

    /* Hands all that was written to the operating system and, if `sync`, to the disk. */
    gboolean (*flush)(SpfStorage *self, gboolean sync, GError **error);
    /* Optional. Looks at the old output before the commit, and may set a warning. */
    gboolean (*survey)(SpfStorage *self, GHashTable *keys, char **warning, GError **error);
    /* A record's location in an scp file, given a spelling of the storage's own. */
    char *(*address)(SpfStorage *self, const SpfRecord *record, const char *location);
    /* For archives. The file that holds a record before the commit; its offset becomes that in the
     * file. */
    const char *(*find)(SpfStorage *self, gint64 *offset);
    /* Optional. Adds its files to the commit, where they are not the one at its stem. */
    gboolean (*stage)(SpfStorage *self, SpfCommit *commit, GError **error);
} SpfStorageFuncs;

/* The head of every storage, which owns its strings. */
struct SpfStorage {
    const SpfStorageFuncs *funcs;
    char *location;
    char *stem; /* of its partial output and journal; NULL where it is written in place */
    SpfOutputRole role;
    gboolean encodes;
    int threads; /* that encode at once; 0 for all cores */

    /* Known once it is open. */
    gboolean can_stream; /* a matrix can be written before its length is known */
    gboolean can_abort;  /* and can then be taken back */
    const char *why_no_stream;
};

typedef struct {
    gboolean text, compress, vectors;
    int compression_method, threads;
} SpfArkOptions;

/* Neither changes any file. */
SpfStorage *spf_ark_storage_new(const char *location, const SpfArkOptions *options);
SpfStorage *spf_npy_storage_new(const char *location, GError **error);
/* Takes in the finished file of a key from another folder, where it also stays. */
gboolean spf_npy_storage_adopt(SpfStorage *storage, const char *folder, const char *key,
                               GError **error);
