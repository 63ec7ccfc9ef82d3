#include "gst/corpus/libav/ogg.h"

#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>

/* Offsets in a page's header (RFC 3533). A table of one-byte sizes follows it, and then the data.
 */
enum {
    FLAGS = 5,
    SERIAL = 14,
    SEQUENCE = 18,
    CRC = 22,
    SEGMENTS = 26,
    HEADER = 27,
    LONGEST_PAGE = HEADER + 255 + 255 * 255
};
enum {
    BEGINS = 2,
    ENDS = 4
};

#define WINDOW_BYTES (2 * LONGEST_PAGE)
#define MAX_STREAMS 32

typedef struct {
    guint32 serial, sequence;
    gboolean has_ended;
} Stream;

typedef struct {
    const SpfInput *file;
    guint8 *bytes;
    gint64 offset, size; /* of `bytes` */
    Stream streams[MAX_STREAMS];
    int stream_count;
} Walk;

/* The bytes at a place, enough for any page that the file holds there. NULL at the end. */
static const guint8 *look(Walk *self, gint64 offset, gint64 *size)
{
    const gint64 left = self->file->size - offset;
    if (left <= 0)
        return NULL;
    if (offset + MIN(left, LONGEST_PAGE) > self->offset + self->size) {
        self->offset = offset;
        self->size = MIN(left, WINDOW_BYTES);
        if (!spf_input_peek(self->file, self->bytes, self->size, offset))
            return NULL;
    }
    *size = self->offset + self->size - offset;
    return self->bytes + (offset - self->offset);
}

/* The size of a page that is whole and has its CRC, or 0. */
static int page_size(const guint8 *page, gint64 room)
{
    if (room < HEADER || memcmp(page, "OggS", sizeof("OggS")) != 0 ||
        room < HEADER + page[SEGMENTS])
        return 0;
    int size = HEADER + page[SEGMENTS];
    for (int i = 0; i < page[SEGMENTS]; i++)
        size += page[HEADER + i];
    if (size > room)
        return 0;
    const AVCRC *table = av_crc_get_table(AV_CRC_32_IEEE);
    guint32 crc = av_crc(table, 0, page, CRC);
    crc = av_crc(table, crc, (const guint8[4]){0}, 4);
    crc = av_crc(table, crc, page + SEGMENTS, size - SEGMENTS);
    return crc == AV_RB32(page + CRC) ? size : 0;
}

/* Moves `offset` on to the next good page. What lies between may be a tag or padding; if it was a
 * page, the sequence numbers will tell. */
static const guint8 *next_page(Walk *self, gint64 *offset, int *size)
{
    gint64 room;
    for (const guint8 *bytes; (bytes = look(self, *offset, &room));) {
        *size = page_size(bytes, room);
        if (*size)
            return bytes;
        const guint8 *next = memchr(bytes + 1, 'O', room - 1);
        *offset += next ? next - bytes : room;
    }
    return NULL;
}

/* FALSE if a page of its stream is missing before this one. */
static gboolean follows_on(Walk *self, const guint8 *page)
{
    const guint32 serial = AV_RL32(page + SERIAL), sequence = AV_RL32(page + SEQUENCE);
    Stream *stream = self->streams;
    while (stream < self->streams + self->stream_count && stream->serial != serial)
        stream++;
    if (stream == self->streams + MAX_STREAMS)
        return TRUE;

    gboolean follows = sequence == stream->sequence + 1;
    if (stream == self->streams + self->stream_count) {
        self->stream_count++;
        follows = page[FLAGS] & BEGINS;
    }
    *stream = (Stream){.serial = serial,
                       .sequence = sequence,
                       .has_ended = stream->has_ended || (page[FLAGS] & ENDS)};
    return follows;
}

static gboolean has_ended(const Walk *self)
{
    for (int i = 0; i < self->stream_count; i++)
        if (!self->streams[i].has_ended)
            return FALSE;
    return TRUE;
}

/* Whether a page begins here, even a broken one. */
static gboolean begins_like_page(Walk *self, gint64 offset)
{
    char magic[4];
    return spf_input_peek(self->file, magic, sizeof(magic), offset) && !memcmp(magic, "OggS", 4);
}

SpfOggLink spf_ogg_find_link(const SpfInput *file, gint64 offset)
{
    const SpfLibavJob *job = file->job;
    g_autofree guint8 *window = g_malloc(WINDOW_BYTES);
    Walk walk = {.file = file, .bytes = window};
    SpfOggLink link = {.start = offset, .end = offset};
    gboolean in_body = FALSE;
    int size;

    for (const guint8 *page; (page = next_page(&walk, &offset, &size)); offset += size) {
        if (walk.stream_count == 0)
            link.start = link.end = offset;
        if (in_body && (page[FLAGS] & BEGINS)) {
            link.next = offset;
            break;
        }
        in_body |= !(page[FLAGS] & BEGINS);
        if (!follows_on(&walk, page) && !*link.damage) {
            g_snprintf(link.damage, sizeof(link.damage),
                       "it is damaged: an Ogg page is broken or missing at byte %" G_GINT64_FORMAT,
                       link.end);
            if (!job->passes_damage)
                return link;
        }
        link.end = offset + size;
        if (job->is_open_ended && has_ended(&walk))
            return link;
    }

    if (!*link.damage && !link.next && begins_like_page(&walk, link.end))
        g_strlcpy(link.damage, SPF_CUT_SHORT ": its last Ogg page is broken", sizeof(link.damage));
    else if (!*link.damage && !has_ended(&walk))
        g_strlcpy(link.damage, SPF_CUT_SHORT ": its last Ogg page has no end flag",
                  sizeof(link.damage));
    return link;
}
