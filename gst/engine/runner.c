#include "gst/engine/runner.h"

#include "gst/base/messages.h"
#include "gst/engine/memory.h"
#include "gst/system/pool.h"

#define MAX_BATCH_ITEMS 4096
/* More threads than this cannot keep one card busier, and each takes memory on it. */
#define THREADS_PER_CARD 3

typedef struct {
    GstEvent *event; /* or else a task */
    SpfTask task;
} Item;

typedef struct {
    SpfJob job;
    SpfBackend *backend; /* NULL until it has a task */
    GArray *items;
    GError *error;
} Batch;

struct SpfRunner {
    gpointer element;
    const SpfRunnerFuncs *funcs;
    const SpfBackends *backends;
    guint turn;
    SpfQueue *queue;
    Batch *open;
};

void spf_task_clear(SpfTask *task)
{
    g_clear_pointer(&task->feed.chain, spf_chain_free);
    gst_clear_buffer(&task->feed.buffer);
    gst_clear_buffer(&task->label);
    g_clear_pointer(&task->utterance, spf_utterance_free);
}

static void clear_item(gpointer data)
{
    Item *item = data;
    gst_clear_event(&item->event);
    spf_task_clear(&item->task);
}

static void free_batch(gpointer data)
{
    g_autofree Batch *batch = data;
    g_array_unref(batch->items);
    g_clear_error(&batch->error);
}

static void run_batch(SpfJob *job)
{
    Batch *batch = (Batch *)job;
    g_autofree SpfFeed **feeds = g_new(SpfFeed *, batch->items->len);
    guint count = 0;
    for (guint i = 0; i < batch->items->len; i++) {
        Item *item = &g_array_index(batch->items, Item, i);
        if (!item->event)
            feeds[count++] = &item->task.feed;
    }
    spf_chains_feed(batch->backend, feeds, count, &batch->error);
}

SpfRunner *spf_runner_new(gpointer element, const SpfRunnerFuncs *funcs,
                          const SpfBackends *backends, int threads)
{
    if (!threads && backends->on_gpu)
        threads = THREADS_PER_CARD * backends->count;
    const SpfRunner runner = {element, funcs, backends, 0, spf_queue_new(threads, free_batch)};
    return g_memdup2(&runner, sizeof(runner));
}

void spf_runner_discard(SpfRunner *self)
{
    g_clear_pointer(&self->open, free_batch);
    spf_queue_clear(self->queue);
}

void spf_runner_free(SpfRunner *self)
{
    spf_runner_discard(self);
    spf_queue_free(self->queue);
    g_free(self);
}

static GstFlowReturn give_back(SpfRunner *self, Batch *batch)
{
    GstFlowReturn flow =
        batch->error ? spf_post_error(self->element, g_steal_pointer(&batch->error)) : GST_FLOW_OK;
    for (guint i = 0; flow == GST_FLOW_OK && i < batch->items->len; i++) {
        Item *item = &g_array_index(batch->items, Item, i);
        flow = item->event ? self->funcs->event_due(self->element, g_steal_pointer(&item->event))
                           : self->funcs->task_done(self->element, &item->task);
    }
    free_batch(batch);
    return flow;
}

/* Hands the open batch to the workers, and gives back all that is done or must be waited for. */
static GstFlowReturn advance(SpfRunner *self, gboolean drain)
{
    GstFlowReturn flow = GST_FLOW_OK;
    if (self->open)
        spf_queue_push(self->queue, &((Batch *)g_steal_pointer(&self->open))->job);
    for (Batch *batch;
         flow == GST_FLOW_OK &&
         (batch = spf_queue_pop(self->queue, drain || spf_queue_is_full(self->queue)));)
        flow = give_back(self, batch);
    return flow;
}

static Batch *append(SpfRunner *self, const Item *item)
{
    if (!self->open) {
        self->open = g_new0(Batch, 1);
        self->open->items = g_array_sized_new(FALSE, FALSE, sizeof(Item), 4);
        g_array_set_clear_func(self->open->items, clear_item);
    }
    g_array_append_vals(self->open->items, item, 1);
    return self->open;
}

/* The card that holds the buffer, if it is one of ours. */
static SpfBackend *home_of(const SpfRunner *self, GstBuffer *buffer)
{
    const SpfBackend *home =
        buffer && self->backends->on_gpu ? spf_buffer_device(buffer, NULL) : NULL;
    for (int i = 0; home && i < self->backends->count; i++)
        if (self->backends->all[i] == home)
            return self->backends->all[i];
    return NULL;
}

GstFlowReturn spf_runner_submit(SpfRunner *self, SpfTask *task)
{
    SpfBackend *home = home_of(self, task->feed.buffer);
    GstFlowReturn flow = GST_FLOW_OK;
    if (home && self->open && self->open->backend && self->open->backend != home)
        flow = advance(self, FALSE);

    Batch *batch = append(self, &(Item){.task = *task});
    batch->job.run = run_batch;
    batch->job.bytes += gst_buffer_get_size(task->feed.buffer);
    if (!batch->backend)
        batch->backend = home ? home : self->backends->all[self->turn++ % self->backends->count];
    *task = (SpfTask){0};

    /* One core does best to take each utterance through the whole pipeline while it is in cache. */
    const gboolean alone = !self->backends->on_gpu && spf_queue_threads(self->queue) == 1;
    if (flow == GST_FLOW_OK && (alone || batch->job.bytes >= batch->backend->batch_bytes))
        flow = advance(self, FALSE);
    return flow;
}

GstFlowReturn spf_runner_add_event(SpfRunner *self, GstEvent *event)
{
    if (!self->open && spf_queue_is_empty(self->queue))
        return self->funcs->event_due(self->element, event);
    const Batch *batch = append(self, &(Item){.event = event});
    return batch->items->len >= MAX_BATCH_ITEMS ? advance(self, FALSE) : GST_FLOW_OK;
}

GstFlowReturn spf_runner_drain(SpfRunner *self)
{
    return advance(self, TRUE);
}

GstFlowReturn spf_runner_feed_now(SpfRunner *self, SpfFeed *feed)
{
    SpfBackend *home = home_of(self, feed->buffer);
    GError *error = NULL;
    const GstFlowReturn flow = spf_runner_drain(self);
    if (flow == GST_FLOW_OK &&
        !spf_chains_feed(home ? home : self->backends->all[0], &feed, 1, &error))
        return spf_post_error(self->element, error);
    return flow;
}
