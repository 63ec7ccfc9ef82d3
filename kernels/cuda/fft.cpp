#include "kernels/cuda/fft.h"

#include "kernels/cuda/driver.h"

#include <cstdio>
#include <cstdlib>
#include <string>

namespace spf
{
namespace
{

/* 2 MiB, which stays in the L2 cache of most cards from one step to the next. */
constexpr int CUFFT_BATCH_FLOATS = 1 << 19;

struct {
    decltype(&cufftGetVersion) version;
    decltype(&cufftCreate) create;
    decltype(&cufftDestroy) destroy;
    decltype(&cufftSetAutoAllocation) set_auto_allocation;
    decltype(&cufftMakePlanMany) make_fft_plan;
    decltype(&cufftSetStream) set_stream;
    decltype(&cufftSetWorkArea) set_work_area;
    decltype(&cufftExecR2C) execute;
} cufft;

/* Looks on the dynamic linker's path, and then where the toolkit is installed. */
void *find_library(const std::string &name, std::string *reason)
{
    void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
    *reason = dlerror();
    const char *home = secure_getenv("CUDA_HOME");
    const std::string toolkit = home && *home ? home : "/usr/local/cuda";
    return dlopen((toolkit + "/lib64/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
}

bool find_functions(void *library)
{
    return find_function(library, "cufftGetVersion", &cufft.version) &&
           find_function(library, "cufftCreate", &cufft.create) &&
           find_function(library, "cufftDestroy", &cufft.destroy) &&
           find_function(library, "cufftSetAutoAllocation", &cufft.set_auto_allocation) &&
           find_function(library, "cufftMakePlanMany", &cufft.make_fft_plan) &&
           find_function(library, "cufftSetStream", &cufft.set_stream) &&
           find_function(library, "cufftSetWorkArea", &cufft.set_work_area) &&
           find_function(library, "cufftExecR2C", &cufft.execute);
}

bool check_cufft(cufftResult status, int size, SpfKernelError *error)
{
    if (status == CUFFT_ALLOC_FAILED)
        return spf_fail(error,
                        "out of device memory for a %d-point cuFFT plan; use another device, or "
                        "see in nvidia-smi what fills this one",
                        size);
    return status == CUFFT_SUCCESS ||
           spf_fail(error, "cuFFT failed with error %d on a %d-point transform; use backend=cpu",
                    (int)status, size);
}

} // namespace

void open_cufft(SpfCudaInfo *info)
{
    const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
    std::string reason = name + " is incomplete";
    void *library = find_library(name, &reason);
    if (!library || !find_functions(library) ||
        cufft.version(&info->cufft_version) != CUFFT_SUCCESS)
        snprintf(info->cufft_problem, sizeof(info->cufft_problem),
                 "cannot open cuFFT (%.300s); install the cuFFT of CUDA %d, and add its folder to "
                 "LD_LIBRARY_PATH or set CUDA_HOME",
                 reason.c_str(), CUDART_VERSION / 1000);
}

Transform::Transform(int fft_size) : size(fft_size), rows(CUFFT_BATCH_FLOATS / (fft_size + 2))
{
}

Transform::~Transform()
{
    if (prepared)
        cufft.destroy(handle);
}

/* The transform is in place, and its work area is ours, so that it counts towards the cap. */
bool Transform::prepare(cudaStream_t stream, SpfKernelError *error)
{
    if (prepared)
        return true;
    if (!check_cufft(cufft.create(&handle), size, error))
        return false;

    int floats = size + 2, bins = size / 2 + 1;
    prepared = check_cufft(cufft.set_auto_allocation(handle, 0), size, error) &&
               check_cufft(cufft.make_fft_plan(handle, 1, &size, &floats, 1, floats, &bins, 1, bins,
                                               CUFFT_R2C, rows, &work_bytes),
                           size, error) &&
               check_cufft(cufft.set_stream(handle, stream), size, error);
    if (!prepared)
        cufft.destroy(handle);
    return prepared;
}

size_t Transform::rows_bytes() const
{
    return spf_round_up(sizeof(float) * rows * (size + 2), ALIGNMENT);
}

size_t Transform::scratch_bytes() const
{
    return rows_bytes() + work_bytes;
}

bool Transform::enqueue(Tiling tiling, char *scratch, cudaStream_t stream,
                        SpfKernelError *error) const
{
    float *data = (float *)scratch;
    bool ok = !work_bytes ||
              check_cufft(cufft.set_work_area(handle, scratch + rows_bytes()), size, error);
    for (uint32_t done = 0; ok && done < tiling.tile_count; done += rows) {
        const auto count = (uint32_t)spf_min(tiling.tile_count - done, rows);
        const Tiling part = {tiling.spans, tiling.tiles + done, count};
        const size_t padding = sizeof(float) * (rows - count) * (size + 2);
        ok = (!padding || check(cudaMemsetAsync(data + count * (size + 2), 0, padding, stream),
                                "pad a batch", error)) &&
             check(launch_frames(part, data, stream), "launch a kernel", error) &&
             check_cufft(cufft.execute(handle, data, (cufftComplex *)data), size, error) &&
             check(launch_filters(part, data, stream), "launch a kernel", error);
    }
    return ok;
}

} // namespace spf
