#include "gst/corpus/libav/mp3.h"

#include <libavutil/intreadwrite.h>

#define LONGEST_FRAME 1441
#define ID3V1_BYTES 128
#define APE_HEADER_BYTES 32
#define DECODER_DELAY 529
#define MAX_PLAIN_BYTES (8 << 20)
/* Of a header: the sync code, version, layer and rate. */
#define STREAM_BITS 0xfffe0c00

/* The bytes of the frame with this header, or 0 if it is none. */
static int frame_bytes(guint32 header)
{
    static const short kilobits[][15] = {
        {0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
    };
    static const int rates[] = {44100, 48000, 32000};
    const int version = header >> 19 & 3, layer = 4 - (int)(header >> 17 & 3);
    const int bitrate = header >> 12 & 15, rate = header >> 10 & 3, padding = header >> 9 & 1;
    if (header >> 21 != 0x7ff || version == 1 || layer == 4 || bitrate == 15 || rate == 3)
        return 0;

    const gboolean is_mpeg1 = version == 3;
    const int bits = 1000 * kilobits[is_mpeg1 ? layer - 1 : MIN(layer, 2) + 2][bitrate];
    const int hertz = rates[rate] >> (is_mpeg1 ? 0 : 2 - version / 2);
    if (layer == 1)
        return (12 * bits / hertz + padding) * 4;
    return (layer == 3 && !is_mpeg1 ? 72 : 144) * bits / hertz + padding;
}

/* An encoder begins a file with a silent frame that holds a Xing or Info tag. */
static const guint8 *find_tag(const guint8 *frame, gint64 size)
{
    if (size < 48 || !frame_bytes(AV_RB32(frame)))
        return NULL;
    const gboolean is_mpeg1 = frame[1] & 8, is_mono = frame[3] >> 6 == 3;
    const guint8 *tag = frame + 4 + (is_mpeg1 ? 32 - 15 * is_mono : 17 - 8 * is_mono);
    return !memcmp(tag, "Xing", 4) || !memcmp(tag, "Info", 4) ? tag : NULL;
}

/* Moves past padding and the tags that end a file. */
static gint64 skip_trailers(const SpfInput *input, gint64 position)
{
    for (guint8 bytes[APE_HEADER_BYTES]; spf_input_peek(input, bytes, sizeof(bytes), position);) {
        int zeros = 0;
        while (zeros < APE_HEADER_BYTES && !bytes[zeros])
            zeros++;
        if (zeros)
            position += zeros;
        else if (!memcmp(bytes, "TAG", 3))
            position += ID3V1_BYTES;
        else if (!memcmp(bytes, "APETAGEX", 8))
            position += APE_HEADER_BYTES + (gint64)AV_RL32(bytes + 12);
        else
            return position;
    }
    return input->size;
}

SpfMp3Packet spf_mp3_examine(const SpfInput *input, const AVPacket *packet, gint64 *next)
{
    /* A packet is followed by zeros, so this may read a short one. */
    const int size = frame_bytes(AV_RB32(packet->data));
    if (size && !find_tag(packet->data, packet->size))
        return packet->size < size ? SPF_MP3_CUT_FRAME : SPF_MP3_FRAME;

    guint8 bytes[4];
    *next = skip_trailers(input, packet->pos);
    if (!spf_input_peek(input, bytes, sizeof(bytes), *next) || !memcmp(bytes, "ID3", 3) ||
        frame_bytes(AV_RB32(bytes)))
        return SPF_MP3_END;
    return SPF_MP3_JUNK;
}

/* `rest` counts the bytes from the frame that holds the tag to the end of the input. */
static SpfMp3Tag parse_tag(const guint8 *frame, const guint8 *tag, gint64 rest)
{
    enum {
        HAS_ALL_FIELDS = 15,
        FRAMES = 8,
        BYTES = 12,
        ENCODER = 120,
        DELAYS = 141
    };
    if (AV_RB32(tag + 4) != HAS_ALL_FIELDS ||
        (memcmp(tag + ENCODER, "LAME", 4) != 0 && memcmp(tag + ENCODER, "Lav", 3) != 0))
        return (SpfMp3Tag){.is_unknown = TRUE};
    const gint64 trailer = rest - AV_RB32(tag + BYTES);
    SpfMp3Tag parsed = {.frames = AV_RB32(tag + FRAMES),
                        .frame_size = frame[1] & 8 ? 1152 : 576,
                        .delay = (int)(AV_RB24(tag + DELAYS) >> 12),
                        .padding = (int)(AV_RB24(tag + DELAYS) & 0xfff)};
    parsed.has_true_size =
        (trailer == 0 || trailer == ID3V1_BYTES) && spf_mp3_stated_length(&parsed) > 0;
    return parsed;
}

SpfMp3Tag spf_mp3_read_tag(const SpfInput *input, const AVPacket *first)
{
    guint8 bytes[LONGEST_FRAME + 256] = {0};
    const int size = (int)MIN(first->pos, LONGEST_FRAME);
    if (size <= 0 || !spf_input_peek(input, bytes, size, first->pos - size))
        return (SpfMp3Tag){0};
    for (int i = 0; i < size; i++) {
        const guint8 *tag = bytes[i] == 0xff ? find_tag(bytes + i, size - i) : NULL;
        if (tag)
            return parse_tag(bytes + i, tag, input->size - (first->pos - size + i));
    }
    return (SpfMp3Tag){0};
}

gint64 spf_mp3_stated_length(const SpfMp3Tag *tag)
{
    return tag->frames * tag->frame_size - tag->delay - MAX(tag->padding, DECODER_DELAY);
}

void spf_mp3_mark_padding(const SpfMp3Tag *tag, AVPacket *packet, gint64 number)
{
    const gint64 later = (tag->frames - 1 - number) * tag->frame_size;
    const gint64 padding = MIN(tag->padding - DECODER_DELAY - later, tag->frame_size);
    if (number == 0 || number >= tag->frames || padding <= 0)
        return;
    guint8 *marks = av_packet_new_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, 10);
    if (marks)
        AV_WL32(marks + 4, padding);
}

AVBufferRef *spf_mp3_load_plain(const SpfInput *input, const AVPacket *first)
{
    const guint32 stream = AV_RB32(first->data) & STREAM_BITS;
    const gint64 start = first->pos + first->size, size = input->size - start;
    if (input->job->is_open_ended || size <= 0 || size > MAX_PLAIN_BYTES)
        return NULL;
    AVBufferRef *frames = av_buffer_allocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
    gint64 end = 0;
    if (frames && spf_input_peek(input, frames->data, size, start)) {
        while (end < size && (AV_RB32(frames->data + end) & STREAM_BITS) == stream) {
            const int bytes = frame_bytes(AV_RB32(frames->data + end));
            if (!bytes || bytes > size - end || find_tag(frames->data + end, bytes))
                break;
            end += bytes;
        }
    }
    if (end == 0 || (end < size && (size - end < APE_HEADER_BYTES ||
                                    skip_trailers(input, start + end) != input->size))) {
        av_buffer_unref(&frames);
        return NULL;
    }
    memset(frames->data + end, 0, AV_INPUT_BUFFER_PADDING_SIZE);
    return frames;
}

int spf_mp3_next_plain(AVBufferRef *frames, gint64 *offset, AVPacket *packet)
{
    packet->data = frames->data + *offset;
    packet->size = frame_bytes(AV_RB32(packet->data));
    if (!packet->size)
        return AVERROR_EOF;
    *offset += packet->size;
    packet->buf = av_buffer_ref(frames);
    return packet->buf ? 0 : AVERROR(ENOMEM);
}
