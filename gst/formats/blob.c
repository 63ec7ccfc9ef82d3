#include "gst/formats/blob.h"

SpfBlob spf_blob_of_file(const char *path)
{
    return (SpfBlob){.kind = SPF_BLOB_FILE, .name = path, .source = path, .size = -1};
}

SpfBlob spf_blob_of_memory(const char *name, const void *bytes, gsize size)
{
    return (SpfBlob){.kind = SPF_BLOB_MEMORY, .name = name, .source = bytes, .size = (gint64)size};
}

static const char *trim_end(const char *text, const char *end)
{
    while (end > text && g_ascii_isspace(end[-1]))
        end--;
    return end;
}

SpfBlob spf_blob_parse(const char *location, GStringChunk *strings)
{
    SpfBlob blob = spf_blob_of_file(location);
    const char *end = location + strlen(location);

    const char *bracket = end > location && end[-1] == ']' ? strrchr(location, '[') : NULL;
    if (bracket && bracket > location &&
        bracket + 1 + strspn(bracket + 1, "0123456789:,") == end - 1) {
        blob.range = (guint)(bracket - location);
        end = trim_end(location, bracket);
    }

    const char *digits = end;
    while (digits > location && g_ascii_isdigit(digits[-1]))
        digits--;
    if (end > location && end[-1] == '|') {
        blob.kind = SPF_BLOB_COMMAND;
        end = trim_end(location, end - 1);
    } else if (digits > location && digits < end && digits[-1] == ':') {
        const guint64 offset = g_ascii_strtoull(digits, NULL, 10);
        if (offset <= G_MAXINT64 / 2) {
            blob.offset = (gint64)offset;
            end = digits - 1;
        }
    }
    if (*end)
        blob.source = g_string_chunk_insert_len(strings, location, end - location);
    return blob;
}

char *spf_blob_get_range(const SpfBlob *blob)
{
    if (!blob->range)
        return NULL;
    const char *inside = blob->name + blob->range + 1;
    return g_strndup(inside, strlen(inside) - 1);
}

int spf_blob_open(const SpfBlob *blob, const SpfAccess *access, gint64 *end, GError **error)
{
    g_assert(blob->kind != SPF_BLOB_MEMORY);
    const int fd = blob->kind == SPF_BLOB_COMMAND
                       ? spf_command_capture(blob->source, access, NULL, end, error)
                       : spf_open_input(blob->source, end, error);
    if (fd >= 0 && blob->size >= 0)
        *end = MIN(*end, blob->offset + blob->size);
    return fd;
}
