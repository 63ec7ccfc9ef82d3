/* GstMemory that lives on a device. Any element can map it, which downloads it once. */
#include "gst/engine/memory.h"

#include "gst/engine/backends.h"
#include "gst/system/log.h"

#define MEMORY_TYPE "SpeechCuda"

typedef struct {
    GstMemory memory;
    SpfBackend *backend;
    gpointer address;
    GMutex lock;
    gpointer host;
    gboolean stale; /* the host's copy has been written to */
} DeviceMemory;

G_DECLARE_FINAL_TYPE(SpfDeviceAllocator, spf_device_allocator, SPF, DEVICE_ALLOCATOR, GstAllocator)
struct _SpfDeviceAllocator {
    GstAllocator parent;
};
G_DEFINE_FINAL_TYPE(SpfDeviceAllocator, spf_device_allocator, GST_TYPE_ALLOCATOR)

static DeviceMemory *root_of(GstMemory *memory)
{
    return (DeviceMemory *)(memory->parent ? memory->parent : memory);
}

static gpointer map(GstMemory *memory, gsize size, GstMapFlags flags)
{
    DeviceMemory *self = root_of(memory);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    SpfKernelError error;
    if (!self->host && spf_cuda_check_process(NULL)) {
        self->host = g_try_malloc(memory->maxsize);
        if (self->host && !self->backend->download(self->backend, self->host, self->address,
                                                   memory->maxsize, &error)) {
            spf_info(SPF_LOG_ENGINE, "cannot download a buffer: %s", error.message);
            g_clear_pointer(&self->host, g_free);
        }
    }
    if (flags & GST_MAP_WRITE)
        g_atomic_int_set(&self->stale, TRUE);
    return self->host;
}

static void unmap(GstMemory *memory)
{
}

static GstMemory *share(GstMemory *memory, gssize offset, gssize size)
{
    DeviceMemory *part = g_new0(DeviceMemory, 1);
    gst_memory_init(&part->memory, GST_MEMORY_FLAG_READONLY, memory->allocator,
                    &root_of(memory)->memory, memory->maxsize, 0, memory->offset + offset,
                    size < 0 ? memory->size - offset : (gsize)size);
    return &part->memory;
}

static void free_memory(GstAllocator *allocator, GstMemory *memory)
{
    g_autofree DeviceMemory *self = (DeviceMemory *)memory;
    if (!self->backend)
        return;
    if (spf_cuda_check_process(NULL))
        self->backend->release(self->backend, self->address);
    g_mutex_clear(&self->lock);
    g_free(self->host);
}

static void spf_device_allocator_class_init(SpfDeviceAllocatorClass *class)
{
    GST_ALLOCATOR_CLASS(class)->free = free_memory;
}

static void spf_device_allocator_init(SpfDeviceAllocator *self)
{
    GstAllocator *allocator = GST_ALLOCATOR(self);
    allocator->mem_type = MEMORY_TYPE;
    allocator->mem_map = map;
    allocator->mem_unmap = unmap;
    allocator->mem_share = share;
    GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

static gpointer make_allocator(gpointer unused)
{
    return gst_object_ref_sink(g_object_new(spf_device_allocator_get_type(), NULL));
}

GstBuffer *spf_device_buffer_wrap(SpfBackend *backend, gsize size, gpointer address)
{
    static GOnce once = G_ONCE_INIT;
    DeviceMemory *self = g_new0(DeviceMemory, 1);
    gst_memory_init(&self->memory, 0, g_once(&once, make_allocator, NULL), NULL, size, 0, 0, size);
    self->backend = backend;
    self->address = address;
    g_mutex_init(&self->lock);
    GstBuffer *buffer = gst_buffer_new();
    gst_buffer_append_memory(buffer, &self->memory);
    return buffer;
}

GstBuffer *spf_device_buffer_new(SpfBackend *backend, gsize size, gpointer *address)
{
    if (!backend->allocate || !(*address = backend->allocate(backend, size)))
        return NULL;
    return spf_device_buffer_wrap(backend, size, *address);
}

SpfBackend *spf_buffer_device(GstBuffer *buffer, gpointer *address)
{
    GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
    if (!memory || !gst_memory_is_type(memory, MEMORY_TYPE) ||
        g_atomic_int_get(&root_of(memory)->stale))
        return NULL;
    if (address)
        *address = (char *)root_of(memory)->address + memory->offset;
    return root_of(memory)->backend;
}
