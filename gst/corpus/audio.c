#include "gst/corpus/audio.h"

#include "gst/corpus/bypass.h"
#include "gst/corpus/decoder.h"
#include "gst/formats/wav.h"
#include "gst/system/log.h"

#define CHECKED_FRAMES (1 << 17)

static gboolean open_wave(SpfAudio *self, const SpfWav *wav, const SpfAudioOptions *options,
                          GError **error)
{
    if (wav->missing)
        self->damage = g_strdup_printf("it is cut short: the header promises %" G_GUINT64_FORMAT
                                       " bytes of audio, but %" G_GINT64_FORMAT " follow",
                                       wav->data_size + wav->missing, wav->data_size);
    if (!wav->is_plain) {
        self->is_bare_wave = wav->format_comes_first;
        if (self->is_bare_wave)
            self->source.size = wav->data_offset + wav->data_size;
        return spf_decoder_open(self, options, error);
    }
    self->format = wav->format;
    self->channels = wav->channels;
    self->rate = wav->rate;
    self->frames = wav->data_size / spf_audio_frame_size(self);
    self->source = spf_extent_part(self->source, wav->data_offset, wav->data_size);
    return TRUE;
}

static gboolean is_flac_intact(SpfFlac *flac)
{
    g_autofree gint16 *samples = g_new(gint16, (gsize)CHECKED_FRAMES * flac->channels);
    for (gint64 first = 0; first < flac->samples; first += CHECKED_FRAMES)
        if (!spf_flac_read(flac, first, MIN(CHECKED_FRAMES, flac->samples - first), samples))
            return FALSE;
    return TRUE;
}

static gboolean open_flac(SpfAudio *self, const SpfAudioOptions *options)
{
    if (!spf_flac_open(&self->flac, &self->source, spf_flac_functions()))
        return FALSE;
    /* The length of what can be kept must be known before any of it is read. */
    if (options->allow_truncated && !options->length_only) {
        self->costly = TRUE;
        if (!is_flac_intact(&self->flac))
            return FALSE;
    }
    self->kind = SPF_AUDIO_FLAC;
    self->format = SPF_S16;
    self->channels = self->flac.channels;
    self->rate = self->flac.rate;
    self->frames = self->flac.samples;
    return TRUE;
}

static gboolean identify(SpfAudio *self, const SpfAudioOptions *options, GError **error)
{
    if (self->source.size <= 0)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s",
                         self->source.is_open_ended ? "the offset lies past the end of the file"
                                                    : "it is empty");
    g_autoptr(GError) cause = NULL;
    SpfWav wav;
    if (spf_wav_parse(&self->source, &wav, &cause))
        return open_wave(self, &wav, options, error);
    if (cause->code == SPF_ERROR_CODEC)
        return open_flac(self, options) || spf_decoder_open(self, options, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return FALSE;
}

static gboolean check_damage(const SpfAudio *self, gboolean is_allowed, GError **error)
{
    if (!self->damage || (is_allowed && self->frames > 0))
        return TRUE;
    return spf_throw(error, SPF_ERROR_FORMAT, "%s%s", self->damage,
                     is_allowed ? "" : SPF_ALLOW_TRUNCATED_HINT);
}

/* A pipe that gives no audio may never end. */
static gboolean check_beginning(int fd, gint64 size, GError **error)
{
    const SpfExtent beginning = {.fd = fd, .size = size, .is_piped = TRUE};
    char magic[4] = "";
    spf_extent_read(&beginning, magic, sizeof(magic), 0);
    return !memcmp(magic, "fLaC", sizeof(magic)) || spf_wav_parse(&beginning, &(SpfWav){0}, NULL) ||
           spf_decoder_recognise(&beginning, error);
}

static gboolean run_command(SpfAudio *self, const char *command, const SpfAudioOptions *options,
                            GError **error)
{
    SpfExtent *source = &self->source;
    gint64 end = 0;
    self->costly = source->is_piped = TRUE;
    if (options->stash)
        self->fd =
            spf_stash_find(options->stash, command, !options->length_only, &source->offset, &end);
    if (self->fd < 0) {
        self->fd = spf_command_capture(command, &options->access, check_beginning, &end, error);
        if (self->fd >= 0 && options->stash && options->length_only)
            spf_stash_keep(options->stash, command, self->fd, end);
    }
    source->size = end - source->offset;
    return self->fd >= 0;
}

