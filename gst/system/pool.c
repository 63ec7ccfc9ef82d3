#include "gst/system/pool.h"

#include "gst/system/cores.h"
#include "gst/system/fork.h"
#include "gst/system/log.h"

#include <pthread.h>
#include <unistd.h>

#define JOBS_PER_THREAD 2
#define BYTES_PER_THREAD ((gsize)32 << 20)

struct SpfQueue {
    int threads;
    GDestroyNotify free_job;
    GQueue jobs;
    gsize bytes;

    /* Under the pool's lock. */
    int running;
    const SpfJob *awaited;
    pthread_cond_t done;
};

/* POSIX primitives, because thread sanitizers cannot see into GLib's. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t work;
    GQueue waiting;
    int workers;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* The workers and their jobs stayed in the parent. New ones start when they are needed. */
static void forget_workers(void)
{
    pool.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool.work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool.waiting = (GQueue)G_QUEUE_INIT;
    pool.workers = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_workers);
}

/* Called with the lock held, which it lets go of meanwhile. */
static void run_job(SpfJob *job)
{
    SpfQueue *queue = job->queue;
    g_queue_unlink(&pool.waiting, &job->in_pool);
    job->state = SPF_JOB_RUNNING;
    queue->running++;
    pthread_mutex_unlock(&pool.lock);
    if (job->guarded) {
        g_auto(SpfForkGuard) guard = spf_fork_guard();
        job->run(job);
    } else {
        job->run(job);
    }
    pthread_mutex_lock(&pool.lock);
    queue->running--;
    job->state = SPF_JOB_DONE;
    if (queue->awaited == job)
        pthread_cond_signal(&queue->done);
}

static SpfJob *next_job(void)
{
    for (GList *link = pool.waiting.head; link; link = link->next) {
        SpfJob *job = link->data;
        if (job->queue->running < job->queue->threads)
            return job;
    }
    return NULL;
}

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "speechfeat");
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        SpfJob *job = next_job();
        if (job)
            run_job(job);
        else
            pthread_cond_wait(&pool.work, &pool.lock);
    }
    return NULL;
}

SpfQueue *spf_queue_new(int threads, GDestroyNotify free_job)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    SpfQueue *queue = g_new0(SpfQueue, 1);
    queue->threads = threads ? threads : spf_usable_cores();
    queue->free_job = free_job;
    pthread_cond_init(&queue->done, NULL);
    spf_debug(SPF_LOG_SYSTEM, "a new queue runs %d jobs at once", queue->threads);
    return queue;
}

void spf_queue_free(SpfQueue *queue)
{
    pthread_mutex_lock(&pool.lock);
    for (GList *link = queue->jobs.head; link; link = link->next) {
        SpfJob *job = link->data;
        if (job->state == SPF_JOB_WAITING) {
            g_queue_unlink(&pool.waiting, &job->in_pool);
            job->state = SPF_JOB_DONE;
        }
    }
    pthread_mutex_unlock(&pool.lock);
    for (SpfJob *job; (job = spf_queue_pop(queue, TRUE));)
        queue->free_job(job);
    pthread_cond_destroy(&queue->done);
    g_free(queue);
}

int spf_queue_threads(const SpfQueue *queue)
{
    return queue->threads;
}

gboolean spf_queue_is_empty(const SpfQueue *queue)
{
    return !queue->jobs.length;
}

gboolean spf_queue_is_full(const SpfQueue *queue)
{
    if (queue->threads == 1)
        return queue->jobs.length > 0;
    return queue->jobs.length > (guint)queue->threads * JOBS_PER_THREAD ||
           queue->bytes > queue->threads * BYTES_PER_THREAD;
}

void spf_queue_push(SpfQueue *queue, SpfJob *job)
{
    job->queue = queue;
    job->in_queue = job->in_pool = (GList){.data = job};
    queue->bytes += job->bytes;
    g_queue_push_tail_link(&queue->jobs, &job->in_queue);
    if (!job->run || queue->threads == 1) {
        if (job->run)
            job->run(job);
        job->state = SPF_JOB_DONE;
        return;
    }

    job->guarded = spf_fork_is_guarded();
    pthread_mutex_lock(&pool.lock);
    job->state = SPF_JOB_WAITING;
    g_queue_push_tail_link(&pool.waiting, &job->in_pool);
    /* If no thread can be had, spf_queue_pop() does the work. */
    pthread_t thread;
    if (pool.workers < queue->threads && pthread_create(&thread, NULL, work, NULL) == 0) {
        pthread_detach(thread);
        pool.workers++;
    }
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_signal(&pool.work);
}

gpointer spf_queue_pop(SpfQueue *queue, gboolean wait)
{
    SpfJob *job = g_queue_peek_head(&queue->jobs);
    if (!job)
        return NULL;

    if (queue->threads > 1) {
        pthread_mutex_lock(&pool.lock);
        /* The workers may all be held up by another pipeline's slow commands. */
        if (wait && job->state == SPF_JOB_WAITING) {
            run_job(job);
            pthread_cond_signal(&pool.work);
        }
        queue->awaited = job;
        while (wait && job->state != SPF_JOB_DONE) {
            spf_fork_allow();
            pthread_cond_wait(&queue->done, &pool.lock);
            spf_fork_forbid();
        }
        queue->awaited = NULL;
        const gboolean done = job->state == SPF_JOB_DONE;
        pthread_mutex_unlock(&pool.lock);
        if (!done)
            return NULL;
    }
    g_queue_pop_head_link(&queue->jobs);
    queue->bytes -= job->bytes;
    return job;
}
