#include "kernels/cuda/fft.h"

#include "kernels/cuda/driver.h"
#include "kernels/cuda/search.h"

#include <algorithm>

namespace spf
{
namespace
{

/* For the rows and the work area, which stay in the L2 cache of most cards between the steps. */
constexpr size_t SCRATCH_BYTES = 2 << 20;
constexpr size_t MAX_TRANSFORMS = 8;
/* CUFFT_MISSING_DEPENDENCY, which older headers lack. */
constexpr int MISSING_DEPENDENCY = 17;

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
    if ((int)status == MISSING_DEPENDENCY)
        return spf_fail(error,
                        "cuFFT needs nvJitLink or NVRTC for a %d-point transform; install them "
                        "beside it, or add their folder to LD_LIBRARY_PATH",
                        size);
    return status == CUFFT_SUCCESS ||
           spf_fail(error, "cuFFT failed with error %d on a %d-point transform; use backend=cpu",
                    (int)status, size);
}

struct Opened {
    int version;
    SpfKernelError problem;
};

Opened open_library()
{
    Opened opened = {};
    int driver_version = 0;
    std::string reason;
    cudaDriverGetVersion(&driver_version);
    void *library = find_cufft(driver_version, &reason);
    if (library && find_functions(library) && cufft.version(&opened.version) == CUFFT_SUCCESS)
        return opened;
    opened.version = 0;
    spf_fail(&opened.problem,
             "cannot open cuFFT (%.200s), which every FFT but that of 512 points needs; install "
             "it from the CUDA Toolkit or as NVIDIA's wheel, and if it is still not found, add its "
             "folder to LD_LIBRARY_PATH",
             library ? "it is incomplete" : reason.c_str());
    return opened;
}

} // namespace

bool open_cufft(int *version, SpfKernelError *error)
{
    static const Opened opened = open_library();
    *version = opened.version;
    if (!opened.version)
        *error = opened.problem;
    return opened.version != 0;
}

/* The first guess is a work area as large as the rows. */
Transform::Transform(int fft_size)
    : size(fft_size), rows((int)spf_max(SCRATCH_BYTES / 2 / sizeof(float) / (fft_size + 2), 1))
{
}

Transform::~Transform()
{
    if (prepared)
        cufft.destroy(handle);
}

/* The transform is in place, and its work area is ours, so that it counts towards the cap. */
bool Transform::make_plan(SpfKernelError *error)
{
    if (!check_cufft(cufft.create(&handle), size, error))
        return false;

    int points = size, floats = size + 2, bins = size / 2 + 1;
    prepared = check_cufft(cufft.set_auto_allocation(handle, 0), size, error) &&
               check_cufft(cufft.make_fft_plan(handle, 1, &points, &floats, 1, floats, &bins, 1,
                                               bins, CUFFT_R2C, rows, &work_bytes),
                           size, error);
    if (!prepared)
        cufft.destroy(handle);
    return prepared;
}

/* For an awkward size, the work area may be 16 times as large as the rows. */
bool Transform::prepare(SpfKernelError *error)
{
    int version;
    if (!open_cufft(&version, error))
        return false;
    while (make_plan(error) && rows > 1 && scratch_bytes() > SCRATCH_BYTES + ALIGNMENT) {
        rows = (int)spf_max(rows * SCRATCH_BYTES / scratch_bytes(), 1);
        cufft.destroy(handle);
        prepared = false;
    }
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

bool Transform::execute(float *data, char *work, cudaStream_t stream, SpfKernelError *error) const
{
    const std::lock_guard<std::mutex> hold(lock);
    return check_cufft(cufft.set_stream(handle, stream), size, error) &&
           (!work_bytes || check_cufft(cufft.set_work_area(handle, work), size, error)) &&
           check_cufft(cufft.execute(handle, data, (cufftComplex *)data), size, error);
}

bool Transform::enqueue(Tiling tiling, char *scratch, cudaStream_t stream,
                        SpfKernelError *error) const
{
    float *data = (float *)scratch;
    bool ok = true;
    for (uint32_t done = 0; ok && done < tiling.tile_count; done += rows) {
        const auto count = (uint32_t)spf_min(tiling.tile_count - done, rows);
        const Tiling part = {tiling.spans, tiling.tiles + done, count};
        const size_t padding = sizeof(float) * (rows - count) * (size + 2);
        ok = (!padding || check(cudaMemsetAsync(data + count * (size + 2), 0, padding, stream),
                                "pad a batch", error)) &&
             check(launch_frames(part, data, stream), "launch a kernel", error) &&
             execute(data, scratch + rows_bytes(), stream, error) &&
             check(launch_filters(part, data, stream), "launch a kernel", error);
    }
    return ok;
}

std::shared_ptr<const Transform> Transforms::get(int fft_size, SpfKernelError *error)
{
    const std::lock_guard<std::mutex> hold(lock);
    const auto known = std::find_if(recent.begin(), recent.end(),
                                    [&](const auto &other) { return other->size == fft_size; });
    if (known != recent.end()) {
        recent.splice(recent.begin(), recent, known);
        return recent.front();
    }
    const auto made = std::make_shared<Transform>(fft_size);
    if (!made->prepare(error))
        return nullptr;
    recent.push_front(made);
    if (recent.size() > MAX_TRANSFORMS)
        recent.pop_back();
    return made;
}

void Transforms::clear()
{
    const std::lock_guard<std::mutex> hold(lock);
    recent.clear();
}

} // namespace spf
