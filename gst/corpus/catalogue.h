/* The utterances of a corpus, from a Kaldi data directory, an scp file or a folder of audio. */
#pragma once

#include "gst/formats/lines.h"

typedef struct {
    const char *key;
    const char *location; /* of the recording, where there are segments */
    guint line;           /* in the list's path; 0 where there is no list */
    guint speaker;        /* index into the list's speakers */
    guint segment;        /* index into the list's segments, if it has any */
} SpfEntry;

typedef struct {
    double start, end; /* seconds; an end of -1 is the end of the recording */
    int channel;       /* or -1 */
    guint recording;
} SpfSegment;

typedef struct {
    char *path;          /* the file that names the utterances */
    GArray *entries;     /* SpfEntry */
    GArray *segments;    /* SpfSegment, or NULL */
    guint recordings;    /* their number, where there are segments */
    GPtrArray *speakers; /* names, or NULL if each utterance is its own speaker */

    /*< private >*/
    GHashTable *index; /* key to entry number + 1 */
    GPtrArray *texts;
    GStringChunk *strings;
} SpfList;

SpfList *spf_list_new(const char *path);
void spf_list_free(SpfList *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfList, spf_list_free)

#define spf_list_entry(list, number) (&g_array_index((list)->entries, SpfEntry, number))

/* Copies both strings. Fails on a duplicate key. */
gboolean spf_list_add(SpfList *list, const char *key, const char *location, GError **error);
/* The number of the entry with this key, or -1. */
gint64 spf_list_find(const SpfList *list, const char *key);
guint spf_list_speaker_count(const SpfList *list);

/* "key location" lines. */
SpfList *spf_list_read_scp(const char *path, GError **error);
/* A data directory, a wav.scp or a folder of audio files. `utt2spk` and `segments` override those
 * of a data directory, and may be NULL. Lists that disagree are an error. */
SpfList *spf_list_read_corpus(const char *location, const char *utt2spk, const char *segments,
                              GError **error);

typedef enum {
    SPF_SPEAKERS_EXACT,  /* the file must name the list's utterances and no others */
    SPF_SPEAKERS_SUBSET, /* it may name others too */
    SPF_SPEAKERS_ADD,    /* the others become entries, without a location */
} SpfSpeakerMatch;

gboolean spf_list_read_utt2spk(SpfList *list, const char *path, SpfSpeakerMatch match,
                               GError **error);

/* An scp location, taken apart. */
typedef struct {
    char *path; /* or the command, without its '|' */
    gboolean is_command;
    gint64 offset; /* 0 if there is none */
    char *range;   /* what stood in square brackets, or NULL */
} SpfLocation;

void spf_location_parse(SpfLocation *location, const char *text);
void spf_location_clear(SpfLocation *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfLocation, spf_location_clear)
