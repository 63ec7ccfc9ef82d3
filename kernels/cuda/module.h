/* What the module exports, and how the library finds it. */
#pragma once

#include "kernels/cuda/cuda.h"

SPF_BEGIN_DECLS

#define SPF_CUDA_MODULE_FILE "libspeechfeat-cuda.so"
#define SPF_CUDA_MODULE_SYMBOL "spf_cuda_exports"

typedef struct {
    const char *version; /* of speechfeat: plans and spans cross over as they lie in memory */
    void (*info)(SpfCudaInfo *info);
    /* The rest needs an info() without problems, and an index below its count. */
    bool (*card)(int index, SpfCudaCard *card, SpfKernelError *error);
    SpfBackend *(*open)(int index, size_t memory_cap, SpfKernelError *error);
    void (*close)(SpfBackend *backend);
    void (*raise_cap)(SpfBackend *backend, size_t memory_cap);
    bool (*upload)(SpfBackend *backend, void *memory, const void *host, size_t bytes,
                   SpfKernelError *error);
    void *(*pinned_allocate)(SpfBackend *backend, size_t bytes);
    void (*pinned_free)(SpfBackend *backend, void *host);
} SpfCudaModule;

/* NULL if it cannot be opened, and spf_cuda_info() then says why. */
const SpfCudaModule *spf_cuda_module(void);

SPF_END_DECLS
