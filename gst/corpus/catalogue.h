/* A catalogue lists the utterances of a corpus: for each, a key, the blob that holds it, and what
 * its list knows about it. One file for each kind of list fills it, and all else reads only this.
 */
#pragma once

#include "gst/formats/blob.h"
#include "gst/formats/lines.h"
#include "gst/system/coldtext.h"

typedef struct {
    const char *key;
    SpfBlob blob;  /* of the whole recording, where there are segments */
    guint line;    /* in its list; 0 where there is none */
    guint speaker; /* index into the speakers; without those, the entry's own number */
} SpfEntry;

/* The part of a recording that is one utterance. */
typedef struct {
    double start, end; /* seconds; an end of -1 is the end of the recording */
    gint16 channel;    /* or -1 for all */
    guint8 truncates;  /* times are rounded down to samples, and not to the nearest */
    guint recording;   /* the same for all entries with one blob; the catalogue sets it */
} SpfSegment;

/* What a list says of an utterance's audio, after any segment and transforms. It is believed for
 * planning, and checked on reading. A member that it does not state is 0. */
typedef struct {
    double seconds;
    int rate, channels;
} SpfStated;

/* A change that a list asks for, between the recording and the utterance. */
typedef struct {
    enum {
        SPF_TRANSFORM_END, /* of an array of them */
        SPF_TRANSFORM_SPEED,
        SPF_TRANSFORM_VOLUME,
        SPF_TRANSFORM_RESAMPLE,
    } kind;
    double value; /* the factor, or the new rate */
} SpfTransform;

/* All that is known of an entry but its fields. Only the key and the blob are needed. */
typedef struct {
    const char *key;
    SpfBlob blob;
    const char *list; /* the file that `line` counts in, if not the catalogue's path */
    guint line;
    const char *speaker;
    const SpfSegment *segment;
    SpfStated stated;
    const SpfTransform *transforms;
    double warp; /* for vocal tract length normalisation, or 0 */
    /* Why its record is bad. It keeps its place, and reading it gives this fault. */
    const char *fault;
} SpfDraft;

/* A field of the entries, such as "text". */
typedef struct {
    const char *name;
    GPtrArray *values; /* by entry, as far as any has one; NULL for one that has none */
} SpfField;

typedef struct {
    char *path;          /* the file that names the utterances */
    const char *format;  /* as the option of that name has it, or NULL */
    GArray *entries;     /* SpfEntry */
    guint recordings;    /* how many the segments are cut from */
    GPtrArray *speakers; /* names, with NULL for an utterance that has none; or NULL if none has */
    GArray *fields;      /* SpfField */
    GPtrArray *warnings; /* for the user, about the lists as a whole */
    GPtrArray *lists;    /* the paths of all files that were read */
    GStringChunk *strings;

    /*< private >*/
    SpfColdText *cold_strings;
    GHashTable *index;                               /* key to entry number + 1 */
    GHashTable *speaker_numbers, *recording_numbers; /* name or blob to number + 1 */
    GHashTable *faults;                              /* entry number to reason */
    GArray *segments, *stated, *warps;               /* by entry, as far as any has one */
    GPtrArray *transforms;                           /* the same */
    GHashTable *transform_arrays;                    /* GBytes of each different one */
    GHashTable *pins;                                /* from a path to its size and time */
    GArray *origins;                                 /* the entries at which the list changes */
    GPtrArray *files;                                /* SpfLines */
} SpfCatalogue;

SpfCatalogue *spf_catalogue_new(const char *path);
void spf_catalogue_free(SpfCatalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfCatalogue, spf_catalogue_free)

/* For those who fill it. Keys, blobs and the values of fields are not copied: they must lie in
 * `strings`, in a file that was opened with spf_catalogue_open_file(), or in what
 * spf_catalogue_keep() gives. All else is copied. */

