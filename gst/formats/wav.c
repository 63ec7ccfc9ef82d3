#include "gst/formats/wav.h"

#include "gst/formats/limits.h"
#include "gst/formats/placeholder.h"

#define MAX_CHUNKS 1000
#define MAX_SLIP_BYTES 4096
#define MAX_TRAILER_BYTES (1 << 20)

enum {
    INTEGER = 1,
    FLOAT = 3,
    EXTENSIBLE = 0xfffe
};

typedef struct {
    const SpfExtent *extent;
    gboolean big_endian;
    guint64 riff_size, large_size;

    /* One read brings in the whole header of an ordinary file. */
    gint64 offset;
    gssize count;
    guint8 bytes[256];
} Parser;

static const guint8 *peek(Parser *self, gint64 offset, int count)
{
    if (offset < self->offset || offset + count > self->offset + self->count) {
        self->offset = offset;
        self->count = spf_extent_read(self->extent, self->bytes, sizeof(self->bytes), offset);
    }
    return offset + count <= self->offset + self->count ? self->bytes + (offset - self->offset)
                                                        : NULL;
}

static guint64 number(const Parser *self, const guint8 *bytes, int size)
{
    guint64 value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[self->big_endian ? i : size - 1 - i];
    return value;
}

static gboolean is(const guint8 *bytes, const char *tag)
{
    return bytes && memcmp(bytes, tag, 4) == 0;
}

static gboolean parse_format(Parser *self, gint64 offset, guint64 size, SpfWav *wav, GError **error)
{
    const guint8 *bytes = size >= 16 ? peek(self, offset, (int)MIN(size, 26)) : NULL;
    if (!bytes)
        return spf_throw(error, SPF_ERROR_FORMAT, "the WAV format chunk is cut short");

    const guint64 channels = number(self, bytes + 2, 2), rate = number(self, bytes + 4, 4);
    const guint64 block = number(self, bytes + 12, 2), bits = number(self, bytes + 14, 2);
    if (channels < 1 || channels > SPF_MAX_CHANNELS)
        return spf_throw(error, SPF_ERROR_FORMAT, "the header claims %u channels, not 1 to %d",
                         (guint)channels, SPF_MAX_CHANNELS);
    if (rate < 1 || rate > SPF_MAX_RATE)
        return spf_throw(error, SPF_ERROR_FORMAT, "the header claims %u Hz, not 1 to %d",
                         (guint)rate, SPF_MAX_RATE);
    wav->channels = (int)channels;
    wav->rate = (int)rate;

    guint64 codec = number(self, bytes, 2);
    if (codec == EXTENSIBLE && size >= 26)
        codec = number(self, bytes + 24, 2);
    static const SpfSampleFormat by_size[] = {[2] = SPF_S16, [3] = SPF_S24, [4] = SPF_S32};
    const guint64 sample_size = (bits + 7) / 8;
    /* Writers get the size of a block wrong, so it only counts where it means padded samples. */
    if (codec == INTEGER && sample_size == 3 && block == 4 * channels)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "its samples of 24 bits take 4 bytes, and the header does not say how; "
                         "convert it with the program that wrote it");
    wav->is_plain =
        !self->big_endian &&
        (codec == FLOAT ? bits == 32 : codec == INTEGER && sample_size >= 2 && sample_size <= 4);
    if (wav->is_plain)
        wav->format = codec == FLOAT ? SPF_F32 : by_size[sample_size];
    return TRUE;
}

/* Whether a size that exceeds the file is the writer's mistake, and no sign of a cut. */
static gboolean is_overstated(const Parser *self, guint64 claimed)
{
    const guint64 size = self->extent->size;
    const gboolean counts_header = claimed == size || claimed == size - 8;
    const gboolean file_size_holds =
        self->riff_size + 8 == size && claimed <= size + MAX_SLIP_BYTES;
    const gboolean file_size_is_open = self->riff_size == 0 || self->riff_size == 0xffffffff;
    return self->extent->is_piped || counts_header || file_size_holds ||
           (file_size_is_open && !self->large_size);
}

static void place_data(Parser *self, guint64 claimed, SpfWav *wav)
{
    const guint64 held = self->extent->size - wav->data_offset;
    const guint8 *next = claimed ? NULL : peek(self, wav->data_offset, 4);
    if (is(next, "LIST") || is(next, "id3 "))
        return;

    /* A file may truly have a size that looks like a placeholder, and a trailer after it. */
    const gboolean fits = claimed > 0 && claimed <= held && held - claimed < MAX_TRAILER_BYTES;
    const gboolean is_true = fits || (self->large_size > 0 && claimed <= held) ||
                             (self->extent->is_open_ended && claimed > 0 && claimed <= held);
    if (spf_is_placeholder_size(claimed) ? !is_true
                                         : claimed > held && is_overstated(self, claimed))
        claimed = held;
    /* Some programs write more than 4 GiB, and let the size wrap around. */
    if (!self->extent->is_open_ended && claimed < held &&
        (held - claimed) % (1ull << 32) < MAX_TRAILER_BYTES)
        claimed += (held - claimed) >> 32 << 32;
    wav->data_size = (gint64)MIN(claimed, held);
    wav->missing = claimed - wav->data_size;
}

gboolean spf_wav_parse(const SpfExtent *extent, SpfWav *wav, GError **error)
{
    Parser parser = {.extent = extent};
    const guint8 *bytes = peek(&parser, 0, 12);
    if (parser.count < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read it");
    const gboolean large = is(bytes, "RF64") || is(bytes, "BW64");
    if (!(large || is(bytes, "RIFF") || is(bytes, "RIFX")) || !is(bytes + 8, "WAVE"))
        return spf_throw(error, SPF_ERROR_CODEC, "it is not a WAV file");

    *wav = (SpfWav){0};
    parser.big_endian = is(bytes, "RIFX");
    parser.riff_size = number(&parser, bytes + 4, 4);
    gint64 offset = 12;
    for (int i = 0; i < MAX_CHUNKS && (bytes = peek(&parser, offset, 8)); i++) {
        guint64 size = number(&parser, bytes + 4, 4);
        offset += 8;
        if (is(bytes, "data")) {
            wav->data_offset = offset;
            wav->format_comes_first = wav->channels > 0;
            place_data(&parser, large && size == 0xffffffff ? parser.large_size : size, wav);
            size = wav->data_size;
        } else if (is(bytes, "fmt ")) {
            if (!parse_format(&parser, offset, size, wav, error))
                return FALSE;
        } else if (is(bytes, "ds64") && (bytes = peek(&parser, offset + 8, 8))) {
            parser.large_size = number(&parser, bytes, 8);
        }
        if (wav->channels && wav->data_offset)
            return TRUE;
        offset += (gint64)(size + size % 2);
    }
    return spf_throw(error, SPF_ERROR_CODEC, "the WAV header leads to no audio");
}
