/* Reading Kaldi archives and matrices: FM, DM, CM, CM2, CM3 and text. A vector, FV or DV, is read
 * as one column. In text it looks like a matrix of one row, and is read as that if it can be. */
#pragma once

#include "gst/formats/blob.h"
#include "gst/formats/longmatrix.h"

typedef struct {
    FILE *stream;
    gint64 size; /* of the file, or -1 for a pipe */
} SpfArkInput;

gboolean spf_ark_open(SpfArkInput *input, const char *path, const SpfCancel *cancel,
                      GError **error);
void spf_ark_close(SpfArkInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfArkInput, spf_ark_close)

typedef enum {
    SPF_MATRIX_SHAPE, /* pass over the values */
    SPF_MATRIX_FLOAT,
    SPF_MATRIX_DOUBLE,
    /* Floats, but those of a long matrix are left in a file: its own, or else a temporary one. The
     * stream must come from spf_stream_of(). */
    SPF_MATRIX_FLOAT_OR_LONG,
} SpfMatrixType;

typedef struct {
    gint64 rows;
    int columns;
    void *values;               /* by rows; release with g_free() */
    SpfLongMatrix *long_matrix; /* instead of the values, or NULL */
    gboolean is_vector;
} SpfMatrix;

void spf_matrix_clear(SpfMatrix *matrix);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfMatrix, spf_matrix_clear)
/* Takes a matrix of one row for a vector. FALSE if it is neither that, nor a vector, nor empty. */
gboolean spf_matrix_make_vector(SpfMatrix *matrix);

/* Reads a key and its space. At the end of the archive it succeeds, and leaves `key` empty. */
gboolean spf_ark_read_key(SpfArkInput *input, GString *key, GError **error);
gboolean spf_ark_read_matrix(SpfArkInput *input, SpfMatrixType type, SpfMatrix *matrix,
                             GError **error);

/* Reads the matrix that begins a blob, or the blob's range of it. */
gboolean spf_ark_read_blob(const SpfBlob *blob, const SpfAccess *access, SpfMatrixType type,
                           SpfMatrix *matrix, GError **error);

/* Whether a location holds "key location" lines, and not an archive or a matrix: by its "scp:" or
 * "ark:", else by its ending, else by its first line. `path` is set to what follows any prefix. */
gboolean spf_ark_names_scp(const char *location, const char **path);