SpfLines *spf_catalogue_open_file(SpfCatalogue *catalogue, const char *path, GError **error);
/* Notes a file that was read otherwise, so that no output may replace it. */
void spf_catalogue_note_file(SpfCatalogue *catalogue, const char *path);
/* Copies a string that planning does not need, such as a path or a transcript. */
const char *spf_catalogue_keep(SpfCatalogue *catalogue, const char *text);
void spf_catalogue_warn(SpfCatalogue *catalogue, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These fail on a duplicate key. */
gboolean spf_catalogue_append(SpfCatalogue *catalogue, const SpfDraft *draft, GError **error);
gboolean spf_catalogue_add(SpfCatalogue *catalogue, const char *key, SpfBlob blob, guint line,
                           GError **error);
/* Appends an entry of another catalogue, which must outlive this one, with its fields. */
gboolean spf_catalogue_copy_entry(SpfCatalogue *catalogue, const SpfCatalogue *source, guint number,
                                  const char *key, GError **error);

/* These change an entry that is there. Only its first fault is kept. */
void spf_catalogue_set_fault(SpfCatalogue *catalogue, guint number, const char *reason);
void spf_catalogue_set_segment(SpfCatalogue *catalogue, guint number, SpfSegment segment);
void spf_catalogue_set_stated(SpfCatalogue *catalogue, guint number, SpfStated stated);
void spf_catalogue_set_warp(SpfCatalogue *catalogue, guint number, double warp);
/* Gives an entry without transforms a blob that must be sped up by a factor to be its old one. Its
 * segment is moved to match, and shares its recording with the same entries as before. */
void spf_catalogue_replace_blob(SpfCatalogue *catalogue, guint number, SpfBlob blob, double speed);
/* The value must be UTF-8. Names beyond SPF_MAX_FIELDS are dropped, with a warning. */
void spf_catalogue_set_field(SpfCatalogue *catalogue, guint number, const char *name,
                             const char *value);
void spf_catalogue_remove_field(SpfCatalogue *catalogue, const char *name);
/* These give all entries other speakers. Restarting empties the names, and returns the old ones or
 * NULL. Then each entry's `speaker` must be set to what adding its name, or NULL, returns. */
GPtrArray *spf_catalogue_restart_speakers(SpfCatalogue *catalogue);
guint spf_catalogue_add_speaker(SpfCatalogue *catalogue, const char *name);
/* To give all entries other keys: forget them, and then set each, to one that is not found. */
void spf_catalogue_forget_keys(SpfCatalogue *catalogue);
void spf_catalogue_set_key(SpfCatalogue *catalogue, guint number, const char *key);

/* After the last entry: notes the state of each file that blobs are parts of, such as a tar. */
void spf_catalogue_pin_files(SpfCatalogue *catalogue);

/* For those who read it. */

#define spf_catalogue_entry(catalogue, number)                                                     \
    (&g_array_index((catalogue)->entries, SpfEntry, number))

/* The number of the entry with this key, or -1. */
gint64 spf_catalogue_find(const SpfCatalogue *catalogue, const char *key);
guint spf_catalogue_speaker_count(const SpfCatalogue *catalogue);
SpfStated spf_catalogue_stated(const SpfCatalogue *catalogue, guint number);
/* 0 for an entry that has none. */
double spf_catalogue_warp(const SpfCatalogue *catalogue, guint number);
/* What it points to lasts until the catalogue changes. */
SpfDraft spf_catalogue_draft(const SpfCatalogue *catalogue, guint number);
/* Each is NULL for an entry that has none. */
const char *spf_catalogue_fault(const SpfCatalogue *catalogue, guint number);
const char *spf_catalogue_speaker(const SpfCatalogue *catalogue, guint number);
const SpfSegment *spf_catalogue_segment(const SpfCatalogue *catalogue, guint number);
const SpfTransform *spf_catalogue_transforms(const SpfCatalogue *catalogue, guint number);
const char *spf_catalogue_field(const SpfCatalogue *catalogue, guint number, const char *name);
const char *spf_field_value(const SpfField *field, guint number);
/* Fails if the blob is a part of a file that has changed since it was pinned. */
gboolean spf_catalogue_check_pin(const SpfCatalogue *catalogue, const SpfBlob *blob,
                                 GError **error);
/* For messages: "wav.scp:12". */
char *spf_catalogue_origin(const SpfCatalogue *catalogue, guint number);
/* Whether an existing file is one of its lists or holds one of its blobs. Unless `thorough`, a
 * blob's file is only looked at if its last name is the same. */
gboolean spf_catalogue_reads(const SpfCatalogue *catalogue, const char *path, gboolean thorough);
