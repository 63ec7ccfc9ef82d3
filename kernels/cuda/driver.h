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

/* The rest of this file needs it to have found no problem. */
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

    /* Records an event behind the work of every stream in the context, which must be current. CUDA
     * ends any graph capture on the card for this, so no thread of ours may call it. */
    bool record_all(cudaEvent_t event, SpfKernelError *error) const;

    /* Makes the context current for a while. It also exempts the thread from the ban on calls such
     * as cudaMalloc() while the program captures a graph, since a banned call ends the capture. */
    class Use
    {
      public:
        explicit Use(const Context &context);
        Use(const Use &) = delete;
        ~Use();

      private:
        bool pushed, relaxed;
        CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    };

  private:
    CUdevice device = 0;
    CUcontext context = nullptr;
};

/* Whether a call succeeded. If not, the error says "failed to" and then `action`. */
bool check(cudaError_t status, const char *action, SpfKernelError *error);

/* An event that a waiting thread sleeps on. It would spin in cudaStreamSynchronize(). */
bool make_event(cudaEvent_t *event, SpfKernelError *error);

} // namespace spf
