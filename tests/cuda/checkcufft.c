/* checkcufft TEST: when cuFFT is opened, and what its plans cost. */
#include "tests/cuda/pretend.h"

#include <stdlib.h>

static void expect_unprepared(SpfBackend *backend, int fft_size, const char *reason)
{
    SpfSpan span = fbank_of_size(fft_size);
    SpfKernelError error;
    EXPECT(!spf_cuda_prepare(backend, span.plan, &error));
    EXPECT_TEXT(error.message, reason);
    free_case(&span);
}

static void prepare_and_run(SpfBackend *backend, int fft_size)
{
    SpfSpan span = fbank_of_size(fft_size);
    SpfKernelError error;
    EXPECT_OK(spf_cuda_prepare(backend, span.plan, &error));
    const int plans = counts(0).fft_plans;
    expect_good_run(backend, span);
    EXPECT(counts(0).fft_plans == plans);
    free_case(&span);
}

static void test_on_demand(void)
{
    SpfBackend *backend = open_backend("auto", CAP);
    prepare_and_run(backend, 512);
    EXPECT(!counts(0).cufft_opened && !counts(0).fft_plans);
    prepare_and_run(backend, 1024);
    EXPECT(counts(0).cufft_opened);
}

static void test_absent(void)
{
    pretend_missing("cufft");
    unsetenv("HOME");
    unsetenv("PYTHONPATH");
    unsetenv("VIRTUAL_ENV");
    unsetenv("CONDA_PREFIX");
    SpfBackend *backend = open_backend("auto", CAP);
    expect_unprepared(backend, 1024, "cannot open cuFFT");
    prepare_and_run(backend, 512);
}

static void test_incomplete(void)
{
    pretend_missing("jit");
    expect_unprepared(open_backend("auto", CAP), 1024, "nvJitLink");
}

static void test_wrong(void)
{
    pretend("100:wrong-cufft");
    SpfBackend *backend = open_backend("auto", CAP);
    expect_unprepared(backend, 1024, "through cuFFT differs");
    const long launches = counts(0).launches;
    expect_unprepared(backend, 400, "through cuFFT differs");
    EXPECT(counts(0).launches == launches);
    prepare_and_run(backend, 512);
}

/* All streams share a size's plan, and a ninth size displaces only the oldest. */
static void test_plans(void)
{
    SpfBackend *backend = open_backend("auto", 64 * MIB);
    SpfSpan span = fbank_of_size(1024), spans[3];
    SpfKernelError error;
    prepare_and_run(backend, 1024);
    int plans = counts(0).fft_plans;
    /* Each brings so much input that it fills a round, and asks for one frame. */
    span = resized(span, 600000);
    span.output_count = 1;
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        spans[i] = with_output(span);
    EXPECT_OK(backend->run(backend, spans, COUNT_OF(spans), &error));
    const StandinCounts after = counts(0);
    EXPECT(after.peak_busy_streams == 3 && after.fft_plans == plans);
    for (size_t i = 0; i < COUNT_OF(spans); i++) {
        EXPECT(agrees_with_cpu(&spans[i]));
        free_output(&spans[i]);
    }

    for (int size = 400; size < 420; size += 2) {
        SpfSpan other = fbank_of_size(size);
        EXPECT_OK(spf_cuda_prepare(backend, other.plan, &error));
        plans = counts(0).fft_plans;
        EXPECT_OK(spf_cuda_prepare(backend, span.plan, &error));
        EXPECT(counts(0).fft_plans == plans);
        free_case(&other);
    }
    free_case(&span);
}

/* 802 is twice a prime, for which the work area is largest. */
static void test_work_area(void)
{
    SpfBackend *backend = open_backend("auto", SPF_CUDA_LEAST_MEMORY);
    prepare_and_run(backend, 802);
    prepare_and_run(backend, 400);
    EXPECT(counts(0).peak_memory <= SPF_CUDA_LEAST_MEMORY);
}

int main(int argc, char **argv)
{
    static const Test tests[] = {
        {"on-demand", test_on_demand},   {"absent", test_absent}, {"wrong", test_wrong},
        {"incomplete", test_incomplete}, {"plans", test_plans},   {"work-area", test_work_area},
    };
    return run_named_test(tests, COUNT_OF(tests), argc, argv);
}
