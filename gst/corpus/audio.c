#include "gst/corpus/audio.h"

#include "gst/corpus/catalogue.h"
#include "gst/corpus/decoder.h"
#include "gst/formats/wav.h"

int spf_audio_sample_size(const SpfAudio *audio)
{
    return audio->format == SPF_AUDIO_S16 ? 2 : audio->format == SPF_AUDIO_S24 ? 3 : 4;
}

/* Takes the samples of a wave as they are, if they need no conversion. */
static gboolean use_directly(SpfAudio *audio, const SpfWav *wav)
{
    const gboolean integer =
        wav->codec == SPF_WAV_INTEGER && wav->sample_size >= 2 && wav->sample_size <= 4;
    if (wav->big_endian || !(integer || (wav->codec == SPF_WAV_FLOAT && wav->sample_size == 4)))
        return FALSE;
    audio->format = integer ? SPF_AUDIO_S16 + wav->sample_size - 2 : SPF_AUDIO_F32;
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
    return fallback(encoded, access->cancel, audio, error) ||
           spf_rethrow(error, "%s, and ", cause->message);
}

static int open_bytes(const SpfLocation *location, const SpfAccess *access, gint64 *size,
                      gboolean *costly, GError **error)
{
    g_autofree char *flac = location->is_command ? spf_command_flac_file(location->path) : NULL;
    *costly = TRUE;
    if (location->is_command && !flac)
        return spf_command_capture(location->path, access, size, error);

    g_auto(SpfFd) fd = spf_open_input(flac ? flac : location->path, size, error);
    if (fd >= 0 && *size < 0)
        return spf_pipe_capture(fd, access->cancel, size, error);
    *costly = FALSE;
    return g_steal_fd(&fd);
}

SpfAudio *spf_audio_open(const char *location, const SpfAccess *access, SpfAudioFallback fallback,
                         GError **error)
{
    g_auto(SpfLocation) parts;
    spf_location_parse(&parts, location);
    if (parts.range) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "'%s': audio takes no [range]; use a segments file", location);
        return NULL;
    }

    g_autoptr(SpfAudio) audio = g_new0(SpfAudio, 1);
    gint64 size = 0;
    audio->fd = open_bytes(&parts, access, &size, &audio->costly, error);
    if (audio->fd < 0)
        return NULL;
    if (identify(audio, parts.offset, size, access, fallback, error))
        return g_steal_pointer(&audio);
    g_prefix_error(error, "'%s': ", location);
    return NULL;
}

void spf_audio_free(SpfAudio *audio)
{
    g_clear_pointer(&audio->decoder, spf_decoder_free);
    if (audio->fd >= 0)
        close(audio->fd);
    g_free(audio);
}

gboolean spf_audio_needs_shell(const char *location)
{
    if (!g_str_has_suffix(location, "|"))
        return FALSE;
    g_autofree char *command = g_strndup(location, strlen(location) - 1);
    g_autofree char *flac = spf_command_flac_file(command);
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
