/* checkcuda TEST [ROUNDS]: the checks that hold on a card and on the stand-in alike. */
#include "kernels/cmvn.h"
#include "kernels/pcm.h"
#include "kernels/resample.h"
#include "kernels/spectral.h"
#include "kernels/tempo.h"
#include "tests/cuda/programs.h"
#include "tests/cuda/support.h"
#include "tests/kernels/check.h"

#include <pthread.h>
#include <stdlib.h>

#define THREADS 12
#define BATCH 6

static int rounds = 1;

static void test_kernels(void)
{
    EXPECT(check_backend(open_backend("auto", SPF_CUDA_DEFAULT_MEMORY), 1, 10 * rounds) == 0);
}

static void expect_agreement(SpfBackend *backend, SpfSpan span)
{
    SpfSpan got = computed(backend, span);
    EXPECT(got.output_count > 0 && agrees_with_cpu(&got));
    free_output(&got);
    free_case(&span);
}

/* Sizes at which a kernel's loops wrap, and which the random cases do not reach. */
static void test_shapes(void)
{
    SpfBackend *backend = open_backend("auto", SPF_CUDA_DEFAULT_MEMORY);
    const SpfCmvnOptions cmvn = {true, true, .cmn_window = 20, .min_cmn_window = 10};
    const SpfPcm mono = {SPF_S16, 1, 0};
    SpfKernelError error;
    for (SpfStatsKind kind = SPF_STATS_PEAK; kind <= SPF_STATS_EXACT_SQUARES; kind++)
        expect_agreement(backend, recast(spf_stats_plan(700, kind, &error), mono, 50));
    expect_agreement(backend, recast(spf_sliding_plan(&cmvn, 700, &error), mono, 50));
    expect_agreement(backend, recast(spf_affine_plan(5000, 3, 1, 2, &error), mono, 5));
    expect_agreement(backend, recast(spf_tempo_plan(1.1, SPF_TEMPO_DEFAULT, 8000, 24, &error),
                                     (SpfPcm){SPF_S16, 24, 0}, 3000));

    /* Tiles that fill the resampler's window once and many times, filters that nearly fill it and
     * that do not fit, each with exact and with interpolated rows. */
    static const double factors[] = {3, 3.1234567, 7, 487, 487.1234567, 488, 600.1234567};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        SpfPlan *plan = spf_speed_plan(factors[i], SPF_KALDI_ZERO_CROSSINGS, 1, &error);
        expect_agreement(backend, recast(plan, mono, 20000));
    }

    /* Frames of 512 and 257 samples, more frames than a batch of cuFFT, and the largest frame. */
    static const struct {
        double length, shift;
        int bins, ceps, samples;
    } framings[] = {{32, 10, 126, 0, 12000},
                    {16.0625, 0.5625, 100, 100, 1000},
                    {128, 1, 200, 70, 7000},
                    {2048, 100, 300, 0, 36000}};
    for (size_t i = 0; i < COUNT_OF(framings); i++) {
        SpfSpectralOptions o = spf_spectral_defaults();
        o.frame_length = framings[i].length;
        o.frame_shift = framings[i].shift;
        o.num_mel_bins = framings[i].bins;
        o.output = framings[i].ceps ? SPF_SPECTRAL_MFCC : SPF_SPECTRAL_FBANK;
        o.num_ceps = framings[i].ceps;
        expect_agreement(backend, recast(spf_spectral_plan(&o, &error), mono, framings[i].samples));
    }

    /* The highest order of PLP and the rows without filters, fused and through cuFFT. */
    for (SpfSpectralOutput output = SPF_SPECTRAL_PLP; output <= SPF_SPECTRAL_RAW_FFT; output++)
        for (int fft_size = 512; fft_size <= 1024; fft_size *= 2) {
            SpfSpectralOptions o = spf_spectral_defaults();
            o.output = output;
            o.fft_size = fft_size;
            o.num_mel_bins = 70;
            o.lpc_order = SPF_MAX_LPC_ORDER;
            o.num_ceps = SPF_MAX_LPC_ORDER + 1;
            expect_agreement(backend, recast(spf_spectral_plan(&o, &error), mono, 3500));
        }
}

