/* Hands a batch to another library, as a DLPack tensor. The batch is complete before
 * anyone sees it, and the back end waits for all streams before it uses the memory again, so the
 * consumer's stream does not matter. */
#include "gst/app/dlpack.h"

#include "gst/app/batch.h"
#include "gst/system/fork.h"

#include <dlfcn.h>

#define CAPSULE_NAME "dltensor"

typedef struct ManagedTensor ManagedTensor;
struct ManagedTensor {
    /* The layout of DLManagedTensor. */
    SpfTensor tensor;
    gpointer manager;
    void (*deleter)(ManagedTensor *self);

    GstBuffer *buffer;
    gint64 sizes[3], steps[3];
};

static void delete_tensor(ManagedTensor *self)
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
    ManagedTensor *self = g_new(ManagedTensor, 1);
    *self = (ManagedTensor){
        .tensor = {.data = batch->data,
                   .device_type = batch->device >= 0 ? SPF_DLPACK_CUDA : SPF_DLPACK_CPU,
                   .device = MAX(batch->device, 0),
                   .dimensions = 3,
                   .type = SPF_DLPACK_FLOAT,
                   .bits = 32,
                   .lanes = 1,
                   .shape = self->sizes,
                   .strides = self->steps},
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
