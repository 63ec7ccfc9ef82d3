#include "gst/store/statistics.h"

#include "gst/formats/arkwrite.h"
#include "gst/store/frontend.h"
#include "gst/system/spool.h"
#include "kernels/cmvn.h"

/* Statistics that wait in the temporary file. */
typedef struct {
    const char *key;
    gint64 offset;
    int dim;
} Waiting;

struct SpfStatsWriter {
    SpfTable table;
    GChecksum *checksum; /* of what has been written */
    GArray *waiting;
    GStringChunk *keys;
    SpfSpool spool;
};

SpfStatsWriter *spf_stats_writer_new(const char *location, SpfPatience patience, GError **error)
{
    SpfStatsWriter *self = g_new(SpfStatsWriter, 1);
    *self = (SpfStatsWriter){.checksum = g_checksum_new(G_CHECKSUM_SHA256),
                             .waiting = g_array_new(FALSE, FALSE, sizeof(Waiting)),
                             .keys = g_string_chunk_new(1 << 12),
                             .spool = SPF_SPOOL_INIT};
    if (spf_table_open(&self->table, location, patience, error))
        return self;
    spf_stats_writer_free(self);
    return NULL;
}

void spf_stats_writer_free(SpfStatsWriter *self)
{
    spf_table_clear(&self->table);
    g_checksum_free(self->checksum);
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

static GString *encode(const double *stats, int columns, gboolean as_text)
{
    GString *bytes = g_string_new(NULL);
    if (!as_text) {
        g_string_set_size(bytes, SPF_ARK_HEADER_BYTES);
        spf_ark_header((guint8 *)bytes->str, TRUE, 2, columns);
        return g_string_append_len(bytes, (const char *)stats,
                                   (gssize)(2 * sizeof(double) * columns));
    }
    g_string_append(bytes, SPF_ARK_TEXT_OPEN);
    for (int i = 0; i < 2 * columns; i++) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(bytes, "%s%s ", i % columns ? "" : "\n  ",
                               g_ascii_formatd(number, sizeof(number), "%.7g", stats[i]));
    }
    return g_string_append(bytes, SPF_ARK_TEXT_CLOSE);
}

static gboolean write_entry(SpfStatsWriter *self, const Waiting *entry, GError **error)
{
    const gsize size = spf_stats_count(entry->dim) * sizeof(double);
    g_autofree double *stats = g_malloc(size);
    if (!spf_spool_read(&self->spool, entry->offset, stats, size, error))
        return FALSE;
    if (entry->key) {
        g_checksum_update(self->checksum, (const guchar *)entry->key, -1);
        g_checksum_update(self->checksum, (const guchar *)" ", 1);
        if (!spf_table_add_key(&self->table, entry->key, error))
            return FALSE;
    }
    g_autoptr(GString) bytes =
        encode(stats, entry->dim + 1, self->table.target.form == SPF_TEXT_TABLE);
    g_checksum_update(self->checksum, (const guchar *)bytes->str, (gssize)bytes->len);
    return spf_output_write(self->table.output, bytes->str, bytes->len, error);
}

gboolean spf_stats_writer_stage(SpfStatsWriter *self, const char *front_end, SpfEmptiness emptiness,
                                SpfCommit *commit, GError **error)
{
    if (!self->waiting->len && !spf_table_check_empty(&self->table, emptiness, error))
        return FALSE;
    g_array_sort(self->waiting, compare_keys);
    if (!spf_table_begin(&self->table, error))
        return FALSE;
    for (guint i = 0; i < self->waiting->len; i++)
        if (!write_entry(self, &g_array_index(self->waiting, Waiting, i), error))
            return FALSE;

    if (front_end && self->table.output->partial &&
        !spf_front_end_stage(self->table.target.path, g_checksum_get_string(self->checksum),
                             front_end, commit, error))
        return FALSE;
    return spf_table_stage(&self->table, SPF_ROLE_DATA, commit, error);
}
