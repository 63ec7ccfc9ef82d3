#include "tests/cuda/support.h"

#include "kernels/cpu/cpu.h"
#include "kernels/pcm.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void expect(bool condition, const char *file, int line, const char *message)
{
    if (condition)
        return;
    printf("FAIL %s:%d: %s\n", file, line, message);
    fflush(stdout);
    _exit(1);
}

int run_named_test(const Test *tests, size_t count, int argc, char **argv)
{
    for (size_t i = 0; i < count && argc > 1; i++)
        if (!strcmp(argv[1], tests[i].name)) {
            tests[i].run();
            return 0;
        }
    fprintf(stderr, "usage: %s TEST, which is one of", argv[0]);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, " %s", tests[i].name);
    fprintf(stderr, "\n");
    return 2;
}

SpfBackend *open_backend(const char *device, size_t memory_cap)
{
    SpfBackend *backend;
    SpfKernelError error;
    EXPECT_OK(spf_cuda_open(device, memory_cap, &backend, 1, &error) == 1);
    return backend;
}

size_t input_bytes(const SpfSpan *span)
{
    return span->input_count * spf_span_unit_size(span);
}

size_t output_bytes(const SpfSpan *span)
{
    return span->output_count * span->plan->output_dim * sizeof(float);
}

SpfSpan resized(SpfSpan span, int64_t units)
{
    const size_t old = input_bytes(&span), bytes = units * spf_span_unit_size(&span);
    char *input = malloc(bytes);
    for (size_t done = 0; done < bytes; done += old)
        memcpy(input + done, span.input, spf_min(old, bytes - done));
    free((void *)span.input);
    span.input = input;
    span.input_count = span.input_total = units;
    span.output_count = span.plan->geometry->length(span.plan, units);
    return span;
}

SpfSpan recast(SpfPlan *plan, SpfPcm pcm, int64_t units)
{
    EXPECT(plan);
    SpfSpan span = typical_case(plan->kernel);
    free((void *)span.plan);
    span.plan = plan;
    span.pcm = pcm;
    span.input_count = span.input_total = units;
    span.output_count = plan->geometry->length(plan, units);
    return span;
}

static void *poisoned(size_t bytes)
{
    return memset(malloc(bytes + !bytes), 0xff, bytes);
}

SpfSpan with_output(SpfSpan span)
{
    span.output = poisoned(output_bytes(&span));
    span.state = poisoned(span.plan->state_size);
    span.saw_non_finite = false;
    return span;
}

void free_output(SpfSpan *span)
{
    free(span->output);
    free(span->state);
}

SpfSpan computed(SpfBackend *backend, SpfSpan span)
{
    SpfKernelError error;
    span = with_output(span);
    EXPECT_OK(backend->run(backend, &span, 1, &error));
    return span;
}

bool same_result(const SpfSpan *a, const SpfSpan *b)
{
    return !memcmp(a->output, b->output, output_bytes(a)) &&
           !memcmp(a->state, b->state, a->plan->state_size) &&
           a->saw_non_finite == b->saw_non_finite;
}

bool agrees_with_cpu(const SpfSpan *got)
{
    SpfSpan expected = computed(spf_cpu_level(0), *got);
    const SpfPlan *plan = got->plan;
    const int dim = plan->output_dim;
    bool agrees = !memcmp(expected.state, got->state, plan->state_size) &&
                  (got->saw_non_finite || !expected.saw_non_finite);
    for (int64_t t = 0; agrees && t < got->output_count; t++)
        for (int c = 0; agrees && c < dim; c++) {
            const float *unit = expected.output + t * dim, value = got->output[t * dim + c];
            agrees = value == unit[c] || fabs((double)value - unit[c]) <= tolerance(plan, unit, c);
            if (!agrees)
                printf("%s: output %lld, column %d is %.9g, not %.9g\n", kernel_names[plan->kernel],
                       (long long)t, c, value, unit[c]);
        }
    free_output(&expected);
    return agrees;
}
