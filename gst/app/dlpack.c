/* Hands a batch on a device to another library, as a DLPack tensor. The batch is complete before
 * anyone sees it, so the consumer's stream matters only when the memory comes back. */
#include "gst/app/fence.h"
#include "gst/app/python.h"
#include "gst/base/messages.h"
#include "gst/engine/memory.h"
#include "gst/system/pool.h"

#define DEVICE_CUDA 2
#define TYPE_FLOAT 2
#define CAPSULE_NAME "dltensor"

typedef struct Tensor Tensor;
struct Tensor {
    /* The layout of DLManagedTensor. */
    gpointer data;
    gint32 device_type, device;
    gint32 dimensions;
    guint8 type, bits;
    guint16 lanes;
    gint64 *shape, *strides;
    guint64 byte_offset;
    gpointer manager;
    void (*deleter)(Tensor *self);

    GstBuffer *buffer;
    gpointer stream;
    gint64 sizes[3], steps[3];
};

static int (*capsule_is_valid)(gpointer capsule, const char *name);
static gpointer (*capsule_get_pointer)(gpointer capsule, const char *name);

gboolean speechfeat_private_batch_download(GstBuffer *buffer, float *values, GError **error)
{
    gpointer address;
    SpfBackend *backend = spf_buffer_device(buffer, &address);
    SpfKernelError cause;
    return backend->download(backend, values, address, gst_buffer_get_size(buffer), &cause) ||
           spf_throw_kernel(error, SPF_ERROR_FAILED, &cause);
}

static void delete_tensor(Tensor *self)
{
    /* CUDA does not survive a fork. */
    if (spf_check_process(NULL))
        spf_fence_release(self->buffer, self->device, self->stream);
    g_free(self);
}

gpointer speechfeat_private_dlpack_new(const SpfBatch *batch, int device, gintptr stream)
{
    const gint64 *shape = batch->shape;
    Tensor *self = g_new(Tensor, 1);
    *self = (Tensor){
        .data = batch->data,
        .device_type = DEVICE_CUDA,
        .device = device,
        .dimensions = 3,
        .type = TYPE_FLOAT,
        .bits = 32,
        .lanes = 1,
        .shape = self->sizes,
        .strides = self->steps,
        .manager = self,
        .deleter = delete_tensor,
        .buffer = gst_buffer_ref(batch->buffer),
        .stream = (gpointer)stream,
        .sizes = {shape[0], shape[1], shape[2]},
        .steps = {shape[1] * shape[2], shape[2], 1},
    };
    return self;
}

/* A consumer renames the capsule, and then calls the deleter itself. This is in C because a capsule
 * may be destroyed while an exception is pending, when no Python code may run. */
static void destroy_capsule(gpointer capsule)
{
    if (capsule_is_valid(capsule, CAPSULE_NAME))
        delete_tensor(capsule_get_pointer(capsule, CAPSULE_NAME));
}

gpointer speechfeat_private_dlpack_destructor(gpointer is_valid, gpointer get_pointer)
{
    *(gpointer *)&capsule_is_valid = is_valid;
    *(gpointer *)&capsule_get_pointer = get_pointer;
    return destroy_capsule;
}
