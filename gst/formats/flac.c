#include "gst/formats/flac.h"

#define MAX_METADATA_BLOCKS 1000
#define MAX_HEADER_BYTES 16
#define CHUNK_BYTES (512 << 10)
#define CHUNK_FRAMES (8 * SPF_FLAC_BATCH)
/* Reading through this much costs less than another step of a search. */
#define NEAR_BYTES (32 << 10)

/* Some of the file, in memory. */
typedef struct {
    guint8 *bytes;
    gint64 offset;
    gsize size, capacity;
} Chunk;

static void clear_chunk(Chunk *chunk)
{
    g_free(chunk->bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chunk, clear_chunk)

static gboolean load(const SpfFlac *self, Chunk *chunk, gint64 offset, gint64 size)
{
    size = CLAMP(self->extent.size - offset, 0, size);
    if ((gsize)size + SPF_FLAC_SLACK > chunk->capacity) {
        g_free(chunk->bytes);
        chunk->capacity = size + SPF_FLAC_SLACK;
        chunk->bytes = g_try_malloc(chunk->capacity);
    }
    if (!chunk->bytes || spf_extent_read(&self->extent, chunk->bytes, size, offset) != size)
        return FALSE;
    memset(chunk->bytes + size, 0, SPF_FLAC_SLACK);
    chunk->offset = offset;
    chunk->size = size;
    return TRUE;
}

static guint64 big_endian(const guint8 *bytes, int size)
{
    guint64 value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* An encoder that would need more than this writes the samples as they are. */
static gint64 max_frame_bytes(const SpfFlac *self)
{
    return (gint64)self->block_size * self->channels * 17 / 8 + 4 * MAX_HEADER_BYTES;
}

static int samples_in(const SpfFlac *self, gint64 number)
{
    return (int)MIN(self->block_size, self->samples - number * self->block_size);
}

typedef struct {
    gsize start, body; /* in the chunk */
    gint64 number;
    int count;
    SpfFlacChannels channels;
} Header;

/* The polynomial is x^8 + x^2 + x + 1. */
static gboolean crc8_holds(const guint8 *bytes, const guint8 *end)
{
    guint crc = 0;
    for (; bytes < end; bytes++) {
        crc ^= *bytes;
        for (int i = 0; i < 2; i++)
            crc = (crc << 4 & 0xff) ^ (crc >> 4) ^ (crc >> 4 << 1) ^ (crc >> 4 << 2);
    }
    return crc == 0;
}

static guint64 take(const guint8 **next, int size)
{
    *next += size;
    return big_endian(*next - size, size);
}

/* A frame's number is coded as UTF-8 codes a character. -1 if it is malformed. */
static gint64 take_number(const guint8 **next)
{
    const guint8 first = *(*next)++;
    const int ones = __builtin_clz(~((guint)first << 24));
    if (ones == 1 || ones > 6)
        return -1;
    gint64 number = first & (0x7f >> ones);
    for (int i = 1; i < ones; i++)
        number = number << 6 | (*(*next)++ & 0x3f);
    return number;
}

static int take_count(int code, const guint8 **next)
{
    if (code == 6 || code == 7)
        return (int)take(next, code - 5) + 1;
    if (code >= 8)
        return 1 << code;
    return code >= 2 ? 144 << code : 192 * code;
}

static int take_rate(const SpfFlac *self, int code, const guint8 **next)
{
    static const int rates[16] = {0,     88200, 176400, 192000, 8000,  16000,
                                  22050, 24000, 32000,  44100,  48000, 96000};
    if (code == 12)
        return (int)take(next, 1) * 1000;
    if (code == 13 || code == 14)
        return (int)take(next, 2) * (code == 14 ? 10 : 1);
    return code ? rates[code] : self->rate;
}

/* Whether a header that suits the stream begins at the sync code at `start`. */
static gboolean parse_header(const SpfFlac *self, const Chunk *chunk, gsize start, Header *header)
{
    const guint8 *bytes = chunk->bytes + start, *next = bytes + 4;
    const int depth = bytes[3] & 0xf, channels = bytes[3] >> 4;
    const gboolean stereo = channels == SPF_FLAC_LEFT_RIGHT ||
                            (channels >= SPF_FLAC_LEFT_SIDE && channels <= SPF_FLAC_MID_SIDE);
    if ((depth != 0 && depth != 8) || (self->channels == 2 ? !stereo : channels != SPF_FLAC_MONO))
        return FALSE;

    *header = (Header){.start = start, .channels = channels};
    header->number = take_number(&next);
    header->count = take_count(bytes[2] >> 4, &next);
    const int rate = take_rate(self, bytes[2] & 0xf, &next);
    header->body = ++next - chunk->bytes;
    return header->number >= 0 && rate == self->rate && header->body <= chunk->size &&
           crc8_holds(bytes, next);
}

static gboolean is_in_place(const SpfFlac *self, const Header *header)
{
    return header->number < self->frame_count && header->count == samples_in(self, header->number);
}

/* Finds the next header from `from` on. */
static gboolean find_header(const SpfFlac *self, const Chunk *chunk, gsize from, Header *header)
{
    for (; from < chunk->size; from++) {
        from += self->functions->find_sync(chunk->bytes + from, chunk->size - from);
        if (from < chunk->size && parse_header(self, chunk, from, header))
            return TRUE;
    }
    return FALSE;
}

static gboolean find_frame(const SpfFlac *self, const Chunk *chunk, gsize from, gint64 number,
                           Header *header)
{
    for (; find_header(self, chunk, from, header); from = header->start + 1)
        if (header->number == number && is_in_place(self, header))
            return TRUE;
    return FALSE;
}

static gboolean read_metadata(SpfFlac *self)
{
    enum {
        MAGIC = 4,
        BLOCK_HEADER = 4,
        STREAMINFO = 34
    };
    guint8 bytes[MAGIC + BLOCK_HEADER + STREAMINFO];
    if (spf_extent_read(&self->extent, bytes, sizeof(bytes), 0) != sizeof(bytes) ||
        memcmp(bytes, "fLaC", MAGIC) != 0 ||
        (big_endian(bytes + MAGIC, 4) & 0x7fffffff) != STREAMINFO)
        return FALSE;

    const guint8 *info = bytes + MAGIC + BLOCK_HEADER;
    const guint64 packed = big_endian(info + 10, 8);
    self->block_size = (int)big_endian(info + 2, 2);
    self->rate = (int)(packed >> 44);
    self->channels = (int)(packed >> 41 & 7) + 1;
    self->samples = (gint64)(packed & (((guint64)1 << 36) - 1));
    if ((packed >> 36 & 31) != 15 || self->channels > 2 || !self->rate || !self->samples ||
        self->block_size < 16 || self->block_size != (int)big_endian(info, 2))
        return FALSE;
    self->frame_count = (self->samples + self->block_size - 1) / self->block_size;

    guint8 *header = bytes + MAGIC;
    self->first_offset = MAGIC;
    for (int i = 0; i < MAX_METADATA_BLOCKS; i++) {
        self->first_offset += BLOCK_HEADER + (gint64)big_endian(header + 1, 3);
        if (header[0] & 0x80)
            return TRUE;
        if (spf_extent_read(&self->extent, header, BLOCK_HEADER, self->first_offset) !=
            BLOCK_HEADER)
            break;
    }
    return FALSE;
}

/* Also notes where the last frame is. */
static gboolean ends_as_stated(SpfFlac *self)
{
    g_auto(Chunk) chunk = {0};
    const gint64 size = max_frame_bytes(self);
    if (!load(self, &chunk, MAX(self->first_offset, self->extent.size - size), size))
        return FALSE;
    Header header;
    if (!find_frame(self, &chunk, 0, self->frame_count - 1, &header))
        return FALSE;
    self->last_offset = chunk.offset + (gint64)header.start;
    /* A stream may go on, or another may have been joined to it. */
    while (find_header(self, &chunk, header.body, &header))
        if (header.number == self->frame_count || header.number == 0)
            return FALSE;
    return TRUE;
}

gboolean spf_flac_open(SpfFlac *self, const SpfExtent *extent, const SpfFlacFunctions *functions)
{
    enum {
        LEAST_FRAME_BYTES = 10
    };
    *self = (SpfFlac){.extent = *extent, .functions = functions};
    if (!read_metadata(self) ||
        self->frame_count * LEAST_FRAME_BYTES > extent->size - self->first_offset)
        return FALSE;
    self->recent = (SpfFlacPlace){.offset = self->first_offset};
    return extent->is_open_ended || ends_as_stated(self);
}

/* The first frame that begins from `offset` to about `end`; or else number `otherwise`. */
static SpfFlacPlace first_frame_from(const SpfFlac *self, Chunk *chunk, gint64 offset, gint64 end,
                                     gint64 otherwise)
{
    const gint64 step = max_frame_bytes(self);
    for (Header header; offset < end && load(self, chunk, offset, step + MAX_HEADER_BYTES);
         offset += step)
        if (find_header(self, chunk, 0, &header))
            return (SpfFlacPlace){.number = header.number, .offset = offset + (gint64)header.start};
    return (SpfFlacPlace){.number = otherwise};
}

/* A frame at or a little before the one with this number. Guessing by proportion takes few steps
 * for speech, and halving in every other step bounds them for anything. */
static SpfFlacPlace search(const SpfFlac *self, Chunk *chunk, gint64 number)
{
    SpfFlacPlace low = {.offset = self->first_offset};
    SpfFlacPlace high = {.number = self->frame_count, .offset = self->extent.size};
    if (self->recent.number <= number)
        low = self->recent;

    /* In an archive, a frame that is found far ahead might be another recording's. */
    for (int step = 0; !self->extent.is_open_ended; step++) {
        const double share = (double)(number - low.number - 1) / (double)(high.number - low.number);
        const gint64 span = high.offset - low.offset, ahead = (gint64)(share * (double)span);
        if (number <= low.number + 1 || span <= NEAR_BYTES ||
            (step % 2 == 0 && ahead <= NEAR_BYTES))
            break;
        const gint64 guess = low.offset + (step % 2 ? span / 2 : ahead);
        const SpfFlacPlace found = first_frame_from(self, chunk, guess, high.offset, high.number);
        if (found.number > number)
            high = (SpfFlacPlace){.number = found.number, .offset = guess};
        else
            low = found;
    }
    return low;
}

/* One call of spf_flac_read(). */
typedef struct {
    gint64 first, end; /* samples */
    gint64 first_frame, last_frame;
    gint16 *samples;
    gint16 *edges; /* room for the first and the last frame, of which only parts may be wanted */
} Request;

static gboolean is_wanted_whole(const SpfFlac *self, const Request *request, gint64 number)
{
    const gint64 first = number * self->block_size;
    return first >= request->first && first + samples_in(self, number) <= request->end;
}

static gint16 *destination(const SpfFlac *self, const Request *request, gint64 number)
{
    if (is_wanted_whole(self, request, number))
        return request->samples + (number * self->block_size - request->first) * self->channels;
    return request->edges + (number > request->first_frame ? self->block_size * self->channels : 0);
}

static void copy_edge(const SpfFlac *self, const Request *request, gint64 number)
{
    if (is_wanted_whole(self, request, number))
        return;
    const gint64 start = number * self->block_size, first = MAX(start, request->first);
    const gint64 count = MIN(start + self->block_size, request->end) - first;
    memcpy(request->samples + (first - request->first) * self->channels,
           destination(self, request, number) + (first - start) * self->channels,
           count * self->channels * sizeof(gint16));
}

static SpfFlacFrame frame_of(const SpfFlac *self, const Request *request, const Header *header,
                             gsize end)
{
    return (SpfFlacFrame){.body = (guint32)header->body,
                          .end = (guint32)end,
                          .count = header->count,
                          .channels = header->channels,
                          .samples = destination(self, request, header->number)};
}

/* Where two files of one length were joined, the frames in order end before the file does. */
static gboolean is_false_end(const SpfFlac *self, const Chunk *chunk, const Header *header)
{
    return header->number == self->frame_count - 1 && !self->extent.is_open_ended &&
           chunk->offset + (gint64)header->start != self->last_offset;
}

/* Decodes the wanted frames that lie wholly in a chunk, which begins at `place`, and moves that on.
 * Each must end where the next begins. FALSE if it gets nowhere. */
static gboolean read_chunk(const SpfFlac *self, const Request *request, const Chunk *chunk,
                           SpfFlacPlace *place)
{
    Header headers[CHUNK_FRAMES + 1];
    SpfFlacFrame frames[CHUNK_FRAMES];
    const gboolean holds_end = chunk->offset + (gint64)chunk->size == self->extent.size;
    int count = 0;
    if (!find_frame(self, chunk, 0, place->number, headers) || headers->start != 0)
        return FALSE;

    while (count < CHUNK_FRAMES && headers[count].number <= request->last_frame) {
        const Header this = headers[count];
        Header next = {.start = chunk->size, .number = this.number + 1};
        if (next.number < self->frame_count) {
            if (!find_frame(self, chunk, this.body, next.number, &next))
                break;
        } else if (is_false_end(self, chunk, &this) ||
                   (!holds_end && (gint64)(chunk->size - this.start) < max_frame_bytes(self))) {
            break;
        }
        if (this.number >= request->first_frame)
            frames[count++] = frame_of(self, request, &this, next.start);
        headers[count] = next;
    }
    /* What would fill only some of the lanes waits for the next chunk. */
    if (headers[count].number <= request->last_frame && count > SPF_FLAC_BATCH)
        count -= count % SPF_FLAC_BATCH;
    if (headers[count].number == place->number ||
        !self->functions->decode(chunk->bytes, frames, count))
        return FALSE;

    for (int i = 0; i < count; i++) {
        const gsize start = headers[i].start;
        if ((frames[i].end != headers[i + 1].start && headers[i + 1].number < self->frame_count) ||
            !self->functions->crc_holds(chunk->bytes + start, frames[i].end - start))
            return FALSE;
    }
    *place = (SpfFlacPlace){.number = headers[count].number,
                            .offset = chunk->offset + (gint64)headers[count].start};
    return TRUE;
}

/* The same for only the first frame, whose end is found by decoding it. This gets past audio that
 * looks like the next frame's header. */
static gboolean read_frame(const SpfFlac *self, const Request *request, const Chunk *chunk,
                           SpfFlacPlace *place)
{
    Header header;
    if (!find_frame(self, chunk, 0, place->number, &header) || header.start != 0 ||
        is_false_end(self, chunk, &header))
        return FALSE;
    SpfFlacFrame frame = frame_of(self, request, &header, chunk->size);
    if (!self->functions->decode(chunk->bytes, &frame, 1) ||
        !self->functions->crc_holds(chunk->bytes, frame.end))
        return FALSE;
    *place = (SpfFlacPlace){.number = place->number + 1, .offset = place->offset + frame.end};
    return TRUE;
}

gboolean spf_flac_read(SpfFlac *self, gint64 first, gint64 count, gint16 *samples)
{
    if (count == 0)
        return TRUE;
    g_autofree gint16 *edges = g_new(gint16, 2 * (gsize)self->block_size * self->channels);
    Request request = {.first = first,
                       .end = first + count,
                       .first_frame = first / self->block_size,
                       .last_frame = (first + count - 1) / self->block_size,
                       .edges = edges};
    request.samples = samples;
    g_auto(Chunk) chunk = {0};
    SpfFlacPlace place = search(self, &chunk, request.first_frame);
    const gint64 most = max_frame_bytes(self);
    while (place.number <= request.last_frame) {
        const gint64 frames = request.last_frame + 1 - place.number;
        const gint64 size = MIN(frames * most + MAX_HEADER_BYTES, MAX(CHUNK_BYTES, 2 * most));
        self->recent = place;
        if (!load(self, &chunk, place.offset, size))
            return FALSE;
        if (!read_chunk(self, &request, &chunk, &place) &&
            !read_frame(self, &request, &chunk, &place))
            return FALSE;
    }
    copy_edge(self, &request, request.first_frame);
    if (request.last_frame > request.first_frame)
        copy_edge(self, &request, request.last_frame);
    return TRUE;
}
