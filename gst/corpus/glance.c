#include "gst/corpus/glance.h"

#include "gst/formats/limits.h"
#include "gst/formats/linestream.h"
#include "gst/formats/tar.h"

static gboolean take_line(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    SpfGlance *self = data;
    char *copy = g_strdup(line);
    g_ptr_array_add(self->lines, copy);
    if (*copy == '{')
        self->document = spf_document_parse(copy, NULL);
    return !self->document && self->lines->len < SPF_MAX_TITLE_LINES;
}

void spf_glance_init(SpfGlance *self, const char *path)
{
    *self = (SpfGlance){.path = path, .lines = g_ptr_array_new_with_free_func(g_free)};
    /* What is read from a pipe is gone. */
    if (!g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        spf_read_each_line(path, take_line, self, &self->error);
    if (self->document)
        self->record = spf_document_root(self->document);
}

void spf_glance_clear(SpfGlance *self)
{
    g_clear_pointer(&self->document, spf_document_free);
    g_ptr_array_unref(self->lines);
    g_clear_error(&self->error);
}

gboolean spf_glance_has(const SpfGlance *self, const char *name)
{
    return spf_node_find(self->record, name) != NULL;
}

gboolean spf_glance_has_header(const SpfGlance *self, const SpfDialect *dialect)
{
    for (guint i = 0; !self->record && i < self->lines->len; i++)
        if (spf_is_header(self->lines->pdata[i], dialect))
            return TRUE;
    return FALSE;
}

gboolean spf_glance_lists_tars(const SpfGlance *self)
{
    return self->lines->len && spf_is_tar_name(self->lines->pdata[0]);
}
