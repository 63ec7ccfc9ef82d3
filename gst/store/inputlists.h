/* What the input of a run says of its utterances, in the form of Kaldi's files. A data directory
 * and a cut manifest repeat it for the utterances that were written. */
#pragma once

#include "gst/system/error.h"

/* A file of "key value" lines: a table that owns both strings. */
typedef GHashTable SpfKeyed;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfKeyed, g_hash_table_unref)

SpfKeyed *spf_keyed_new(void);
/* Copies both. `value` may be NULL. */
void spf_keyed_set(SpfKeyed *table, const char *key, const char *value);
/* Of two lines with one key, the first counts. */
SpfKeyed *spf_keyed_read(const char *path, GError **error);
/* The same for a file of a folder, which may be NULL. Leaves `table` if there is no such file. */
gboolean spf_keyed_read_if_there(const char *folder, const char *name, SpfKeyed **table,
                                 GError **error);
/* The lines, in the order of the C locale. */
GString *spf_keyed_print(SpfKeyed *table);

typedef struct {
    char *directory;       /* the input, if it is a data directory; else NULL */
    SpfKeyed *texts;       /* every utterance, with its transcript or NULL */
    SpfKeyed *recordings;  /* as wav.scp, or NULL */
    SpfKeyed *segments;    /* or NULL */
    char *why_no_audio;    /* if there is audio that wav.scp cannot name */
    gboolean has_speakers; /* the run takes them from a list */
    gboolean is_part;      /* the run reads only some of the utterances */
    gboolean expands;      /* the line makes copies, such as sp0.9-KEY */
    gboolean cuts_up;      /* the line has an endpointer */
    gboolean keeps_time;   /* but for those, a written duration is that of the input's audio */
} SpfInputLists;

SpfInputLists *spf_input_lists_new(void);
void spf_input_lists_free(SpfInputLists *lists);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfInputLists, spf_input_lists_free)

/* The end of `key` that names the utterance that it is a copy of; or all of it. */
const char *spf_input_lists_original(const SpfInputLists *lists, const char *key);
/* What follows one prefix of a copy, such as "sp0.9-" or "tp1.1-"; or NULL if there is none. */
const char *spf_skip_copy_prefix(const char *key);

/* The wav.scp entry for the audio of another entry after some effects of SoX. */
char *spf_wav_entry_with_effects(const char *entry, const char *effects);
/* A word for the shell, in quotes if it needs them. */
char *spf_shell_word(const char *text);
