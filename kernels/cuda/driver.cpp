#include "kernels/cuda/driver.h"

#include <cstdio>

namespace spf
{
namespace
{

constexpr int OLDEST_MAJOR = 7, OLDEST_MINOR = 5;

constexpr char FORKED[] = "CUDA does not survive a fork(), so if it was in use before this process "
                          "was forked, start the process with spawn or exec";

/* Looked up rather than linked, so that the module loads where there is no driver. */
struct {
    decltype(&cuDeviceGet) device;
    decltype(&cuDevicePrimaryCtxRetain) retain;
    decltype(&cuDevicePrimaryCtxRelease) release;
    decltype(&cuCtxPushCurrent) push;
    decltype(&cuCtxPopCurrent) pop;
    decltype(&cuMemGetInfo) memory;
    decltype(&cuThreadExchangeStreamCaptureMode) exchange_mode;
    decltype(&cuCtxSynchronize) wait_for_all;
    CUresult (*record_all)(CUcontext context, CUevent event); /* null before CUDA 12.5 */
} driver;

bool find_driver()
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    find_function(library, "cuCtxRecordEvent", &driver.record_all);
    return find_function(library, "cuDeviceGet", &driver.device) &&
           find_function(library, "cuThreadExchangeStreamCaptureMode", &driver.exchange_mode) &&
           find_function(library, "cuCtxSynchronize", &driver.wait_for_all) &&
           find_function(library, "cuDevicePrimaryCtxRetain", &driver.retain) &&
           find_function(library, "cuDevicePrimaryCtxRelease_v2", &driver.release) &&
           find_function(library, "cuCtxPushCurrent_v2", &driver.push) &&
           find_function(library, "cuCtxPopCurrent_v2", &driver.pop) &&
           find_function(library, "cuMemGetInfo_v2", &driver.memory);
}

const char *remedy(cudaError_t status)
{
    switch (status) {
    case cudaErrorInitializationError:
        return FORKED;
    case cudaErrorCudartUnloading:
        return "the process is exiting, so stop its pipelines before exit()";
    case cudaErrorStreamCaptureUnsupported:
        return "do not ask for a batch while a CUDA graph is being captured on its card";
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
        return "the kernel may be another library's, and the card is lost to the whole process; "
               "start it again, under compute-sanitizer to find the kernel";
    default:
        return "check nvidia-smi, or use backend=cpu";
    }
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
    return status == cudaSuccess || spf_fail(error, "the NVIDIA driver does not start: %s; %s",
                                             cudaGetErrorString(status), remedy(status));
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
    if (status == CUDA_ERROR_NOT_INITIALIZED)
        return spf_fail(error, "card %d (%s) accepts no context; %s", index, card->name, FORKED);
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

/* An older driver can only wait for the streams, after which an event that was never recorded
 * counts as done. The errors of the driver and the runtime have the same numbers. */
bool Context::record_all(cudaEvent_t event, SpfKernelError *error) const
{
    const CUresult status =
        driver.record_all ? driver.record_all(context, event) : driver.wait_for_all();
    return check((cudaError_t)status, "follow the card's streams", error);
}

Context::Use::Use(const Context &held) : pushed(driver.push(held.context) == CUDA_SUCCESS)
{
    relaxed = driver.exchange_mode(&mode) == CUDA_SUCCESS;
}

Context::Use::~Use()
{
    if (relaxed)
        driver.exchange_mode(&mode);
    CUcontext popped;
    if (pushed)
        driver.pop(&popped);
}

bool check(cudaError_t status, const char *action, SpfKernelError *error)
{
    return status == cudaSuccess || spf_fail(error, "CUDA failed to %s: %s; %s", action,
                                             cudaGetErrorString(status), remedy(status));
}

bool make_event(cudaEvent_t *event, SpfKernelError *error)
{
    cudaEvent_t made;
    if (!check(cudaEventCreateWithFlags(&made, cudaEventBlockingSync | cudaEventDisableTiming),
               "make an event", error))
        return false;
    *event = made;
    return true;
}

} // namespace spf
