/* What the module exports, and how the library finds it. */
#pragma once

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/program.h"

SPF_BEGIN_DECLS

#define SPF_CUDA_MODULE_FILE "libspeechfeat-cuda.so"
#define SPF_CUDA_MODULE_SYMBOL "spf_cuda_exports"

typedef struct {
    const char *version; /* of speechfeat: plans and spans cross over as they lie in memory */
    void (*info)(SpfCudaInfo *info);
    bool (*cufft)(int *version, SpfKernelError *error);
    /* The size of the cuFFT transform that a plan needs, or 0. */
    int (*cufft_size)(const SpfPlan *plan);
    /* The rest needs an info() without problems, and an index below its count. */
    bool (*card)(int index, SpfCudaCard *card, SpfKernelError *error);
    int64_t (*free_memory)(int index); /* without making a context; -1 if unknown */
    SpfBackend *(*open)(int index, size_t memory_cap, SpfKernelError *error);
    void (*close)(SpfBackend *backend);
    const char *(*model)(SpfBackend *backend);
    void (*raise_cap)(SpfBackend *backend, size_t memory_cap);
    bool (*make_transform)(SpfBackend *backend, int fft_size, SpfKernelError *error);
    bool (*upload)(SpfBackend *backend, void *memory, const void *host, size_t bytes,
                   SpfKernelError *error);
    void (*expect_batches)(SpfBackend *backend, int change);
    bool (*lend)(SpfBackend *backend, size_t bytes, void **memory, SpfKernelError *error);
    bool (*recall)(SpfBackend *backend, bool needed, SpfKernelError *error);
    SpfProgramFunctions programs;
} SpfCudaModule;

/* NULL if it cannot be opened, and spf_cuda_info() then says why. */
const SpfCudaModule *spf_cuda_module(void);

SPF_END_DECLS
