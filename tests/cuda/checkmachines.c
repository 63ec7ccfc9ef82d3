/* checkmachines TEST: how the back end copes with the machines that the stand-in can pretend to be.
 */
#include "kernels/cmvn.h"
#include "kernels/spectral.h"
#include "tests/cuda/pretend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void expect_problem(const char *reason)
{
    SpfCudaInfo info;
    SpfCudaCard card;
    SpfKernelError error;
    spf_cuda_info(&info);
    EXPECT(info.card_count == 0 && !spf_cuda_card(0, &card, &error));
    EXPECT_TEXT(info.problem, reason);
    EXPECT_TEXT(error.message, reason);
    expect_refusal("auto", CAP, reason);
}

static void test_not_built(void)
{
    SpfCudaInfo info;
    unsetenv("SPEECHFEAT_CUDA_MODULE");
    spf_cuda_info(&info);
    EXPECT(!info.built);
    expect_problem("built without CUDA");
}

static void test_not_found(void)
{
    unsetenv("SPEECHFEAT_CUDA_MODULE");
    expect_problem("libspeechfeat-cuda.so is not in");
}

static void test_no_module(void)
{
    setenv("SPEECHFEAT_CUDA_MODULE", "./absent.so", true);
    expect_problem("cannot open the CUDA module");
}

static void test_other_module(void)
{
    setenv("SPEECHFEAT_CUDA_MODULE", "libm.so.6", true);
    expect_problem("is not the CUDA module");
}

static void test_no_driver(void)
{
    pretend_missing("driver");
    expect_problem("no NVIDIA driver");
}

static void test_old_driver(void)
{
    pretend_missing("new-driver");
    expect_problem("is for CUDA 11.4");
}

static void test_no_card(void)
{
    pretend("");
    expect_problem("shows no card");
}

static void test_no_nvml(void)
{
    pretend_missing("nvml");
    pretend("100:busy,100,900");
    EXPECT(!strcmp(open_backend("auto", CAP)->name, "cuda (1: Stand-in B)"));
    EXPECT(!counts(2).contexts_made);
}

static void test_choice(void)
{
    pretend("500,4000:busy,3000:old,200,1000,990,0");
    SpfBackend *backend = open_backend("auto", CAP);
    EXPECT(!strcmp(backend->name, "cuda (4: Stand-in E)"));
    for (int i = 0; i < 7; i++)
        EXPECT(counts(i).contexts == (i == 4) && counts(i).contexts_made == (i == 4));

    /* The choice holds when another card has come to have more room. */
    void *block = backend->allocate(backend, 20 * MIB);
    SpfCudaCard card;
    SpfKernelError error;
    EXPECT_OK(spf_cuda_card(4, &card, &error));
    EXPECT(card.free_memory < 990 * MIB && card.total_memory == 1000 * MIB && card.major == 9);
    EXPECT(open_backend("auto", CAP) == backend && open_backend("4", CAP) == backend);
    backend->release(backend, block);

    EXPECT(!spf_cuda_card(1, &card, &error) && !strcmp(card.name, "Stand-in B"));
    expect_refusal("1", CAP, "exclusive mode");
    expect_refusal("2", CAP, "compute capability 6.1");
    expect_refusal("6", CAP, "too little free memory");
    expect_refusal("7", CAP, "from 0 to 6");
    expect_refusal("99999999999999999999", CAP, "from 0 to 6");
    expect_refusal("-1", CAP, "must be auto, all or");
    expect_refusal("", CAP, "must be auto, all or");
    expect_refusal("0", SPF_CUDA_LEAST_MEMORY - 1, "too low");
}

static void test_visible(void)
{
    pretend("100,900,300");
    setenv("CUDA_VISIBLE_DEVICES", "0,2", true);
    EXPECT(!strcmp(open_backend("auto", CAP)->name, "cuda (1: Stand-in C)"));
    expect_refusal("2", CAP, "CUDA_VISIBLE_DEVICES");
}

