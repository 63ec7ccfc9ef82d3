/* The device memory of one card, under one cap. Any thread may use it.
 *
 * A quarter of the cap is the working share, and slabs may fill the rest. But while batches are
 * expected the rest is theirs, whatever else is going on, and slabs must fit in the working share.
 * What slabs hold can go through the host instead, and a batch cannot. */
#pragma once

#include "kernels/cuda/driver.h"

#include <map>
#include <mutex>

namespace spf
{

using Ranges = std::map<char *, size_t>;

/* Whether a range lies within one of these. */
bool lies_in(const Ranges &ranges, const void *start, size_t bytes);

class Memory
{
  public:
    Memory(const Context &card, size_t bytes);
    Memory(const Memory &) = delete;

    size_t cap();
    void raise_cap(size_t bytes);
    /* The part of the cap that allocate() leaves alone. */
    size_t working_share();

    /* Working memory, straight from the driver; null on failure. The context must be current. */
    cudaError_t take(size_t bytes, char **memory);
    void give_back(char *memory, size_t bytes);

    /* The same for batches, and their part of the cap. */
    cudaError_t take_for_batch(size_t bytes, char **memory);
    void give_back_batch(char *memory, size_t bytes);
    size_t room_for_batches();
    size_t left_for_batches();
    /* Adds to the number of those who expect batches. */
    void expect_batches(int change);

    /* Memory for results that stay on the device. It is cut from slabs, because cudaMalloc() is
     * slow and cudaFree() waits for the whole card. */
    void *allocate(size_t bytes);
    void release(void *memory);
    /* Whether the range lies within one block from allocate(). */
    bool holds(const void *memory, size_t bytes);

  private:
    struct Slab {
        size_t size;
        Ranges gaps;
    };

    size_t share() const;
    size_t least_work() const;
    size_t batch_room_left() const;
    cudaError_t take_under_cap(size_t bytes, size_t spared, char **memory);
    size_t room_for_slab(size_t unused) const;
    char *cut(size_t bytes);
    bool add_slab(size_t least);
    bool drop_empty_slabs();

    const Context &context;
    std::mutex lock;
    size_t limit, working = 0, resident = 0, lent = 0;
    int expecting = 0;
    std::map<char *, Slab> slabs;
    Ranges blocks;
};

} // namespace spf
