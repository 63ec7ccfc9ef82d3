/* One pool of workers for the process, and queues that give their jobs back in order.
 *
 * A queue belongs to one thread, which pushes jobs and pops them. Workers only compute: they never
 * push on a pad, so a pipeline that is blocked cannot starve another. */
#pragma once

#include "gst/system/error.h"

typedef struct SpfQueue SpfQueue;

/* The head of a job. */
typedef struct SpfJob {
    void (*run)(struct SpfJob *job); /* may be NULL */
    gsize bytes;                     /* memory that it holds while it is queued */

    /*< private >*/
    SpfQueue *queue;
    GList in_queue, in_pool;
    gboolean guarded; /* against fork(), as the thread that pushed it is */
    enum {
        SPF_JOB_WAITING,
        SPF_JOB_RUNNING,
        SPF_JOB_DONE
    } state;
} SpfJob;

/* Runs up to `threads` jobs at once; 0 is the number of cores that this process may use. With one
 * thread, jobs run as they are pushed. */
SpfQueue *spf_queue_new(int threads, GDestroyNotify free_job);
/* Drops the jobs that have not started, and waits for the others. */
void spf_queue_free(SpfQueue *queue);

int spf_queue_threads(const SpfQueue *queue);
gboolean spf_queue_is_empty(const SpfQueue *queue);
/* Whether a job should be popped before more are pushed. */
gboolean spf_queue_is_full(const SpfQueue *queue);

void spf_queue_push(SpfQueue *queue, SpfJob *job);
/* The oldest job once it is done. NULL if there is none, or if it is not done and `wait` is off. */
gpointer spf_queue_pop(SpfQueue *queue, gboolean wait);
