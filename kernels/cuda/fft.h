/* The spectral kernel through cuFFT. */
#pragma once

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/launch.h"

#include <cufft.h>

namespace spf
{

/* Fills in the fields about cuFFT. The rest of this file needs it to have found no problem. */
void open_cufft(SpfCudaInfo *info);

/* cuFFT picks its algorithm by the size of the batch too. So a transform size has one batch size,
 * whatever the input and the memory cap, and a short batch is padded. */
class Transform
{
  public:
    explicit Transform(int fft_size);
    Transform(const Transform &) = delete;
    ~Transform();

    /* Does nothing the second time. */
    bool prepare(cudaStream_t stream, SpfKernelError *error);
    /* The device memory that enqueue() needs, once prepared. */
    size_t scratch_bytes() const;
    bool enqueue(Tiling tiling, char *scratch, cudaStream_t stream, SpfKernelError *error) const;

    /* Scratch memory starts at a multiple of this, as memory from cudaMalloc() does. */
    static constexpr size_t ALIGNMENT = 256;

  private:
    size_t rows_bytes() const;

    int size, rows;
    bool prepared = false;
    cufftHandle handle = 0;
    size_t work_bytes = 0;
};

} // namespace spf
