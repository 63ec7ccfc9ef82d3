/* Convolution in blocks, by the transform that convolve.h describes. Two levels are done at a time.
 * Above the leaves, lanes hold neighbouring numbers, which share their root. Then the leaves are
 * transposed, so that each lane has one of its own. */
#include "kernels/convolve.h"
#include "kernels/cpu/lanes.h"
#include "kernels/cpu/samples.h"
#include "kernels/pcm.h"

#define BLOCK SPF_CONVOLVE_BLOCK
#define VECTORS (BLOCK / LANES)
#define LEAF (BLOCK / SPF_CONVOLVE_LEAVES)
#define LEAF_VECTORS (LEAF / LANES)

typedef struct {
    Vec re, im;
} Pair;

/* Each run of LEAF vectors has the numbers of LANES leaves. */
typedef struct {
    Pair values[VECTORS];
} Spectrum;

/* The roots of a split and of the two that follow it, of which one is i times the other. */
typedef struct {
    Pair outer, inner, turned;
} Roots;

SPF_ALWAYS_INLINE void split(Pair *low, Pair *high, Pair root)
{
    const Pair a = *low, b = *high;
    *low = (Pair){vfma(root.re, b.re, vfma(-root.im, b.im, a.re)),
                  vfma(root.re, b.im, vfma(root.im, b.re, a.im))};
    *high = (Pair){vfma(splat(2), a.re, -low->re), vfma(splat(2), a.im, -low->im)};
}

/* Undoes a split, but for a factor of 2. */
SPF_ALWAYS_INLINE void join(Pair *low, Pair *high, Pair root)
{
    const Pair difference = {low->re - high->re, low->im - high->im};
    *low = (Pair){low->re + high->re, low->im + high->im};
    *high = (Pair){vfma(difference.re, root.re, difference.im * root.im),
                   vfma(difference.im, root.re, -(difference.re * root.im))};
}

SPF_ALWAYS_INLINE void two_levels(Pair v[4], Roots roots, bool forward)
{
    if (forward) {
        split(&v[0], &v[2], roots.outer);
        split(&v[1], &v[3], roots.outer);
        split(&v[0], &v[1], roots.inner);
        split(&v[2], &v[3], roots.turned);
    } else {
        join(&v[0], &v[1], roots.inner);
        join(&v[2], &v[3], roots.turned);
        join(&v[0], &v[2], roots.outer);
        join(&v[1], &v[3], roots.outer);
    }
}

/* Within the leaves, `index` is the first lane's. */
SPF_ALWAYS_INLINE Pair root_at(const SpfConvolveRoots *table, int level, int index)
{
    const int at = spf_convolve_root(level, index);
    if (level < SPF_CONVOLVE_LEAF_LEVEL)
        return (Pair){splat(table->re[at]), splat(table->im[at])};
    return (Pair){load(table->re + at), load(table->im + at)};
}

SPF_ALWAYS_INLINE Roots roots_at(const SpfConvolveRoots *table, int level, int index)
{
    const Pair inner = root_at(table, level + 1, 2 * index);
    return (Roots){root_at(table, level, index), inner, {-inner.im, inner.re}};
}

/* Two levels of one remainder, which has 4 `quarter` vectors. */
SPF_ALWAYS_INLINE void transform_remainder(Pair *z, int quarter, Roots roots, bool forward)
{
    for (int j = 0; j < quarter; j++) {
        Pair v[4];
        for (int r = 0; r < 4; r++)
            v[r] = z[j + r * quarter];
        two_levels(v, roots, forward);
        for (int r = 0; r < 4; r++)
            z[j + r * quarter] = v[r];
    }
}

SPF_ALWAYS_INLINE void transform_levels(const SpfConvolveRoots *table, Pair *z, int level,
                                        bool forward)
{
    const int size = VECTORS >> level;
    for (int index = 0; index < 1 << level; index++)
        transform_remainder(z + index * size, size / 4, roots_at(table, level, index), forward);
}

/* The leaves from `leaf` on, one to a lane. */
SPF_ALWAYS_INLINE void transform_leaves(const SpfConvolveRoots *table, Pair *z, int leaf,
                                        bool forward)
{
    const Roots top = roots_at(table, SPF_CONVOLVE_LEAF_LEVEL, leaf);
    if (forward)
        transform_remainder(z, 4, top, true);
    for (int part = 0; part < 4; part++)
        transform_remainder(z + 4 * part, 1,
                            roots_at(table, SPF_CONVOLVE_LEAF_LEVEL + 2, 4 * leaf + part), forward);
    if (!forward)
        transform_remainder(z, 4, top, false);
}

/* Between LANES leaves that lie one after another, and the same with one to a lane. */
SPF_ALWAYS_INLINE void transpose_leaves(Pair *restrict to, const Pair *restrict from, bool forward)
{
    for (int part = 0; part < LEAF_VECTORS; part++)
        for (int is_im = 0; is_im < 2; is_im++) {
            Vec v[LANES];
            for (int j = 0; j < LANES; j++) {
                const Pair *source = &from[forward ? j * LEAF_VECTORS + part : part * LANES + j];
                v[j] = is_im ? source->im : source->re;
            }
            transpose(v);
            for (int j = 0; j < LANES; j++) {
                Pair *target = &to[forward ? part * LANES + j : j * LEAF_VECTORS + part];
                *(is_im ? &target->im : &target->re) = v[j];
            }
        }
}

