#include "kernels/cpu/cpu.h"

#include "kernels/cpu/functions.h"

#include <pthread.h>
#include <string.h>

/* Enough input that handing it to a worker costs little beside the work. */
#define BATCH_BYTES (192 << 10)
/* A longer span fills its vectors well enough alone, and its frames need not be copied. */
#define MAX_MIXED_FRAMES 48
#define MAX_LEVELS 4

SPF_DECLARE_LEVEL(scalar);

static SpfCpu levels[MAX_LEVELS];
static int ranks[MAX_LEVELS];
static int level_count;

static bool run_span(const SpfCpu *cpu, SpfSpan *span)
{
    if (span->output_count == 0)
        return true;
    if (span->plan->kernel == SPF_KERNEL_SPECTRAL && span->output_count <= 4 &&
        cpu->narrow_spectral)
        return cpu->narrow_spectral(cpu, span);
    return cpu->kernels[span->plan->kernel](cpu, span);
}

/* How many spans from the first on can share vectors. */
static size_t count_mixable(const SpfCpu *cpu, const SpfSpan *spans, size_t count)
{
    size_t i = 0;
    if (spans->plan->kernel == SPF_KERNEL_SPECTRAL && cpu->mixed_spectral)
        while (i < count && spans[i].plan == spans->plan &&
               spans[i].output_count <= MAX_MIXED_FRAMES)
            i++;
    return i;
}

static bool run(SpfBackend *backend, SpfSpan *spans, size_t count, SpfKernelError *error)
{
    const SpfCpu *cpu = (const SpfCpu *)backend;
    for (SpfSpan *span = spans, *end = spans + count; span < end;) {
        const size_t mixable = count_mixable(cpu, span, end - span);
        if (mixable > 1 ? !cpu->mixed_spectral(cpu, span, mixable) : !run_span(cpu, span))
            return spf_fail(error, "out of memory for the work on %lld outputs of %d values",
                            (long long)span->output_count, span->plan->output_dim);
        span += mixable > 1 ? mixable : 1;
    }
    return true;
}

/* Orders the levels of all architectures, from 0 for scalar upwards; -1 for an unknown name. */
static int rank_of(const char *name)
{
    static const struct {
        const char *name;
        int rank;
    } names[] = {{"scalar", 0}, {"baseline", 1}, {"sse2", 1},
                 {"neon", 1},   {"avx2", 2},     {"avx512", 3}};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        if (!strcmp(name, names[i].name))
            return names[i].rank;
    return -1;
}

static SpfCpu *add_level(const char *level, const char *name)
{
    SpfCpu *cpu = &levels[level_count];
    ranks[level_count++] = rank_of(level);
    *cpu = (SpfCpu){
        .backend = {.name = name, .batch_bytes = BATCH_BYTES, .run = run},
        .kernels = {[SPF_KERNEL_SPECTRAL] = spf_spectral_c,
                    [SPF_KERNEL_RESAMPLE] = spf_resample_c,
                    [SPF_KERNEL_DELTAS] = spf_deltas_c,
                    [SPF_KERNEL_STATS] = spf_stats_c,
                    [SPF_KERNEL_CONVOLVE] = spf_convolve_c},
        .search = spf_search_c,
        .flac = spf_flac_c,
        .pitch = spf_pitch_c,
    };
    spf_init_level_scalar(cpu);
    return cpu;
}

#define ADD_VECTOR_LEVEL(level)                                                                    \
    do {                                                                                           \
        SPF_DECLARE_LEVEL(level);                                                                  \
        spf_init_level_##level(add_level(#level, "cpu (" #level ")"));                             \
    } while (0)

static void detect(void)
{
    add_level("scalar", "cpu (scalar)");
#if defined(__x86_64__)
    ADD_VECTOR_LEVEL(sse2);
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return;
    ADD_VECTOR_LEVEL(avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512cd"))
        ADD_VECTOR_LEVEL(avx512);

    void spf_init_spectral_narrow(SpfCpu * cpu);
    SpfCpu narrow;
    spf_init_spectral_narrow(&narrow);
    for (int i = rank_of("avx2"); i < level_count; i++)
        levels[i].narrow_spectral = narrow.kernels[SPF_KERNEL_SPECTRAL];
#elif defined(__aarch64__)
    ADD_VECTOR_LEVEL(neon);
#else
    ADD_VECTOR_LEVEL(baseline);
#endif
}

SpfBackend *spf_cpu_level(int index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    return index < level_count ? &levels[index].backend : NULL;
}

SpfBackend *spf_cpu_backend(SpfKernelError *error)
{
    const char *cap = getenv("SPEECHFEAT_CPU");
    const int highest = cap && *cap ? rank_of(cap) : MAX_LEVELS;
    if (highest < 0) {
        spf_fail(error, "SPEECHFEAT_CPU=%s must be scalar, sse2, avx2, avx512 or neon", cap);
        return NULL;
    }
    int index = 0;
    while (spf_cpu_level(index + 1) && ranks[index + 1] <= highest)
        index++;
    return spf_cpu_level(index);
}

const SpfFlacFunctions *spf_flac_functions(void)
{
    SpfKernelError error;
    const SpfCpu *cpu = (const SpfCpu *)spf_cpu_backend(&error);
    return cpu ? &cpu->flac : &spf_flac_c;
}
