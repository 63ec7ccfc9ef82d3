/* The libraries that the back end opens by name. The build renames dlopen(), dlerror() and dlsym(),
 * so that it finds these. */
#include "tests/cuda/standin/machine.h"

#include <cstdio>
#include <dlfcn.h>
#include <map>
#include <unistd.h>

using namespace standin;

namespace
{

char driver_library, cufft_library, nvml_library;
int nvml_users;

int nvml_start()
{
    const Hold hold(lock);
    nvml_users++;
    return 0;
}

int nvml_stop()
{
    const Hold hold(lock);
    require(nvml_users-- > 0, "NVML is shut down more often than it was started");
    return 0;
}

int nvml_find(const char *uuid, void **found)
{
    const Hold hold(lock);
    require(nvml_users > 0, "NVML has not been started");
    for (StandinCard &card : cards()) {
        char own[48];
        snprintf(own, sizeof(own), "GPU-%02xf1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff", card.letter);
        *found = &card;
        if (!strcmp(uuid, own))
            return 0;
    }
    return 6;
}

int nvml_memory(StandinCard *card, unsigned long long total_free_used[3])
{
    const Hold hold(lock);
    total_free_used[0] = card->size;
    total_free_used[1] = card->size - card->counts.memory;
    total_free_used[2] = card->counts.memory;
    return 0;
}

/* Where the linker has no cuFFT, any file in a wheel's place passes for one. */
bool is_cufft(const std::string &name)
{
    if (!is_missing("cufft"))
        return name == "libcufft.so.12";
    return name.find("/nvidia/") != std::string::npos && access(name.c_str(), F_OK) == 0;
}

} // namespace

void *dlopen(const char *name, int) noexcept
{
    if (!strcmp(name, "libcuda.so.1"))
        return is_missing("driver") ? nullptr : &driver_library;
    if (!strcmp(name, "libnvidia-ml.so.1"))
        return is_missing("nvml") ? nullptr : &nvml_library;
    if (!is_cufft(name))
        return nullptr;
    const Hold hold(lock);
    for (StandinCard &card : cards())
        card.counts.cufft_opened = 1;
    return &cufft_library;
}

char *dlerror() noexcept
{
    static char reason[] = "the stand-in has no such library";
    return reason;
}

void *dlsym(void *library, const char *name) noexcept
{
    const std::map<std::string, void *> driver = {
        {"cuDeviceGet", (void *)cuDeviceGet},
        {"cuDevicePrimaryCtxRetain", (void *)cuDevicePrimaryCtxRetain},
        {"cuDevicePrimaryCtxRelease_v2", (void *)cuDevicePrimaryCtxRelease},
        {"cuCtxPushCurrent_v2", (void *)cuCtxPushCurrent},
        {"cuCtxPopCurrent_v2", (void *)cuCtxPopCurrent},
        {"cuCtxSynchronize", (void *)cuCtxSynchronize},
        {"cuCtxRecordEvent", is_missing("context-events") ? nullptr : (void *)cuCtxRecordEvent},
        {"cuMemGetInfo_v2", (void *)cuMemGetInfo},
        {"cuThreadExchangeStreamCaptureMode", (void *)cuThreadExchangeStreamCaptureMode},
    };
    const std::map<std::string, void *> nvml = {
        {"nvmlInit_v2", (void *)nvml_start},
        {"nvmlShutdown", (void *)nvml_stop},
        {"nvmlDeviceGetHandleByUUID", (void *)nvml_find},
        {"nvmlDeviceGetMemoryInfo", (void *)nvml_memory},
    };
    if (library == &cufft_library)
        return cufft_function(name);
    const auto &functions = library == &nvml_library ? nvml : driver;
    return functions.count(name) ? functions.at(name) : nullptr;
}
