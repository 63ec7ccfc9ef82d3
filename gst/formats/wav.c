#include "gst/formats/wav.h"

#include "gst/formats/limits.h"
#include "gst/system/file.h"

#define EXTENSIBLE 0xfffe
#define MAX_CHUNKS 1000
#define MAX_TRAILER_BYTES (1 << 20)

/* One read brings in the whole header of an ordinary file. */
typedef struct {
    int fd;
    gboolean big_endian;
    gint64 offset;
    gssize count;
    guint8 bytes[256];
} Window;

static const guint8 *peek(Window *window, gint64 offset, int count)
{
    if (offset < window->offset || offset + count > window->offset + window->count) {
        window->offset = offset;
        window->count = spf_read_at(window->fd, window->bytes, sizeof(window->bytes), offset);
    }
    return offset + count <= window->offset + window->count
               ? window->bytes + (offset - window->offset)
               : NULL;
}

static guint64 number(const Window *window, const guint8 *bytes, int size)
{
    guint64 value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[window->big_endian ? i : size - 1 - i];
    return value;
}

static gboolean is(const guint8 *bytes, const char *tag)
{
    return bytes && memcmp(bytes, tag, 4) == 0;
}

static gboolean parse_format(Window *window, gint64 offset, guint64 size, SpfWav *wav,
                             GError **error)
{
    const guint8 *bytes = size >= 16 ? peek(window, offset, (int)MIN(size, 26)) : NULL;
    if (!bytes)
        return spf_throw(error, SPF_ERROR_FORMAT, "the WAV format chunk is cut short");

    const guint64 channels = number(window, bytes + 2, 2), rate = number(window, bytes + 4, 4);
    const guint64 frame_size = number(window, bytes + 12, 2), bits = number(window, bytes + 14, 2);
    if (channels < 1 || channels > SPF_MAX_CHANNELS)
        return spf_throw(error, SPF_ERROR_FORMAT, "the header claims %u channels, not 1 to %d",
                         (guint)channels, SPF_MAX_CHANNELS);
    if (rate < 1 || rate > SPF_MAX_RATE)
        return spf_throw(error, SPF_ERROR_FORMAT, "the header claims %u Hz, not 1 to %d",
                         (guint)rate, SPF_MAX_RATE);

    wav->codec = (int)number(window, bytes, 2);
    if (wav->codec == EXTENSIBLE && size >= 26)
        wav->codec = (int)number(window, bytes + 24, 2);
    wav->format_offset = offset;
    wav->format_size = (gint64)size;
    wav->channels = (int)channels;
    wav->rate = (int)rate;
    wav->sample_size = (int)(bits + 7) / 8;
    if ((wav->codec == SPF_WAV_INTEGER || wav->codec == SPF_WAV_FLOAT) &&
        (!bits || frame_size != channels * wav->sample_size))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the header is damaged: %u channels of %u bits do not take %u bytes",
                         (guint)channels, (guint)bits, (guint)frame_size);
    return TRUE;
}

/* What programs put for a size that they cannot know, because they write to a pipe. SoX rounds its
 * value down to whole sample frames. */
static gboolean is_placeholder(guint64 size, const SpfWav *wav)
{
    const guint64 sox = 0x7ffff000, frame_size = MAX(wav->channels * wav->sample_size, 1);
    return size == 0 || size == 0xffffffff || size == 0x7fffffff || size == 0x80000000 ||
           size == 0x7fff0000 || size == sox || size == sox - sox % frame_size;
}

static gboolean place_data(Window *window, guint64 claimed, gboolean open_ended, gboolean alone,
                           gint64 size, SpfWav *wav, GError **error)
{
    const guint64 held = size - wav->data_offset;
    const guint8 *next = claimed ? NULL : peek(window, wav->data_offset, 4);
    const gboolean really_empty = is(next, "LIST") || is(next, "id3 ");

    if (!really_empty && (is_placeholder(claimed, wav) || (open_ended && claimed > held)))
        claimed = held;
    /* Some programs write more than 4 GiB, and let the size wrap around. */
    if (alone && claimed < held && (held - claimed) % (1ull << 32) < MAX_TRAILER_BYTES)
        claimed += (held - claimed) >> 32 << 32;
    if (claimed > held)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it is cut short: the header promises %" G_GUINT64_FORMAT
                         " bytes of audio, but %" G_GUINT64_FORMAT " follow",
                         claimed, held);
    wav->data_size = (gint64)claimed;
    return TRUE;
}

gboolean spf_wav_parse(int fd, gint64 offset, gint64 size, SpfWav *wav, GError **error)
{
    Window window = {.fd = fd};
    const guint8 *bytes = peek(&window, offset, 12);
    if (window.count < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    const gboolean large = is(bytes, "RF64") || is(bytes, "BW64");
    if (!(large || is(bytes, "RIFF") || is(bytes, "RIFX")) || !is(bytes + 8, "WAVE"))
        return spf_throw(error, SPF_ERROR_CODEC, "it is not a WAV file");

    *wav = (SpfWav){.big_endian = is(bytes, "RIFX")};
    window.big_endian = wav->big_endian;
    const guint64 riff_size = number(&window, bytes + 4, 4);
    const gboolean open_ended = !large && (riff_size == 0 || riff_size == 0xffffffff);
    const gboolean alone = offset == 0; /* not an entry of an archive */
    guint64 large_size = 0;

    offset += 12;
    for (int i = 0; i < MAX_CHUNKS && offset + 8 <= size && (bytes = peek(&window, offset, 8));
         i++) {
        const guint64 chunk_size = number(&window, bytes + 4, 4);
        offset += 8;
        if (is(bytes, "data")) {
            if (!wav->channels)
                return spf_throw(error, SPF_ERROR_FORMAT, "the WAV header has no format chunk");
            wav->data_offset = offset;
            return place_data(&window, large && chunk_size == 0xffffffff ? large_size : chunk_size,
                              open_ended, alone, size, wav, error);
        }
        if (is(bytes, "fmt ")) {
            if (!parse_format(&window, offset, chunk_size, wav, error))
                return FALSE;
        } else if (is(bytes, "ds64") && (bytes = peek(&window, offset + 8, 8))) {
            large_size = number(&window, bytes, 8);
        }
        offset += (gint64)(chunk_size + chunk_size % 2);
    }
    return spf_throw(error, SPF_ERROR_FORMAT, "it is cut short: the WAV header leads to no audio");
}
