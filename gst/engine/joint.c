#include "gst/engine/joint.h"

#include "gst/engine/memory.h"

void spf_joint_clear(SpfJoint *self)
{
    spf_bytes_clear(&self->left.rows);
    spf_bytes_clear(&self->right.rows);
}

gboolean spf_joint_add(SpfJointSide *side, GstBuffer *buffer, GError **error)
{
    g_autoptr(GstBuffer) owned = buffer;
    return !owned || spf_buffer_append_to(owned, &side->rows, "rows to join", error);
}

static void move_rows(SpfJointSide *side, gsize count, guint8 *to, gsize stride)
{
    for (gsize t = 0; t < count; t++)
        memcpy(to + t * stride, side->rows.data + t * side->row_size, side->row_size);
    spf_bytes_drop_first(&side->rows, count * side->row_size);
}

gboolean spf_joint_take(SpfJoint *self, gboolean kept, GstBuffer **rows, GError **error)
{
    const gsize count = MIN(self->left.rows.size / self->left.row_size,
                            self->right.rows.size / self->right.row_size);
    const gsize stride = self->left.row_size + self->right.row_size;
    gpointer data;
    *rows = NULL;
    if (!count)
        return TRUE;
    *rows = (kept ? spf_buffer_new_exact : spf_buffer_new)(count * stride, &data, error);
    if (!*rows)
        return FALSE;
    move_rows(&self->left, count, data, stride);
    move_rows(&self->right, count, (guint8 *)data + self->left.row_size, stride);
    return TRUE;
}

gint64 spf_joint_waiting(const SpfJoint *self)
{
    return (gint64)MAX(self->left.rows.size / self->left.row_size,
                       self->right.rows.size / self->right.row_size);
}
