/* Pinned memory for copies on streams that are not ours, and that nothing here waits for. A block
 * is used again only when the event after its last copy is done. The context must be current. */
#pragma once

#include "kernels/cuda/driver.h"

#include <list>
#include <mutex>

namespace spf
{

struct StagingBlock {
    char *host;
    size_t size;
    cudaEvent_t event;
    bool is_held;
    bool is_busy; /* its event has been recorded, and is not known to be done */
};

/* It keeps its blocks, because to free one may wait for the whole card. Any thread may use it. */
class Staging
{
  public:
    /* Null on failure. It waits only if the caller has run very far ahead of the card. */
    StagingBlock *take(size_t bytes, SpfKernelError *error);
    /* Says that the stream's work so far uses the block. */
    bool record(StagingBlock *block, cudaStream_t stream, SpfKernelError *error);
    void give_back(StagingBlock *block);
    /* For a back end that is closed. No block may be held or busy. */
    void clear();

  private:
    cudaEvent_t find_excess();
    StagingBlock *take_idle(size_t size);

    std::mutex lock;
    std::list<StagingBlock> blocks; /* in the order in which they were last taken */
};

} // namespace spf
