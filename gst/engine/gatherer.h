/* Sums the statistics of groups of utterances, for a step whose traits ask for it. At a barrier it
 * holds every piece until the sum of its group is complete, applies the plan that is derived from
 * that, and passes everything on in order. */
#pragma once

#include "gst/engine/line.h"
#include "gst/engine/piece.h"
#include "gst/store/statistics.h"

typedef struct SpfGatherer SpfGatherer;

/* `writer` may be NULL. It, the step and the warnings must outlive the gatherer. */
SpfGatherer *spf_gatherer_new(const SpfStep *step, SpfStatsWriter *writer, SpfWarnings *warnings,
                              SpfOutlet outlet);
void spf_gatherer_free(SpfGatherer *gatherer);

/* Takes a computed piece. If `more_follows` for certain, pieces that are ready may wait for that.
 */
gboolean spf_gatherer_add(SpfGatherer *gatherer, SpfPiece *piece, gboolean more_follows,
                          GError **error);
/* Sets `stats` to the sum so far of the group that an utterance belongs to, or to NULL. It is valid
 * until the next call of any of these. */
gboolean spf_gatherer_history(SpfGatherer *gatherer, const SpfUtterance *utterance,
                              const double **stats, GError **error);
/* The input has ended well: completes every group, and passes on all that is held. */
gboolean spf_gatherer_finish(SpfGatherer *gatherer, GError **error);