/* `samples` are two blocks. */
static void analyse(const SpfConvolveRoots *table, const float *samples, Pair *z,
                    Spectrum *spectrum)
{
    const Roots roots = roots_at(table, 0, 0);
    for (int j = 0; j < VECTORS / 4; j++) {
        Pair v[4];
        for (int r = 0; r < 4; r++) {
            const float *first = samples + (j + r * VECTORS / 4) * LANES;
            v[r] = (Pair){load(first), load(first + BLOCK)};
        }
        two_levels(v, roots, true);
        for (int r = 0; r < 4; r++)
            z[j + r * VECTORS / 4] = v[r];
    }
    transform_levels(table, z, 2, true);
    transform_levels(table, z, 4, true);
    transform_levels(table, z, 6, true);
    for (int leaf = 0; leaf < SPF_CONVOLVE_LEAVES; leaf += LANES) {
        Pair *leaves = spectrum->values + leaf * LEAF_VECTORS;
        transpose_leaves(leaves, z + leaf * LEAF_VECTORS, true);
        transform_leaves(table, leaves, leaf, true);
    }
}

typedef struct {
    const SpfConvolveRoots *table;
    int partitions;
    Spectrum *response; /* one for each partition */
    Spectrum *inputs;   /* as many; that of block k is at k mod partitions */
    Pair *z;
    float *samples; /* two blocks */
} Work;

/* Four vectors of the sum of products for a block. */
SPF_ALWAYS_INLINE void multiply(const Work *work, int64_t block, int first, Pair *products)
{
    const int terms = (int)spf_min(work->partitions, block + 1);
    Pair sums[4] = {0};
    for (int p = 0, slot = (int)(block % work->partitions); p < terms; p++) {
        const Pair *x = work->inputs[slot].values + first, *h = work->response[p].values + first;
        for (int j = 0; j < 4; j++)
            sums[j] = (Pair){vfma(x[j].re, h[j].re, vfma(-x[j].im, h[j].im, sums[j].re)),
                             vfma(x[j].re, h[j].im, vfma(x[j].im, h[j].re, sums[j].im))};
        slot = slot ? slot - 1 : work->partitions - 1;
    }
    for (int j = 0; j < 4; j++)
        products[j] = sums[j];
}

/* Leaves a block of the full convolution in the samples, BLOCK times too great. */
static void synthesise(const Work *work, int64_t block)
{
    Pair *z = work->z;
    for (int leaf = 0; leaf < SPF_CONVOLVE_LEAVES; leaf += LANES) {
        Pair leaves[LEAF];
        for (int j = 0; j < LEAF; j += 4)
            multiply(work, block, leaf * LEAF_VECTORS + j, leaves + j);
        transform_leaves(work->table, leaves, leaf, false);
        transpose_leaves(z + leaf * LEAF_VECTORS, leaves, false);
    }
    transform_levels(work->table, z, 6, false);
    transform_levels(work->table, z, 4, false);
    transform_levels(work->table, z, 2, false);

    const Roots roots = roots_at(work->table, 0, 0);
    float *samples = work->samples;
    for (int j = 0; j < VECTORS / 4; j++) {
        Pair v[4];
        for (int r = 0; r < 4; r++)
            v[r] = z[j + r * VECTORS / 4];
        two_levels(v, roots, false);
        for (int r = 0; r < 4; r++)
            store(samples + (j + r * VECTORS / 4) * LANES, v[r].im);
    }
}

static void analyse_response(const Work *work, const SpfSpan *span)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)span->plan;
    for (int p = 0; p < work->partitions; p++) {
        const int64_t count = spf_min(plan->taps - p * BLOCK, BLOCK);
        interleave(work->samples, 1, (const float *)span->side + p * BLOCK, count, plan->scale);
        memset(work->samples + count, 0, sizeof(float) * (2 * BLOCK - count));
        analyse(work->table, work->samples, work->z, &work->response[p]);
    }
}

static void convolve_channel(const Work *work, SpfSpan *span, int c)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)span->plan;
    const int channels = plan->base.output_dim;
    /* In the full convolution. */
    const int64_t first = span->output_first + plan->peak, end = first + span->output_count;

    for (int64_t block = spf_max(first / BLOCK - work->partitions + 1, 0); block * BLOCK < end;
         block++) {
        SPF_LEVELLED(spf_read_samples)
        (span, spf_span_channel(span, c), (block - 1) * BLOCK, 2 * BLOCK, work->samples);
        analyse(work->table, work->samples, work->z, &work->inputs[block % work->partitions]);
        if (block < first / BLOCK)
            continue;
        synthesise(work, block);
        const int64_t from = spf_max(block * BLOCK, first), to = spf_min((block + 1) * BLOCK, end);
        interleave(span->output + (from - first) * channels + c, channels,
                   work->samples + from % BLOCK, to - from, 1.0f / BLOCK);
    }
}

static bool convolve(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfConvolvePlan *plan = (const SpfConvolvePlan *)span->plan;
    const int64_t end = span->output_first + span->output_count + plan->peak;
    /* The rest of a long response would meet only the silence before the input. */
    const int partitions = (int)spf_min(plan->partitions, (end + BLOCK - 1) / BLOCK);
    Spectrum *scratch = spf_scratch(sizeof(Spectrum) * (2 * partitions + 2));
    if (!scratch)
        return false;

    const Work work = {.table = SPF_TABLE(SpfConvolveRoots, plan, roots),
                       .partitions = partitions,
                       .z = scratch[0].values,
                       .samples = (float *)&scratch[1],
                       .response = scratch + 2,
                       .inputs = scratch + 2 + partitions};
    analyse_response(&work, span);
    for (int c = 0; c < plan->base.output_dim; c++)
        convolve_channel(&work, span, c);
    spf_scratch_free(scratch);
    return true;
}

void SPF_LEVELLED(spf_init_convolve)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_CONVOLVE] = convolve;
}
