/* The table of CPU functions: filled with plain C, and overwritten by a vector level.
 *
 * A level is an instruction set, such as AVX2, or `scalar` for none. Files are named by kernel:
 *
 *     NAME.c         loops that the compiler vectorises; compiled for every level
 *     NAME_c.c       the plain C reference of a kernel with explicit vectors; compiled once
 *     NAME_vector.c  the same kernel on lanes.h; compiled for every level but `scalar`
 */
#pragma once

#include "kernels/flac.h"
#include "kernels/pitch.h"
#include "kernels/spectral.h"
#include "kernels/tempo.h"

#include <stdlib.h>

/* The arithmetic of the pitch tracker. Rows of lags and of costs have their padded sizes. */
typedef struct {
    /* Takes the mean of its window from a frame, which it may overwrite. For each lag it gives the
     * product of the window with the window that much later, and the product of their energies.
     * `frame` and `work` hold spf_pitch_frame_room() floats, of which the frame's end with zeros.
     */
    void (*correlate)(const SpfPitchPlan *plan, float *frame, float *work, float *products,
                      float *energies);
    /* The costs after a frame with this curve, less the least of them. */
    void (*advance)(const SpfPitchPlan *plan, const float *curve, const float *costs, float *next);
    /* The lowest of the states from which it is cheapest to move to this one. */
    int (*source)(const SpfPitchPlan *plan, const float *costs, int state);
} SpfPitchFunctions;

static inline size_t spf_pitch_frame_room(const SpfPitchPlan *plan)
{
    const int reached = plan->window + plan->first_lag + plan->lag_stride;
    return spf_round_up(reached, SPF_PITCH_GROUP) + 2 * SPF_PITCH_GROUP;
}

typedef struct SpfCpu SpfCpu;
struct SpfCpu {
    SpfBackend backend;

    /* These return false if they cannot get their working memory. */
    bool (*kernels[SPF_KERNEL_COUNT])(const SpfCpu *cpu, SpfSpan *span);

    /* The spectral kernel in four lanes, for spans of up to four frames, or NULL. It gives the same
     * bytes and touches less memory, which matters to a live stream, whose data leaves the cache
     * between buffers. */
    bool (*narrow_spectral)(const SpfCpu *cpu, SpfSpan *span);

    /* The spectral kernel for short spans of one plan, or NULL. Its vectors take frames of several.
     */
    bool (*mixed_spectral)(const SpfCpu *cpu, SpfSpan *spans, size_t count);

    /* Samples [first, first + count) of a channel, in the 16-bit scale. Those that the span does
     * not hold are zero. */
    void (*read)(SpfSpan *span, int channel, int64_t first, int64_t count, float *samples);
    /* The best candidate for a tempo segment. Channels lie `stride` floats apart in both arrays. In
     * each, SPF_SEARCH_SLACK floats follow the last candidate's samples and the target's, and the
     * latter are zero. `work` holds 2 `stride` floats. */
    int (*search)(const SpfTempoPlan *plan, const float *window, const float *target, int stride,
                  float *work);

    SpfFlacFunctions flac;
    SpfPitchFunctions pitch;
};

#define SPF_SEARCH_SLACK 192

/* Sources that are compiled once for each level add its name to their public symbols. */
#define SPF_PASTE(name, level) name##_##level
#define SPF_AT_LEVEL(name, level) SPF_PASTE(name, level)
#define SPF_LEVELLED(name) SPF_AT_LEVEL(name, SPF_LEVEL)

#define SPF_ALWAYS_INLINE static inline __attribute__((always_inline))

/* Plain C. */
extern const SpfFlacFunctions spf_flac_c;
extern const SpfPitchFunctions spf_pitch_c;
bool spf_spectral_c(const SpfCpu *cpu, SpfSpan *span);
bool spf_resample_c(const SpfCpu *cpu, SpfSpan *span);
bool spf_convolve_c(const SpfCpu *cpu, SpfSpan *span);
bool spf_deltas_c(const SpfCpu *cpu, SpfSpan *span);
bool spf_stats_c(const SpfCpu *cpu, SpfSpan *span);
int spf_search_c(const SpfTempoPlan *plan, const float *window, const float *target, int stride,
                 float *work);

/* Starts a span of the statistics kernel, and counts its rows. */
void spf_stats_begin(SpfSpan *span);
/* Adds `rows` rows from x on to its state, or only `columns` of their columns from `first` on. */
void spf_stats_add(SpfSpan *span, const float *x, int64_t rows, int first, int columns);

#define SPF_DECLARE_LEVEL(level) void SPF_AT_LEVEL(spf_init_level, level)(SpfCpu * cpu)

#ifdef SPF_LEVEL
SPF_DECLARE_LEVEL(SPF_LEVEL);
void SPF_LEVELLED(spf_init_affine)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_convolve)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_crop)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_deltas)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_flac)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_flac_scan)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_gain)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_mask)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_mix)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_moments)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_pitch)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_pitch_features)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_pitch_search)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_resample)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_samples)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_search)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_sliding)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_spectral)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_splice)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_stats)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_tempo)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_voice)(SpfCpu *cpu);
void SPF_LEVELLED(spf_init_warp)(SpfCpu *cpu);
#endif

/* Working memory that suits any vector, or NULL. This is not aligned_alloc(), because glibc's does
 * not reuse a block once small ones have settled around it, and the heap then grows at each call.
 */
static inline void *spf_scratch(size_t bytes)
{
    unsigned char *block = malloc(bytes + 64);
    if (!block)
        return NULL;
    const unsigned char skipped = 64 - (uintptr_t)block % 64;
    block[skipped - 1] = skipped;
    return block + skipped;
}

static inline void spf_scratch_free(void *scratch)
{
    unsigned char *aligned = scratch;
    free(aligned - aligned[-1]);
}
