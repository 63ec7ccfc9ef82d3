/* A catalogue lists the utterances of a corpus: for each, a key, the blob that holds it, and what
 * its list knows about it. One file for each kind of list fills it, and all else reads only this.
 */
#pragma once

#include "gst/formats/blob.h"
#include "gst/formats/lines.h"

typedef struct {
    const char *key;
    SpfBlob blob;  /* of the whole recording, where there are segments */
    guint line;    /* in the catalogue's path; 0 where there is no list */
    guint speaker; /* index into the speakers; without those, the entry's own number */
} SpfEntry;

/* The part of a recording that is one utterance. */
typedef struct {
    double start, end; /* seconds; an end of -1 is the end of the recording */
    int channel;       /* or -1 for all */
    guint recording;   /* the same for all entries with one blob */
} SpfSegment;

/* A field of every entry, such as "text". */
typedef struct {
    const char *name;
    const char **values; /* by entry; NULL for one that has none */
} SpfField;

typedef struct {
    char *path;          /* the file that names the utterances */
    GArray *entries;     /* SpfEntry */
    GArray *segments;    /* an SpfSegment for each entry, or NULL */
    guint recordings;    /* their number, where there are segments */
    GPtrArray *speakers; /* names, or NULL if each utterance is its own speaker */
    GArray *fields;      /* SpfField */
    GPtrArray *warnings; /* for the user, about the lists as a whole */
    GStringChunk *strings;

    /*< private >*/
    GHashTable *index;  /* key to entry number + 1 */
    GHashTable *faults; /* entry number to the reason why it cannot be read */
    GPtrArray *files;   /* SpfLines */
    GPtrArray *lists;   /* the paths of all files that were read */
} SpfCatalogue;

SpfCatalogue *spf_catalogue_new(const char *path);
void spf_catalogue_free(SpfCatalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfCatalogue, spf_catalogue_free)

/* For those who fill it. Nothing is copied: a string must lie in `strings`, or in a file that was
 * opened with spf_catalogue_open_file(). */

SpfLines *spf_catalogue_open_file(SpfCatalogue *catalogue, const char *path, GError **error);
/* Notes a file that was read otherwise. */
void spf_catalogue_note_file(SpfCatalogue *catalogue, const char *path);
/* Fails on a duplicate key. */
gboolean spf_catalogue_add(SpfCatalogue *catalogue, const char *key, SpfBlob blob, guint line,
                           GError **error);
/* Marks an entry whose record is bad. It keeps its place, and reading it gives this fault, which
 * follows on-error. The reason is copied, and only an entry's first is kept. */
void spf_catalogue_set_fault(SpfCatalogue *catalogue, guint number, const char *reason);
void spf_catalogue_warn(SpfCatalogue *catalogue, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* After the last entry: adds a field, and returns its values to be filled in. */
const char **spf_catalogue_add_field(SpfCatalogue *catalogue, const char *name);

/* For those who read it. */

#define spf_catalogue_entry(catalogue, number)                                                     \
    (&g_array_index((catalogue)->entries, SpfEntry, number))

/* The number of the entry with this key, or -1. */
gint64 spf_catalogue_find(const SpfCatalogue *catalogue, const char *key);
guint spf_catalogue_speaker_count(const SpfCatalogue *catalogue);
/* Each is NULL for an entry that has none. */
const char *spf_catalogue_fault(const SpfCatalogue *catalogue, guint number);
const char *spf_catalogue_speaker(const SpfCatalogue *catalogue, guint number);
const SpfSegment *spf_catalogue_segment(const SpfCatalogue *catalogue, guint number);
const char *spf_catalogue_field(const SpfCatalogue *catalogue, guint number, const char *name);
/* Whether an existing file is one of its lists or holds one of its blobs. Unless `thorough`, a
 * blob's file is only looked at if its last name is the same. */
gboolean spf_catalogue_reads(const SpfCatalogue *catalogue, const char *path, gboolean thorough);
