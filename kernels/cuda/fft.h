/* The spectral kernel through cuFFT. */
#pragma once

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/launch.h"

#include <cufft.h>
#include <list>
#include <memory>
#include <mutex>

namespace spf
{

/* Opens the library on the first call, and gives its version. */
bool open_cufft(int *version, SpfKernelError *error);

/* cuFFT picks its algorithm by the size of the batch too. So a transform size has one batch size,
 * whatever the input and the memory cap, and a short batch is padded.
 *
 * Any thread may enqueue it on any stream of its card, each with its own scratch memory. */
class Transform
{
  public:
    explicit Transform(int fft_size);
    Transform(const Transform &) = delete;
    ~Transform();

    bool prepare(SpfKernelError *error);
    /* The device memory that enqueue() needs, once prepared. */
    size_t scratch_bytes() const;
    bool enqueue(Tiling tiling, char *scratch, cudaStream_t stream, SpfKernelError *error) const;

    /* Scratch memory starts at a multiple of this, as memory from cudaMalloc() does. */
    static constexpr size_t ALIGNMENT = 256;
    const int size;

  private:
    bool make_plan(SpfKernelError *error);
    size_t rows_bytes() const;
    bool execute(float *data, char *work, cudaStream_t stream, SpfKernelError *error) const;

    int rows;
    bool prepared = false;
    cufftHandle handle = 0;
    size_t work_bytes = 0;
    mutable std::mutex lock; /* a plan remembers one stream and one work area */
};

/* The transforms that a card has used last, since a plan is slow to make. The context must be
 * current, also when the last reference to one is dropped. */
class Transforms
{
  public:
    /* Null on failure. */
    std::shared_ptr<const Transform> get(int fft_size, SpfKernelError *error);
    void clear();

  private:
    std::mutex lock;
    std::list<std::shared_ptr<const Transform>> recent;
};

} // namespace spf
