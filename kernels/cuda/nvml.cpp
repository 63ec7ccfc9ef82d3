#include "kernels/cuda/nvml.h"

#include "kernels/cuda/driver.h"

#include <cstdio>
#include <string>

namespace spf
{
namespace
{

/* nvml.h is not in every toolkit. Each function gives 0 for success. */
struct Usage {
    unsigned long long total, free, used;
};
struct {
    int (*start)();
    int (*find)(const char *uuid, void **card);
    int (*memory)(void *card, Usage *usage);
    int (*stop)();
} nvml;

bool find_nvml()
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && find_function(library, "nvmlInit_v2", &nvml.start) &&
           find_function(library, "nvmlDeviceGetHandleByUUID", &nvml.find) &&
           find_function(library, "nvmlDeviceGetMemoryInfo", &nvml.memory) &&
           find_function(library, "nvmlShutdown", &nvml.stop);
}

/* As nvidia-smi -L prints it after "GPU-". */
std::string uuid_text(const cudaUUID_t &uuid)
{
    std::string text;
    for (int i = 0; i < 16; i++) {
        char digits[3];
        snprintf(digits, sizeof(digits), "%02x", (unsigned char)uuid.bytes[i]);
        text += i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "";
        text += digits;
    }
    return text;
}

} // namespace

/* NVML numbers the cards in its own order and ignores CUDA_VISIBLE_DEVICES, hence the UUID. */
int64_t free_memory_of(int index)
{
    static const bool found = find_nvml();
    cudaDeviceProp properties;
    if (!found || cudaGetDeviceProperties(&properties, index) != cudaSuccess || nvml.start() != 0)
        return -1;
    const std::string uuid = uuid_text(properties.uuid);
    void *card;
    Usage usage;
    const bool known = (nvml.find(("GPU-" + uuid).c_str(), &card) == 0 ||
                        nvml.find(("MIG-" + uuid).c_str(), &card) == 0) &&
                       nvml.memory(card, &usage) == 0;
    nvml.stop();
    return known ? (int64_t)usage.free : -1;
}

} // namespace spf
