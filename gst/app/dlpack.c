/* Hands a batch to another library, as a DLPack tensor. The batch is complete before
 * anyone sees it, and the back end waits for all streams before it uses the memory again, so the
 * consumer's stream does not matter. */
#include "gst/app/batch.h"
#include "gst/system/fork.h"

#include <dlfcn.h>

#define DEVICE_CPU 1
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
    gint64 sizes[3], steps[3];
};

static void delete_tensor(Tensor *self)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    gst_buffer_unref(self->buffer);
    g_free(self);
}

gpointer speechfeat_batch_to_dlpack(const SpeechfeatBatch *batch, gintptr stream)
{
    if (!batch->buffer)
        return NULL;
    const gint64 *shape = batch->shape;
    Tensor *self = g_new(Tensor, 1);
    *self = (Tensor){
        .data = batch->data,
        .device_type = batch->device >= 0 ? DEVICE_CUDA : DEVICE_CPU,
        .device = MAX(batch->device, 0),
        .dimensions = 3,
        .type = TYPE_FLOAT,
        .bits = 32,
        .lanes = 1,
        .shape = self->sizes,
        .strides = self->steps,
        .manager = self,
        .deleter = delete_tensor,
        .buffer = gst_buffer_ref(batch->buffer),
        .sizes = {shape[0], shape[1], shape[2]},
        .steps = {shape[1] * shape[2], shape[2], 1},
    };
    return self;
}

/* Python's functions are looked up, so that one build serves every version and needs none. */
void speechfeat_dlpack_capsule_free(gpointer capsule)
{
    int (*is_valid)(gpointer capsule, const char *name);
    gpointer (*get_pointer)(gpointer capsule, const char *name);
    *(gpointer *)&is_valid = dlsym(RTLD_DEFAULT, "PyCapsule_IsValid");
    *(gpointer *)&get_pointer = dlsym(RTLD_DEFAULT, "PyCapsule_GetPointer");
    /* A consumer renames the capsule, and then calls the deleter itself. */
    if (is_valid && get_pointer && is_valid(capsule, CAPSULE_NAME))
        delete_tensor(get_pointer(capsule, CAPSULE_NAME));
}
