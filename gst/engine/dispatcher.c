#include "gst/engine/dispatcher.h"

#include "gst/engine/deferred.h"
#include "gst/system/pool.h"

#define MAX_JOB_PIECES 4096
/* More threads than this cannot keep one card busier, and each takes memory on it. */
#define THREADS_PER_CARD 3

typedef struct {
    SpfJob job;
    guint turn;
    GArray *pieces;
    GError *error;
} Job;

struct SpfDispatcher {
    const SpfBackends *backends;
    SpfOutlet outlet;
    SpfQueue *queue;
    Job *open; /* still being filled */
    guint turn;
};

static void clear_piece(gpointer piece)
{
    spf_piece_clear(piece);
}

static void free_job(gpointer data)
{
    g_autofree Job *job = data;
    g_array_unref(job->pieces);
    g_clear_error(&job->error);
}

static void run_job(SpfJob *head)
{
    Job *job = (Job *)head;
    g_autofree SpfFeed **together = g_new(SpfFeed *, job->pieces->len);
    guint count = 0;
    for (guint i = 0; i < job->pieces->len; i++) {
        SpfFeed *feed = &g_array_index(job->pieces, SpfPiece, i).feed;
        if (!feed->pass)
            continue;
        /* What the elements upstream left to do comes right before our stages, to stay in cache. */
        if (!spf_buffer_is_deferred(feed->buffer))
            together[count++] = feed;
        else if (!spf_buffer_compute(&feed->buffer, &job->error) ||
                 !spf_pass_feed(&feed, 1, job->turn, &job->error))
            return;
    }
    spf_pass_feed(together, count, job->turn, &job->error);
}

SpfDispatcher *spf_dispatcher_new(const SpfBackends *backends, int threads, SpfOutlet outlet)
{
    if (!threads && backends->on_gpu)
        threads = THREADS_PER_CARD * backends->count;
    SpfDispatcher *self = g_new(SpfDispatcher, 1);
    *self = (SpfDispatcher){
        .backends = backends, .outlet = outlet, .queue = spf_queue_new(threads, free_job)};
    return self;
}

void spf_dispatcher_free(SpfDispatcher *self)
{
    g_clear_pointer(&self->open, free_job);
    spf_queue_free(self->queue);
    g_free(self);
}

int spf_dispatcher_threads(const SpfDispatcher *self)
{
    return spf_queue_threads(self->queue);
}

static gboolean give_back(SpfDispatcher *self, Job *job, GError **error)
{
    gboolean ok = !job->error;
    if (job->error)
        g_propagate_error(error, g_steal_pointer(&job->error));
    for (guint i = 0; ok && i < job->pieces->len; i++)
        ok = self->outlet.deliver(self->outlet.owner, &g_array_index(job->pieces, SpfPiece, i),
                                  error);
    free_job(job);
    return ok;
}

/* Hands the open job to the workers, and gives back all that is done or must be waited for. */
static gboolean advance(SpfDispatcher *self, gboolean drain, GError **error)
{
    if (self->open)
        spf_queue_push(self->queue, &((Job *)g_steal_pointer(&self->open))->job);
    for (Job *job; (job = spf_queue_pop(self->queue, drain || spf_queue_is_full(self->queue)));)
        if (!give_back(self, job, error))
            return FALSE;
    return TRUE;
}

static gboolean is_full(const SpfDispatcher *self, const Job *job)
{
    /* One core does best to take each utterance through the whole pipeline while it is in cache. */
    if (!self->backends->on_gpu && spf_queue_threads(self->queue) == 1)
        return TRUE;
    return job->job.bytes >= self->backends->all[0]->batch_bytes ||
           job->pieces->len >= MAX_JOB_PIECES;
}

/* A card's jobs are large, so the queue must count a line's output where that is the larger. */
static gsize weight_of(const SpfDispatcher *self, const SpfPiece *piece)
{
    const gsize input = piece->feed.buffer ? gst_buffer_get_size(piece->feed.buffer) : 0;
    if (!self->backends->on_gpu || !piece->feed.pass)
        return input;
    const gint64 length = MAX(spf_pass_length(piece->feed.pass), 0);
    return MAX(input, length * spf_format_unit_size(&piece->format));
}

gboolean spf_dispatcher_add(SpfDispatcher *self, SpfPiece *piece, GError **error)
{
    if (!piece->feed.pass && !self->open && spf_queue_is_empty(self->queue)) {
        const gboolean ok = self->outlet.deliver(self->outlet.owner, piece, error);
        spf_piece_clear(piece);
        return ok;
    }
    if (!self->open) {
        self->open = g_new0(Job, 1);
        self->open->turn = self->turn;
        self->open->pieces = g_array_sized_new(FALSE, FALSE, sizeof(SpfPiece), 4);
        g_array_set_clear_func(self->open->pieces, clear_piece);
    }
    Job *job = self->open;
    if (piece->feed.pass && !job->job.run) {
        job->job.run = run_job;
        self->turn++;
    }
    job->job.bytes += weight_of(self, piece);
    g_array_append_vals(job->pieces, piece, 1);
    *piece = (SpfPiece){0};
    return is_full(self, job) ? advance(self, FALSE, error) : TRUE;
}

gboolean spf_dispatcher_drain(SpfDispatcher *self, GError **error)
{
    return advance(self, TRUE, error);
}
