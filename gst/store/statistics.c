#include "gst/store/statistics.h"

#include "gst/formats/arkwrite.h"
#include "gst/system/spool.h"
#include "kernels/cmvn.h"

/* Statistics that wait in the temporary file. */
typedef struct {
    const char *key;
    gint64 offset;
    int dim;
} Waiting;

struct SpfStatsWriter {
    SpfOutput *output;
    GArray *waiting;
    GStringChunk *keys;
    SpfSpool spool;
};

SpfStatsWriter *spf_stats_writer_new(const char *location, GError **error)
{
    SpfOutput *output = spf_output_open(location, error);
    if (!output)
        return NULL;
    const SpfStatsWriter writer = {.output = output,
                                   .waiting = g_array_new(FALSE, FALSE, sizeof(Waiting)),
                                   .keys = g_string_chunk_new(1 << 12),
                                   .spool = SPF_SPOOL_INIT};
    return g_memdup2(&writer, sizeof(writer));
}

void spf_stats_writer_free(SpfStatsWriter *self)
{
    spf_output_close(self->output, FALSE);
    g_array_unref(self->waiting);
    g_string_chunk_free(self->keys);
    spf_spool_clear(&self->spool);
    g_free(self);
}

gboolean spf_stats_writer_add(SpfStatsWriter *self, const char *key, int dim, const double *stats,
                              GError **error)
{
    const gsize size = spf_stats_count(dim) * sizeof(double);
    Waiting entry = {.key = key ? g_string_chunk_insert(self->keys, key) : NULL, .dim = dim};
    if (!spf_spool_append(&self->spool, stats, size, &entry.offset, error))
        return FALSE;
    g_array_append_val(self->waiting, entry);
    return TRUE;
}

static int compare_keys(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(((const Waiting *)a)->key, ((const Waiting *)b)->key);
}

static gboolean write_entry(SpfStatsWriter *self, const Waiting *entry, GError **error)
{
    const gsize size = spf_stats_count(entry->dim) * sizeof(double);
    g_autofree double *stats = g_malloc(size);
    guint8 header[SPF_ARK_HEADER_BYTES];
    if (!spf_spool_read(&self->spool, entry->offset, stats, size, error))
        return FALSE;
    spf_ark_header(header, TRUE, 2, entry->dim + 1);
    return (!entry->key || spf_output_printf(self->output, error, "%s ", entry->key)) &&
           spf_output_write(self->output, header, sizeof(header), error) &&
           spf_output_write(self->output, stats, size, error);
}

gboolean spf_stats_writer_finish(SpfStatsWriter *self, GError **error)
{
    g_array_sort(self->waiting, compare_keys);
    if (!spf_output_truncate(self->output, 0, error))
        return FALSE;
    for (guint i = 0; i < self->waiting->len; i++)
        if (!write_entry(self, &g_array_index(self->waiting, Waiting, i), error))
            return FALSE;
    return spf_output_sync(self->output, error) && spf_output_commit(self->output, error);
}
