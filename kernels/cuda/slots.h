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
    /* Sleeps until the stream has done its work. */
    cudaError_t wait();
    /* Grows the buffers, which loses what they hold. To free the old ones may wait for the whole
     * card, so they get `usual` bytes at once, and the device buffer `scratch` on top. */
    bool reserve(Memory &memory, size_t device_bytes, size_t pinned_bytes, size_t usual,
                 size_t scratch, SpfKernelError *error);
    /* Frees everything. */
    void clear(Memory &memory);

    cudaStream_t stream = nullptr;
    char *device = nullptr, *pinned = nullptr;
    size_t device_size = 0;
    bool lacked_memory = false; /* why reserve() last failed */

  private:
    size_t pinned_size = 0;
    cudaEvent_t event = nullptr;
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

    Transforms transforms;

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
