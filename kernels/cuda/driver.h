/* The driver, its cards and their contexts.
 *
 * The process may hold other users of CUDA, such as PyTorch. So contexts are retained and released
 * rather than reset, and a thread gets back the context that it came with. */
#pragma once

#include "kernels/cuda/cuda.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

namespace spf
{

template <typename Function> bool find_function(void *library, const char *name, Function *function)
{
    *function = (Function)dlsym(library, name);
    return *function != nullptr;
}

/* Fills in everything but cuFFT. The rest of this file needs it to have found no problem. */
void open_driver(SpfCudaInfo *info);

/* A hold on the primary context of a card. */
class Context
{
  public:
    Context() = default;
    Context(const Context &) = delete;
    ~Context();

    /* Describes the card as far as it can, even if it fails. */
    bool open(int index, SpfCudaCard *card, SpfKernelError *error);

    /* Makes the context current for a while. */
    class Use
    {
      public:
        explicit Use(const Context &context);
        Use(const Use &) = delete;
        ~Use();

      private:
        bool pushed;
    };

  private:
    CUdevice device = 0;
    CUcontext context = nullptr;
};

/* Whether a call succeeded. If not, the error says "failed to" and then `action`. */
bool check(cudaError_t status, const char *action, SpfKernelError *error);

} // namespace spf
