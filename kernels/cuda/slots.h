/* A slot is a CUDA stream with the buffers for one round of work. Copies on one slot overlap
 * kernels on another. The context must be current throughout. */
#pragma once

#include "kernels/cuda/fft.h"
#include "kernels/cuda/memory.h"

#include <condition_variable>
#include <vector>

namespace spf
{

constexpr size_t SLOTS = 8;

class Slot
{
  public:
    /* Makes the stream on first use. */
    bool start(SpfKernelError *error);
    /* Null on failure. */
    const Transform *transform(int fft_size, SpfKernelError *error);
    /* Grows the buffers, which loses what they hold. They double as far as `usual` bytes. */
    bool reserve(Memory &memory, size_t device_bytes, size_t pinned_bytes, size_t usual,
                 SpfKernelError *error);
    /* Frees everything. */
    void clear(Memory &memory);

    cudaStream_t stream = nullptr;
    char *device = nullptr, *pinned = nullptr;
    size_t device_size = 0;

  private:
    size_t pinned_size = 0;
    std::map<int, Transform> transforms;
};

/* The slots of a card, shared by all threads. To rule out deadlock, only a thread that holds no
 * slot may wait for one. */
class Slots
{
  public:
    Slots();

    Slot *take();
    /* Null if none is idle. */
    Slot *try_take();
    /* Waits until all slots are idle and clears them. No other is taken until this one is back. */
    Slot *take_alone(Memory &memory);
    void give_back(Slot *slot);

  private:
    Slot *pop();

    Slot slots[SLOTS];
    std::mutex lock;
    std::condition_variable changed;
    std::vector<Slot *> idle; /* last in, first out, so that few slots ever grow buffers */
    bool closed = false;
    Slot *alone = nullptr;
};

} // namespace spf
