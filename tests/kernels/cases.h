/* Random inputs and plans for the kernel checks. */
#pragma once

#include "kernels/kernel.h"

extern const char *const kernel_names[SPF_KERNEL_COUNT];

/* The kernels that CUDA has come first. */
#define CARD_KERNELS SPF_KERNEL_PITCH

typedef struct {
    uint64_t seed, count;
} Random;

/* Uniform from `low` to `high`, both included. */
int64_t random_between(Random *random, int64_t low, int64_t high);

/* A span over a whole random input, without its output and state. */
SpfSpan random_case(Random *random, SpfKernel kernel);
/* The same with the usual options, for ten seconds of 16 kHz audio or its features. */
SpfSpan typical_case(SpfKernel kernel);
void free_case(SpfSpan *span);

/* The largest acceptable difference from the plain C kernel in one value of an output unit. */
double tolerance(const SpfPlan *plan, const float *expected_unit, int column);
