/* Runs a line over a sequence of utterances, and delivers the results in order. Whole utterances of
 * a corpus go to the workers, and anything else is computed on the caller's thread. Only the last
 * step of the line may gather.
 *
 * A function that returns FALSE without an error was stopped by the outlet. */
#pragma once

#include "gst/engine/course.h"
#include "gst/engine/handover.h"
#include "gst/engine/line.h"
#include "gst/engine/piece.h"
#include "gst/store/statistics.h"

typedef struct SpfRunner SpfRunner;

/* An utterance that is computed as it comes. */
typedef struct {
    SpfPiece piece; /* has the utterance and its pass, and counts its outputs */
    SpfCourse course;
    SpfHandover *handover; /* from an earlier pass, or NULL */
} SpfOpenUtterance;

void spf_open_utterance_clear(SpfOpenUtterance *open);

/* The line must be placed before the first piece. `statistics` gets those that it gathers, and may
 * be NULL. */
SpfRunner *spf_runner_new(SpfLine *line, SpfOutlet outlet, SpfWarnings *warnings,
                          SpfStatsWriter *statistics);
void spf_runner_free(SpfRunner *runner);
/* Forgets every piece and statistic that has not left. */
void spf_runner_discard(SpfRunner *runner);

/* Promises that input goes on until spf_runner_finish(), so that pieces may wait for company. */
gboolean spf_runner_begin_corpus(SpfRunner *runner, gboolean is_shard, GError **error);
/* Waits for the utterances so far, if the line needs their statistics, and sets the history. */
gboolean spf_runner_recall(SpfRunner *runner, SpfLineInput *input, GError **error);

/* Takes a piece's contents. If it is data, it is a whole utterance of a corpus. */
gboolean spf_runner_add(SpfRunner *runner, SpfPiece *piece, GError **error);
/* Computes the next buffer of an utterance here and now, and takes that buffer, which may be NULL.
 * The output is cut where its times jump. */
gboolean spf_runner_feed(SpfRunner *runner, SpfOpenUtterance *open, GstBuffer *buffer,
                         gboolean ends, GError **error);
/* Waits until all has left that does not wait at a barrier. */
gboolean spf_runner_drain(SpfRunner *runner, GError **error);
/* The input has ended well: everything leaves. */
gboolean spf_runner_finish(SpfRunner *runner, GError **error);

/* How many whole utterances it computes at once on the CPU. 0 if it uses a card, must take them one
 * by one, or needs them computed when they come. */
int spf_runner_cpu_threads(SpfRunner *runner);
