/* Marking the frames that are voiced, as Kaldi's compute-vad does, and keeping only those. A mark
 * is a byte: 1 for voiced, and else 0. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* A frame is voiced if, of the frames within `context` of it, at least `proportion` have more than
 * `threshold` in column 0. The state is the marks of all the input. */
typedef struct {
    SpfPlan base;
    float threshold, proportion;
    int context;
    int64_t true_rows; /* any rows after these are padding, and neither count nor are voiced */
} SpfVadPlan;

SpfPlan *spf_vad_plan(int dim, int64_t rows, int64_t true_rows, float threshold, int context,
                      float proportion, SpfKernelError *error);

typedef struct {
    SpfPlan base;
    int64_t count;
    size_t kept; /* int64_t[count]: the input row of each output */
} SpfSelectPlan;

SpfPlan *spf_select_plan(int dim, const uint8_t *marks, int64_t rows, SpfKernelError *error);

SPF_END_DECLS
