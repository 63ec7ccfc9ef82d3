#include "kernels/cuda/staging.h"

namespace spf
{
namespace
{

constexpr size_t SMALLEST = 256 << 10;
/* What may be in flight. Two blocks always may, however large they are. */
constexpr size_t MAX_BUSY_BYTES = 256 << 20, MAX_BUSY_BLOCKS = 64, MIN_BUSY_BLOCKS = 2;

/* An event that fails does not free its block. */
bool is_still_busy(StagingBlock &block)
{
    block.is_busy = block.is_busy && cudaEventQuery(block.event) != cudaSuccess;
    return block.is_busy;
}

} // namespace

/* The event to wait for if too much is in flight, or else null. */
cudaEvent_t Staging::find_excess()
{
    const std::lock_guard<std::mutex> hold(lock);
    size_t count = 0, bytes = 0;
    for (const StagingBlock &block : blocks) {
        count += block.is_busy;
        bytes += block.is_busy ? block.size : 0;
    }
    for (StagingBlock &block : blocks) {
        if (count < MIN_BUSY_BLOCKS || (count < MAX_BUSY_BLOCKS && bytes < MAX_BUSY_BYTES))
            break;
        if (!block.is_busy)
            continue;
        if (is_still_busy(block))
            return block.event;
        count--;
        bytes -= block.size;
    }
    return nullptr;
}

StagingBlock *Staging::take_idle(size_t size)
{
    const std::lock_guard<std::mutex> hold(lock);
    for (auto block = blocks.begin(); block != blocks.end(); ++block)
        if (!block->is_held && block->size >= size && !is_still_busy(*block)) {
            block->is_held = true;
            blocks.splice(blocks.end(), blocks, block);
            return &*block;
        }
    return nullptr;
}

StagingBlock *Staging::take(size_t bytes, SpfKernelError *error)
{
    size_t size = SMALLEST;
    while (size < bytes)
        size *= 2;
    while (const cudaEvent_t oldest = find_excess())
        if (!check(cudaEventSynchronize(oldest), "run a kernel", error))
            return nullptr;
    if (StagingBlock *block = take_idle(size))
        return block;

    cudaEvent_t event;
    void *host;
    if (!make_event(&event, error))
        return nullptr;
    if (!check(cudaHostAlloc(&host, size, 0), "get pinned host memory for a batch", error)) {
        cudaEventDestroy(event);
        return nullptr;
    }
    const std::lock_guard<std::mutex> hold(lock);
    blocks.push_back({(char *)host, size, event, true, false});
    return &blocks.back();
}

bool Staging::record(StagingBlock *block, cudaStream_t stream, SpfKernelError *error)
{
    if (!check(cudaEventRecord(block->event, stream), "record an event", error)) {
        cudaStreamSynchronize(stream);
        return false;
    }
    const std::lock_guard<std::mutex> hold(lock);
    block->is_busy = true;
    return true;
}

void Staging::give_back(StagingBlock *block)
{
    const std::lock_guard<std::mutex> hold(lock);
    block->is_held = false;
}

void Staging::clear()
{
    const std::lock_guard<std::mutex> hold(lock);
    for (const StagingBlock &block : blocks) {
        cudaFreeHost(block.host);
        cudaEventDestroy(block.event);
    }
    blocks.clear();
}

} // namespace spf
