/* What the input of a run says of its utterances, in the form of Kaldi's files. A data directory
 * and a cut manifest repeat it for the utterances that were written. */
#pragma once

#include "gst/store/keyed.h"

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
    gboolean keeps_time;   /* apart from those two, the line keeps each duration as it is */
} SpfInputLists;

SpfInputLists *spf_input_lists_new(void);
void spf_input_lists_free(SpfInputLists *lists);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfInputLists, spf_input_lists_free)

/* The end of `key` that names the utterance that it is a copy of; or all of it. */
const char *spf_input_lists_original(const SpfInputLists *lists, const char *key);
/* What follows one prefix of a copy, such as "sp0.9-" or "tp1.1-"; or NULL if there is none. */
const char *spf_skip_copy_prefix(const char *key);
