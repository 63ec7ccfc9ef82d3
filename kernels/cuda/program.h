/* A program is all the work of one batch, from its inputs to its padded output. It is put together
 * on the host, and then given to a stream of the caller's in one go. It computes in the caller's
 * device memory, and nothing waits for the card. */
#pragma once

#include "kernels/derive.h"

SPF_BEGIN_DECLS

/* The most bytes of one item, before or after any of its steps. */
#define SPF_PROGRAM_MAX_BYTES INT32_MAX

/* One kernel on all of one item. */
typedef struct {
    /* Without input and output. Its state is not read: the address only names it in derivations. */
    SpfSpan span;
    SpfDerivation derivation; /* of the plan, from the states of earlier steps */
    bool is_constant;         /* later programs are likely to have the same plan */
    unsigned operation;       /* steps of several items are launched together by this number */
} SpfProgramStep;

typedef struct {
    const SpfProgramStep *steps;
    size_t step_count;
    /* Floats, if no step has an output. On the card, it must be aligned as its samples are. */
    const void *input;
    size_t input_bytes;
    bool input_on_device;
    bool checks_scale;           /* it is float samples, which might be on the scale of integers */
    int64_t length, true_length; /* of its output, which is cut if it is longer */
} SpfProgramItem;

typedef struct {
    const SpfProgramItem *items;
    size_t count;
    int64_t rows, dim; /* of each item's place in the output */
    float pad_value;
} SpfProgramSource;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} SpfProgramCopy;

/* Device memory. The lengths may be NULL, and so may an output without values. */
typedef struct {
    float *output;
    int64_t *lengths, *true_lengths;
    void *workspace;
    void *stream; /* a cudaStream_t */
} SpfProgramTarget;

/* What the card has met. Each is the first such item or column, or -1. */
typedef struct {
    int64_t damaged, too_loud;
    int constant_column;
} SpfProgramFindings;

typedef struct SpfProgram SpfProgram;

/* One thread may use a program at a time. A back end is one from spf_cuda_open(). */
typedef struct {
    /* The card that holds this address, or -1 for any other memory. */
    int (*locate)(SpfBackend *backend, const void *memory);
    /* Inputs on the host and side inputs are left for the caller to copy, who may have threads for
     * that. Apart from those copies and the inputs on the card, it needs the source no more. */
    SpfProgram *(*make)(SpfBackend *backend, const SpfProgramSource *source, SpfKernelError *error);
    const SpfProgramCopy *(*copies)(const SpfProgram *program, size_t *count);
    size_t (*workspace_size)(const SpfProgram *program);
    /* Once, after the copies. */
    bool (*enqueue)(SpfProgram *program, const SpfProgramTarget *target, SpfKernelError *error);
    /* After enqueue(): sets `done`, and if it is, the findings. */
    bool (*poll)(SpfProgram *program, bool wait, bool *done, SpfProgramFindings *findings,
                 SpfKernelError *error);
    /* For the self-check, in place of those two: it uses the back end's own stream and memory,
     * waits, and brings the `bytes` of the output to the host. */
    bool (*run)(SpfBackend *backend, SpfProgram *program, float *output, size_t bytes,
                SpfKernelError *error);
    /* At any time, even while the card is at work on it. */
    void (*free)(SpfProgram *program);
} SpfProgramFunctions;

SPF_END_DECLS
