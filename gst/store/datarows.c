#include "gst/store/datarows.h"

typedef struct {
    SpfDataRows *rows;
    const SpfInputLists *lists;
} Reader;

static void take_excerpt(SpfDataRows *self, SpfDataRow *row, const SpfExcerpt *excerpt)
{
    g_autofree char *segment = spf_excerpt_print(excerpt);
    g_autofree char *stem = g_strconcat(excerpt->cut_from, "-", NULL);
    row->listed = g_string_chunk_insert_const(self->strings, excerpt->cut_from);
    row->segment = g_string_chunk_insert(self->strings, segment);
    row->original = row->key;
    while (!g_str_has_prefix(row->original, stem) && spf_skip_copy_prefix(row->original))
        row->original = spf_skip_copy_prefix(row->original);
}

static gboolean add_row(const SpfRecord *record, gpointer data, GError **error)
{
    const Reader *reader = data;
    SpfDataRows *self = reader->rows;
    if (record->skipped)
        return TRUE;
    SpfDataRow row = {.key = g_string_chunk_insert(self->strings, record->key),
                      .speaker = g_string_chunk_insert_const(self->strings, record->speaker),
                      .offset = record->offset,
                      .frames = record->rows,
                      .duration = record->duration};
    row.name = row.key;
    row.original = row.listed = spf_input_lists_original(reader->lists, row.key);
    if (record->excerpt)
        take_excerpt(self, &row, record->excerpt);
    const gsize prefix = row.original - row.key;
    row.original_speaker = row.speaker + (strncmp(row.speaker, row.key, prefix) == 0 ? prefix : 0);
    g_array_append_val(self->rows, row);
    self->has_copies |= prefix > 0;
    if (record->layout.frame_shift > 0)
        self->frame_shift = record->layout.frame_shift;
    return TRUE;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const SpfDataRow *)a)->name, ((const SpfDataRow *)b)->name);
}

gboolean spf_data_rows_read(SpfDataRows *self, SpfJournal *journal, const SpfInputLists *lists,
                            GError **error)
{
    self->rows = g_array_new(FALSE, FALSE, sizeof(SpfDataRow));
    self->strings = g_string_chunk_new(1 << 16);
    if (!spf_journal_replay(journal, add_row, &(Reader){.rows = self, .lists = lists}, error))
        return FALSE;
    g_array_sort(self->rows, compare_names);
    return TRUE;
}

void spf_data_rows_clear(SpfDataRows *self)
{
    g_clear_pointer(&self->rows, g_array_unref);
    g_clear_pointer(&self->strings, g_string_chunk_free);
}

gboolean spf_data_rows_follow_speakers(const SpfDataRows *self)
{
    const SpfDataRow *rows = (const SpfDataRow *)self->rows->data;
    for (guint i = 1; i < self->rows->len; i++)
        if (strcmp(rows[i - 1].speaker, rows[i].speaker) > 0 ||
            g_str_equal(rows[i - 1].name, rows[i].name))
            return FALSE;
    return TRUE;
}

gboolean spf_data_rows_rename(SpfDataRows *self)
{
    FOR_EACH_ROW (row, self) {
        g_autofree char *name = g_strconcat(row->speaker, "-", row->original, NULL);
        row->name = g_string_chunk_insert(self->strings, name);
    }
    g_array_sort(self->rows, compare_names);
    self->is_renamed = spf_data_rows_follow_speakers(self);
    if (self->is_renamed)
        return TRUE;
    FOR_EACH_ROW (row, self)
        row->name = row->key;
    g_array_sort(self->rows, compare_names);
    return FALSE;
}

char *spf_data_row_original_name(const SpfDataRows *self, const SpfDataRow *row)
{
    if (self->is_renamed)
        return g_strconcat(row->original_speaker, "-", row->original, NULL);
    return g_strdup(row->original);
}
