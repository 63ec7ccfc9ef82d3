/* Copies on the card of the plans that programs use again and again. They are known by their bytes,
 * so a line that is built anew finds them too. The context must be current. Any thread may use it.
 */
#pragma once

#include "kernels/kernel.h"

#include <cuda_runtime.h>
#include <mutex>
#include <string>
#include <vector>

namespace spf
{

/* Where a plan lies in a program's pinned block. */
struct PlanToCache {
    size_t offset, size;
};

/* Nothing leaves it, because no one knows which streams still read a plan. Once it is full, other
 * plans go up with every program. Like cuFFT's tables, it does not count towards the cap. */
class PlanCache
{
  public:
    /* Null until the copy is complete, so that any stream may read it without waiting. */
    const SpfPlan *find(const SpfPlan *plan);
    /* Starts a copy from pinned memory, if the plan is new and there is room. */
    void add(const SpfPlan *plan, cudaStream_t stream);

  private:
    struct Entry {
        std::string bytes;
        char *device;
        cudaEvent_t copied;
        bool is_complete;
    };

    Entry *look_up(const SpfPlan *plan);

    std::mutex lock;
    std::vector<Entry> entries;
    void *block = nullptr;
    size_t used = 0;
};

} // namespace spf
