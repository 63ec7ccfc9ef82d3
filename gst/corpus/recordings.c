#include "gst/corpus/recordings.h"

#include "gst/system/log.h"
#include "gst/system/spool.h"

#define COPY_BYTES (1 << 20)

typedef struct {
    GMutex lock;
    guint uses;
    SpfAudio *kept; /* its source lies in the shared file; it is empty if only lengths are wanted */
    GError *error;
} Recording;

struct SpfRecordings {
    SpfAudioOptions options;
    guint count;
    Recording *all;

    GMutex lock;
    SpfSpool spool;
};

SpfRecordings *spf_recordings_new(guint count, const SpfAudioOptions *options)
{
    SpfRecordings *self = g_new(SpfRecordings, 1);
    *self = (SpfRecordings){.options = *options,
                            .count = count,
                            .all = g_new0(Recording, count),
                            .spool = SPF_SPOOL_INIT};
    self->options.has_segments = TRUE;
    g_mutex_init(&self->lock);
    for (guint i = 0; i < count; i++)
        g_mutex_init(&self->all[i].lock);
    return self;
}

void spf_recordings_free(SpfRecordings *self)
{
    for (guint i = 0; i < self->count; i++) {
        g_mutex_clear(&self->all[i].lock);
        g_clear_pointer(&self->all[i].kept, spf_audio_free);
        g_clear_error(&self->all[i].error);
    }
    spf_spool_clear(&self->spool);
    g_mutex_clear(&self->lock);
    g_free(self->all);
    g_free(self);
}

void spf_recordings_expect(SpfRecordings *self, guint number)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->all[number].lock);
    self->all[number].uses++;
}

/* A copy that has its shape, and no samples yet. */
static SpfAudio *copy_shape(const SpfAudio *audio)
{
    SpfAudio *copy = g_new(SpfAudio, 1);
    *copy = (SpfAudio){.format = audio->format,
                       .channels = audio->channels,
                       .rate = audio->rate,
                       .frames = audio->frames,
                       .damage = g_strdup(audio->damage),
                       .fd = -1};
    return copy;
}

static gboolean reserve(SpfRecordings *self, SpfExtent *extent, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!spf_spool_reserve(&self->spool, extent->size, &extent->offset, error))
        return FALSE;
    extent->fd = self->spool.fd;
    return TRUE;
}

static SpfAudio *keep(SpfRecordings *self, SpfAudio *audio, GError **error)
{
    g_autoptr(SpfAudio) kept = copy_shape(audio);
    if (self->options.length_only)
        return g_steal_pointer(&kept);

    g_autofree char *block = g_malloc(COPY_BYTES);
    const gint64 size = spf_audio_frame_size(audio), step = COPY_BYTES / size;
    kept->source.size = audio->frames * size;
    if (!reserve(self, &kept->source, error))
        return NULL;
    for (gint64 first = 0; first < audio->frames; first += step) {
        const gint64 count = MIN(step, audio->frames - first);
        if (!spf_audio_read(audio, first, count, block, error) ||
            !spf_write_temporary(kept->source.fd, block, count * size,
                                 kept->source.offset + first * size, error))
            return NULL;
    }
    return g_steal_pointer(&kept);
}

SpfAudio *spf_recordings_open(SpfRecordings *self, guint number, const SpfBlob *blob,
                              GError **error)
{
    Recording *recording = &self->all[number];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording->lock);

    if (!recording->kept && !recording->error) {
        g_autoptr(SpfAudio) audio = spf_audio_open(blob, &self->options, &recording->error);
        if (audio && (!audio->costly || recording->uses <= 1))
            return g_steal_pointer(&audio);
        if (audio) {
            spf_debug(SPF_LOG_CORPUS, "keeping '%s' decoded for %u segments", blob->name,
                      recording->uses);
            recording->kept = keep(self, audio, &recording->error);
        }
    }
    if (!recording->kept) {
        g_propagate_error(error, g_error_copy(recording->error));
        return NULL;
    }

    SpfAudio *audio = copy_shape(recording->kept);
    audio->source = recording->kept->source;
    return audio;
}

void spf_recordings_release(SpfRecordings *self, guint number)
{
    Recording *recording = &self->all[number];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording->lock);
    if (--recording->uses || !recording->kept)
        return;
    g_autoptr(SpfAudio) kept = g_steal_pointer(&recording->kept);
    g_autoptr(GMutexLocker) spool_locker = g_mutex_locker_new(&self->lock);
    if (kept->source.size > 0)
        spf_spool_discard(&self->spool, kept->source.offset, kept->source.size);
}
