/* The file that an operation writes beside its output: statistics, or voice marks. */
#pragma once

#include "gst/engine/operation.h"
#include "gst/store/statistics.h"
#include "gst/store/table.h"

typedef struct {
    SpfStatsWriter *statistics; /* for a runner to fill; NULL if the file takes marks */

    /*< private >*/
    SpfTable marks;
    gboolean omits_unvoiced;
    gint64 count;        /* of the utterances whose marks have come */
    char *first_skipped; /* its key and reason */
} SpfByproduct;

/* Opens the traits' file. */
SpfByproduct *spf_byproduct_new(const SpfTraits *traits, SpfPatience patience, GError **error);
void spf_byproduct_free(SpfByproduct *byproduct);
/* For each utterance, once its last rows are computed. */
gboolean spf_byproduct_add(SpfByproduct *byproduct, const SpfUtterance *utterance, GError **error);
/* For each utterance that is skipped. */
void spf_byproduct_skip(SpfByproduct *byproduct, const SpfUtterance *utterance);
/* As spf_stats_writer_stage(). */
gboolean spf_byproduct_stage(SpfByproduct *byproduct, const char *front_end, gboolean may_be_empty,
                             SpfCommit *commit, GError **error);
