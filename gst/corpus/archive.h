/* A Kaldi archive of matrices, an scp file of them, or a data directory with one, as a catalogue.
 */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/formats/arkread.h"

/* An archive in a file is listed first, and then read like an scp: in any order, and in parallel.
 * One in a pipe can only be read front to back, and its catalogue grows meanwhile. */
typedef struct {
    gboolean is_pipe;
    double *audio_seconds; /* by entry, as a directory's utt2dur states them, or 0; may be NULL */

    /*< private >*/
    SpfArkInput input;
    GError *damage;   /* of the last entry that could be listed or read */
    GHashTable *seen; /* in a pipe: the numbers, plus 1, of the entries so far */
} SpfArchive;

/* Fills a zeroed `archive`, which must be cleared even on error. With `list_damage`, a damaged
 * entry becomes the last one; without, it is an error. `utt2spk` may be NULL. */
SpfCatalogue *spf_archive_open(SpfArchive *archive, const char *location, const char *utt2spk,
                               gboolean list_damage, const SpfCancel *cancel, GError **error);
void spf_archive_clear(SpfArchive *archive);

/* Reads an entry of a file, on any thread. */
gboolean spf_archive_read(const SpfArchive *archive, const SpfCatalogue *catalogue, guint number,
                          const SpfAccess *access, SpfMatrixType type, SpfMatrix *matrix,
                          GError **error);

/* Reads the next entry of a pipe, and gives its number. `fault` is set instead of `matrix` for a
 * damaged one, which is the last. A long matrix is left in a temporary file. Returns FALSE at the
 * end, or on an error of the whole archive. */
gboolean spf_archive_next(SpfArchive *archive, SpfCatalogue *catalogue, guint *number,
                          SpfMatrix *matrix, GError **fault, GError **error);
