#include "gst/system/parallel.h"

#include "gst/system/fork.h"
#include "gst/system/pool.h"

#define STEPS_IN_A_JOB 512

typedef struct {
    SpfJob job;
    SpfEachFunc each;
    gpointer data;
    guint first, end;
} Job;

static void run_steps(SpfJob *head)
{
    const Job *job = (Job *)head;
    for (guint i = job->first; i < job->end; i++)
        job->each(job->data, i);
}

gboolean spf_parallel_for(guint count, int threads, const SpfCancel *cancel, SpfEachFunc each,
                          gpointer data)
{
    SpfQueue *queue = spf_queue_new(threads, g_free);
    guint next = 0;
    while (!spf_is_cancelled(cancel) && (next < count || !spf_queue_is_empty(queue))) {
        if (next < count && !spf_queue_is_full(queue)) {
            Job *job = g_new(Job, 1);
            *job = (Job){.job = {.run = run_steps},
                         .each = each,
                         .data = data,
                         .first = next,
                         .end = MIN(next + STEPS_IN_A_JOB, count)};
            next = job->end;
            spf_queue_push(queue, &job->job);
        } else {
            g_free(spf_queue_pop(queue, TRUE));
            spf_fork_yield();
        }
    }
    spf_queue_free(queue);
    return !spf_is_cancelled(cancel);
}
