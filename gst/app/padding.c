#include "gst/app/padding.h"

#include "gst/base/messages.h"
#include "gst/engine/memory.h"
#include "gst/engine/pass.h"
#include "kernels/context.h"

typedef struct {
    SpfBackend *device;
    gint64 dim;
    float pad_value;

    /* For a device, where everything is copied in one run. */
    SpfSharedPlan *copy;
    GArray *spans, *maps;
    float *padding;
} Packer;

static void fill(float *values, gint64 count, float value)
{
    gint64 done = MIN(count, 256);
    for (gint64 i = 0; i < done; i++)
        values[i] = value;
    for (; done < count; done *= 2)
        memcpy(values + done, values, MIN(done, count - done) * sizeof(float));
}

static void add_span(Packer *self, gpointer to, gconstpointer from, gint64 rows, gboolean on_device)
{
    const SpfSpan span = {
        .plan = spf_plan_of(self->copy),
        .input = from,
        .input_count = rows,
        .input_total = rows,
        .output = to,
        .output_count = rows,
        .input_on_device = on_device,
        .output_on_device = true,
    };
    if (rows)
        g_array_append_val(self->spans, span);
}

static gboolean add_rows(Packer *self, float *to, GstBuffer *buffer, gint64 rows)
{
    const gsize size = rows * self->dim * sizeof(float);
    gpointer address;
    GstMapInfo map;
    if (!self->device)
        return gst_buffer_extract(buffer, 0, to, size) == size;
    if (spf_buffer_device(buffer, &address) == self->device) {
        add_span(self, to, address, rows, TRUE);
        return TRUE;
    }
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return FALSE;
    g_array_append_val(self->maps, map);
    add_span(self, to, map.data, rows, FALSE);
    return TRUE;
}

static gboolean add_pieces(Packer *self, const SpfBatch *batch, const GArray *pieces,
                           GError **error)
{
    const gint64 frames = batch->shape[1];
    gint64 row = 0;
    for (guint i = 0; i < pieces->len; i++) {
        const SpfPiece *piece = &g_array_index(pieces, SpfPiece, i);
        float *item = (float *)batch->data + piece->item * frames * self->dim;
        const gint64 rows =
            (gint64)(gst_buffer_get_size(piece->buffer) / sizeof(float)) / self->dim;
        if (!add_rows(self, item + row * self->dim, piece->buffer, rows))
            return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
        row += rows;
        if (i + 1 < pieces->len && piece[1].item == piece->item)
            continue;
        if (self->device)
            add_span(self, item + row * self->dim, self->padding, frames - row, FALSE);
        else
            fill(item + row * self->dim, (frames - row) * self->dim, self->pad_value);
        row = 0;
    }
    return TRUE;
}

static void unmap(gpointer data)
{
    GstMapInfo *map = data;
    gst_memory_unmap(map->memory, map);
    gst_memory_unref(map->memory);
}

gboolean spf_pad_batch(const SpfBatch *batch, SpfBackend *device, const GArray *pieces,
                       float pad_value, GError **error)
{
    const gint64 dim = batch->shape[2];
    if (!device)
        return add_pieces(&(Packer){NULL, dim, pad_value}, batch, pieces, error);

    /* A splice without context is a copy. */
    SpfKernelError cause;
    g_autoptr(GBytes) copy =
        spf_plan_share(spf_splice_plan((int)dim, 0, 0, 1, &cause), &cause, error);
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(SpfSpan));
    g_autoptr(GArray) maps = g_array_new(FALSE, FALSE, sizeof(GstMapInfo));
    g_autofree float *padding = g_new(float, batch->shape[1] * dim);
    g_array_set_clear_func(maps, unmap);
    fill(padding, batch->shape[1] * dim, pad_value);

    Packer packer = {device, dim, pad_value, copy, spans, maps, padding};
    return copy && add_pieces(&packer, batch, pieces, error) &&
           (device->run(device, (SpfSpan *)spans->data, spans->len, &cause) ||
            spf_throw_kernel(error, SPF_ERROR_FAILED, &cause));
}
