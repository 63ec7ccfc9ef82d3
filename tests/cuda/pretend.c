#include "tests/cuda/pretend.h"

#include "kernels/spectral.h"

#include <dlfcn.h>
#include <stdlib.h>

void pretend(const char *cards)
{
    setenv("SPEECHFEAT_STANDIN_CARDS", cards, true);
}

void pretend_missing(const char *part)
{
    setenv("SPEECHFEAT_STANDIN_MISSING", part, true);
}

void fail_from_now(const char *failure)
{
    setenv("SPEECHFEAT_STANDIN_FAIL", failure, true);
}

void *standin_function(const char *name)
{
    void *module = dlopen(getenv("SPEECHFEAT_CUDA_MODULE"), RTLD_NOW);
    EXPECT(module);
    return dlsym(module, name);
}

StandinCounts counts(int card)
{
    return ((StandinCountsFunction *)standin_function(STANDIN_SYMBOL))(card);
}

void expect_refusal(const char *device, size_t cap, const char *reason)
{
    SpfBackend *backend;
    SpfKernelError error;
    EXPECT(spf_cuda_open(device, cap, &backend, 1, &error) == 0);
    EXPECT_TEXT(error.message, reason);
}

void expect_failed_run(SpfBackend *backend, SpfSpan span, const char *reason)
{
    SpfKernelError error;
    span = with_output(span);
    EXPECT(!backend->run(backend, &span, 1, &error));
    EXPECT_TEXT(error.message, backend->name);
    EXPECT_TEXT(error.message, reason);
    free_output(&span);
}

void expect_good_run(SpfBackend *backend, SpfSpan span)
{
    span = computed(backend, span);
    EXPECT(agrees_with_cpu(&span));
    free_output(&span);
}

SpfSpan long_gain(void)
{
    return resized(typical_case(SPF_KERNEL_GAIN), 1000000);
}

SpfSpan fbank_of_size(int fft_size)
{
    SpfSpan span = typical_case(SPF_KERNEL_SPECTRAL);
    SpfSpectralOptions options = spf_spectral_defaults();
    SpfKernelError error;
    options.fft_size = fft_size;
    free((void *)span.plan);
    span.plan = spf_spectral_plan(&options, &error);
    EXPECT_OK(span.plan);
    return resized(span, 8000);
}
