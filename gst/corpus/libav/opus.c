#include "gst/corpus/libav/opus.h"

#include "gst/corpus/libav/trim.h"

#include <opus.h>
#include <opus_multistream.h>

/* Lengths and times are always counted at this rate. */
#define FULL_RATE 48000
#define MAX_PACKET_SAMPLES 5760

/* Offsets in the identification header of RFC 7845. */
enum {
    CHANNELS = 9,
    PRE_SKIP = 10,
    INPUT_RATE = 12,
    GAIN = 16,
    FAMILY = 18,
    STREAMS = 19,
    COUPLED = 20,
    MAPPING = 21
};

struct SpfOpus {
    SpfLibavJob *job;
    /* The decoder for several streams asks the processor what it can do for every packet, which in
     * a virtual machine takes half as long as decoding. */
    OpusDecoder *single;
    OpusMSDecoder *multiple;
    float *samples; /* NULL if the job only measures */
    int channels, rate;
    int padding_scale;  /* Matroska's demuxer counts padding at the track's rate */
    gint64 delay, kept; /* at the full rate */
};

/* The least of the codec's rates that holds what the encoder was given. */
static int output_rate(guint32 input_rate)
{
    static const guint32 rates[] = {8000, 12000, 16000, 24000};
    for (guint i = 0; input_rate > 0 && i < G_N_ELEMENTS(rates); i++)
        if (input_rate <= rates[i])
            return (int)rates[i];
    return FULL_RATE;
}

/* Family 1 has its channels in the order of Vorbis. They come out in that of WAV, as all do. */
static OpusMSDecoder *open_multiple(const SpfOpus *self, const guint8 *head, int *code)
{
    static const guint8 places[][8] = {
        [3] = {0, 2, 1},          [4] = {0, 1, 2, 3},          [5] = {0, 2, 1, 3, 4},
        [6] = {0, 2, 1, 5, 3, 4}, [7] = {0, 2, 1, 6, 5, 3, 4}, [8] = {0, 2, 1, 7, 5, 6, 3, 4},
    };
    const gboolean reorders = head[FAMILY] == 1 && self->channels >= 3 && self->channels <= 8;
    guint8 mapping[G_MAXUINT8];
    for (int i = 0; i < self->channels; i++)
        mapping[i] = head[MAPPING + (reorders ? places[self->channels][i] : i)];
    return opus_multistream_decoder_create(self->rate, self->channels, head[STREAMS], head[COUPLED],
                                           mapping, code);
}

static gboolean open_decoder(SpfOpus *self, const guint8 *head, int size)
{
    const int gain = (gint16)AV_RL16(head + GAIN);
    int code = OPUS_BAD_ARG;
    if (head[FAMILY] == 0)
        self->single = opus_decoder_create(self->rate, self->channels, &code);
    else if (size >= MAPPING + self->channels)
        self->multiple = open_multiple(self, head, &code);
    if (self->single)
        opus_decoder_ctl(self->single, OPUS_SET_GAIN_REQUEST, gain);
    else if (self->multiple)
        opus_multistream_decoder_ctl(self->multiple, OPUS_SET_GAIN_REQUEST, gain);
    else
        return spf_job_fail(self->job, 0, "its Opus header is damaged (%s)", opus_strerror(code));
    self->samples = g_new(float, (gsize)MAX_PACKET_SAMPLES * self->channels);
    return TRUE;
}

SpfOpus *spf_opus_new(SpfLibavJob *job, const AVCodecParameters *parameters)
{
    const guint8 *head = parameters->extradata;
    if (parameters->extradata_size <= FAMILY) {
        spf_job_fail(job, 0, "its Opus header is missing");
        return NULL;
    }
    SpfOpus *self = g_new(SpfOpus, 1);
    *self = (SpfOpus){.job = job,
                      .channels = head[CHANNELS],
                      .rate = output_rate(AV_RL32(head + INPUT_RATE)),
                      .padding_scale = FULL_RATE / output_rate(parameters->sample_rate),
                      .delay = AV_RL16(head + PRE_SKIP)};
    if (spf_job_set_shape(job, SPF_F32, self->channels, self->rate) &&
        (job->task == SPF_LIBAV_MEASURE || open_decoder(self, head, parameters->extradata_size)))
        return self;
    spf_opus_free(self);
    return NULL;
}

void spf_opus_free(SpfOpus *self)
{
    g_clear_pointer(&self->single, opus_decoder_destroy);
    g_clear_pointer(&self->multiple, opus_multistream_decoder_destroy);
    g_free(self->samples);
    g_free(self);
}

static int decode(SpfOpus *self, const AVPacket *packet, int count)
{
    if (self->single)
        return opus_decode_float(self->single, packet->data, packet->size, self->samples, count,
                                 FALSE);
    return opus_multistream_decode_float(self->multiple, packet->data, packet->size, self->samples,
                                         count, FALSE);
}

int spf_opus_feed(SpfOpus *self, const AVPacket *packet)
{
    const int step = FULL_RATE / self->rate;
    const int count = opus_packet_get_nb_samples(packet->data, packet->size, FULL_RATE);
    if (count <= 0 || (self->samples && decode(self, packet, count / step) < 0))
        return AVERROR_INVALIDDATA;

    int first;
    const gint64 before = self->kept;
    self->kept += spf_trim(packet, count, self->padding_scale, &self->delay, &first);
    const int frames =
        (int)MIN(self->kept / step - before / step, (count - first + step - 1) / step);
    if (!self->samples || frames == 0) {
        self->job->shape.frames += frames;
        return 0;
    }
    float *output = spf_job_append(self->job, frames);
    if (!output)
        return AVERROR_EXIT;
    memcpy(output, self->samples + first / step * self->channels,
           sizeof(float) * frames * self->channels);
    return 0;
}
