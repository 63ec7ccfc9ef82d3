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

char *from_driver(size_t bytes)
{
    void *memory;
    return cudaMalloc(&memory, bytes) == cudaSuccess ? (char *)memory : nullptr;
}

} // namespace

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

char *Memory::take(size_t bytes)
{
    const std::lock_guard<std::mutex> hold(lock);
    char *memory;
    do
        memory = bytes <= limit - working - resident ? from_driver(bytes) : nullptr;
    while (!memory && drop_empty_slabs());
    if (memory)
        working += bytes;
    return memory;
}

void Memory::give_back(char *memory, size_t bytes)
{
    if (!memory)
        return;
    cudaFree(memory);
    const std::lock_guard<std::mutex> hold(lock);
    working -= bytes;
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

/* A new slab must leave working_share() bytes free, both under the cap and on the card, which may
 * have less than the cap. */
bool Memory::add_slab(size_t least)
{
    const size_t owed = share() - std::min(working, share());
    const auto room_in = [&](size_t unused) { return unused - std::min(unused, owed); };
    const size_t allowed = room_in(limit - working - resident);
    size_t unused, total;
    if (least > allowed || cudaMemGetInfo(&unused, &total) != cudaSuccess)
        return false;

    const size_t usual = std::min({limit / 16, LARGEST_USUAL_SLAB, allowed, room_in(unused)});
    const size_t size = std::max(least, usual / ALIGNMENT * ALIGNMENT);
    char *start = size <= room_in(unused) ? from_driver(size) : nullptr;
    if (!start)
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
    const auto after = blocks.upper_bound((char *)memory);
    return after != blocks.begin() &&
           (uintptr_t)memory + bytes <=
               (uintptr_t)std::prev(after)->first + std::prev(after)->second;
}

} // namespace spf
