#include "gst/formats/linestream.h"

#include "gst/formats/limits.h"
#include "gst/system/file.h"

#include <zlib.h>

#define BLOCK_BYTES (128 << 10)
#define GZIP_ONLY (16 + MAX_WBITS)

struct SpfLineStream {
    char *path;
    int fd;
    gboolean is_gzip, is_inside_member, has_ended;
    z_stream zlib; /* its input is what has been read and not used, with gzip or without */
    guchar input[BLOCK_BYTES];
    guint64 bytes_read, bytes_given;
    GString *text; /* what follows the last block */
    guint lines;   /* in the blocks so far */
};

/* Reads more input, after what is there. */
static gboolean fill(SpfLineStream *self, gboolean *at_end, GError **error)
{
    z_stream *zlib = &self->zlib;
    const gssize count =
        spf_read_some(self->fd, self->input + zlib->avail_in, BLOCK_BYTES - zlib->avail_in, NULL);
    if (count < 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read '%s'", self->path);
    zlib->next_in = self->input;
    zlib->avail_in += count;
    self->bytes_read += count;
    *at_end = count == 0;
    return TRUE;
}

static gboolean start(SpfLineStream *self, GError **error)
{
    for (gboolean at_end = FALSE; self->zlib.avail_in < 2 && !at_end;)
        if (!fill(self, &at_end, error))
            return FALSE;
    if (memcmp(self->input, "\x1f\x8b", 2) != 0)
        return TRUE;
    self->is_gzip = inflateInit2(&self->zlib, GZIP_ONLY) == Z_OK;
    return self->is_gzip || spf_throw(error, SPF_ERROR_FAILED, "there is no memory for gzip");
}

SpfLineStream *spf_line_stream_open(const char *path, GError **error)
{
    gint64 size;
    g_autoptr(SpfLineStream) self = g_new0(SpfLineStream, 1);
    self->path = g_strdup(path);
    self->text = g_string_new(NULL);
    self->fd = spf_open_input(path, &size, error);
    return self->fd >= 0 && start(self, error) ? g_steal_pointer(&self) : NULL;
}

void spf_line_stream_free(SpfLineStream *self)
{
    if (self->is_gzip)
        inflateEnd(&self->zlib);
    if (self->fd >= 0)
        close(self->fd);
    if (self->text)
        g_string_free(self->text, TRUE);
    g_free(self->path);
    g_free(self);
}

static gboolean inflate_some(SpfLineStream *self, GError **error)
{
    z_stream *zlib = &self->zlib;
    const gsize before = self->text->len;
    g_string_set_size(self->text, before + BLOCK_BYTES);
    zlib->next_out = (guchar *)self->text->str + before;
    zlib->avail_out = BLOCK_BYTES;
    const int result = inflate(zlib, Z_NO_FLUSH);
    g_string_truncate(self->text, self->text->len - zlib->avail_out);
    if (result != Z_OK && result != Z_STREAM_END)
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' is damaged gzip: %s", self->path,
                         zlib->msg ? zlib->msg : zError(result));
    /* Files that were joined with cat have several members. */
    self->is_inside_member = result == Z_OK;
    if (result == Z_STREAM_END)
        inflateReset(zlib);
    return TRUE;
}

/* Appends to the text, or notes the end. */
static gboolean read_more(SpfLineStream *self, GError **error)
{
    if (!self->zlib.avail_in && !fill(self, &self->has_ended, error))
        return FALSE;
    if (self->has_ended && self->is_inside_member)
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' is gzip that is cut short", self->path);
    if (self->has_ended)
        return TRUE;
    if (!self->is_gzip) {
        g_string_append_len(self->text, (char *)self->input, self->zlib.avail_in);
        self->zlib.avail_in = 0;
    } else if (!inflate_some(self, error)) {
        return FALSE;
    }

    const guint64 size = self->bytes_given + self->text->len;
    if (size > SPF_MAX_STREAM_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' holds more than %d GiB of text", self->path,
                         (int)(SPF_MAX_STREAM_BYTES >> 30));
    if (size > SPF_FREE_GZIP_BYTES &&
        size / SPF_MAX_GZIP_RATIO > self->bytes_read - self->zlib.avail_in)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' unpacks to more than %d times its size; if it is a list, gunzip it",
                         self->path, SPF_MAX_GZIP_RATIO);
    return TRUE;
}

/* The length of the whole lines in the text, if any ends at or after `from`. A CR at the very end
 * may yet be followed by LF. */
static gsize whole_lines(const GString *text, gsize from)
{
    for (gsize end = text->len; end > from; end--)
        if (text->str[end - 1] == '\n' || (text->str[end - 1] == '\r' && end < text->len))
            return end;
    return 0;
}

/* Reads until there is a block, and gives its length. UTF-16 is one block. */
static gboolean find_block(SpfLineStream *self, gsize *length, GError **error)
{
    for (*length = 0; !*length && !self->has_ended;) {
        const gsize searched = self->text->len ? self->text->len - 1 : 0;
        if (!read_more(self, error))
            return FALSE;
        if (!self->bytes_given && spf_is_utf16(self->text->str)) {
            if (self->text->len > SPF_MAX_TEXT_BYTES)
                return spf_throw(error, SPF_ERROR_FORMAT,
                                 "'%s' is UTF-16 of more than 4 GiB; save it as UTF-8", self->path);
            continue;
        }
        *length = whole_lines(self->text, searched);
        if (!*length && self->text->len > SPF_MAX_LINE_BYTES + 1)
            break; /* spf_lines_new() refuses it */
    }
    if (!*length)
        *length = self->text->len;
    return TRUE;
}

gboolean spf_line_stream_next(SpfLineStream *self, SpfLines **block, GError **error)
{
    gsize length;
    *block = NULL;
    if (!find_block(self, &length, error))
        return FALSE;
    if (!length)
        return TRUE;
    GString *text = self->text;
    self->text = g_string_new_len(text->str + length, (gssize)(text->len - length));
    self->bytes_given += length;
    *block = spf_lines_new(self->path, g_string_truncate(text, length), &self->lines, error);
    return *block != NULL;
}

gboolean spf_read_each_line(const char *path, SpfLineFunc take, gpointer data, GError **error)
{
    g_autoptr(SpfLineStream) stream = spf_line_stream_open(path, error);
    while (stream) {
        g_autoptr(SpfLines) block = NULL;
        if (!spf_line_stream_next(stream, &block, error))
            return FALSE;
        if (!block)
            return TRUE;
        for (char *line; (line = spf_lines_next(block));)
            if (!take(data, block, line, error))
                return FALSE;
    }
    return FALSE;
}