static void test_all(void)
{
    SpfBackend *backends[4];
    SpfKernelError error;
    pretend("100,100:busy,100");
    EXPECT_OK(spf_cuda_open("all", CAP, backends, 1, &error) == 1 && !counts(2).contexts);
    EXPECT_OK(spf_cuda_open("all", CAP, backends, 4, &error) == 2);
    EXPECT(!strcmp(backends[1]->name, "cuda (2: Stand-in C)"));

    SpfSpan span = typical_case(SPF_KERNEL_GAIN), foreign = span;
    expect_good_run(backends[0], span);
    expect_good_run(backends[1], span);
    foreign.input = backends[0]->allocate(backends[0], input_bytes(&span));
    foreign.input_on_device = true;
    expect_failed_run(backends[1], foreign, "not its own");
    free_case(&span);
}

static void test_all_busy(void)
{
    pretend("100:busy,100:busy");
    expect_refusal("auto", CAP, "none of the 2 cards can be used: card 1");
    expect_refusal("all", CAP, "exclusive mode");
}

static void test_self_check(void)
{
    pretend("900:wrong,100");
    expect_refusal("0", CAP, "failed its self-check");
    const StandinCounts refused = counts(0);
    EXPECT(refused.launches > 0 && !refused.contexts && !refused.memory);
    EXPECT(!strcmp(open_backend("auto", CAP)->name, "cuda (1: Stand-in B)"));
    expect_refusal("0", CAP, "failed its self-check");
    open_backend("1", CAP);
    EXPECT(counts(0).launches == refused.launches && counts(1).launches == 22);
}

/* The last launch of the self-check is that of the kernel that pads. */
static void test_self_check_of_programs(void)
{
    fail_from_now("work:22");
    expect_refusal("0", CAP, "its padded batch differs");
    EXPECT(!counts(0).contexts && !counts(0).memory);
}

/* A batch is one launch and one copy each way, and a long one keeps three streams busy. */
static void test_batching(void)
{
    SpfBackend *backend = open_backend("auto", 32 * MIB);
    SpfSpan spans[20], large = long_gain();
    SpfKernelError error;
    for (SpfKernel kernel = 0; kernel < CARD_KERNELS; kernel++) {
        SpfSpan small = typical_case(kernel);
        small = resized(small, small.input_count / 100);
        /* Each span brings all of its side input, so fewer of them fit in a round. */
        const size_t count = small.side ? COUNT_OF(spans) / 2 : COUNT_OF(spans);
        for (size_t i = 0; i < count; i++)
            spans[i] = with_output(small);
        const StandinCounts before = counts(0);
        EXPECT_OK(backend->run(backend, spans, count, &error));
        EXPECT(counts(0).launches == before.launches + 1 && counts(0).copies == before.copies + 2);
        for (size_t i = 0; i < count; i++)
            free_output(&spans[i]);
        free_case(&small);
    }

    expect_good_run(backend, large);
    const StandinCounts warm = counts(0);
    EXPECT(warm.peak_busy_streams == 3 && warm.busy_streams == 0);
    expect_good_run(backend, large);
    for (int i = 0; i < 1000; i++)
        backend->release(backend, backend->allocate(backend, 1000 * i));
    EXPECT(counts(0).mallocs == warm.mallocs + 1);
    free_case(&large);
}

/* With allocate() exhausted, both spectral paths and a long recording still run. */
static void expect_room_to_work(SpfBackend *backend, size_t least, size_t most)
{
    size_t held = 0;
    while (backend->allocate(backend, 100000))
        held += 100000;
    EXPECT(held >= least);

    SpfSpan large = long_gain(), audio = resized(typical_case(SPF_KERNEL_SPECTRAL), 8000);
    SpfSpectralOptions options = spf_spectral_defaults();
    SpfKernelError error;
    expect_good_run(backend, large);
    expect_good_run(backend, audio);
    options.round_to_power_of_two = false;
    free((void *)audio.plan);
    audio.plan = spf_spectral_plan(&options, &error);
    expect_good_run(backend, audio);
    EXPECT(counts(0).peak_memory <= most);
    free_case(&large);
    free_case(&audio);
}

