#include "gst/corpus/libav/codec.h"

#include "gst/corpus/libav/trim.h"

gboolean spf_codec_open(SpfCodec *self, SpfLibavJob *job, const AVStream *stream)
{
    const AVCodecParameters *parameters = stream->codecpar;
    *self = (SpfCodec){.job = job, .stream = stream};
    if (parameters->codec_id == AV_CODEC_ID_OPUS) {
        self->opus = spf_opus_new(job, parameters);
        return self->opus != NULL;
    }

    const char *name = avcodec_get_name(parameters->codec_id);
    const AVCodec *decoder = avcodec_find_decoder(parameters->codec_id);
    if (!decoder)
        return spf_job_fail(job, 0, "libavcodec has no decoder for its codec (%s, tag 0x%x)", name,
                            parameters->codec_tag);
    self->context = avcodec_alloc_context3(decoder);
    self->frame = av_frame_alloc();
    if (!self->context || !self->frame ||
        avcodec_parameters_to_context(self->context, parameters) < 0)
        return spf_job_fail(job, AVERROR(ENOMEM), "cannot decode it");

    self->context->pkt_timebase = stream->time_base;
    self->context->thread_count = 1;
    self->context->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    /* Old encoders of MP3 wrote wrong CRCs, and no player looks at them. */
    if (parameters->codec_id == AV_CODEC_ID_MP3 || parameters->codec_id == AV_CODEC_ID_MP2)
        self->context->err_recognition = 0;
    if (job->task == SPF_LIBAV_MEASURE)
        self->context->flags2 |= AV_CODEC_FLAG2_SKIP_MANUAL;
    if (job->task == SPF_LIBAV_MEASURE && parameters->codec_id == AV_CODEC_ID_VORBIS)
        self->vorbis = av_vorbis_parse_init(parameters->extradata, parameters->extradata_size);
    const int code = avcodec_open2(self->context, decoder, NULL);
    return code >= 0 || spf_job_fail(job, code, "libavcodec cannot decode its %s", name);
}

void spf_codec_clear(SpfCodec *self)
{
    g_clear_pointer(&self->opus, spf_opus_free);
    avcodec_free_context(&self->context);
    av_vorbis_parse_free(&self->vorbis);
    av_frame_free(&self->frame);
}

SpfSampleFormat spf_codec_format(enum AVSampleFormat format)
{
    switch (av_get_packed_sample_fmt(format)) {
    case AV_SAMPLE_FMT_U8:
    case AV_SAMPLE_FMT_S16:
        return SPF_S16;
    case AV_SAMPLE_FMT_S32:
    case AV_SAMPLE_FMT_S64:
        return SPF_S32;
    default:
        return SPF_F32;
    }
}

/* Sets every `step`th sample of the output to an expression of `x`, which is the input's. */
#define COPY(from, to, expression)                                                                 \
    for (gint64 i = 0; i < count; i++) {                                                           \
        const from x = ((const from *)input)[i];                                                   \
        ((to *)output)[plane + i * step] = (to)(expression);                                       \
    }

static void copy_plane(const AVFrame *frame, int plane, int step, gint64 count, void *output)
{
    const void *input = frame->extended_data[plane];
    const int size = av_get_bytes_per_sample(frame->format);
    if (step == 1 && (size == 2 || size == 4)) {
        memcpy(output, input, count * size);
        return;
    }
    switch (av_get_packed_sample_fmt(frame->format)) {
    case AV_SAMPLE_FMT_U8:
        COPY(guint8, gint16, (x - 128) * 256)
        break;
    case AV_SAMPLE_FMT_S16:
        COPY(gint16, gint16, x)
        break;
    case AV_SAMPLE_FMT_S64:
        COPY(gint64, gint32, x >> 32)
        break;
    case AV_SAMPLE_FMT_DBL:
        COPY(double, float, x)
        break;
    default:
        COPY(guint32, guint32, x)
        break;
    }
}

static gboolean take_frame(SpfCodec *self, const AVFrame *frame)
{
    const int channels = frame->ch_layout.nb_channels;
    if (!spf_job_set_shape(self->job, spf_codec_format(frame->format), channels,
                           frame->sample_rate))
        return FALSE;
    if (self->job->task == SPF_LIBAV_MEASURE) {
        /* A decoder may have a delay that the packets do not tell, as that of Vorbis has. */
        const AVFrameSideData *marks = av_frame_get_side_data(frame, AV_FRAME_DATA_SKIP_SAMPLES);
        if (marks && self->frame_size == 0)
            self->delay = AV_RL32(marks->data);
        self->frame_size += frame->nb_samples;
        return TRUE;
    }

    void *output = spf_job_append(self->job, frame->nb_samples);
    if (!output)
        return FALSE;
    const int planes = av_sample_fmt_is_planar(frame->format) ? channels : 1;
    for (int plane = 0; plane < planes; plane++)
        copy_plane(frame, plane, planes, (gint64)frame->nb_samples * channels / planes, output);
    return TRUE;
}

static int decode(SpfCodec *self, const AVPacket *packet)
{
    int code = avcodec_send_packet(self->context, packet);
    while (code >= 0 && (code = avcodec_receive_frame(self->context, self->frame)) >= 0)
        if (self->frame->nb_samples > 0 && !take_frame(self, self->frame))
            return AVERROR_EXIT;
    return code == AVERROR(EAGAIN) || code == AVERROR_EOF ? 0 : code;
}

/* 0 if it is not known. */
static int samples_in(const SpfCodec *self, const AVPacket *packet)
{
    const AVRational unit = self->stream->time_base;
    switch (self->context->codec_id) {
    case AV_CODEC_ID_VORBIS:
        return self->vorbis ? av_vorbis_parse_frame(self->vorbis, packet->data, packet->size) : 0;
    case AV_CODEC_ID_AAC:
    case AV_CODEC_ID_AAC_LATM:
    case AV_CODEC_ID_MP3:
    case AV_CODEC_ID_SPEEX:
        return self->frame_size;
    case AV_CODEC_ID_WMAV1:
    case AV_CODEC_ID_WMAV2:
        return 0;
    default:
        break;
    }
    /* Times in milliseconds are too coarse to add up. */
    if (packet->duration > 0 && self->job->shape.rate > 0 &&
        unit.den / unit.num >= self->job->shape.rate)
        return (int)av_rescale_q(packet->duration, unit, (AVRational){1, self->job->shape.rate});
    return av_get_audio_frame_duration(self->context, packet->size);
}

static int measure(SpfCodec *self, const AVPacket *packet)
{
    const gboolean is_first = self->frame_size == 0;
    const int code = is_first ? decode(self, packet) : 0;
    if (code < 0 || !packet)
        return code;
    int first;
    const int told = samples_in(self, packet), count = is_first ? self->frame_size : MAX(told, 0);
    self->cannot_count |= !is_first && count == 0;
    self->job->shape.frames += spf_trim(packet, count, 1, &self->delay, &first);
    return 0;
}

int spf_codec_feed(SpfCodec *self, const AVPacket *packet)
{
    if (self->opus)
        return packet ? spf_opus_feed(self->opus, packet) : 0;
    return self->job->task == SPF_LIBAV_MEASURE ? measure(self, packet) : decode(self, packet);
}
