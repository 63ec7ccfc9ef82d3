#include "gst/corpus/audio.h"

#include "gst/corpus/decoder.h"
#include "gst/formats/wav.h"
#include "gst/system/log.h"

SpfAudioFallback spf_audio_fallback;

/* Takes the samples of a wave as they are, if they need no conversion. */
static gboolean use_directly(SpfAudio *audio, const SpfWav *wav)
{
    const gboolean integer =
        wav->codec == SPF_WAV_INTEGER && wav->sample_size >= 2 && wav->sample_size <= 4;
    if (wav->big_endian || !(integer || (wav->codec == SPF_WAV_FLOAT && wav->sample_size == 4)))
        return FALSE;
    static const SpfSampleFormat by_size[] = {[2] = SPF_S16, [3] = SPF_S24, [4] = SPF_S32};
    audio->format = integer ? by_size[wav->sample_size] : SPF_F32;
    audio->channels = wav->channels;
    audio->rate = wav->rate;
    audio->offset = wav->data_offset;
    audio->frames = wav->data_size / ((gint64)wav->channels * wav->sample_size);
    return TRUE;
}

static gboolean identify(SpfAudio *audio, gint64 offset, gint64 size, const SpfAccess *access,
                         SpfAudioFallback fallback, GError **error)
{
    if (offset >= size)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s",
                         offset ? "the offset lies past the end of the file" : "it is empty");

    g_autoptr(GError) cause = NULL;
    SpfWav wav;
    const gboolean is_wav = spf_wav_parse(audio->fd, offset, size, &wav, &cause);
    if (is_wav && use_directly(audio, &wav))
        return TRUE;
    if (is_wav || cause->code == SPF_ERROR_CODEC) {
        g_clear_error(&cause);
        if (spf_decoder_open(audio, offset, size, is_wav ? &wav : NULL, access->cancel, &cause))
            return TRUE;
    }
    if (cause->code != SPF_ERROR_CODEC || !fallback || offset) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }

    g_auto(SpfFd) encoded = g_steal_fd(&audio->fd);
    audio->costly = TRUE;
    spf_debug(SPF_LOG_CORPUS, "%s, so GStreamer's decoders are tried", cause->message);
    if (!fallback(encoded, access->cancel, audio, error))
        return spf_rethrow(error, "%s, and ", cause->message);
    return TRUE;
}

/* Returns a descriptor that can seek, or -1. */
static int open_bytes(const SpfBlob *blob, const SpfAccess *access, gint64 *end, gboolean *costly,
                      GError **error)
{
    const gboolean is_command = blob->kind == SPF_BLOB_COMMAND;
    g_autofree char *flac = is_command ? spf_command_flac_file(blob->source) : NULL;
    if (flac)
        spf_debug(SPF_LOG_CORPUS, "reading '%s' itself, instead of running flac", flac);
    g_auto(SpfFd) fd =
        flac ? spf_open_input(flac, end, error) : spf_blob_open(blob, access, end, error);
    if (fd >= 0 && *end < 0) {
        *costly = TRUE;
        return spf_pipe_capture(fd, access->cancel, end, error);
    }
    *costly = is_command && !flac;
    return g_steal_fd(&fd);
}

SpfAudio *spf_audio_open(const SpfBlob *blob, const SpfAudioOptions *options, GError **error)
{
    const SpfAccess *access = &options->access;
    if (blob->range) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "'%s': audio takes no [range]; use a segments file", blob->name);
        return NULL;
    }

    g_autoptr(SpfAudio) audio = g_new0(SpfAudio, 1);
    gint64 end = 0;
    audio->fd = open_bytes(blob, access, &end, &audio->costly, error);
    if (audio->fd < 0)
        return NULL;
    if (!identify(audio, blob->offset, end, access, spf_audio_fallback, error)) {
        g_prefix_error(error, "'%s': ", blob->name);
        return NULL;
    }
    spf_debug(SPF_LOG_CORPUS, "'%s' has %" G_GINT64_FORMAT " samples, %d channels and %d Hz",
              blob->name, audio->frames, audio->channels, audio->rate);
    return g_steal_pointer(&audio);
}

void spf_audio_free(SpfAudio *audio)
{
    g_clear_pointer(&audio->decoder, spf_decoder_free);
    if (audio->fd >= 0)
        close(audio->fd);
    g_free(audio);
}

gboolean spf_audio_needs_shell(const SpfBlob *blob)
{
    if (blob->kind != SPF_BLOB_COMMAND)
        return FALSE;
    g_autofree char *flac = spf_command_flac_file(blob->source);
    return !flac;
}

gboolean spf_audio_read(SpfAudio *audio, gint64 first, gint64 count, void *frames, GError **error)
{
    if (audio->decoder)
        return spf_decoder_read(audio, first, count, frames, error);

    const gint64 frame_size = (gint64)audio->channels * spf_audio_sample_size(audio);
    const gssize got =
        spf_read_at(audio->fd, frames, count * frame_size, audio->offset + first * frame_size);
    if (got < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    return got == count * frame_size ||
           spf_throw(error, SPF_ERROR_READ, "it shrank while it was being read");
}
