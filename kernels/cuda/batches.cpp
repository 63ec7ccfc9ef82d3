#include "kernels/cuda/batches.h"

namespace spf
{
namespace
{

/* Fences are rare: one is due when a quarter of the room, or this many blocks, have come back. */
constexpr size_t MOST_RETURNED = 64;

} // namespace

Batches::Batches(const Context &card, Memory &shared_memory, Slots &shared_slots)
    : context(card), memory(shared_memory), slots(shared_slots)
{
}

/* Only an event that is known to be done frees its blocks. */
bool Batches::pass_fences(bool wait, SpfKernelError *error)
{
    std::unique_lock<std::mutex> hold(lock);
    while (!fences.empty()) {
        cudaEvent_t event = fences.front().event;
        hold.unlock();
        const cudaError_t status = wait ? cudaEventSynchronize(event) : cudaEventQuery(event);
        if (status != cudaSuccess)
            return status == cudaErrorNotReady ||
                   check(status, "wait for a batch's readers", error);
        cudaEventDestroy(event);
        hold.lock();
        for (const Block &block : fences.front().blocks)
            idle.emplace(block.size, block.start);
        fences.pop_front();
    }
    return true;
}

/* The smallest idle block that will do, or else a new one. A batch of at most half the room never
 * gets more than half, so that the next one fits beside it. */
cudaError_t Batches::find(size_t bytes, Block *block)
{
    const size_t half = memory.room_for_batches() / 2;
    const auto fitting = idle.lower_bound(bytes);
    if (fitting == idle.end() || (bytes <= half && fitting->first > half)) {
        block->size = bytes;
        return memory.take_for_batch(bytes, &block->start);
    }
    *block = {fitting->second, fitting->first};
    idle.erase(fitting);
    return cudaSuccess;
}

void Batches::free_idle()
{
    for (const auto &[size, start] : idle)
        memory.give_back_batch(start, size);
    idle.clear();
}

bool Batches::lend(size_t bytes, void **start, SpfKernelError *error)
{
    const std::lock_guard<std::mutex> alone(lending);
    const Context::Use use(context);
    Block block;
    *start = nullptr;
    if (!pass_fences(false, error))
        return false;
    cudaError_t status = find(bytes, &block);
    if (status == cudaErrorMemoryAllocation) {
        if (!pass_fences(true, error))
            return false;
        status = find(bytes, &block);
    }
    if (status == cudaErrorMemoryAllocation) {
        free_idle();
        status = find(bytes, &block);
    }
    /* Work can do with less than it has taken. */
    if (status == cudaErrorMemoryAllocation && bytes <= memory.left_for_batches()) {
        Slot *slot = slots.take_alone(memory);
        status = find(bytes, &block);
        slots.give_back(slot);
    }
    if (status != cudaSuccess)
        return status == cudaErrorMemoryAllocation || check(status, "allocate a batch", error);

    const std::lock_guard<std::mutex> hold(lock);
    held[block.start] = block.size;
    *start = block.start;
    return true;
}

bool Batches::take_back(void *start)
{
    const std::lock_guard<std::mutex> hold(lock);
    const auto block = held.find((char *)start);
    if (block == held.end())
        return false;
    returned.push_back({block->first, block->second});
    held.erase(block);
    return true;
}

bool Batches::recall(bool needed, SpfKernelError *error)
{
    const size_t room = memory.room_for_batches();
    std::unique_lock<std::mutex> hold(lock);
    size_t bytes = 0;
    for (const Block &block : returned)
        bytes += block.size;
    if (returned.empty() || (!needed && bytes < room / 4 && returned.size() < MOST_RETURNED))
        return true;
    Fence fence = {nullptr, {}};
    fence.blocks.swap(returned);
    hold.unlock();

    const Context::Use use(context);
    const bool ok = make_event(&fence.event, error) && context.record_all(fence.event, error);
    if (!ok && fence.event)
        cudaEventDestroy(fence.event);
    hold.lock();
    if (ok)
        fences.push_back(std::move(fence));
    else
        returned.insert(returned.end(), fence.blocks.begin(), fence.blocks.end());
    return ok;
}

bool Batches::holds(const void *start, size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    return lies_in(held, start, bytes);
}

} // namespace spf
