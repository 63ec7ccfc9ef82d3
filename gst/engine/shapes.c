#include "gst/engine/shapes.h"

#include "gst/system/cache.h"
#include "gst/system/parallel.h"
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
    const SpfCorpus *corpus;
    guint64 *identities; /* by entry */
    GBytes *old;         /* records, sorted by identity */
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

/* Changes with anything that an entry's shape depends on. 0 for one that cannot be cached. */
static guint64 identity_of(const SpfCorpus *corpus, guint number)
{
    const SpfBlob *blob = &spf_catalogue_entry(corpus->catalogue, number)->blob;
    if (blob->kind == SPF_BLOB_MEMORY)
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

typedef struct {
    SpfShapeCache *cache;
    const GArray *numbers;
} Identifying;

static void identify(gpointer data, guint index)
{
    const Identifying *work = data;
    const guint number = g_array_index(work->numbers, guint, index);
    work->cache->identities[number] = identity_of(work->cache->corpus, number);
}

SpfShapeCache *spf_shape_cache_open(const SpfCorpus *corpus, const GArray *numbers,
                                    const SpfCancel *cancel)
{
    SpfShapeCache *self = g_new(SpfShapeCache, 1);
    *self = (SpfShapeCache){.corpus = corpus,
                            .identities = g_new0(guint64, corpus->catalogue->entries->len),
                            .added = g_array_new(FALSE, FALSE, sizeof(Record))};
    if (numbers->len && corpus->media == SPF_AUDIO) {
        self->old = spf_cache_load(KIND, corpus->catalogue->path);
        spf_parallel_for(numbers->len, corpus->settings->threads, cancel, identify,
                         &(Identifying){.cache = self, .numbers = numbers});
    }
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
        if (count < self->corpus->catalogue->entries->len + (gsize)MAX_STALE_RECORDS)
            g_array_append_vals(self->added, old, (guint)count);
        g_array_sort(self->added, compare_records);
        spf_cache_save(KIND, self->corpus->catalogue->path, self->added->data,
                       self->added->len * sizeof(Record));
    }
    g_clear_pointer(&self->old, g_bytes_unref);
    g_array_unref(self->added);
    g_free(self->identities);
    g_free(self);
}

gboolean spf_shape_cache_find(const SpfShapeCache *self, guint number, SpfFormat *format,
                              gint64 *length)
{
    gsize count;
    const Record *old = old_records(self, &count), wanted = {.identity = self->identities[number]};
    const Record *found =
        old ? bsearch(&wanted, old, count, sizeof(Record), compare_records) : NULL;
    if (!found)
        return FALSE;
    *format = spf_audio_format(found->sample_format, found->channels, found->rate);
    *length = found->length;
    return TRUE;
}

void spf_shape_cache_add(SpfShapeCache *self, guint number, const SpfItem *item)
{
    const gboolean was_read = !item->error || item->error->code == SPF_ERROR_LEFT_OUT;
    if (!self->identities[number] || !was_read || item->utterance->length < 0)
        return;
    const Record record = {.identity = self->identities[number],
                           .length = item->utterance->length,
                           .rate = item->format.rate_n,
                           .channels = (gint16)item->format.pcm.channels,
                           .sample_format = (gint16)item->format.pcm.format};
    g_array_append_val(self->added, record);
}
