#include "gst/engine/byproduct.h"

#include "gst/engine/marks.h"
#include "gst/formats/arkwrite.h"

SpfByproduct *spf_byproduct_new(const SpfTraits *traits, SpfPatience patience, GError **error)
{
    SpfByproduct *self = g_new0(SpfByproduct, 1);
    gboolean is_open;
    if (traits->byproduct == SPF_BYPRODUCT_STATISTICS) {
        self->statistics = spf_stats_writer_new(traits->byproduct_location, patience, error);
        is_open = self->statistics != NULL;
    } else {
        self->omits_unvoiced = traits->byproduct == SPF_BYPRODUCT_VOICED_MARKS;
        is_open = spf_table_open(&self->marks, traits->byproduct_location, patience, error);
    }
    if (!is_open)
        g_clear_pointer(&self, spf_byproduct_free);
    return self;
}

void spf_byproduct_free(SpfByproduct *self)
{
    g_clear_pointer(&self->statistics, spf_stats_writer_free);
    spf_table_clear(&self->marks);
    g_free(self->first_skipped);
    g_free(self);
}

static gboolean write_vector(SpfTable *table, const char *key, const guint8 *marks, gsize count,
                             GError **error)
{
    g_autofree float *values = g_new(float, count);
    for (gsize t = 0; t < count; t++)
        values[t] = marks[t];
    g_autoptr(GString) bytes = g_string_new(NULL);
    spf_ark_append_vector(bytes, values, (gint32)count, table->target.form == SPF_TEXT_TABLE);
    return spf_table_add_key(table, key, error) &&
           spf_output_write(table->output, bytes->str, bytes->len, error);
}

gboolean spf_byproduct_add(SpfByproduct *self, const SpfUtterance *utterance, GError **error)
{
    g_autoptr(SpfMarks) marks = self->statistics ? NULL : spf_marks_of(utterance);
    GBytes *values = marks ? spf_marks_values(marks) : NULL;
    if (!values)
        return TRUE;
    if (self->count++ == 0 && !spf_table_begin(&self->marks, error))
        return FALSE;
    gsize count;
    const guint8 *voiced = g_bytes_get_data(values, &count);
    if (self->omits_unvoiced && !memchr(voiced, 1, count))
        return TRUE;
    return write_vector(&self->marks, spf_marks_key(utterance), voiced, count, error);
}

void spf_byproduct_skip(SpfByproduct *self, const SpfUtterance *utterance)
{
    const char *key = utterance->key ? utterance->key : "the input";
    if (!self->first_skipped)
        self->first_skipped = g_strdup_printf("%s: %s", key, utterance->skipped);
}

gboolean spf_byproduct_stage(SpfByproduct *self, const char *front_end, gboolean may_be_empty,
                             SpfCommit *commit, GError **error)
{
    const SpfEmptiness emptiness = {.is_allowed = may_be_empty,
                                    .first_skipped = self->first_skipped};
    if (self->statistics)
        return spf_stats_writer_stage(self->statistics, front_end, emptiness, commit, error);
    if (!self->count && !(spf_table_check_empty(&self->marks, emptiness, error) &&
                          spf_table_begin(&self->marks, error)))
        return FALSE;
    return spf_table_stage(&self->marks, SPF_ROLE_DATA, commit, error);
}
