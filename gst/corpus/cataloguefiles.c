/* The files behind a catalogue: whether one has changed since it was listed, and whether an output
 * would replace one. */
#include "gst/corpus/catalogue.h"
#include "gst/system/names.h"

#include <sys/stat.h>

typedef struct {
    gint64 size, seconds, nanoseconds;
} Pin;

/* Not the inode, which changes on some network file systems. All zeros if there is no file. */
static Pin pin_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return (Pin){.size = status.st_size,
                 .seconds = status.st_mtim.tv_sec,
                 .nanoseconds = status.st_mtim.tv_nsec};
}

static gboolean is_part_of_file(const SpfBlob *blob)
{
    return blob->kind == SPF_BLOB_FILE && blob->size >= 0;
}

void spf_catalogue_pin_files(SpfCatalogue *self)
{
    for (guint i = 0; i < self->entries->len; i++) {
        const SpfBlob *blob = &spf_catalogue_entry(self, i)->blob;
        if (is_part_of_file(blob) && !g_hash_table_contains(self->pins, blob->source)) {
            const Pin pin = pin_of(blob->source);
            g_hash_table_insert(self->pins, (gpointer)blob->source, g_memdup2(&pin, sizeof(pin)));
        }
    }
}

gboolean spf_catalogue_check_pin(const SpfCatalogue *self, const SpfBlob *blob, GError **error)
{
    const Pin *pin = is_part_of_file(blob) ? g_hash_table_lookup(self->pins, blob->source) : NULL;
    if (!pin)
        return TRUE;
    const Pin now = pin_of(blob->source);
    /* Opening a file that has gone gives a better message. */
    if (now.size > 0 && memcmp(pin, &now, sizeof(now)) != 0)
        return spf_throw(error, SPF_ERROR_READ, "'%s' has changed since it was listed",
                         blob->source);
    return TRUE;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

gboolean spf_catalogue_reads(const SpfCatalogue *self, const char *path, gboolean thorough)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    for (guint i = 0; i < self->lists->len; i++)
        if (spf_is_same_file(path, self->lists->pdata[i]))
            return TRUE;

    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *name = last_name(path);
    for (guint i = 0; i < self->entries->len; i++) {
        const SpfBlob *blob = &spf_catalogue_entry(self, i)->blob;
        if (blob->kind != SPF_BLOB_FILE ||
            !(thorough || g_str_equal(name, last_name(blob->source))))
            continue;
        if (g_hash_table_add(seen, (gpointer)blob->source) && spf_is_same_file(path, blob->source))
            return TRUE;
    }
    return spf_is_same_file(path, self->path);
}
