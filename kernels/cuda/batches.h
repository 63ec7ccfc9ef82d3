/* Device memory that is lent to the program, which may read it on any stream.
 *
 *     idle --lend()--> held --take_back()--> returned --recall()--> fenced --event done--> idle
 *
 * Which streams have been given a block cannot be known, so a fence covers the whole context. CUDA
 * has no way to do that which spares a graph capture, and cudaFree() does not promise to wait. So
 * only recall() sets fences, and only the program's own thread calls it. */
#pragma once

#include "kernels/cuda/slots.h"

#include <deque>

namespace spf
{

class Batches
{
  public:
    Batches(const Context &card, Memory &shared_memory, Slots &shared_slots);
    Batches(const Batches &) = delete;

    /* As spf_cuda_lend() and spf_cuda_recall(). */
    bool lend(size_t bytes, void **block, SpfKernelError *error);
    bool recall(bool needed, SpfKernelError *error);
    /* Whether the block was lent. This makes no CUDA call, so it is safe at any time. */
    bool take_back(void *block);
    /* Whether the range lies within one block that is held. */
    bool holds(const void *start, size_t bytes);

  private:
    struct Block {
        char *start;
        size_t size;
    };
    struct Fence {
        cudaEvent_t event;
        std::vector<Block> blocks;
    };

    bool pass_fences(bool wait, SpfKernelError *error);
    cudaError_t find(size_t bytes, Block *block);
    void free_idle();

    const Context &context;
    Memory &memory;
    Slots &slots;

    std::mutex lending; /* held through lend(), which may wait for the card */
    std::multimap<size_t, char *> idle;

    std::mutex lock; /* for the rest, and never held across a CUDA call */
    std::map<char *, size_t> held;
    std::vector<Block> returned;
    std::deque<Fence> fences;
};

} // namespace spf
