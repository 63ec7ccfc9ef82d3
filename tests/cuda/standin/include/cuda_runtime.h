/* The stand-in's share of the runtime's interface and of the device language. */
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

#define CUDART_VERSION 13000

enum cudaError_t {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInitializationError = 3,
    cudaErrorCudartUnloading = 4,
    cudaErrorInsufficientDriver = 35,
    cudaErrorNoDevice = 100,
    cudaErrorNotReady = 600,
    cudaErrorIllegalAddress = 700,
    cudaErrorLaunchOutOfResources = 701,
    cudaErrorLaunchTimeout = 702,
    cudaErrorAssert = 710,
    cudaErrorHardwareStackError = 714,
    cudaErrorIllegalInstruction = 715,
    cudaErrorMisalignedAddress = 716,
    cudaErrorInvalidAddressSpace = 717,
    cudaErrorInvalidPc = 718,
    cudaErrorLaunchFailure = 719,
    cudaErrorStreamCaptureUnsupported = 900,
};

enum cudaMemcpyKind {
    cudaMemcpyHostToDevice = 1,
    cudaMemcpyDeviceToHost = 2,
};

using cudaStream_t = struct StandinStream *;
using cudaEvent_t = struct StandinEvent *;
#define cudaStreamLegacy ((cudaStream_t)1)
constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;

enum cudaMemoryType {
    cudaMemoryTypeUnregistered = 0,
    cudaMemoryTypeHost = 1,
    cudaMemoryTypeDevice = 2,
    cudaMemoryTypeManaged = 3,
};

struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
};

enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone = 0,
    cudaStreamCaptureStatusActive = 1,
};

struct cudaUUID_t {
    char bytes[16];
};

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    size_t totalGlobalMem;
    int major, minor;
};

/* The back end's grids and blocks have one dimension. */
struct dim3 {
    constexpr explicit dim3(unsigned count = 1) : x(count)
    {
    }
    unsigned x;
};

struct cudaLaunchConfig_t {
    dim3 gridDim{}, blockDim{};
    cudaStream_t stream;
};

struct alignas(4) short2 {
    short x, y;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct alignas(8) float2 {
    float x, y;
};

const char *cudaGetErrorString(cudaError_t status);
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int index);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaFree(void *memory);
cudaError_t cudaHostAlloc(void **host, size_t bytes, unsigned flags);
cudaError_t cudaFreeHost(void *host);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *memory);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream);

namespace standin
{
cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread);
/* Waits for the warp, and returns what lane `source` brought. */
uint64_t exchange(unsigned mask, uint64_t value, unsigned source);
} // namespace standin

template <typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Arguments...),
                               Arguments... arguments)
{
    return standin::launch(*config, [=] { kernel(arguments...); });
}

/* One block runs at a time in the whole process, so its variables can be static. */
#define __shared__ static
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

extern dim3 threadIdx, blockIdx;

void __syncthreads();

static inline void __syncwarp()
{
    standin::exchange(0xffffffffu, 0, 0);
}

template <typename Value>
static Value __shfl_sync(unsigned mask, Value value, int lane, int width = 32)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof(value));
    bits = standin::exchange(mask, bits, threadIdx.x % 32 / width * width + lane % width);
    memcpy(&value, &bits, sizeof(value));
    return value;
}

template <typename Value> static Value __shfl_xor_sync(unsigned mask, Value value, int distance)
{
    return __shfl_sync(mask, value, (int)(threadIdx.x % 32) ^ distance);
}

template <typename Value> static Value __ldg(const Value *address)
{
    /* A card faults where the host would not. */
    if ((uintptr_t)address % sizeof(Value))
        __builtin_trap();
    return *address;
}

static inline float2 make_float2(float x, float y)
{
    return {x, y};
}

static inline float __fadd_rn(float a, float b)
{
    return a + b;
}

static inline float __fmul_rn(float a, float b)
{
    return a * b;
}

static inline unsigned __float_as_uint(float value)
{
    unsigned bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}
