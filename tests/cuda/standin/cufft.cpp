/* cuFFT as a plain DFT: batches of real rows, in place. */
#include "tests/cuda/standin/machine.h"

#include <cufft.h>
#include <map>

using namespace standin;

namespace
{

struct Plan {
    StandinCard *card;
    bool automatic = true;
    int size = 0, batch = 0;
    size_t work_bytes = 0;
    void *work = nullptr;
    cudaStream_t stream = nullptr;
};

auto &plans = *new std::map<cufftHandle, Plan>;
cufftHandle last_handle;

Plan &plan_of(cufftHandle handle)
{
    require(plans.count(handle) && plans.at(handle).card == &current_card(),
            "the cuFFT plan does not belong to this card");
    return plans.at(handle);
}

struct Complex {
    double re, im;
};

/* The DFT of x[0], x[stride], ...: from its even and odd halves while the size is even, and then
 * by the definition. These loops touch only their own arrays, and sanitizers make them crawl. */
__attribute__((no_sanitize("address", "undefined", "thread"))) void
dft(const double *x, int size, int stride, const Complex *roots, Complex *out)
{
    if (size % 2) {
        for (int k = 0; k <= size / 2; k++) {
            Complex sum = {0, 0};
            for (int n = 0, turn = 0; n < size; n++, turn += turn + k < size ? k : k - size) {
                sum.re += x[n * stride] * roots[turn * stride].re;
                sum.im += x[n * stride] * roots[turn * stride].im;
            }
            out[k ? size - k : 0] = {sum.re, -sum.im};
            out[k] = sum;
        }
        return;
    }
    const int half = size / 2;
    dft(x, half, 2 * stride, roots, out);
    dft(x + stride, half, 2 * stride, roots, out + half);
    for (int k = 0; k < half; k++) {
        const Complex even = out[k], odd = out[half + k], w = roots[k * stride];
        const Complex turned = {odd.re * w.re - odd.im * w.im, odd.re * w.im + odd.im * w.re};
        out[k] = {even.re + turned.re, even.im + turned.im};
        out[half + k] = {even.re - turned.re, even.im - turned.im};
    }
}

void transform(const Plan &plan, float *data)
{
    const int size = plan.size;
    const std::vector<float> zeros(size + 2);
    std::vector<Complex> roots(size), spectrum(size);
    for (int k = 0; k < size; k++)
        roots[k] = {cos(2 * M_PI * k / size), -sin(2 * M_PI * k / size)};
    if (plan.work_bytes)
        memset(plan.work, 0xff, plan.work_bytes);

    for (float *row = data; row < data + plan.batch * (size + 2); row += size + 2) {
        if (!memcmp(row, zeros.data(), zeros.size() * sizeof(float)))
            continue;
        const std::vector<double> x(row, row + size);
        dft(x.data(), size, 1, roots.data(), spectrum.data());
        require(!std::isnan(spectrum[0].re), "cuFFT was given a row that nothing has written");
        for (int k = 0; k <= size / 2; k++)
            ((float2 *)row)[k] = {(float)spectrum[k].re, (float)spectrum[k].im};
    }
}

size_t work_values(int size)
{
    int rest = size;
    for (const int factor : {2, 3, 5, 7})
        while (rest % factor == 0)
            rest /= factor;
    if (rest > 1)
        return (size_t)8 * size;
    return size & (size - 1) ? size / 2 + 1 : 0;
}

} // namespace

cufftResult cufftGetVersion(int *version)
{
    *version = CUFFT_VER_MAJOR * 1000;
    return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle *handle)
{
    const Hold hold(lock);
    *handle = ++last_handle;
    plans[*handle] = {&current_card()};
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle)
{
    const Hold hold(lock);
    plan_of(handle).card->counts.card_waits++;
    unsafe_call();
    plans.erase(handle);
    return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int automatic)
{
    const Hold hold(lock);
    plan_of(handle).automatic = automatic;
    return CUFFT_SUCCESS;
}

/* The manual allows a work area of up to 8 complex values for each input, for sizes with a large
 * prime factor. Here powers of two need none, and the rest as much as their rows. */
cufftResult cufftMakePlanMany(cufftHandle handle, int rank, int *size, int *input_extent,
                              int input_stride, int input_distance, int *output_extent,
                              int output_stride, int output_distance, cufftType, int batch,
                              size_t *work_bytes)
{
    const Hold hold(lock);
    Plan &plan = plan_of(handle);
    const int bins = *size / 2 + 1;
    require(!plan.automatic, "cuFFT would allocate a work area beyond the cap");
    require(rank == 1 && batch > 0 && input_stride == 1 && output_stride == 1 &&
                *input_extent >= *size && *output_extent >= bins && input_distance == 2 * bins &&
                output_distance == bins,
            "the rows are not laid out for a transform in place");
    if (unsafe_call() != cudaSuccess || card_status() != cudaSuccess)
        return CUFFT_INTERNAL_ERROR;
    if (is_missing("jit"))
        return CUFFT_MISSING_DEPENDENCY;
    plan.card->counts.fft_plans++;
    plan.size = *size;
    plan.batch = batch;
    plan.work_bytes = *work_bytes = batch * work_values(*size) * sizeof(cufftComplex);
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream)
{
    const Hold hold(lock);
    plan_of(handle).stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void *work)
{
    const Hold hold(lock);
    plan_of(handle).work = work;
    return CUFFT_SUCCESS;
}

cufftResult cufftExecR2C(cufftHandle handle, float *input, cufftComplex *output)
{
    const Hold hold(lock);
    const Plan plan = plan_of(handle);
    require(input == (float *)output && (uintptr_t)input % sizeof(cufftComplex) == 0 &&
                is_on_device(input, sizeof(float) * plan.batch * (plan.size + 2)),
            "cuFFT needs a whole, aligned batch on this card");
    require(!plan.work_bytes || is_on_device(plan.work, plan.work_bytes),
            "cuFFT needs its work area on this card");
    if (plan.card->fault != "wrong-cufft")
        enqueue(plan.stream, [=] { transform(plan, input); });
    return CUFFT_SUCCESS;
}

void *standin::cufft_function(const std::string &name)
{
    const std::map<std::string, void *> functions = {
        {"cufftGetVersion", (void *)cufftGetVersion},
        {"cufftCreate", (void *)cufftCreate},
        {"cufftDestroy", (void *)cufftDestroy},
        {"cufftSetAutoAllocation", (void *)cufftSetAutoAllocation},
        {"cufftMakePlanMany", (void *)cufftMakePlanMany},
        {"cufftSetStream", (void *)cufftSetStream},
        {"cufftSetWorkArea", (void *)cufftSetWorkArea},
        {"cufftExecR2C", (void *)cufftExecR2C},
    };
    return functions.count(name) ? functions.at(name) : nullptr;
}
