/* A WAV header must be refused, or describe samples that can all be read. */
#include "gst/formats/wav.h"
#include "gst/corpus/audio.h"
#include "gst/formats/limits.h"
#include "tests/fuzz/fuzz.h"

static void read_samples(const char *path, gint64 offset, const SpfWav *wav)
{
    GError *error = NULL;
    SpfBlob blob = spf_blob_of_file(path);
    blob.offset = offset;
    g_autoptr(SpfAudio) audio = spf_audio_open(&blob, &(SpfAudioOptions){0}, &error);
    if (!explained(audio != NULL, &error))
        return;
    g_assert(audio->channels == wav->channels && audio->rate == wav->rate);
    g_assert(audio->frames >= 0 && audio->frames * audio->channels <= wav->data_size);
    g_autofree void *frames =
        g_malloc(audio->frames * audio->channels * spf_audio_sample_size(audio) + 1);
    g_assert(spf_audio_read(audio, 0, audio->frames, frames, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(Input) input = input_new(data, size);
    /* In a wave archive, the header follows a key and a space. */
    const gint64 offset = size > 2 && data[1] == ' ' ? 2 : 0;
    GError *error = NULL;
    SpfWav wav;
    const SpfExtent extent = {.fd = input.fd,
                              .offset = offset,
                              .size = (gint64)size - offset,
                              .is_open_ended = offset > 0};
    if (!explained(spf_wav_parse(&extent, &wav, &error), &error))
        return 0;

    g_assert(wav.channels >= 1 && wav.channels <= SPF_MAX_CHANNELS);
    g_assert(wav.rate >= 1 && wav.rate <= SPF_MAX_RATE);
    g_assert(wav.data_offset > 0 && wav.data_size >= 0);
    g_assert(wav.data_offset + wav.data_size <= extent.size);
    if (wav.is_plain)
        read_samples(input.path, offset, &wav);
    return 0;
}