static gboolean open_file(SpfAudio *self, const char *path, const SpfBlob *blob,
                          const SpfCancel *cancel, GError **error)
{
    gint64 end;
    self->fd = spf_open_input(path, &end, error);
    if (self->fd >= 0 && end < 0) {
        g_auto(SpfFd) pipe = self->fd;
        self->costly = TRUE;
        self->fd = spf_pipe_capture(pipe, cancel, check_beginning, &end, error);
        if (self->fd < 0)
            return spf_rethrow(error, "'%s': ", path);
    }
    if (self->fd < 0)
        return FALSE;
    self->source = (SpfExtent){.offset = blob->offset,
                               .size = end - blob->offset,
                               .is_open_ended = blob->offset > 0 && blob->size < 0};
    if (blob->size >= 0)
        self->source.size = MIN(self->source.size, blob->size);
    return TRUE;
}

static gboolean open_source(SpfAudio *self, const SpfBlob *blob, const SpfAudioOptions *options,
                            GError **error)
{
    if (blob->kind == SPF_BLOB_MEMORY) {
        self->source = (SpfExtent){
            .memory = (const guint8 *)blob->source, .offset = blob->offset, .size = blob->size};
        return TRUE;
    }
    g_autofree char *flac =
        blob->kind == SPF_BLOB_COMMAND ? spf_bypassed_flac_file(blob->source) : NULL;
    if (flac)
        spf_debug(SPF_LOG_CORPUS, "reading '%s' itself, instead of running flac", flac);
    const gboolean ok =
        blob->kind == SPF_BLOB_COMMAND && !flac
            ? run_command(self, blob->source, options, error)
            : open_file(self, flac ? flac : blob->source, blob, options->access.cancel, error);
    self->source.fd = self->fd;
    return ok;
}

SpfAudio *spf_audio_open(const SpfBlob *blob, const SpfAudioOptions *options, GError **error)
{
    if (blob->range) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "'%s': audio takes no [range]; use a segments file", blob->name);
        return NULL;
    }

    g_autoptr(SpfAudio) self = g_new(SpfAudio, 1);
    *self = (SpfAudio){.fd = -1, .cancel = options->access.cancel};
    if (!open_source(self, blob, options, error))
        return NULL;
    if (!identify(self, options, error) || !check_damage(self, options->allow_truncated, error)) {
        g_prefix_error(error, "'%s': ", blob->name);
        return NULL;
    }
    spf_debug(SPF_LOG_CORPUS, "'%s' has %" G_GINT64_FORMAT " samples, %d channels and %d Hz%s",
              blob->name, self->frames, self->channels, self->rate,
              self->kind == SPF_AUDIO_FLAC ? ", as ordinary FLAC" : "");
    return g_steal_pointer(&self);
}

void spf_audio_free(SpfAudio *self)
{
    if (self->fd >= 0)
        close(self->fd);
    g_free(self->memory);
    g_free(self->damage);
    g_free(self);
}

gboolean spf_audio_needs_shell(const SpfBlob *blob)
{
    if (blob->kind != SPF_BLOB_COMMAND)
        return FALSE;
    g_autofree char *flac = spf_bypassed_flac_file(blob->source);
    return !flac;
}

/* FLAC that has turned out not to be ordinary is either damaged, or the library reads it. */
static gboolean hand_to_library(SpfAudio *self, GError **error)
{
    const SpfAudio stated = *self;
    const SpfAudioOptions options = {.access = {.cancel = self->cancel}};
    spf_debug(SPF_LOG_CORPUS, "a frame is not ordinary FLAC, so the library takes over");
    if (!spf_decoder_open(self, &options, error) || !check_damage(self, FALSE, error))
        return FALSE;
    if (self->format != stated.format || self->channels != stated.channels ||
        self->rate != stated.rate || self->frames != stated.frames)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it is damaged: its frames are not those that its header states");
    return TRUE;
}

gboolean spf_audio_read(SpfAudio *self, gint64 first, gint64 count, void *frames, GError **error)
{
    if (self->kind == SPF_AUDIO_FLAC) {
        if (spf_flac_read(&self->flac, first, count, frames))
            return TRUE;
        if (!hand_to_library(self, error))
            return FALSE;
    }
    if (self->kind == SPF_AUDIO_LIBRARY_PCM)
        return count == 0 || spf_decoder_read(self, first, count, frames, error);

    const gint64 size = spf_audio_frame_size(self);
    const gssize got = spf_extent_read(&self->source, frames, count * size, first * size);
    if (got < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    return got == count * size ||
           spf_throw(error, SPF_ERROR_READ, "it shrank while it was being read");
}