typedef enum {
    HOST,
    DEVICE,
} Memory;

/* Where the data of a batch lie, one after another. */
typedef struct {
    SpfBackend *backend;
    Memory memory;
    char *start;
} Arena;

static Arena new_arena(SpfBackend *backend, Memory memory, size_t bytes)
{
    const Arena arena = {backend, memory,
                         memory == DEVICE ? backend->allocate(backend, bytes) : malloc(bytes)};
    EXPECT(arena.start);
    return arena;
}

static void free_arena(const Arena *arena)
{
    if (arena->memory == DEVICE)
        arena->backend->release(arena->backend, arena->start);
    else
        free(arena->start);
}

static void *put(const Arena *arena, size_t *used, const void *data, size_t bytes)
{
    char *place = arena->start + *used;
    SpfKernelError error;
    *used += bytes;
    if (arena->memory == DEVICE)
        EXPECT_OK(spf_cuda_upload(arena->backend, place, data, bytes, &error));
    else
        memcpy(place, data, bytes);
    return place;
}

static void get(const Arena *arena, void *data, const void *place, size_t bytes)
{
    SpfKernelError error;
    if (arena->memory == DEVICE)
        EXPECT_OK(arena->backend->download(arena->backend, data, place, bytes, &error));
    else
        memcpy(data, place, bytes);
}

/* Runs finished spans again as one batch from one kind of memory to another, and expects the same
 * bytes. The inputs are packed, so samples come at every alignment. */
static void expect_same_between(SpfBackend *backend, const SpfSpan *expected, int count,
                                Memory from, Memory to, bool in_place)
{
    SpfSpan results[BATCH], placed[BATCH];
    size_t in = 0, out = 0;
    for (int i = 0; i < count; i++) {
        in += input_bytes(&expected[i]);
        out += output_bytes(&expected[i]);
    }
    const Arena inputs = new_arena(backend, from, in + !in);
    const Arena outputs = new_arena(backend, to, out + !out);

    in = out = 0;
    for (int i = 0; i < count; i++) {
        SpfSpan *span = &placed[i];
        *span = results[i] = with_output(expected[i]);
        span->input = put(&inputs, &in, span->input, input_bytes(span));
        span->output =
            in_place ? (float *)span->input : put(&outputs, &out, span->output, output_bytes(span));
        span->input_on_device = from == DEVICE;
        span->output_on_device = to == DEVICE;
    }
    SpfKernelError error;
    EXPECT_OK(backend->run(backend, placed, count, &error));
    for (int i = 0; i < count; i++) {
        get(&outputs, results[i].output, placed[i].output, output_bytes(&placed[i]));
        results[i].saw_non_finite = placed[i].saw_non_finite;
        EXPECT(same_result(&results[i], &expected[i]));
        free_output(&results[i]);
    }
    free_arena(&inputs);
    free_arena(&outputs);
}

/* A row of a tensor starts at any sample, and what lies around it is not ours. Here that is NaN,
 * which a kernel reports if it reads it. The last frame ends with the last sample. */
