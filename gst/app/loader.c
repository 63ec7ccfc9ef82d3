/* A thread that runs an epoch, pads its utterances into the planned batches, and keeps a few of
 * them ready. */
#include "gst/app/batch.h"
#include "gst/app/call.h"
#include "gst/app/catalogue.h"
#include "gst/app/epoch.h"
#include "gst/app/fence.h"
#include "gst/engine/memory.h"
#include "kernels/cuda/cuda.h"

/* Batches and their utterances come back in bursts, which would overflow the usual store of idle
 * memory. */
#define RECYCLED_BATCHES 6

typedef struct {
    SpfSettings head;
    gint64 epoch, max_frames, max_device_memory;
    int prefetch, device;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption option_table[] = {
    {SPF_INT64("epoch", epoch, 0)},
    {SPF_INT64("max-frames", max_frames, 0)},
    {SPF_INT("prefetch", prefetch, 2, 1, G_MAXINT)},
    {SPF_INT("device", device, -1, -1, G_MAXINT)},
    {SPF_INT64("max-device-memory", max_device_memory, SPF_CUDA_DEFAULT_MEMORY)},
    {0},
};

struct SpeechfeatLoader {
    Settings *settings;
    SpeechfeatLine *line;
    SpfCorpus *corpus;
    GArray *schedule;
    gint64 *sizes, batch_count;
    float pad_value;
    SpfBackend *device; /* or NULL */
    SpfCancel cancel;
    GThread *thread;
    guint generation;

    /* For the thread that fills batches. */
    SpeechfeatBatch *filling;
    gint64 batch;    /* its number */
    guint position;  /* of the next utterance, in the schedule */
    gssize reserved; /* of recycled memory */
    GError *failure;

    GMutex lock;
    GCond changed;
    GQueue ready;
    int ready_with_data;
    GPtrArray *warnings; /* for the next batch */
    GError *error;
    gboolean ended, stopped;
};

/* Waits until at most `most` batches with data are ready. FALSE if the loader is stopped. */
static gboolean wait_for_room(SpeechfeatLoader *self, int most)
{
    spf_fork_allow();
    g_mutex_lock(&self->lock);
    while (self->ready_with_data > most && !self->stopped)
        g_cond_wait(&self->changed, &self->lock);
    const gboolean stopped = self->stopped;
    g_mutex_unlock(&self->lock);
    spf_fork_forbid();
    return !stopped;
}

static gboolean allocate_on_host(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    const gssize wanted = (gssize)spf_batch_size(batch) * RECYCLED_BATCHES;
    if (wanted > self->reserved) {
        spf_buffers_reserve(wanted - self->reserved);
        self->reserved = wanted;
    }
    batch->buffer = spf_buffer_new(spf_batch_size(batch), &batch->data, error);
    return batch->buffer != NULL;
}

static gboolean allocate_on_device(SpeechfeatLoader *self, SpeechfeatBatch *batch, GError **error)
{
    const gsize size = spf_batch_size(batch);
    batch->device = self->settings->device;
    spf_fences_collect(FALSE);
    batch->buffer = spf_device_buffer_new(self->device, size, &batch->data);
    if (batch->buffer)
        return TRUE;

    spf_info(SPF_LOG_APP,
             "the card is full; waiting for the batches that are queued or being read");
    if (!wait_for_room(self, 0))
        return FALSE;
    spf_fences_collect(TRUE);
    batch->buffer = spf_device_buffer_new(self->device, size, &batch->data);
    if (batch->buffer)
        return TRUE;
    return spf_throw(error, SPF_ERROR_FAILED,
                     "%s has no room for a batch of %" G_GSIZE_FORMAT " bytes; let go of earlier "
                     "batches, raise max_device_memory or lower max_frames",
                     self->device->name, size);
}

static gboolean queue_batch(SpeechfeatLoader *self, GError **error)
{
    g_autoptr(SpeechfeatBatch) batch = g_steal_pointer(&self->filling);
    if (spf_batch_size(batch) > 0 &&
        (!wait_for_room(self, self->settings->prefetch - 1) ||
         !(self->device ? allocate_on_device : allocate_on_host)(self, batch, error) ||
         !spf_batch_pack(batch, self->device, self->pad_value, error)))
        return FALSE;

    spf_debug(SPF_LOG_APP, "batch %" G_GINT64_FORMAT " is ready, with %u utterances", self->batch,
              batch->lengths->len);
    self->batch++;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    batch->warnings = g_steal_pointer(&self->warnings);
    self->ready_with_data += batch->buffer != NULL;
    g_queue_push_tail(&self->ready, g_steal_pointer(&batch));
    g_cond_broadcast(&self->changed);
    return TRUE;
}

static const char *next_key(const SpeechfeatLoader *self)
{
    if (self->position == self->schedule->len)
        return NULL;
    const guint number = g_array_index(self->schedule, guint, self->position);
    return spf_catalogue_entry(self->corpus->catalogue, number)->key;
}

static gboolean add_item(SpeechfeatLoader *self, SpfItem *item, GError **error)
{
    const SpfUtterance *utterance = item->utterance;
    if (!next_key(self) || g_strcmp0(utterance->key, next_key(self)) != 0)
        return spf_throw(error, SPF_ERROR_FAILED,
                         "utterance %s came out of turn; an element of the line drops, adds or "
                         "renames utterances",
                         GST_STR_NULL(utterance->key));
    self->position++;
    if (!self->filling)
        self->filling = spf_batch_new();

    const gint64 size = self->sizes[self->batch], *shape = self->filling->shape;
    const gboolean gets_row = size > 0 && !utterance->skipped && utterance->length > 0;
    if ((gets_row && !spf_item_convert_to_floats(item, error)) ||
        !spf_batch_add(self->filling, item, gets_row, error))
        return FALSE;
    if (self->settings->max_frames && shape[0] * shape[1] > self->settings->max_frames)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the batch with utterance %s exceeds max_frames, because the corpus has "
                         "changed since its lengths were read",
                         utterance->key);
    /* The last batch waits for the end of the run, which may still show that it is wrong. */
    if (self->filling->lengths->len < ABS(size) || !next_key(self))
        return TRUE;
    return queue_batch(self, error);
}

