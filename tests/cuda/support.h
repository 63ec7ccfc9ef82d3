/* What the CUDA test programs share. */
#pragma once

#include "kernels/cuda/cuda.h"
#include "tests/kernels/cases.h"

#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* Ends the program unless the condition holds. */
#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
/* The same for a call that explains its failure in an SpfKernelError named `error`. */
#define EXPECT_OK(call) expect(call, __FILE__, __LINE__, error.message)
#define EXPECT_TEXT(text, part) expect(strstr(text, part) != NULL, __FILE__, __LINE__, text)
void expect(bool condition, const char *file, int line, const char *message);

typedef struct {
    const char *name;
    void (*run)(void);
} Test;

/* The back end is process-wide, so a program runs one test, which its first argument names. */
int run_named_test(const Test *tests, size_t count, int argc, char **argv);

SpfBackend *open_backend(const char *device, size_t memory_cap);

size_t input_bytes(const SpfSpan *span);
size_t output_bytes(const SpfSpan *span);
/* Repeats or shortens the input of a case, which must not be empty, to `units`. */
SpfSpan resized(SpfSpan span, int64_t units);
/* The input of a typical case, read as `units` of what another plan takes. */
SpfSpan recast(SpfPlan *plan, SpfPcm pcm, int64_t units);
/* A copy of the span with an output and a state of its own, full of NaN. */
SpfSpan with_output(SpfSpan span);
void free_output(SpfSpan *span);
/* The same, after running it. */
SpfSpan computed(SpfBackend *backend, SpfSpan span);

bool same_result(const SpfSpan *a, const SpfSpan *b);
/* Whether a result is within tolerance of plain C's. */
bool agrees_with_cpu(const SpfSpan *got);