static void expect_same_in_a_row(SpfBackend *backend, SpfKernel kernel, SpfSampleFormat format)
{
    enum {
        SAMPLES = 400 + 40 * 160,
        MARGIN = 2048
    };
    SpfSpan span = typical_case(kernel);
    const int16_t *integers = span.input;
    float floats[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        floats[i] = (float)integers[i] / SPF_FULL_SCALE;
    if (format == SPF_F32)
        memcpy((void *)span.input, floats, sizeof(floats));
    span.pcm.format = format;
    span = resized(span, SAMPLES);
    SpfSpan expected = computed(backend, span);
    EXPECT(agrees_with_cpu(&expected) && !expected.saw_non_finite);

    char bytes[sizeof(floats) + 2 * MARGIN];
    const Arena arena = new_arena(backend, DEVICE, sizeof(bytes));
    for (int shift = 0; shift < 4; shift++) {
        const size_t offset = MARGIN + shift * spf_sample_size(format);
        size_t used = 0;
        memset(bytes, 0xff, sizeof(bytes));
        memcpy(bytes + offset, span.input, input_bytes(&span));
        SpfSpan row = span;
        row.input = (char *)put(&arena, &used, bytes, sizeof(bytes)) + offset;
        row.input_on_device = true;
        row = computed(backend, row);
        EXPECT(same_result(&row, &expected));
        free_output(&row);
    }
    free_arena(&arena);
    free_output(&expected);
    free_case(&span);
}

static bool works_in_place(SpfKernel kernel)
{
    return kernel == SPF_KERNEL_AFFINE || kernel == SPF_KERNEL_MASK;
}

static void test_placement(void)
{
    SpfBackend *backend = open_backend("auto", SPF_CUDA_DEFAULT_MEMORY);
    for (SpfKernel kernel = SPF_KERNEL_SPECTRAL; kernel <= SPF_KERNEL_RESAMPLE; kernel++) {
        expect_same_in_a_row(backend, kernel, SPF_S16);
        expect_same_in_a_row(backend, kernel, SPF_F32);
    }

    Random random = {2, 0};
    for (int n = 0; n < rounds * CARD_KERNELS; n++) {
        const SpfKernel kernel = n % CARD_KERNELS;
        SpfSpan expected[BATCH];
        for (int i = 0; i < BATCH; i++)
            expected[i] = computed(backend, random_case(&random, kernel));
        for (Memory from = HOST; from <= DEVICE; from++) {
            for (Memory to = HOST; to <= DEVICE; to++)
                expect_same_between(backend, expected, BATCH, from, to, false);
            if (works_in_place(kernel))
                expect_same_between(backend, expected, BATCH, from, from, true);
        }
        for (int i = 0; i < BATCH; i++) {
            free_output(&expected[i]);
            free_case(&expected[i]);
        }
    }
}

/* A random case whose input and output together are about `bytes`. */
static SpfSpan long_case(Random *random, SpfKernel kernel, size_t bytes)
{
    for (;;) {
        SpfSpan span = random_case(random, kernel);
        if (span.input_count >= 100 && span.output_count > 0)
            return resized(span,
                           span.input_count * bytes / (input_bytes(&span) + output_bytes(&span)));
        free_case(&span);
    }
}

/* A cap of 12 MiB gives rounds of half a MiB, and the default one rounds of 8 MiB. */
static void test_pieces(void)
{
    const int count = 2 * rounds * CARD_KERNELS;
    SpfBackend *backend = open_backend("auto", 12 * MIB);
    SpfSpan *cut = calloc(count, sizeof(*cut));
    Random random = {3, 0};
    for (int i = 0; i < count; i++) {
        const SpfKernel kernel = i % CARD_KERNELS;
        cut[i] = computed(backend, i < CARD_KERNELS ? typical_case(kernel)
                                                    : long_case(&random, kernel, 5 * MIB / 4));
        EXPECT(agrees_with_cpu(&cut[i]));
        expect_same_between(backend, &cut[i], 1, i % 2 ? DEVICE : HOST, i % 2 ? HOST : DEVICE,
                            false);
        if (works_in_place(kernel))
            expect_same_between(backend, &cut[i], 1, HOST, HOST, true);
    }

    EXPECT(open_backend("auto", SPF_CUDA_DEFAULT_MEMORY) == backend);
    for (int i = 0; i < count; i++) {
        expect_same_between(backend, &cut[i], 1, HOST, HOST, false);
        free_output(&cut[i]);
        free_case(&cut[i]);
    }
    free(cut);
}

static SpfSpan shared_cases[CARD_KERNELS][2];

static void *run_all_kernels(void *argument)
{
    Random *random = argument;
    SpfBackend *backend = open_backend("auto", 12 * MIB);
    for (int n = 0; n < rounds * CARD_KERNELS; n++)
        expect_same_between(backend, shared_cases[(n + random->seed / 4) % CARD_KERNELS], 2, HOST,
                            random_between(random, HOST, DEVICE), false);
    return NULL;
}

/* More threads than slots, and too little memory for all of them to use cuFFT at once. */
static void test_threads(void)
{
    SpfBackend *backend = open_backend("auto", 12 * MIB);
    Random random = {4, 0}, draws[THREADS];
    SpfSpectralOptions narrow = spf_spectral_defaults();
    SpfKernelError error;
    narrow.sample_frequency = 8000;
    for (SpfKernel kernel = 0; kernel < CARD_KERNELS; kernel++) {
        const SpfSpan second =
            kernel == SPF_KERNEL_SPECTRAL
                ? recast(spf_spectral_plan(&narrow, &error), (SpfPcm){SPF_S16, 1, 0}, 4000)
                : long_case(&random, kernel, 50000);
        shared_cases[kernel][0] = computed(backend, long_case(&random, kernel, 50000));
        shared_cases[kernel][1] = computed(backend, second);
    }

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        draws[i] = (Random){i, 0};
        EXPECT(pthread_create(&threads[i], NULL, run_all_kernels, &draws[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2 * CARD_KERNELS; i++) {
        free_output(&shared_cases[i / 2][i % 2]);
        free_case(&shared_cases[i / 2][i % 2]);
    }
}

/* Blocks come and go at random, and each must keep what was put in it. */
static void test_blocks(void)
{
    enum {
        SLOTS = 40,
        LARGEST = 200000
    };
    SpfBackend *backend = open_backend("auto", 16 * MIB);
    Random random = {5, 0};
    char *blocks[SLOTS] = {0}, *data = malloc(LARGEST), *seen = malloc(LARGEST);
    size_t sizes[SLOTS];
    SpfKernelError error;
    for (int n = 0; n < 600 + SLOTS; n++) {
        const int i = n < 600 ? (int)random_between(&random, 0, SLOTS - 1) : n - 600;
        memset(data, i, LARGEST);
        if (blocks[i]) {
            EXPECT_OK(backend->download(backend, seen, blocks[i], sizes[i], &error));
            EXPECT(!memcmp(seen, data, sizes[i]));
            backend->release(backend, blocks[i]);
            blocks[i] = NULL;
        } else if (n < 600) {
            sizes[i] = random_between(&random, 0, LARGEST);
            blocks[i] = backend->allocate(backend, sizes[i]);
            EXPECT(blocks[i]);
            EXPECT_OK(spf_cuda_upload(backend, blocks[i], data, sizes[i], &error));
        }
    }

    /* Everything but the working share is free again, in one piece. */
    void *all = backend->allocate(backend, 11 * MIB);
    EXPECT(all && !backend->allocate(backend, 2 * MIB) && !backend->allocate(backend, SIZE_MAX));
    backend->release(backend, all);
    EXPECT(!backend->download(backend, seen, all, 1, &error));
    EXPECT_TEXT(error.message, "not its own");
    free(data);
    free(seen);
}

int main(int argc, char **argv)
{
    static const Test tests[] = {
        {"kernels", test_kernels},   {"shapes", test_shapes},   {"placement", test_placement},
        {"pieces", test_pieces},     {"threads", test_threads}, {"blocks", test_blocks},
        {"programs", test_programs},
    };
    if (argc > 2)
        rounds = (int)spf_max(strtol(argv[2], NULL, 10), 1);
    return run_named_test(tests, COUNT_OF(tests), argc, argv);
}
