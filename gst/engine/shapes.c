#include "gst/engine/shapes.h"

#include "gst/system/cache.h"
#include "kernels/random.h"

#define KIND "lengths-1"
/* Records of files that have changed or gone are dropped when there may be this many. */
#define MAX_STALE_RECORDS 1000000

typedef struct {
    guint64 identity;
    gint64 length;
    gint32 rate;
    gint16 channels, sample_format;
} Record;

struct SpfShapeCache {
    const SpfCatalogue *catalogue;
    GBytes *old; /* records, sorted by identity */
    GArray *added;
};

/* What a command prints is taken to depend on its words, and on the files that they name. */
static guint64 mix_command(guint64 digest, const char *command)
{
    g_auto(GStrv) words = NULL;
    g_autofree char *folder = g_get_current_dir();
    gboolean names_a_file = FALSE;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        return 0;
    for (char **word = words; *word; word++) {
        struct stat status;
        if (stat(*word, &status) == 0 && S_ISREG(status.st_mode)) {
            digest = spf_mix_file_status(digest, &status);
            names_a_file = TRUE;
        }
    }
    return names_a_file ? spf_random_mix_string(digest, folder) : 0;
}

guint64 spf_shape_identity(const SpfCorpus *corpus, guint number)
{
    const SpfBlob *blob = &spf_catalogue_entry(corpus->catalogue, number)->blob;
    if (corpus->media != SPF_AUDIO || blob->kind == SPF_BLOB_MEMORY)
        return 0;
    const double facts[] = {(double)blob->offset, (double)blob->size, blob->range,
                            corpus->settings->max_overshoot, corpus->settings->allow_truncated};
    guint64 digest = spf_mix_bytes(0, SPF_VERSION, strlen(SPF_VERSION));
    digest = spf_mix_bytes(digest, facts, sizeof(facts));
    digest = spf_mix_bytes(digest, blob->source, strlen(blob->source));
    digest = spf_schedule_mix_cut(digest, corpus->catalogue, number);
    if (blob->kind == SPF_BLOB_COMMAND)
        return mix_command(digest, blob->source);
    struct stat status;
    if (stat(blob->source, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    return spf_mix_file_status(digest, &status);
}

SpfShapeCache *spf_shape_cache_load(const SpfCorpus *corpus)
{
    SpfShapeCache *self = g_new(SpfShapeCache, 1);
    *self = (SpfShapeCache){.catalogue = corpus->catalogue,
                            .old = spf_cache_load(KIND, corpus->catalogue->path),
                            .added = g_array_new(FALSE, FALSE, sizeof(Record))};
    return self;
}

static int compare_records(gconstpointer a, gconstpointer b)
{
    const guint64 x = ((const Record *)a)->identity, y = ((const Record *)b)->identity;
    return (x > y) - (x < y);
}

static const Record *old_records(const SpfShapeCache *self, gsize *count)
{
    *count = self->old ? g_bytes_get_size(self->old) / sizeof(Record) : 0;
    return *count ? g_bytes_get_data(self->old, NULL) : NULL;
}

void spf_shape_cache_close(SpfShapeCache *self)
{
    if (self->added->len) {
        gsize count;
        const Record *old = old_records(self, &count);
        if (count < self->catalogue->entries->len + (gsize)MAX_STALE_RECORDS)
            g_array_append_vals(self->added, old, (guint)count);
        g_array_sort(self->added, compare_records);
        spf_cache_save(KIND, self->catalogue->path, self->added->data,
                       self->added->len * sizeof(Record));
    }
    g_clear_pointer(&self->old, g_bytes_unref);
    g_array_unref(self->added);
    g_free(self);
}

gboolean spf_shape_cache_find(const SpfShapeCache *self, guint64 identity, SpfFormat *format,
                              gint64 *length)
{
    gsize count;
    const Record *old = old_records(self, &count), wanted = {.identity = identity};
    const Record *found =
        old ? bsearch(&wanted, old, count, sizeof(Record), compare_records) : NULL;
    if (!found)
        return FALSE;
    *format = spf_audio_format(found->sample_format, found->channels, found->rate);
    *length = found->length;
    return TRUE;
}

void spf_shape_cache_add(SpfShapeCache *self, guint64 identity, const SpfFormat *format,
                         gint64 length)
{
    const Record record = {.identity = identity,
                           .length = length,
                           .rate = format->rate_n,
                           .channels = (gint16)format->pcm.channels,
                           .sample_format = (gint16)format->pcm.format};
    if (identity)
        g_array_append_val(self->added, record);
}
