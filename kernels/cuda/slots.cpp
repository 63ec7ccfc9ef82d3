#include "kernels/cuda/slots.h"

namespace spf
{
namespace
{

constexpr size_t GRAIN = 64 << 10;

/* A round may exceed its room a little, through alignment. */
size_t grown_size(size_t bytes, size_t usual)
{
    const size_t size = std::max(bytes, usual);
    return spf_round_up(size + size / 16, GRAIN);
}

} // namespace

bool Slot::start(SpfKernelError *error)
{
    cudaStream_t made = stream;
    if (!made &&
        !check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "make a stream", error))
        return false;
    stream = made;
    return event || make_event(&event, error);
}

cudaError_t Slot::wait()
{
    const cudaError_t status = cudaEventRecord(event, stream);
    return status == cudaSuccess ? cudaEventSynchronize(event) : cudaStreamSynchronize(stream);
}

bool Slot::reserve(Memory &memory, size_t device_bytes, size_t pinned_bytes, size_t usual,
                   size_t scratch, SpfKernelError *error)
{
    if (device_bytes > device_size) {
        const size_t size = grown_size(device_bytes, usual + scratch);
        memory.give_back(device, device_size);
        const cudaError_t status = memory.take(size, &device);
        device_size = device ? size : 0;
        lacked_memory = status == cudaErrorMemoryAllocation;
        if (lacked_memory)
            return spf_fail(error,
                            "out of device memory: the smallest piece of work needs %zu bytes, and "
                            "the cap is %zu; raise the cap, see in nvidia-smi what fills the card, "
                            "or use backend=cpu",
                            size, memory.cap());
        if (!check(status, "allocate device memory", error))
            return false;
    }
    if (pinned_bytes > pinned_size) {
        const size_t size = grown_size(pinned_bytes, usual);
        void *host;
        if (pinned)
            cudaFreeHost(pinned);
        const cudaError_t status = cudaHostAlloc(&host, size, 0);
        pinned = status == cudaSuccess ? (char *)host : nullptr;
        pinned_size = pinned ? size : 0;
        lacked_memory = status == cudaErrorMemoryAllocation;
        if (lacked_memory)
            return spf_fail(error,
                            "out of pinned host memory: the smallest piece of work needs %zu "
                            "bytes; free some memory, or use backend=cpu",
                            size);
        return check(status, "allocate pinned host memory", error);
    }
    return true;
}

void Slot::clear(Memory &memory)
{
    memory.give_back(device, device_size);
    if (pinned)
        cudaFreeHost(pinned);
    if (stream)
        cudaStreamDestroy(stream);
    if (event)
        cudaEventDestroy(event);
    stream = nullptr;
    event = nullptr;
    device = pinned = nullptr;
    device_size = pinned_size = 0;
}

Slots::Slots()
{
    for (Slot &slot : slots)
        idle.push_back(&slot);
}

Slot *Slots::pop()
{
    Slot *slot = idle.back();
    idle.pop_back();
    return slot;
}

Slot *Slots::take()
{
    std::unique_lock<std::mutex> hold(lock);
    changed.wait(hold, [&] { return !closed && !idle.empty(); });
    return pop();
}

Slot *Slots::try_take()
{
    const std::lock_guard<std::mutex> hold(lock);
    return !closed && !idle.empty() ? pop() : nullptr;
}

Slot *Slots::take_alone(Memory &memory)
{
    std::unique_lock<std::mutex> hold(lock);
    changed.wait(hold, [&] { return !closed; });
    closed = true;
    changed.wait(hold, [&] { return idle.size() == SLOTS; });
    for (Slot &slot : slots)
        slot.clear(memory);
    return alone = pop();
}

void Slots::give_back(Slot *slot)
{
    const std::lock_guard<std::mutex> hold(lock);
    idle.push_back(slot);
    if (slot == alone) {
        alone = nullptr;
        closed = false;
    }
    changed.notify_all();
}

} // namespace spf
