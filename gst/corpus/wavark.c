#include "gst/corpus/wavark.h"

#include "gst/formats/limits.h"

#define RIFF_HEADER_BYTES 12

/* The start of an entry: "KEY RIFF", the size of the rest, and "WAVE". */
typedef struct {
    char key[SPF_MAX_KEY_BYTES + 1 + RIFF_HEADER_BYTES];
    gint64 offset, size; /* of the WAV file */
} Head;

static gboolean read_head(int fd, gint64 position, Head *head)
{
    const gssize count = spf_read_at(fd, head->key, sizeof(head->key), position);
    char *space = count > 0 ? memchr(head->key, ' ', count) : NULL;
    if (!space || head->key + count - (space + 1) < RIFF_HEADER_BYTES)
        return FALSE;
    const char *riff = space + 1;
    guint32 size;
    memcpy(&size, riff + 4, sizeof(size));
    *space = '\0';
    head->offset = position + (riff - head->key);
    head->size = 8 + (gint64)size;
    return memcmp(riff, "RIFF", 4) == 0 && memcmp(riff + 8, "WAVE", 4) == 0 &&
           spf_check_key(head->key, NULL);
}

gboolean spf_wavark_matches(const char *path)
{
    gint64 size;
    Head head;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    g_auto(SpfFd) fd = spf_open_input(path, &size, NULL);
    return fd >= 0 && read_head(fd, 0, &head);
}

static gboolean list_entries(SpfCatalogue *catalogue, GError **error)
{
    gint64 size;
    g_auto(SpfFd) fd = spf_open_input(catalogue->path, &size, error);
    if (fd < 0)
        return FALSE;
    Head head;
    for (gint64 position = 0; position < size; position = head.offset + head.size) {
        if (!read_head(fd, position, &head))
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "'%s' is a damaged archive of WAV files: no entry begins at byte "
                             "%" G_GINT64_FORMAT "; give the scp file that was written with it",
                             catalogue->path, position);
        g_autofree char *name =
            g_strdup_printf("%s:%" G_GINT64_FORMAT, catalogue->path, head.offset);
        SpfBlob blob = spf_blob_of_file(catalogue->path);
        blob.name = g_string_chunk_insert(catalogue->strings, name);
        blob.offset = head.offset;
        blob.size = head.size;
        if (!spf_catalogue_add(catalogue, g_string_chunk_insert(catalogue->strings, head.key), blob,
                               0, error))
            return FALSE;
    }
    return TRUE;
}

SpfCatalogue *spf_wavark_read(const char *path, GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(path);
    return list_entries(catalogue, error) ? g_steal_pointer(&catalogue) : NULL;
}
