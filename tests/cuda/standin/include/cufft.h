/* The stand-in's share of cuFFT. */
#pragma once

#include <cuda_runtime.h>

#define CUFFT_VER_MAJOR 12

enum cufftResult {
    CUFFT_SUCCESS = 0,
    CUFFT_ALLOC_FAILED = 2,
    CUFFT_INTERNAL_ERROR = 5,
    CUFFT_MISSING_DEPENDENCY = 17,
};

enum cufftType {
    CUFFT_R2C = 0x2a,
};

using cufftHandle = int;
using cufftComplex = float2;

cufftResult cufftGetVersion(int *version);
cufftResult cufftCreate(cufftHandle *handle);
cufftResult cufftDestroy(cufftHandle handle);
cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic);
cufftResult cufftMakePlanMany(cufftHandle handle, int rank, int *size, int *input_extent,
                              int input_stride, int input_distance, int *output_extent,
                              int output_stride, int output_distance, cufftType type, int batch,
                              size_t *work_bytes);
cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream);
cufftResult cufftSetWorkArea(cufftHandle handle, void *work);
cufftResult cufftExecR2C(cufftHandle handle, float *input, cufftComplex *output);
