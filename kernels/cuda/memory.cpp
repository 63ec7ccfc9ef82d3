#include "kernels/cuda/memory.h"

#include "kernels/cuda/watch.h"

#include <algorithm>

namespace spf
{
namespace
{

constexpr size_t ALIGNMENT = 256, LARGEST_USUAL_SLAB = 32 << 20;

size_t block_size(size_t bytes)
{
    return spf_round_up(std::max<size_t>(bytes, 1) + GUARD_BYTES, ALIGNMENT);
}

size_t less(size_t amount, size_t taken)
{
    return amount - std::min(amount, taken);
}

/* Fails unless the card would still have `spared` bytes free. */
cudaError_t from_driver(size_t bytes, size_t spared, char **memory)
{
    size_t unused = SIZE_MAX, total;
    void *start;
    cudaError_t status = spared ? cudaMemGetInfo(&unused, &total) : cudaSuccess;
    if (status == cudaSuccess)
        status =
            bytes <= less(unused, spared) ? cudaMalloc(&start, bytes) : cudaErrorMemoryAllocation;
    *memory = status == cudaSuccess ? (char *)start : nullptr;
    return status;
}

} // namespace

bool lies_in(const Ranges &ranges, const void *start, size_t bytes)
{
    const auto after = ranges.upper_bound((char *)start);
    return after != ranges.begin() &&
           (uintptr_t)start + bytes <=
               (uintptr_t)std::prev(after)->first + std::prev(after)->second;
}

Memory::Memory(const Context &card, size_t bytes) : context(card), limit(bytes)
{
}

size_t Memory::cap()
{
    const std::lock_guard<std::mutex> hold(lock);
    return limit;
}

void Memory::raise_cap(size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    limit = std::max(limit, bytes);
}

size_t Memory::share() const
{
    return std::max(limit / 4, SPF_CUDA_LEAST_MEMORY);
}

size_t Memory::working_share()
{
    const std::lock_guard<std::mutex> hold(lock);
    return share();
}

/* What neither slabs nor batches may take. */
size_t Memory::least_work() const
{
    return std::max(share() / 8, SPF_CUDA_LEAST_MEMORY);
}

cudaError_t Memory::take_under_cap(size_t bytes, size_t spared, char **memory)
{
    cudaError_t status;
    *memory = nullptr;
    do
        status = bytes <= less(limit - working - resident - lent, spared)
                     ? from_driver(bytes, spared, memory)
                     : cudaErrorMemoryAllocation;
    while (status == cudaErrorMemoryAllocation && drop_empty_slabs());
    return status;
}

cudaError_t Memory::take(size_t bytes, char **memory)
{
    const std::lock_guard<std::mutex> hold(lock);
    const cudaError_t status = take_under_cap(bytes, 0, memory);
    if (status == cudaSuccess)
        working += bytes;
    return status;
}

void Memory::give_back(char *memory, size_t bytes)
{
    if (!memory)
        return;
    cudaFree(memory);
    const std::lock_guard<std::mutex> hold(lock);
    working -= bytes;
}

size_t Memory::batch_room_left() const
{
    return less(limit - share(), lent);
}

size_t Memory::room_for_batches()
{
    const std::lock_guard<std::mutex> hold(lock);
    return limit - share();
}

size_t Memory::left_for_batches()
{
    const std::lock_guard<std::mutex> hold(lock);
    return batch_room_left();
}

void Memory::expect_batches(int change)
{
    const std::lock_guard<std::mutex> hold(lock);
    expecting += change;
}

cudaError_t Memory::take_for_batch(size_t bytes, char **memory)
{
    const std::lock_guard<std::mutex> hold(lock);
    if (bytes > batch_room_left())
        return cudaErrorMemoryAllocation;
    const cudaError_t status = take_under_cap(bytes, less(least_work(), working), memory);
    if (status == cudaSuccess)
        lent += bytes;
    return status;
}

void Memory::give_back_batch(char *memory, size_t bytes)
{
    cudaFree(memory);
    const std::lock_guard<std::mutex> hold(lock);
    lent -= bytes;
}

/* The first gap that is large enough. */
char *Memory::cut(size_t bytes)
{
    for (auto &[start, slab] : slabs)
        for (const auto [gap, size] : slab.gaps)
            if (size >= bytes) {
                slab.gaps.erase(gap);
                if (size > bytes)
                    slab.gaps[gap + bytes] = size - bytes;
                return gap;
            }
    return nullptr;
}

/* What a new slab may take of so many unused bytes. */
size_t Memory::room_for_slab(size_t unused) const
{
    if (!expecting)
        return less(unused, less(share(), working));
    /* A batch can claim what work has taken beyond the least. */
    const size_t claimable = unused + working;
    return std::min(unused, less(claimable, least_work() + batch_room_left()));
}

/* There must be room both under the cap and on the card, which may have less than the cap. */
bool Memory::add_slab(size_t least)
{
    size_t unused, total, room = room_for_slab(limit - working - resident - lent);
    if (least > room || cudaMemGetInfo(&unused, &total) != cudaSuccess)
        return false;
    room = std::min(room, room_for_slab(unused));

    const size_t usual = std::min({limit / 16, LARGEST_USUAL_SLAB, room});
    const size_t size = std::max(least, usual / ALIGNMENT * ALIGNMENT);
    char *start;
    if (size > room || from_driver(size, 0, &start) != cudaSuccess)
        return false;
    mark_unused(start, size);
    slabs[start] = {size, {{start, size}}};
    resident += size;
    return true;
}

bool Memory::drop_empty_slabs()
{
    const size_t before = resident;
    for (auto entry = slabs.begin(); entry != slabs.end();) {
        const auto &[start, slab] = *entry;
        if (slab.gaps.empty() || slab.gaps.begin()->second != slab.size) {
            ++entry;
            continue;
        }
        cudaFree(start);
        resident -= slab.size;
        entry = slabs.erase(entry);
    }
    return resident < before;
}

void *Memory::allocate(size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    if (bytes > std::min<size_t>(limit, INT64_MAX / 2))
        return nullptr;
    const size_t size = block_size(bytes);
    char *block = cut(size);
    if (!block) {
        const Context::Use use(context);
        if (!add_slab(size) && !(drop_empty_slabs() && add_slab(size)))
            return nullptr;
        block = cut(size);
    }
    blocks[block] = bytes;
    mark_used(block, bytes);
    return block;
}

void Memory::release(void *memory)
{
    const std::lock_guard<std::mutex> hold(lock);
    const auto block = blocks.find((char *)memory);
    if (block == blocks.end())
        return;
    char *start = block->first;
    size_t size = block_size(block->second);
    blocks.erase(block);
    mark_unused(start, size);

    Ranges &gaps = std::prev(slabs.upper_bound(start))->second.gaps;
    auto after = gaps.lower_bound(start);
    if (after != gaps.end() && after->first == start + size) {
        size += after->second;
        after = gaps.erase(after);
    }
    if (after != gaps.begin() && std::prev(after)->first + std::prev(after)->second == start)
        std::prev(after)->second += size;
    else
        gaps[start] = size;
}

bool Memory::holds(const void *memory, size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    return lies_in(blocks, memory, bytes);
}

} // namespace spf