static gboolean take_item(gpointer loader, SpfItem *item)
{
    SpeechfeatLoader *self = loader;
    return !self->failure && add_item(self, item, &self->failure);
}

static void take_warning(gpointer loader, const char *warning)
{
    SpeechfeatLoader *self = loader;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    spf_collect_warning(&self->warnings, warning);
}

static void stop(gpointer loader)
{
    SpeechfeatLoader *self = loader;
    spf_cancel(&self->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->stopped = TRUE;
    g_cond_broadcast(&self->changed);
}

static gpointer run(gpointer loader)
{
    SpeechfeatLoader *self = loader;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfEpoch epoch = {.line = self->line,
                            .corpus = self->corpus,
                            .schedule = self->schedule,
                            .epoch = self->settings->epoch,
                            .to_device = self->device != NULL,
                            .cancel = &self->cancel,
                            .take = take_item,
                            .warn = take_warning,
                            .stop = stop,
                            .owner = self};
    GError *error = NULL;
    const gboolean ok = spf_epoch_run(&epoch, &error);
    if (ok && next_key(self))
        error = g_error_new(SPF_ERROR, SPF_ERROR_FAILED,
                            "an element of the line drops utterance %s", next_key(self));
    else if (ok && self->filling && !self->failure)
        queue_batch(self, &error);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->error = error ? error : g_steal_pointer(&self->failure);
    self->ended = TRUE;
    g_cond_broadcast(&self->changed);
    return NULL;
}

static gboolean check_sizes(const SpeechfeatLoader *self, GError **error)
{
    gint64 left = self->schedule->len;
    for (gint64 i = 0; i < self->batch_count && left >= 0; i++)
        left = self->sizes[i] && self->sizes[i] >= -left ? left - ABS(self->sizes[i]) : -1;
    if (left != 0)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the sizes must not be 0, and must add up to the %u keys",
                         self->schedule->len);
    return TRUE;
}

