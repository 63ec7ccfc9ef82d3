/* A corpus is a catalogue with the options that say how it is read. Unless it comes from a pipe, it
 * does not change once it is open, and any number of threads may use it. */
#pragma once

#include "gst/corpus/archive.h"
#include "gst/corpus/kinds.h"
#include "gst/corpus/schedule.h"
#include "gst/corpus/stash.h"
#include "gst/engine/dataformat.h"
#include "gst/engine/settings.h"

typedef struct {
    SpfSettings head;
    const char *location, *utt2spk, *text;
    gboolean skip_faults, allow_commands;
    double min_duration, max_duration;
    int threads;

    /* What one run reads, and in which order. */
    SpfOrder order;
    gint64 seed, epoch;
    const char *shard, *write_order;
    gboolean shards_split_speakers;
    const char *const *keys;

    /* Only for audio. */
    SpfListFormat format;
    const char *segments;
    double max_overshoot;
    gboolean allow_truncated;
    SpfWarpPolicy warps;
    SpfBypass bypass;
    /* Only for features. */
    const char *kind;
    double frame_shift;
    gboolean vectors;
} SpfCorpusSettings;

extern const SpfChoices spf_list_formats;
/* Those of corpussrc and of arkreader. */
extern const SpfOptionSet spf_audio_corpus_options, spf_feature_corpus_options;

typedef struct {
    SpfCorpusSettings *settings;
    SpfMedia media;
    SpfCatalogue *catalogue;
    SpfArchive archive; /* for features */
    SpfStash *stash;    /* for audio */

    /* For one that no list describes. */
    GPtrArray *sources; /* the corpora that its entries point into */
    GPtrArray *memory;  /* that holds its blobs */
    gboolean is_view;   /* its catalogue and its archive belong to its source */
} SpfCorpus;

/* One whose settings and catalogue the caller sets. */
SpfCorpus *spf_corpus_new(SpfMedia media);
/* `cancel` ends a wait for a pipe, now or later, and may be NULL. */
SpfCorpus *spf_corpus_open(SpfCorpusSettings *settings, const SpfCancel *cancel, GError **error);
SpfCorpus *spf_corpus_ref(SpfCorpus *corpus);
void spf_corpus_unref(SpfCorpus *corpus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfCorpus, spf_corpus_unref)

/* Whether reading it opens this file. */
gboolean spf_corpus_reads(const SpfCorpus *corpus, const char *path);
/* Fails with SPF_ERROR_LEFT_OUT if an utterance is empty, or outside the limits on durations. */
gboolean spf_corpus_check_duration(const SpfCorpus *corpus, double seconds, GError **error);
/* The entries that `shard` or `keys` choose. `schedule` is set to NULL for a pipe. */
gboolean spf_corpus_choose(const SpfCorpus *corpus, GArray **schedule, gboolean *is_shard,
                           GError **error);
