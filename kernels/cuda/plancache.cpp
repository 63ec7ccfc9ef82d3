#include "kernels/cuda/plancache.h"

#include <string_view>

namespace spf
{
namespace
{

constexpr size_t CAPACITY = 512 << 10, MAX_PLANS = 64, ALIGNMENT = 256;

} // namespace

PlanCache::Entry *PlanCache::look_up(const SpfPlan *plan)
{
    for (Entry &entry : entries)
        if (entry.bytes == std::string_view((const char *)plan, plan->size))
            return &entry;
    return nullptr;
}

const SpfPlan *PlanCache::find(const SpfPlan *plan)
{
    const std::lock_guard<std::mutex> hold(lock);
    Entry *entry = look_up(plan);
    if (entry && !entry->is_complete)
        entry->is_complete = cudaEventQuery(entry->copied) == cudaSuccess;
    return entry && entry->is_complete ? (const SpfPlan *)entry->device : nullptr;
}

/* A failure leaves the plan out. If it is the card's, the program's own work reports it. */
void PlanCache::add(const SpfPlan *plan, cudaStream_t stream)
{
    const std::lock_guard<std::mutex> hold(lock);
    if (entries.size() == MAX_PLANS || plan->size > CAPACITY - used || look_up(plan))
        return;
    if (!block && cudaMalloc(&block, CAPACITY) != cudaSuccess)
        block = nullptr;
    cudaEvent_t event;
    if (!block || cudaEventCreateWithFlags(&event, cudaEventDisableTiming) != cudaSuccess)
        return;

    char *device = (char *)block + used;
    used += spf_round_up(plan->size, ALIGNMENT);
    if (cudaMemcpyAsync(device, plan, plan->size, cudaMemcpyHostToDevice, stream) == cudaSuccess &&
        cudaEventRecord(event, stream) == cudaSuccess)
        entries.push_back({std::string((const char *)plan, plan->size), device, event, false});
    else
        cudaEventDestroy(event);
}

} // namespace spf
