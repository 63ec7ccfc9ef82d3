/* The interface between the mathematics and everything else: options -> plan -> run.
 *
 * Every kernel maps a sequence of input units (sample frames or feature rows) to a sequence of
 * output units. A plan holds all that is fixed; a span names a range of outputs and the inputs at
 * hand. An output's value never depends on how the sequence is cut into spans, so one code path
 * serves whole utterances, live streams and batches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SPF_BEGIN_DECLS extern "C" {
#define SPF_END_DECLS }
#else
#define SPF_BEGIN_DECLS
#define SPF_END_DECLS
#endif

/* Marks a formula that every back end compiles. */
#ifdef __CUDACC__
#define SPF_INLINE static inline __host__ __device__
#else
#define SPF_INLINE static inline
#endif

SPF_BEGIN_DECLS

#define SPF_PI 3.14159265358979323846
#define SPF_MAX_DIM 65536
/* The total length of an input that has not ended yet. */
#define SPF_OPEN_ENDED (INT64_MAX / 4)

typedef enum {
    SPF_KERNEL_SPECTRAL,
    SPF_KERNEL_RESAMPLE,
    SPF_KERNEL_TEMPO,
    SPF_KERNEL_GAIN,
    SPF_KERNEL_DELTAS,
    SPF_KERNEL_SPLICE,
    SPF_KERNEL_MASK,
    SPF_KERNEL_STATS,
    SPF_KERNEL_AFFINE,
    SPF_KERNEL_SLIDING,
    SPF_KERNEL_MOMENTS,
    SPF_KERNEL_MIX,
    SPF_KERNEL_CROP,
    SPF_KERNEL_CONVOLVE,
    SPF_KERNEL_WARP,
    SPF_KERNEL_PITCH,
    SPF_KERNEL_PITCH_FEATURES,
    SPF_KERNEL_VAD,
    SPF_KERNEL_SELECT,
    SPF_KERNEL_COUNT,
} SpfKernel;

typedef struct {
    char message[512];
} SpfKernelError;

/* Fills in the message and returns false. */
bool spf_fail(SpfKernelError *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef struct SpfPlan SpfPlan;

typedef enum {
    SPF_OUTPUT_FEATURES, /* rows of output_dim floats */
    SPF_OUTPUT_AUDIO,    /* sample frames of output_dim floats, from -1 to 1 */
    SPF_OUTPUT_STATE,    /* nothing but the span's state; the next kernel gets the same input */
} SpfOutputKind;

/* Which inputs the outputs depend on. */
typedef struct {
    /* The number of outputs of a finished input. */
    int64_t (*length)(const SpfPlan *plan, int64_t inputs);
    /* The number of outputs that can be computed from the first `inputs` of an open input, and that
     * no later input will change. A span must end at such a number, or at the end of the output. */
    int64_t (*ready)(const SpfPlan *plan, int64_t inputs);
    /* The first input that this output or any later one reads. It may be negative. */
    int64_t (*needs)(const SpfPlan *plan, int64_t output);
} SpfGeometry;

/* The head of every plan. A plan is immutable and is one block of `size` bytes, with its tables at
 * offsets inside it, so a device gets it with one copy. Release it with free(). */
struct SpfPlan {
    const SpfGeometry *geometry;
    SpfKernel kernel;
    SpfOutputKind output_kind;
    int input_dim;      /* floats in an input row; 0 for audio, which the span describes */
    int output_dim;     /* floats in an output unit */
    int side_unit_size; /* bytes in a unit of the span's side input; 0 if it takes none */
    /* Inputs that an output waits for, beyond its own position; SPF_OPEN_ENDED for all of them. */
    int64_t delay;
    size_t state_size; /* bytes that carry over from one span to the next */
    size_t size;
};

#define SPF_TABLE(type, plan, name) ((const type *)((const char *)(plan) + (plan)->name))
#define SPF_FILL(type, plan, name) ((type *)((char *)(plan) + (plan)->name))

/* A plan is first filled in as a draft without tables. This adds a table to the size of the draft,
 * and returns the offset that it will have. */
size_t spf_plan_reserve(SpfPlan *draft, size_t bytes);
/* Copies the first `head` bytes of the draft into a new plan with zeroed tables. */
void *spf_plan_allocate(const SpfPlan *draft, size_t head, SpfKernelError *error);

/* For kernels whose output t depends on input t alone. */
extern const SpfGeometry spf_pointwise;
/* For those whose output t depends on the inputs within the plan's delay of t, on both sides. */
extern const SpfGeometry spf_within_delay;

/* Little-endian, interleaved. */
typedef enum {
    SPF_S16,
    SPF_S24,
    SPF_S24_32,
    SPF_S32,
    SPF_F32,
} SpfSampleFormat;

#define SPF_DOWNMIX (-1)

typedef struct {
    SpfSampleFormat format;
    int channels;
    int channel; /* what a kernel with one output channel reads: an index or SPF_DOWNMIX */
} SpfPcm;

typedef struct {
    const SpfPlan *plan;
    SpfPcm pcm;
    const void *input; /* holds units [input_first, input_first + input_count) */
    int64_t input_first, input_count;
    int64_t input_total; /* or SPF_OPEN_ENDED */
    /* If not 0, unit i lies at i % input_ring. Only the CPU's sliding kernel takes such a ring. */
    int64_t input_ring;
    float *output; /* receives units [output_first, output_first + output_count) */
    int64_t output_first, output_count;
    bool input_on_device, output_on_device;
    /* A second input, such as a noise clip. It is in host memory, and every span has all of it. */
    const void *side;
    int64_t side_count;
    void *state; /* host memory. Read if output_first > 0, and always written */
    uint64_t seed;
    bool saw_non_finite; /* set by the kernel if it read NaN, infinity or an absurd value as 0 */
} SpfSpan;

/* Something that runs kernels. Any number of threads may use it at once. */
typedef struct SpfBackend SpfBackend;
struct SpfBackend {
    const char *name;   /* "cpu (avx2)" */
    size_t batch_bytes; /* how much input is worth gathering for one call of run() */
    /* Runs spans, each with its own plan, and returns when they are done. On a card they must all
     * be of one kernel. */
    bool (*run)(SpfBackend *backend, SpfSpan *spans, size_t count, SpfKernelError *error);
    /* Whether run() takes this plan. NULL where it takes every plan, as the CPU does. */
    bool (*supports)(const SpfBackend *backend, const SpfPlan *plan);

    /* Device memory. These are NULL where the back end computes in host memory. allocate()
     * returns NULL when there is no room, and the caller then uses host memory. */
    void *(*allocate)(SpfBackend *backend, size_t bytes);
    void (*release)(SpfBackend *backend, void *memory);
    bool (*download)(SpfBackend *backend, void *host, const void *memory, size_t bytes,
                     SpfKernelError *error);
};

SPF_INLINE int64_t spf_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

SPF_INLINE int64_t spf_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

SPF_INLINE int64_t spf_clamp(int64_t value, int64_t low, int64_t high)
{
    return spf_min(spf_max(value, low), high);
}

SPF_INLINE int64_t spf_round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Input row `index` of a span of features, with the first and last rows repeated beyond the ends.
 */
SPF_INLINE const float *spf_span_row(const SpfSpan *span, int64_t index)
{
    const int64_t row = spf_clamp(index, 0, span->input_total - 1) - span->input_first;
    return (const float *)span->input + row * span->plan->input_dim;
}

SPF_END_DECLS
