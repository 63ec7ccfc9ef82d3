/* Where an utterance that was cut from a longer one lies in its recording. */
#pragma once

#include "gst/system/error.h"

typedef struct {
    char *cut_from; /* the key of the input's utterance */
    char *recording;
    double start, end; /* seconds */
    int channel;       /* of the recording, or -1 for all */
} SpfExcerpt;

SpfExcerpt *spf_excerpt_copy(const SpfExcerpt *excerpt);
void spf_excerpt_free(SpfExcerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfExcerpt, spf_excerpt_free)

/* What follows the key in a line of Kaldi's segments file: "recording start end [channel]". */
char *spf_excerpt_print(const SpfExcerpt *excerpt);
/* NULL if the text is not that. An end may be -1. */
SpfExcerpt *spf_excerpt_parse(const char *cut_from, const char *text);
