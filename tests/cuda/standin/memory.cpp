/* Device memory, and pinned host memory. */
#include "kernels/cuda/watch.h"
#include "tests/cuda/standin/machine.h"

#include <cstdlib>
#include <map>
#include <sys/mman.h>

namespace standin
{
namespace
{

/* Unusable bytes after an allocation. */
constexpr size_t MARGIN = 4096;

struct Allocation {
    size_t size;
    StandinCard *card;
};
using Allocations = std::map<char *, Allocation>;
auto &on_device = *new Allocations;
auto &pinned = *new Allocations;

const Allocation *find(const Allocations &allocations, const void *memory, size_t bytes)
{
    const auto after = allocations.upper_bound((char *)memory);
    if (after == allocations.begin())
        return nullptr;
    const auto &[start, allocation] = *std::prev(after);
    return (uintptr_t)memory + bytes <= (uintptr_t)start + allocation.size ? &allocation : nullptr;
}

cudaError_t allocation_status()
{
    const cudaError_t status = unsafe_call();
    return status != cudaSuccess ? status : card_status();
}

} // namespace

bool is_on_device(const void *memory, size_t bytes)
{
    const Allocation *allocation = find(on_device, memory, bytes);
    return allocation && allocation->card == &current_card();
}

bool is_pinned(const void *host, size_t bytes)
{
    return find(pinned, host, bytes);
}

void expose_memory(bool exposed)
{
    for (const auto &[start, allocation] : on_device)
        if (allocation.card == &current_card())
            mprotect(start, allocation.size, exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

} // namespace standin

using namespace standin;

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total)
{
    const Hold hold(lock);
    *total = current_card().size;
    *unused = *total - current_card().counts.memory;
    return card_status();
}

CUresult cuMemGetInfo(size_t *unused, size_t *total)
{
    return (CUresult)cudaMemGetInfo(unused, total);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory)
{
    const Hold hold(lock);
    if (const Allocation *allocation = find(on_device, memory, 1))
        *attributes = {cudaMemoryTypeDevice, (int)(allocation->card - cards().data())};
    else if (const Allocation *block = find(pinned, memory, 1))
        *attributes = {cudaMemoryTypeHost, (int)(block->card - cards().data())};
    else
        *attributes = {cudaMemoryTypeUnregistered, -2};
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    const Hold hold(lock);
    StandinCard &card = current_card();
    card.counts.mallocs++;
    if (const cudaError_t status = allocation_status())
        return status;
    if (should_fail("malloc") || bytes > card.size - card.counts.memory)
        return cudaErrorMemoryAllocation;

    char *start = (char *)mmap(nullptr, bytes + MARGIN, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "the host is out of memory");
    memset(start, 0xff, bytes);
    mprotect(start, bytes + MARGIN, PROT_NONE);
    spf::mark_unused(start + bytes, MARGIN);
    on_device[start] = {bytes, &card};
    card.counts.memory += bytes;
    card.counts.peak_memory = std::max(card.counts.peak_memory, card.counts.memory);
    *memory = start;
    return cudaSuccess;
}

/* CUDA may wait for the whole card here, but does not promise to. So it counts as such a wait, and
 * yet work that is queued stays queued. */
cudaError_t cudaFree(void *memory)
{
    const Hold hold(lock);
    require(on_device.count((char *)memory) && is_on_device(memory, 0),
            "cudaFree() of memory that this card did not allocate");
    if (const cudaError_t status = unsafe_call())
        return status;
    current_card().counts.card_waits++;
    const size_t bytes = on_device.at((char *)memory).size;
    on_device.erase((char *)memory);
    current_card().counts.memory -= bytes;
    spf::mark_used(memory, bytes + MARGIN);
    munmap(memory, bytes + MARGIN);
    return cudaSuccess;
}

cudaError_t cudaHostAlloc(void **host, size_t bytes, unsigned)
{
    const Hold hold(lock);
    if (const cudaError_t status = allocation_status())
        return status;
    if (should_fail("pinned") || posix_memalign(host, 256, bytes) != 0)
        return cudaErrorMemoryAllocation;
    current_card().counts.pinned_blocks++;
    memset(*host, 0xff, bytes);
    pinned[(char *)*host] = {bytes, &current_card()};
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void *host)
{
    const Hold hold(lock);
    if (const cudaError_t status = unsafe_call())
        return status;
    current_card().counts.card_waits++;
    require(pinned.erase((char *)host), "cudaFreeHost() of memory that is not pinned");
    free(host);
    return cudaSuccess;
}
