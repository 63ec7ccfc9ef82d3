#include "gst/app/padding.h"

#include "gst/engine/memory.h"
#include "gst/engine/plans.h"
#include "gst/system/bytes.h"
#include "kernels/context.h"

static void fill(float *values, gint64 count, float value)
{
    gint64 done = MIN(count, 256);
    for (gint64 i = 0; i < done; i++)
        values[i] = value;
    for (; done < count; done *= 2)
        memcpy(values + done, values, MIN(done, count - done) * sizeof(float));
}

static gint64 rows_of(const SpfPadding *padding, GstBuffer *buffer)
{
    const gsize size = buffer ? gst_buffer_get_size(buffer) : 0;
    return MIN((gint64)(size / sizeof(float)) / padding->dim, padding->rows);
}

static gboolean pad_on_host(const SpfPadding *padding, const GPtrArray *buffers, GError **error)
{
    for (guint i = 0; i < buffers->len; i++) {
        float *place = padding->data + i * padding->rows * padding->dim;
        const gint64 count = rows_of(padding, buffers->pdata[i]) * padding->dim;
        const gsize size = count * sizeof(float);
        if (size && gst_buffer_extract(buffers->pdata[i], 0, place, size) != size)
            return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
        fill(place + count, padding->rows * padding->dim - count, padding->value);
    }
    return TRUE;
}

static void add_copy(GArray *spans, const SpfPlan *plan, gpointer to, gconstpointer from,
                     gint64 rows, gboolean from_device)
{
    const SpfSpan span = {.plan = plan,
                          .input = from,
                          .input_count = rows,
                          .input_total = rows,
                          .output = to,
                          .output_count = rows,
                          .input_on_device = from_device,
                          .output_on_device = true};
    if (rows)
        g_array_append_val(spans, span);
}

static void unmap(gpointer data)
{
    GstMapInfo *map = data;
    gst_memory_unmap(map->memory, map);
    gst_memory_unref(map->memory);
}

/* Everything is copied in one run of a splice without context. */
static gboolean pad_on_device(const SpfPadding *padding, const GPtrArray *buffers, GError **error)
{
    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) copy =
        spf_plan_share(spf_splice_plan((int)padding->dim, 0, 0, 1, &cause), &cause, error);
    if (!copy)
        return FALSE;
    g_autoptr(GArray) spans = g_array_new(FALSE, FALSE, sizeof(SpfSpan));
    g_autoptr(GArray) maps = g_array_new(FALSE, FALSE, sizeof(GstMapInfo));
    g_autofree float *filler =
        spf_allocate(sizeof(float) * padding->rows * padding->dim, "padding", error);
    if (!filler)
        return FALSE;
    g_array_set_clear_func(maps, unmap);
    fill(filler, padding->rows * padding->dim, padding->value);

    for (guint i = 0; i < buffers->len; i++) {
        GstBuffer *buffer = buffers->pdata[i];
        float *place = padding->data + i * padding->rows * padding->dim;
        const gint64 rows = rows_of(padding, buffer);
        gpointer from = NULL;
        const gboolean from_device = rows && spf_buffer_device(buffer, &from) == padding->device;
        if (rows && !from_device) {
            GstMapInfo map;
            if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
                return FALSE;
            g_array_append_val(maps, map);
            from = map.data;
        }
        add_copy(spans, spf_plan_of(copy), place, from, rows, from_device);
        add_copy(spans, spf_plan_of(copy), place + rows * padding->dim, filler,
                 padding->rows - rows, FALSE);
    }
    if (!padding->device->run(padding->device, (SpfSpan *)spans->data, spans->len, &cause))
        return spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
    return TRUE;
}

gboolean spf_pad(const SpfPadding *padding, const GPtrArray *buffers, GError **error)
{
    return (padding->device ? pad_on_device : pad_on_host)(padding, buffers, error);
}
