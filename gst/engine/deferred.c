#include "gst/engine/deferred.h"

#include "gst/system/log.h"

/* The memory is read-only, so whoever wants to write to it makes a copy. */
typedef struct {
    GstMemory memory;
    GMutex lock;
    SpfComputeFunc compute;
    gpointer data; /* NULL once it has been used */
    GDestroyNotify free_data;

    GstBuffer *result;
    GError *error;
    GstMapInfo map; /* of the result, from the first mapping on */
} DeferredMemory;

G_DECLARE_FINAL_TYPE(SpfDeferredAllocator, spf_deferred_allocator, SPF, DEFERRED_ALLOCATOR,
                     GstAllocator)
struct _SpfDeferredAllocator {
    GstAllocator parent;
};
G_DEFINE_FINAL_TYPE(SpfDeferredAllocator, spf_deferred_allocator, GST_TYPE_ALLOCATOR)

/* Under the lock. */
static gboolean compute_once(DeferredMemory *self)
{
    if (self->data) {
        self->result = self->compute(self->data, &self->error);
        self->free_data(g_steal_pointer(&self->data));
    }
    return self->result != NULL;
}

static gpointer map(GstMemory *memory, gsize size, GstMapFlags flags)
{
    DeferredMemory *self = (DeferredMemory *)memory;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!compute_once(self)) {
        spf_info(SPF_LOG_ENGINE, "cannot compute a buffer: %s", self->error->message);
        return NULL;
    }
    if (!self->map.memory && !gst_buffer_map(self->result, &self->map, GST_MAP_READ))
        return NULL;
    return self->map.data;
}

static void unmap(GstMemory *memory)
{
}

static void free_memory(GstAllocator *allocator, GstMemory *memory)
{
    g_autofree DeferredMemory *self = (DeferredMemory *)memory;
    if (self->data)
        self->free_data(self->data);
    if (self->map.memory)
        gst_buffer_unmap(self->result, &self->map);
    gst_clear_buffer(&self->result);
    g_clear_error(&self->error);
    g_mutex_clear(&self->lock);
}

static void spf_deferred_allocator_class_init(SpfDeferredAllocatorClass *class)
{
    GST_ALLOCATOR_CLASS(class)->free = free_memory;
}

static void spf_deferred_allocator_init(SpfDeferredAllocator *self)
{
    GstAllocator *allocator = GST_ALLOCATOR(self);
    allocator->mem_type = "SpeechDeferred";
    allocator->mem_map = map;
    allocator->mem_unmap = unmap;
    GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

static gpointer make_allocator(gpointer unused)
{
    return gst_object_ref_sink(g_object_new(spf_deferred_allocator_get_type(), NULL));
}

GstBuffer *spf_deferred_buffer_new(gsize size, SpfComputeFunc compute, gpointer data,
                                   GDestroyNotify free_data)
{
    static GOnce once = G_ONCE_INIT;
    DeferredMemory *self = g_new0(DeferredMemory, 1);
    gst_memory_init(&self->memory, GST_MEMORY_FLAG_READONLY | GST_MEMORY_FLAG_NO_SHARE,
                    g_once(&once, make_allocator, NULL), NULL, size, 0, 0, size);
    g_mutex_init(&self->lock);
    self->compute = compute;
    self->data = data;
    self->free_data = free_data;
    GstBuffer *buffer = gst_buffer_new();
    gst_buffer_append_memory(buffer, &self->memory);
    return buffer;
}

gboolean spf_buffer_is_deferred(GstBuffer *buffer)
{
    if (!buffer || gst_buffer_n_memory(buffer) != 1)
        return FALSE;
    const GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    return memory->allocator->mem_map == map && memory->size == memory->maxsize;
}

gboolean spf_buffer_compute(GstBuffer **buffer, GError **error)
{
    if (!spf_buffer_is_deferred(*buffer))
        return TRUE;
    DeferredMemory *self = (DeferredMemory *)gst_buffer_peek_memory(*buffer, 0);
    g_mutex_lock(&self->lock);
    const gboolean ok = compute_once(self);
    g_mutex_unlock(&self->lock);
    if (!ok) {
        g_propagate_error(error, g_error_copy(self->error));
        return FALSE;
    }
    gst_buffer_replace(buffer, self->result);
    return TRUE;
}
