#include "gst/corpus/libav/pcm.h"

#include "gst/corpus/libav/codec.h"
#include "gst/formats/placeholder.h"

#include <libavutil/intreadwrite.h>

#define BLOCK_BYTES (64 << 10)

/* The bytes of one sample of every channel, or 0 if the codec is not plain PCM. */
static int frame_size(const SpfInput *input)
{
    if (input->context->nb_streams < 1 || !spf_input_is(input, "wav,w64,caf,aiff,au,nistsphere"))
        return 0;
    const AVCodecParameters *codec = input->context->streams[0]->codecpar;
    if (!g_str_has_prefix(avcodec_get_name(codec->codec_id), "pcm_"))
        return 0;
    return av_get_exact_bits_per_sample(codec->codec_id) / 8 * codec->ch_layout.nb_channels;
}

static gint64 held_bytes(const SpfInput *input)
{
    return MAX(input->size - avio_tell(input->io), 0);
}

/* The bytes of audio that the header states, or 0. libavformat tells only for some containers; in
 * the others the number stands right before the audio. */
static guint64 stated_bytes(const SpfInput *input)
{
    guint8 before[12];
    if (input->job->is_bare_wave ||
        !spf_input_peek(input, before, sizeof(before), avio_tell(input->io) - (int)sizeof(before)))
        return 0;
    if (spf_input_is(input, "wav"))
        return AV_RL32(before + 8);
    if (spf_input_is(input, "w64"))
        return AV_RL64(before + 4) - 24;
    if (spf_input_is(input, "caf"))
        return AV_RB64(before) - 4;

    const AVStream *stream = input->context->streams[0];
    const guint64 bytes = (guint64)MAX(stream->duration, 0) * frame_size(input);
    /* Some writers of SPHERE count the samples of all channels together. */
    const guint64 held = held_bytes(input);
    if (spf_input_is(input, "nistsphere") &&
        bytes == held * stream->codecpar->ch_layout.nb_channels)
        return held;
    return bytes;
}

gboolean spf_pcm_check_size(const SpfInput *input)
{
    if (!frame_size(input) && !spf_input_is(input, "wav,w64,caf"))
        return FALSE;
    const guint64 stated = stated_bytes(input), held = held_bytes(input);
    if (stated > held && !spf_is_placeholder_size(stated) && !input->job->is_piped)
        spf_job_damage(input->job,
                       SPF_CUT_SHORT ": the header promises %" G_GUINT64_FORMAT
                                     " bytes of audio, but %" G_GUINT64_FORMAT " follow",
                       stated, held);
    return TRUE;
}

static void decode_part(const SpfInput *input, SpfCodec *codec, int size)
{
    const SpfLibavJob *job = input->job;
    const int most = MAX(BLOCK_BYTES / size, 1);
    AVPacket *packet = av_packet_alloc();
    gboolean ok = packet && avio_skip(input->io, job->first * size) >= 0;
    for (gint64 done = 0; ok && done < job->count; done += most) {
        ok = av_get_packet(input->io, packet, (int)MIN(most, job->count - done) * size) > 0 &&
             spf_codec_feed(codec, packet) == 0;
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
}

/* The demuxer reads the header of a RIFX file as big-endian, and its samples as little-endian. */
static void mend_byte_order(const SpfInput *input)
{
    AVCodecParameters *codec = input->context->streams[0]->codecpar;
    g_autofree char *name = g_strdup(avcodec_get_name(codec->codec_id));
    char magic[4];
    if (!g_str_has_suffix(name, "le") || !spf_input_peek(input, magic, sizeof(magic), 0) ||
        memcmp(magic, "RIFX", sizeof(magic)) != 0)
        return;
    name[strlen(name) - 2] = 'b';
    const AVCodecDescriptor *big_endian = avcodec_descriptor_get_by_name(name);
    codec->codec_id = big_endian ? big_endian->id : AV_CODEC_ID_NONE;
}

gboolean spf_pcm_run(const SpfInput *input)
{
    SpfLibavJob *job = input->job;
    const int size = frame_size(input);
    if (size <= 0)
        return FALSE;
    mend_byte_order(input);
    g_auto(SpfCodec) codec = {0};
    if (!spf_codec_open(&codec, job, input->context->streams[0]) ||
        !spf_job_set_shape(job, spf_codec_format(codec.context->sample_fmt),
                           codec.context->ch_layout.nb_channels, codec.context->sample_rate))
        return TRUE;

    job->shape.is_pcm = TRUE;
    if (job->task == SPF_LIBAV_DECODE_PART) {
        decode_part(input, &codec, size);
        return TRUE;
    }
    const guint64 stated = stated_bytes(input), held = held_bytes(input);
    const gboolean is_believed = stated <= held && !spf_is_placeholder_size(stated);
    job->shape.frames = (gint64)((is_believed ? stated : held) / size);
    return TRUE;
}
