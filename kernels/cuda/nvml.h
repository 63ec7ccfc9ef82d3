/* NVML, the driver's library behind nvidia-smi. It tells about a card without making a context. */
#pragma once

#include <cstdint>

namespace spf
{

/* In bytes, or -1 if NVML is absent or does not say. */
int64_t free_memory_of(int index);

} // namespace spf
