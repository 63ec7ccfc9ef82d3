/* Which entries of a catalogue are read, and in which order. A schedule is an array of entry
 * numbers. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/system/output.h"

typedef enum {
    SPF_ORDER_LIST,
    SPF_ORDER_SHORTEST,
    SPF_ORDER_LONGEST,
    SPF_ORDER_SHUFFLE,
} SpfOrder;

/* Parses "I/N". */
gboolean spf_parse_shard(const char *text, guint *shard, guint *shards, GError **error);

/* The entries of shard `shard` (from 0) of `shards`, in list order. Speakers stay whole: the one
 * with most utterances goes first, each to the shard that has fewest so far. */
GArray *spf_schedule_shard(const SpfCatalogue *catalogue, guint shard, guint shards);
/* The same without regard to speakers: consecutive entries, with the longer parts first. */
GArray *spf_schedule_slice(const SpfCatalogue *catalogue, guint shard, guint shards);
/* The entries with these keys, in this order. */
GArray *spf_schedule_keys(const SpfCatalogue *catalogue, const char *const *keys, GError **error);

/* Sorts by a number that is given for each entry of the list. Equal ones keep their order. */
void spf_schedule_sort(GArray *schedule, const double *ranks);
/* Sorts by spf_shuffle_ranks(), and returns those. Release them with g_free(). */
double *spf_schedule_shuffle(GArray *schedule, const SpfCatalogue *catalogue, guint64 seed,
                             guint64 epoch);
/* Writes "key rank number" lines. Sorting those of all shards by the two numbers gives the order of
 * a single run. `ranks` may be NULL. */
gboolean spf_schedule_write(const GArray *schedule, const SpfCatalogue *catalogue,
                            const double *ranks, const char *location, SpfPatience patience,
                            GError **error);

/* Changes with anything about the scheduled entries, but not with what their files hold. Without a
 * schedule it covers the whole list. */
char *spf_schedule_digest(const GArray *schedule, const SpfCatalogue *catalogue);
/* Mixes an entry's segment and transforms into a digest. */
guint64 spf_schedule_mix_cut(guint64 digest, const SpfCatalogue *catalogue, guint number);

/* Follows a schedule, to tell which utterance is the last of its speaker. */
typedef struct {
    guint unfinished; /* speakers who have had some of their utterances, but not all */

    /*< private >*/
    const SpfCatalogue *catalogue;
    guint *remaining; /* by speaker */
    guint8 *begun;
} SpfSpeakerTally;

/* From position `first` of the schedule on. Without a schedule, every entry will come once. */
void spf_speaker_tally_init(SpfSpeakerTally *tally, const SpfCatalogue *catalogue,
                            const GArray *schedule, guint first);
void spf_speaker_tally_clear(SpfSpeakerTally *tally);
/* Counts the next entry, and returns whether it is its speaker's last. */
gboolean spf_speaker_tally_count(SpfSpeakerTally *tally, guint number);
