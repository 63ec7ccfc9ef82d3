#include "gst/engine/columns.h"

SpfColumns *spf_columns_new(void)
{
    return g_array_new(FALSE, TRUE, sizeof(SpfColumn));
}

void spf_columns_expect(SpfColumns *self, int dim)
{
    if (self->len != (guint)dim)
        g_array_set_size(g_array_set_size(self, 0), dim);
}

void spf_columns_repeat(SpfColumns *self, int count, gboolean derives)
{
    const guint width = self->len;
    for (guint i = width; i < width * count; i++) {
        SpfColumn column = g_array_index(self, SpfColumn, i - width);
        column.order += derives;
        g_array_append_val(self, column);
    }
}

void spf_columns_add_pitch(SpfColumns *self, int count)
{
    for (int number = 1; number <= count; number++) {
        const SpfColumn column = {.kind = SPF_COLUMN_PITCH, .number = number};
        g_array_append_val(self, column);
    }
}
