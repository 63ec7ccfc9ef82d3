#include "gst/corpus/clip.h"

static gboolean cut(SpfClip *self, const SpfSegment *segment, double max_overshoot, GError **error)
{
    const SpfAudio *audio = self->audio;
    const double duration = (double)audio->frames / audio->rate;
    if (segment->start > duration || segment->end > duration + max_overshoot)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the segment from %g to %g s lies outside its recording of %g s%s%s",
                         segment->start, segment->end, duration, self->damage ? ", because " : "",
                         self->damage ? self->damage : "");
    /* Only a segment that reaches the place where the recording breaks off has lost anything. */
    if (segment->end >= 0 && segment->end <= duration)
        self->damage = NULL;
    if (segment->channel >= audio->channels)
        return spf_throw(error, SPF_ERROR_FORMAT, "the recording has no channel %d, only 0 to %d",
                         segment->channel, audio->channels - 1);

    const double half = segment->truncates ? 0 : 0.5;
    const gint64 end =
        segment->end < 0 ? audio->frames : (gint64)(segment->end * audio->rate + half);
    self->first = MIN((gint64)(segment->start * audio->rate + half), audio->frames);
    self->frames = MIN(end, audio->frames) - self->first;
    if (segment->channel >= 0 && audio->channels > 1) {
        self->channel = segment->channel;
        self->channels = 1;
    }
    return TRUE;
}

SpfClip *spf_clip_open(const SpfBlob *blob, const SpfSegment *segment,
                       const SpfClipOptions *options, GError **error)
{
    g_autoptr(SpfClip) self = g_new(SpfClip, 1);
    *self = (SpfClip){.name = blob->name, .channel = -1};
    if (segment && options->recordings) {
        self->recordings = options->recordings;
        self->recording = segment->recording;
        self->audio = spf_recordings_open(self->recordings, self->recording, blob, error);
    } else {
        SpfAudioOptions opening = options->audio;
        opening.has_segments = segment != NULL;
        self->audio = spf_audio_open(blob, &opening, error);
    }
    if (!self->audio)
        return NULL;

    self->format = self->audio->format;
    self->channels = self->audio->channels;
    self->rate = self->audio->rate;
    self->frames = self->audio->frames;
    self->damage = self->audio->damage;
    self->costly = self->audio->costly;
    if (segment && !cut(self, segment, options->max_overshoot, error))
        return NULL;
    return g_steal_pointer(&self);
}

void spf_clip_free(SpfClip *self)
{
    g_clear_pointer(&self->audio, spf_audio_free);
    if (self->recordings)
        spf_recordings_release(self->recordings, self->recording);
    g_free(self);
}

void spf_clip_narrow(SpfClip *self, gint64 first, gint64 count)
{
    self->first += first;
    self->frames = count;
}

gsize spf_clip_room_per_frame(const SpfClip *self)
{
    return spf_audio_frame_size(self->audio);
}

gboolean spf_clip_read(SpfClip *self, gint64 first, gint64 count, void *frames, GError **error)
{
    if (!spf_audio_read(self->audio, self->first + first, count, frames, error))
        return spf_rethrow(error, "'%s': ", self->name);

    const gsize size = spf_audio_sample_size(self->audio), channels = self->audio->channels;
    char *bytes = frames;
    for (gint64 i = 0; self->channel >= 0 && i < count; i++)
        memmove(bytes + i * size, bytes + (i * channels + self->channel) * size, size);
    return TRUE;
}
