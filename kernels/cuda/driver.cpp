#include "kernels/cuda/driver.h"

#include <cstdio>

namespace spf
{
namespace
{

constexpr int OLDEST_MAJOR = 7, OLDEST_MINOR = 5;

/* Looked up rather than linked, so that the module loads where there is no driver. */
struct {
    decltype(&cuDeviceGet) device;
    decltype(&cuDevicePrimaryCtxRetain) retain;
    decltype(&cuDevicePrimaryCtxRelease) release;
    decltype(&cuCtxPushCurrent) push;
    decltype(&cuCtxPopCurrent) pop;
    decltype(&cuMemGetInfo) memory;
} driver;

bool find_driver()
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && find_function(library, "cuDeviceGet", &driver.device) &&
           find_function(library, "cuDevicePrimaryCtxRetain", &driver.retain) &&
           find_function(library, "cuDevicePrimaryCtxRelease_v2", &driver.release) &&
           find_function(library, "cuCtxPushCurrent_v2", &driver.push) &&
           find_function(library, "cuCtxPopCurrent_v2", &driver.pop) &&
           find_function(library, "cuMemGetInfo_v2", &driver.memory);
}

bool count_cards(SpfCudaInfo *info, SpfKernelError *error)
{
    if (cudaDriverGetVersion(&info->driver_version) != cudaSuccess || !info->driver_version)
        return spf_fail(error, "there is no NVIDIA driver (libcuda.so.1); install one, or start "
                               "the container with --gpus all");

    const cudaError_t status = cudaGetDeviceCount(&info->card_count);
    if (status == cudaErrorInsufficientDriver || !find_driver())
        return spf_fail(error,
                        "the NVIDIA driver is for CUDA %d.%d, but this build needs %d.0; update "
                        "the driver, or build speechfeat with an older CUDA Toolkit",
                        info->driver_version / 1000, info->driver_version % 1000 / 10,
                        CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice || (status == cudaSuccess && !info->card_count))
        return spf_fail(error, "the NVIDIA driver shows no card; check nvidia-smi and "
                               "CUDA_VISIBLE_DEVICES");
    return status == cudaSuccess ||
           spf_fail(error, "the NVIDIA driver does not start: %s; check nvidia-smi",
                    cudaGetErrorString(status));
}

} // namespace

void open_driver(SpfCudaInfo *info)
{
    SpfKernelError error;
    info->runtime_version = CUDART_VERSION;
    if (!count_cards(info, &error)) {
        info->card_count = 0;
        snprintf(info->problem, sizeof(info->problem), "%s", error.message);
    }
}

bool Context::open(int index, SpfCudaCard *card, SpfKernelError *error)
{
    cudaDeviceProp properties;
    *card = {};
    if (!check(cudaGetDeviceProperties(&properties, index), "describe a card", error))
        return false;
    snprintf(card->name, sizeof(card->name), "%s", properties.name);
    card->major = properties.major;
    card->minor = properties.minor;
    card->total_memory = properties.totalGlobalMem;
    if (card->major * 10 + card->minor < OLDEST_MAJOR * 10 + OLDEST_MINOR)
        return spf_fail(error,
                        "card %d (%s) has compute capability %d.%d, but the least is %d.%d; use "
                        "another device or backend=cpu",
                        index, card->name, card->major, card->minor, OLDEST_MAJOR, OLDEST_MINOR);

    CUcontext retained = nullptr;
    CUresult status = driver.device(&device, index);
    if (status == CUDA_SUCCESS)
        status = driver.retain(&retained, device);
    if (status == CUDA_SUCCESS) {
        context = retained;
        const Use use(*this);
        status = driver.memory(&card->free_memory, &card->total_memory);
    }
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
        return spf_fail(error,
                        "card %d (%s) has too little free memory for a context; use another "
                        "device, or see in nvidia-smi what fills it",
                        index, card->name);
    return status == CUDA_SUCCESS ||
           spf_fail(error,
                    "card %d (%s) accepts no context (driver error %d), as when it is in exclusive "
                    "mode and busy; use another device, or see in nvidia-smi what holds it",
                    index, card->name, (int)status);
}

Context::~Context()
{
    if (context)
        driver.release(device);
}

Context::Use::Use(const Context &held) : pushed(driver.push(held.context) == CUDA_SUCCESS)
{
}

Context::Use::~Use()
{
    CUcontext popped;
    if (pushed)
        driver.pop(&popped);
}

bool check(cudaError_t status, const char *action, SpfKernelError *error)
{
    return status == cudaSuccess ||
           spf_fail(error, "CUDA failed to %s: %s; check nvidia-smi, or use backend=cpu", action,
                    cudaGetErrorString(status));
}

} // namespace spf
