/* Kaldi's lists as a catalogue: an scp file, and the files that go with it in a data directory. */
#pragma once

#include "gst/corpus/catalogue.h"

SpfCatalogue *spf_kaldi_read_scp(const char *path, GError **error);
/* The utterances that a segments file cuts out of a catalogue of recordings. */
SpfCatalogue *spf_kaldi_read_segments(const char *path, const SpfCatalogue *recordings,
                                      GError **error);

typedef enum {
    SPF_SPEAKERS_EXACT,  /* the file must name the catalogue's utterances and no others */
    SPF_SPEAKERS_SUBSET, /* it may name others too */
    SPF_SPEAKERS_ADD,    /* the others become entries, without a blob */
} SpfSpeakerMatch;

gboolean spf_kaldi_read_utt2spk(SpfCatalogue *catalogue, const char *path, SpfSpeakerMatch match,
                                GError **error);
/* Reads a directory's utt2spk and spk2utt, where it has them. They must agree. */
gboolean spf_kaldi_read_speakers(SpfCatalogue *catalogue, const char *directory,
                                 SpfSpeakerMatch match, GError **error);
/* Fills the field "text" from "key transcript" lines. */
gboolean spf_kaldi_read_text(SpfCatalogue *catalogue, const char *path, GError **error);
/* The same from a directory's own, if it has one. Nothing needs the transcripts unless it asks for
 * them, so a bad file only gives a warning. */
void spf_kaldi_read_own_text(SpfCatalogue *catalogue, const char *directory);
/* Leaves `milliseconds` alone if the directory has no frame_shift. */
gboolean spf_kaldi_read_frame_shift(const char *directory, double *milliseconds, GError **error);
/* States the durations of a directory's utt2dur or reco2dur, if it has that, for the entries that
 * have none yet. They can be learned otherwise, so a bad file only gives a warning. */
void spf_kaldi_read_durations(SpfCatalogue *catalogue, const char *directory, const char *name);

/* The path of a file of a data directory, or NULL if it is not there. A broken link counts as
 * there, so that it is reported and not passed over. */
char *spf_kaldi_file(const char *directory, const char *name);
