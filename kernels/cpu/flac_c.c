/* FLAC frames in plain C, one after the other. */
#include "kernels/cpu/flac_subframe.h"
#include "kernels/cpu/functions.h"

static size_t find_sync(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        if (bytes[i] == 0xff && bytes[i + 1] == 0xf8)
            return i;
    return size;
}

/* The polynomial is x^16 + x^15 + x^2 + 1. This is the remainder of a byte at a time. */
static bool crc_holds(const uint8_t *bytes, size_t size)
{
    uint16_t crc = 0;
    for (size_t i = 0; i < size; i++) {
        const unsigned top = (crc >> 8) ^ bytes[i];
        crc = (uint16_t)((crc << 8) ^ (top << 1) ^ (top << 2) ^ (__builtin_parity(top) * 0x8003));
    }
    return crc == 0;
}

static void join_channels(const SpfFlacFrame *frame, const int32_t *first, const int32_t *second)
{
    for (int t = 0; t < frame->count; t++) {
        int32_t left = first[t], right = second[t];
        if (frame->channels == SPF_FLAC_LEFT_SIDE) {
            right = first[t] - second[t];
        } else if (frame->channels == SPF_FLAC_SIDE_RIGHT) {
            left = first[t] + second[t];
        } else if (frame->channels == SPF_FLAC_MID_SIDE) {
            right = first[t] - (second[t] >> 1);
            left = right + second[t];
        }
        frame->samples[2 * t] = (int16_t)left;
        frame->samples[2 * t + 1] = (int16_t)right;
    }
}

static bool decode_frame(const uint8_t *bytes, SpfFlacFrame *frame, int32_t *work)
{
    const int channels = frame->channels == SPF_FLAC_MONO ? 1 : 2;
    uint32_t position = 8 * frame->body;
    for (int channel = 0; channel < channels; channel++) {
        Subframe s;
        int32_t *samples = work + channel * frame->count;
        if (!begin_subframe(&s, bytes, frame, channel, position))
            return false;
        read_first_samples(&s, samples, frame->count);
        if (s.failed)
            return false;
        for (int t = 0; t < frame->count; t++)
            samples[t] = sign_extend((uint32_t)samples[t] << s.wasted, s.width);
        position = s.position;
    }

    if (channels == 2)
        join_channels(frame, work, work + frame->count);
    else
        for (int t = 0; t < frame->count; t++)
            frame->samples[t] = (int16_t)work[t];
    return end_frame(frame, position);
}

static bool decode(const uint8_t *bytes, SpfFlacFrame *frames, int count)
{
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        int32_t *work = calloc(2 * (size_t)frames[i].count, sizeof(int32_t));
        ok = work && decode_frame(bytes, &frames[i], work);
        free(work);
    }
    return ok;
}

const SpfFlacFunctions spf_flac_c = {
    .find_sync = find_sync, .decode = decode, .crc_holds = crc_holds};
