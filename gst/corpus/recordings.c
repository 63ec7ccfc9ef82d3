#include "gst/corpus/recordings.h"

#include "gst/system/log.h"
#include "gst/system/spool.h"

#include <fcntl.h>

#define COPY_BYTES (1 << 20)

typedef struct {
    GMutex lock;
    guint uses;
    SpfAudio *kept; /* its samples lie in the shared file, and its fd is not set */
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
    g_mutex_init(&self->lock);
    for (guint i = 0; i < count; i++)
        g_mutex_init(&self->all[i].lock);
    return self;
}

void spf_recordings_free(SpfRecordings *self)
{
    for (guint i = 0; i < self->count; i++) {
        g_mutex_clear(&self->all[i].lock);
        g_free(self->all[i].kept);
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

static gint64 frame_size(const SpfAudio *audio)
{
    return (gint64)audio->channels * spf_audio_sample_size(audio);
}

static gboolean reserve(SpfRecordings *self, SpfAudio *kept, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return spf_spool_reserve(&self->spool, kept->frames * frame_size(kept), &kept->offset, error);
}

static SpfAudio *keep(SpfRecordings *self, SpfAudio *audio, GError **error)
{
    g_autofree SpfAudio *kept = g_memdup2(audio, sizeof(*audio));
    g_autofree char *block = g_malloc(COPY_BYTES);
    const gint64 size = frame_size(audio), step = COPY_BYTES / size;
    kept->decoder = NULL;
    if (!reserve(self, kept, error))
        return NULL;

    for (gint64 first = 0; first < audio->frames; first += step) {
        const gint64 count = MIN(step, audio->frames - first);
        if (!spf_audio_read(audio, first, count, block, error) ||
            !spf_write_temporary(self->spool.fd, block, count * size, kept->offset + first * size,
                                 error))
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

    g_autoptr(SpfAudio) audio = g_memdup2(recording->kept, sizeof(SpfAudio));
    audio->fd = fcntl(self->spool.fd, F_DUPFD_CLOEXEC, 0);
    if (audio->fd >= 0)
        return g_steal_pointer(&audio);
    spf_set_errno_error(error, SPF_ERROR_FAILED, "cannot reopen '%s'", blob->name);
    return NULL;
}

void spf_recordings_release(SpfRecordings *self, guint number)
{
    Recording *recording = &self->all[number];
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recording->lock);
    if (--recording->uses || !recording->kept)
        return;
    g_autofree SpfAudio *kept = g_steal_pointer(&recording->kept);
    g_autoptr(GMutexLocker) spool_locker = g_mutex_locker_new(&self->lock);
    spf_spool_discard(&self->spool, kept->offset, kept->frames * frame_size(kept));
}
