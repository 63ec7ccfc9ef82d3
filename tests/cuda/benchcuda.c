/* benchcuda [UTTERANCES [SECONDS]]: times an 80-bin filter bank over utterances of 2 to 20 s, for
 * about SECONDS a measure. It calls the back end itself, as no user can, so its figures are for
 * tuning; bench_tensors.py and bench_lines.py time what users get. torch_baseline.py uses the same
 * lengths. */
#include "kernels/spectral.h"
#include "tests/cuda/support.h"
#include "tests/kernels/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define RATE 16000
#define MAX_REPEATS 10000

typedef struct {
    SpfBackend *backend;
    SpfSpan *spans;
    int count;
    size_t in_bytes, out_bytes;
    char *host_in, *host_out, *device_in, *device_out;
    double audio_seconds, seconds;
} Bench;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* After one call to warm up. */
static double median_seconds(Bench *bench, void (*work)(Bench *))
{
    static double times[MAX_REPEATS];
    int count = 0;
    work(bench);
    for (const double end = now() + bench->seconds;
         !count || (now() < end && count < MAX_REPEATS);) {
        const double start = now();
        work(bench);
        times[count++] = now() - start;
    }
    qsort(times, count, sizeof(*times), by_value);
    return times[count / 2];
}

static void run_batch(Bench *bench)
{
    SpfKernelError error;
    EXPECT_OK(bench->backend->run(bench->backend, bench->spans, bench->count, &error));
}

static void copy_up(Bench *bench)
{
    SpfKernelError error;
    EXPECT_OK(
        spf_cuda_upload(bench->backend, bench->device_in, bench->host_in, bench->in_bytes, &error));
}

static void copy_down(Bench *bench)
{
    SpfKernelError error;
    EXPECT_OK(bench->backend->download(bench->backend, bench->host_out, bench->device_out,
                                       bench->out_bytes, &error));
}

static void point_spans(Bench *bench, const char *in, char *out)
{
    const bool on_device = in == bench->device_in;
    for (SpfSpan *span = bench->spans; span < bench->spans + bench->count; span++) {
        span->input = in;
        span->output = (float *)out;
        span->input_on_device = span->output_on_device = on_device;
        in += input_bytes(span);
        out += output_bytes(span);
    }
}

static void measure(Bench *bench, const char *name, const char *in, char *out)
{
    point_spans(bench, in, out);
    const double seconds = median_seconds(bench, run_batch);
    printf("%s: %.3f ms, %.0f x real time\n", name, 1e3 * seconds, bench->audio_seconds / seconds);
}

/* The lengths are spread evenly, in an order without pattern. */
static void make_batch(Bench *bench, const SpfSpan *model)
{
    bench->spans = calloc(bench->count, sizeof(SpfSpan));
    for (int i = 0; i < bench->count; i++) {
        SpfSpan *span = &bench->spans[i];
        *span = *model;
        span->seed = i;
        span->input_count = span->input_total = 2 * RATE + i * INT64_C(177995) % (18 * RATE);
        span->output_count = span->plan->geometry->length(span->plan, span->input_count);
        bench->in_bytes += input_bytes(span);
        bench->out_bytes += output_bytes(span);
        bench->audio_seconds += (double)span->input_count / RATE;
    }

    SpfBackend *backend = bench->backend =
        open_backend("auto", SPF_CUDA_DEFAULT_MEMORY + 2 * (bench->in_bytes + bench->out_bytes));
    bench->host_in = malloc(bench->in_bytes);
    bench->host_out = malloc(bench->out_bytes);
    bench->device_in = backend->allocate(backend, bench->in_bytes);
    bench->device_out = backend->allocate(backend, bench->out_bytes);
    EXPECT(bench->host_in && bench->host_out && bench->device_in && bench->device_out);
    for (size_t done = 0; done < bench->in_bytes; done += input_bytes(model))
        memcpy(bench->host_in + done, model->input,
               spf_min(input_bytes(model), bench->in_bytes - done));
    copy_up(bench);
}

/* A figure counts only if both routes gave the same, right answer. */
static void time_routes(Bench *bench)
{
    measure(bench, "host to host", bench->host_in, bench->host_out);
    SpfSpan last = bench->spans[bench->count - 1];
    last.state = &last;
    EXPECT(agrees_with_cpu(&last));
    char *expected = memcpy(malloc(bench->out_bytes), bench->host_out, bench->out_bytes);

    measure(bench, "device to device", bench->device_in, bench->device_out);
    memset(bench->host_out, 0, bench->out_bytes);
    const double down = median_seconds(bench, copy_down), up = median_seconds(bench, copy_up);
    EXPECT(!memcmp(bench->host_out, expected, bench->out_bytes));
    printf("copies alone: %.1f GB/s up, %.1f GB/s down\n", 1e-9 * (double)bench->in_bytes / up,
           1e-9 * (double)bench->out_bytes / down);
    free(expected);
}

int main(int argc, char **argv)
{
    Bench bench = {.count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 512,
                   .seconds = argc > 2 ? strtod(argv[2], NULL) : 2};
    EXPECT(bench.count > 0);
    SpfSpan model = typical_case(SPF_KERNEL_SPECTRAL);
    make_batch(&bench, &model);
    SpfBackend *backend = bench.backend;
    printf("%s, %d utterances, %.0f s of audio, dither on, medians\n", backend->name, bench.count,
           bench.audio_seconds);
    time_routes(&bench);
    if (bench.seconds > 0)
        time_backend(backend);

    free(bench.host_in);
    free(bench.host_out);
    backend->release(backend, bench.device_in);
    backend->release(backend, bench.device_out);
    free(bench.spans);
    free_case(&model);
    return 0;
}
