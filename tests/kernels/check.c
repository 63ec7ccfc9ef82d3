#include "tests/kernels/check.h"

#include "kernels/cpu/cpu.h"
#include "kernels/pcm.h"
#include "tests/kernels/cases.h"
#include "tests/kernels/voicecases.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BATCH 4

static size_t output_bytes(const SpfSpan *span)
{
    return span->output_count * span->plan->output_dim * sizeof(float);
}

/* Memory of the exact size, for the sanitizers, and full of NaN, so that a gap shows. */
static void *poisoned(size_t bytes)
{
    return memset(malloc(bytes + !bytes), 0xff, bytes);
}

static SpfSpan with_output(SpfSpan span)
{
    span.output = poisoned(output_bytes(&span));
    span.state = poisoned(span.plan->state_size);
    return span;
}

static void free_output(SpfSpan *span)
{
    free(span->output);
    free(span->state);
}

static bool close_to(const SpfSpan *expected, const SpfSpan *got, SpfKernelError *error)
{
    const SpfPlan *plan = expected->plan;
    const int dim = plan->output_dim;
    if (plan->kernel == SPF_KERNEL_PITCH)
        return same_pitch(expected, got, error);
    for (int64_t t = 0; t < expected->output_count; t++)
        for (int c = 0; c < dim; c++) {
            const float *unit = expected->output + t * dim, value = got->output[t * dim + c];
            if (value != unit[c] && !(fabs((double)value - unit[c]) <= tolerance(plan, unit, c)))
                return spf_fail(error, "output %lld, column %d is %.9g, not %.9g", (long long)t, c,
                                value, unit[c]);
        }
    if (expected->output_count && plan->kernel != SPF_KERNEL_SLIDING &&
        memcmp(expected->state, got->state, plan->state_size) != 0)
        return spf_fail(error, "the state differs");
    return got->saw_non_finite || !expected->saw_non_finite ||
           spf_fail(error, "damaged input went unreported");
}

/* Feeds the input in random pieces, giving each span only what the geometry asks for. */
static bool same_in_pieces(SpfBackend *backend, Random *random, const SpfSpan *whole,
                           SpfKernelError *error)
{
    const SpfPlan *plan = whole->plan;
    const size_t unit = spf_span_unit_size(whole);
    const int64_t total = whole->input_total, step = total / random_between(random, 1, 12) + 1;
    SpfSpan result = with_output(*whole);
    bool ok = true, ended = false;

    for (int64_t arrived = 0, done = 0; ok && !ended;) {
        ended = arrived == total;
        arrived = spf_min(arrived + random_between(random, 1, step), total);
        const int64_t end = ended ? whole->output_count : plan->geometry->ready(plan, arrived);
        SpfSpan piece = result;
        piece.input_first = spf_clamp(plan->geometry->needs(plan, done), 0, arrived);
        piece.input_count = arrived - piece.input_first;
        piece.input_total = ended ? total : SPF_OPEN_ENDED;
        piece.output += done * plan->output_dim;
        piece.output_first = done;
        piece.output_count = end - done;

        const size_t bytes = piece.input_count * unit;
        void *input = poisoned(bytes);
        piece.input = memcpy(input, (const char *)whole->input + piece.input_first * unit, bytes);
        ok = end >= done && end <= whole->output_count ? backend->run(backend, &piece, 1, error)
                                                       : spf_fail(error, "ready() is out of order");
        free(input);
        done = end;
    }
    if (ok && (memcmp(result.output, whole->output, output_bytes(whole)) != 0 ||
               (whole->output_count && memcmp(result.state, whole->state, plan->state_size) != 0)))
        ok = spf_fail(error, "the bytes change when the input comes in pieces");
    free_output(&result);
    return ok;
}

/* Spans of a few frames in one call, and out of order, as those of many streams are. */
static bool same_when_mixed(SpfBackend *backend, Random *random, const SpfSpan *whole,
                            SpfKernelError *error)
{
    if (whole->plan->kernel != SPF_KERNEL_SPECTRAL)
        return true;
    SpfSpan result = with_output(*whole);
    SpfSpan *pieces = malloc((whole->output_count + 1) * sizeof(*pieces));
    size_t count = 0;
    for (int64_t end = whole->output_count; end > 0; end = pieces[count++].output_first) {
        SpfSpan *piece = &pieces[count];
        *piece = result;
        piece->output_count = spf_min(random_between(random, 1, 3), end);
        piece->output_first = end - piece->output_count;
        piece->output += piece->output_first * whole->plan->output_dim;
    }
    bool ok = !count || backend->run(backend, pieces, count, error);
    if (ok && memcmp(result.output, whole->output, output_bytes(whole)) != 0)
        ok = spf_fail(error, "the bytes change when spans share a call");
    free(pieces);
    free_output(&result);
    return ok;
}

static bool check_batch(SpfBackend *backend, SpfKernel kernel, uint64_t seed, SpfKernelError *error)
{
    SpfBackend *plain = spf_cpu_level(0);
    Random random = {seed, 0};
    SpfSpan expected[BATCH], got[BATCH];
    for (int i = 0; i < BATCH; i++) {
        const SpfSpan span = random_case(&random, kernel);
        expected[i] = with_output(span);
        got[i] = with_output(span);
    }

    bool ok = plain->run(plain, expected, BATCH, error) && backend->run(backend, got, BATCH, error);
    for (int i = 0; i < BATCH; i++) {
        ok = ok && close_to(&expected[i], &got[i], error) &&
             same_in_pieces(backend, &random, &got[i], error) &&
             (backend->supports || same_when_mixed(backend, &random, &got[i], error));
        free_output(&expected[i]);
        free_output(&got[i]);
        free_case(&got[i]);
    }
    return ok;
}

static SpfKernel count_kernels(const SpfBackend *backend)
{
    return backend->supports ? CARD_KERNELS : SPF_KERNEL_COUNT;
}

int check_backend(SpfBackend *backend, uint64_t seed, int rounds)
{
    int failures = 0;
    for (SpfKernel kernel = 0; kernel < count_kernels(backend); kernel++)
        for (uint64_t round = seed; round < seed + rounds; round++) {
            SpfKernelError error;
            if (check_batch(backend, kernel, round, &error))
                continue;
            printf("FAIL %s, %s, seed %llu: %s\n", backend->name, kernel_names[kernel],
                   (unsigned long long)round, error.message);
            failures++;
        }
    printf("%s: %d of %d batches failed\n", backend->name, failures,
           rounds * (int)count_kernels(backend));
    return failures;
}

double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

void time_backend(SpfBackend *backend)
{
    printf("%s, least microseconds for 10 s:", backend->name);
    for (SpfKernel kernel = 0; kernel < count_kernels(backend); kernel++) {
        SpfSpan span = with_output(typical_case(kernel));
        SpfKernelError error;
        double least = INFINITY;
        for (const double end = microseconds() + 2e5; microseconds() < end;) {
            const double start = microseconds();
            if (backend->run(backend, &span, 1, &error))
                least = fmin(least, microseconds() - start);
        }
        printf(" %s %.0f", kernel_names[kernel], least);
        free_output(&span);
        free_case(&span);
    }
    printf("\n");
}
