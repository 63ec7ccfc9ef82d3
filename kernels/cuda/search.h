/* Where cuFFT may lie. */
#pragma once

#include <string>

namespace spf
{

/* Opens the cuFFT of the build's CUDA, or else another that this driver can run. On failure gives
 * null, and the dynamic linker's `reason` for the first. */
void *find_cufft(int driver_version, std::string *reason);

} // namespace spf