static gboolean open_device(SpeechfeatLoader *self, GError **error)
{
    g_autofree char *number = g_strdup_printf("%d", self->settings->device);
    SpfBackends backends;
    if (!spf_backends_open_cuda(&backends, number, self->settings->max_device_memory, error))
        return spf_rethrow(error, "backend=cuda: ");
    self->device = backends.all[0];
    return TRUE;
}

static gboolean start(SpeechfeatLoader *self, const char *const *keys, const char *const *options,
                      GError **error)
{
    static const SpfOptionSet set = {
        .name = "a loader", .size = sizeof(Settings), .tables = {option_table}};
    g_autoptr(SpfValues) values = spf_values_new();
    if (!spf_parse_options(values, &set, options, error))
        return FALSE;
    self->settings = spf_settings_new(&set, NULL, values, error);
    if (!self->settings)
        return FALSE;
    self->schedule = spf_schedule_keys(self->corpus->catalogue, keys, error);
    if (!self->schedule || !check_sizes(self, error) ||
        (self->settings->device >= 0 && !open_device(self, error)))
        return FALSE;

    spf_info(SPF_LOG_APP, "loading %u utterances in %" G_GINT64_FORMAT " batches",
             self->schedule->len, self->batch_count);
    self->thread = g_thread_try_new("speechfeat", run, self, error);
    return self->thread != NULL;
}

SpeechfeatLoader *speechfeat_loader_new(SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                                        const char *const *keys, const gint64 *sizes, gint64 count,
                                        float pad_value, const char *const *options, GError **error)
{
    g_return_val_if_fail(line && catalogue && keys && (count == 0 || (count > 0 && sizes)), NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(SpeechfeatLoader) self = g_new0(SpeechfeatLoader, 1);
    self->line = spf_app_line_ref(line);
    self->corpus = spf_corpus_ref(spf_corpus_of(catalogue));
    self->sizes = g_memdup2(sizes, count * sizeof(gint64));
    self->batch_count = count;
    self->pad_value = pad_value;
    self->generation = spf_fork_generation();
    spf_cancel_init(&self->cancel);
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);

    GError *cause = NULL;
    if (!start(self, keys, options, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&self);
}

SpeechfeatBatch *speechfeat_loader_next(SpeechfeatLoader *self, gint64 timeout, GError **error)
{
    if (self->generation != spf_fork_generation())
        return spf_return_error(error,
                                g_error_new(SPF_ERROR, SPF_ERROR_FAILED,
                                            "this loader's thread stayed in the process that "
                                            "forked this one; make a new loader"));
    const gint64 now = g_get_monotonic_time();
    const gint64 deadline = timeout < 0 || timeout > G_MAXINT64 - now ? G_MAXINT64 : now + timeout;
    g_mutex_lock(&self->lock);
    while (!self->ready.length && !self->ended)
        if (!g_cond_wait_until(&self->changed, &self->lock, deadline))
            break;
    g_mutex_unlock(&self->lock);

    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    SpeechfeatBatch *batch = g_queue_pop_head(&self->ready);
    if (!batch)
        return self->error ? spf_return_error(error, g_error_copy(self->error)) : NULL;
    self->ready_with_data -= batch->buffer != NULL;
    g_cond_broadcast(&self->changed);
    return batch;
}

void speechfeat_loader_free(SpeechfeatLoader *self)
{
    /* In a forked child there is no thread to stop, and what it was changing is half changed. */
    if (!self || self->generation != spf_fork_generation())
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    stop(self);
    if (self->thread) {
        spf_fork_allow();
        g_thread_join(self->thread);
        spf_fork_forbid();
    }
    g_queue_clear_full(&self->ready, (GDestroyNotify)speechfeat_batch_free);
    speechfeat_batch_free(self->filling);
    spf_buffers_reserve(-self->reserved);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_clear_error(&self->error);
    g_clear_error(&self->failure);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
    spf_cancel_clear(&self->cancel);
    g_free(self->sizes);
    g_clear_pointer(&self->schedule, g_array_unref);
    g_clear_pointer(&self->settings, spf_settings_unref);
    spf_corpus_unref(self->corpus);
    speechfeat_line_free(self->line);
    g_free(self);
}