static void test_cap(void)
{
    SpfBackend *backend = open_backend("auto", SPF_CUDA_LEAST_MEMORY);
    expect_room_to_work(backend, 0, SPF_CUDA_LEAST_MEMORY);
    open_backend("auto", 32 * MIB);
    open_backend("auto", 8 * MIB);
    expect_room_to_work(backend, 22 * MIB, 32 * MIB);
}

static void test_small_card(void)
{
    pretend("16");
    expect_room_to_work(open_backend("auto", 32 * MIB), 7 * MIB, 16 * MIB);
}

/* The card has less than one round. */
static void test_tiny_card(void)
{
    pretend("3");
    SpfBackend *backend = open_backend("auto", CAP);
    expect_room_to_work(backend, 0, 3 * MIB);

    const SpfCmvnOptions options = {.norm_means = true, .cmn_window = 4000, .center = true};
    SpfSpan span = resized(typical_case(SPF_KERNEL_SLIDING), 5000);
    SpfKernelError error;
    const int dim = span.plan->input_dim;
    free((void *)span.plan);
    span.plan = spf_sliding_plan(&options, dim, &error);
    expect_failed_run(backend, span, "out of device memory");
    free_case(&span);
    expect_room_to_work(backend, 0, 3 * MIB);
}

/* Each failure is reported, leaves nothing running, and does not outlast its cause, except
 * that a crash ruins the context. */
static void test_failures(void)
{
    static const struct {
        const char *failure, *reason;
    } failures[] = {{"malloc:1", "out of device memory"},
                    {"pinned:1", "out of pinned host memory"},
                    {"launch:1", "the launch was refused"},
                    {"kernel:1", "a kernel crashed"}};
    SpfSpan large = long_gain();
    pretend("100,100,100,100");
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        const char device[] = {(char)('0' + i), '\0'};
        fail_from_now(failures[i].failure);
        expect_refusal(device, 32 * MIB, failures[i].reason);
        EXPECT(!counts(i).contexts && !counts(i).memory);

        fail_from_now("");
        SpfBackend *backend = open_backend(device, 32 * MIB);
        fail_from_now(failures[i].failure);
        expect_failed_run(backend, large, failures[i].reason);
        EXPECT(counts(i).busy_streams == 0);
        fail_from_now("");
        if (strstr(failures[i].failure, "kernel"))
            expect_failed_run(backend, large, failures[i].reason);
        else
            expect_good_run(backend, large);
    }
    free_case(&large);
}

/* The real module, which must load wherever it was built. */
static void test_real_module(void)
{
    SpfCudaInfo info;
    spf_cuda_info(&info);
    EXPECT(info.built && info.runtime_version >= 11080);
    EXPECT(!dlopen("libcufft.so.12", RTLD_NOW | RTLD_NOLOAD));
    if (dlopen("libcuda.so.1", RTLD_NOW))
        EXPECT((info.card_count > 0) == !*info.problem);
    else
        expect_problem("no NVIDIA driver");
}

int main(int argc, char **argv)
{
    static const Test tests[] = {
        {"not-built", test_not_built},
        {"not-found", test_not_found},
        {"no-module", test_no_module},
        {"other-module", test_other_module},
        {"no-driver", test_no_driver},
        {"old-driver", test_old_driver},
        {"no-card", test_no_card},
        {"no-nvml", test_no_nvml},
        {"choice", test_choice},
        {"visible", test_visible},
        {"all", test_all},
        {"all-busy", test_all_busy},
        {"self-check", test_self_check},
        {"self-check-of-programs", test_self_check_of_programs},
        {"batching", test_batching},
        {"cap", test_cap},
        {"small-card", test_small_card},
        {"tiny-card", test_tiny_card},
        {"failures", test_failures},
        {"real-module", test_real_module},
    };
    return run_named_test(tests, COUNT_OF(tests), argc, argv);
}
