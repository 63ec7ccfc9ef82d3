/* Gathers tasks into batches for the workers, and gives tasks and events back in the order they
 * came. Everything but the computing happens on the caller's thread. */
#pragma once

#include "gst/engine/backends.h"
#include "gst/engine/pass.h"
#include "gst/engine/utterance.h"

/* A buffer to feed to a chain, and what its owner needs to send the result on. */
typedef struct {
    SpfFeed feed;
    SpfUtterance *utterance; /* may be NULL */
    SpfFormat format;        /* of the output */
    GstClockTime origin;     /* the time of the first output */
    GstBuffer *label;        /* or else an empty buffer with the times and metas to copy */
} SpfTask;

void spf_task_clear(SpfTask *task);

typedef struct {
    /* May take the task's buffer. */
    GstFlowReturn (*task_done)(gpointer element, SpfTask *task);
    /* Takes the event. */
    GstFlowReturn (*event_due)(gpointer element, GstEvent *event);
} SpfRunnerFuncs;

typedef struct SpfRunner SpfRunner;

SpfRunner *spf_runner_new(gpointer element, const SpfRunnerFuncs *funcs,
                          const SpfBackends *backends, int threads);
void spf_runner_free(SpfRunner *runner);

/* Takes over the task's contents. Results only leave during these calls, so this is for input that
 * is sure to go on, or to be drained: a corpus. */
GstFlowReturn spf_runner_submit(SpfRunner *runner, SpfTask *task);
GstFlowReturn spf_runner_add_event(SpfRunner *runner, GstEvent *event);
/* Waits until everything has left. */
GstFlowReturn spf_runner_drain(SpfRunner *runner);
/* Drains, and then feeds one chain on this thread. */
GstFlowReturn spf_runner_feed_now(SpfRunner *runner, SpfFeed *feed);
void spf_runner_discard(SpfRunner *runner);
