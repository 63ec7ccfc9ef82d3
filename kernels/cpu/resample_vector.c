/* The resampler in vectors. Compiled once for each vector level.
 *
 * Where the table has a row for every fraction, outputs that lie a whole period apart use the same
 * row, so each lane takes a run of outputs and no sum crosses lanes. Where rows are interpolated,
 * each output is a dot product. */
#include "kernels/cpu/lanes.h"
#include "kernels/pcm.h"
#include "kernels/resample.h"

#define DOT_BLOCK 1024
#define LEAST_RUN 64
#define CHAINS 4

/* An output's place: its first tap's sample, and the fraction `remainder` / denominator. */
typedef struct {
    int64_t sample, remainder;
    int64_t whole, part, denominator; /* the step to the next output */
} Position;

static Position position_at(const SpfResamplePlan *plan, int64_t remainder)
{
    return (Position){0, remainder, plan->numerator / plan->denominator,
                      plan->numerator % plan->denominator, plan->denominator};
}

SPF_ALWAYS_INLINE void advance(Position *at)
{
    at->remainder += at->part;
    const bool carry = at->remainder >= at->denominator;
    at->remainder -= carry ? at->denominator : 0;
    at->sample += at->whole + carry;
}

/* The samples that `count` outputs, rounded up to whole vectors, may read. */
static int64_t inputs_of(const SpfResamplePlan *plan, int64_t count)
{
    return spf_round_up(count, LANES) * plan->numerator / plan->denominator + 1 + plan->stride;
}

/* The sums of the lanes of four vectors. */
SPF_ALWAYS_INLINE Quad sum_lanes(Vec v[4])
{
    transpose_quads(v);
    const Vec sums = (v[0] + v[1]) + (v[2] + v[3]);
    Quad total = get_quad(sums, 0);
    for (int q = 1; q < QUADS; q++)
        total += get_quad(sums, q);
    return total;
}

static void dot_products(const SpfResamplePlan *plan, const float *x, Position at, int64_t count,
                         float *restrict out)
{
    const float *table = SPF_TABLE(float, plan, table);
    const int taps = plan->taps, stride = plan->stride;
    for (int64_t m = 0; m < count; m += 4) {
        const float *inputs[4], *rows[4];
        float shares[4];
        for (int j = 0; j < 4; j++, advance(&at)) {
            rows[j] = table + spf_resample_phase(plan, at.remainder, &shares[j]) * stride;
            inputs[j] = x + at.sample;
        }
        Vec sums[4] = {0};
        for (int n = 0; n < taps; n += LANES)
            for (int j = 0; j < 4; j++) {
                const Vec row = load(rows[j] + n), next = load(rows[j] + stride + n);
                sums[j] =
                    vfma(load(inputs[j] + n), vfma(splat(shares[j]), next - row, row), sums[j]);
            }
        const Quad results = sum_lanes(sums);
        memcpy(out + m, &results, sizeof(results));
    }
}

/* The next CHAINS outputs of every lane. */
SPF_ALWAYS_INLINE void filter_lanes(const SpfResamplePlan *plan, const Vec *columns, Position *at,
                                    Vec *results)
{
    const Vec *inputs[CHAINS];
    const float *rows[CHAINS];
    Vec sums[CHAINS] = {0};
    for (int j = 0; j < CHAINS; j++, advance(at)) {
        rows[j] = SPF_TABLE(float, plan, table) + at->remainder * plan->stride;
        inputs[j] = columns + at->sample;
    }
    for (size_t n = 0, taps = plan->taps; n < taps; n++)
        for (int j = 0; j < CHAINS; j++)
            sums[j] = vfma(inputs[j][n], splat(rows[j][n]), sums[j]);
    for (int j = 0; j < CHAINS; j++)
        results[j] = sums[j];
}

/* Lane l computes the outputs from number l * run on. Those that it computes past its run are the
 * next lane's first, and have the same values. */
static void runs_in_lanes(const SpfResamplePlan *plan, const float *x, Position at, int64_t run,
                          int64_t count, Vec *restrict columns, float *restrict out)
{
    const int64_t outputs = spf_min(count, run), inputs = inputs_of(plan, outputs);
    const size_t apart = run * plan->numerator / plan->denominator * sizeof(float);
    for (int64_t n = 0; n < inputs; n += 4)
        load_columns(columns + n, x + n, apart);

    for (int64_t m = 0; m < outputs; m += LANES) {
        Vec tile[LANES];
        for (int j = 0; j < LANES; j += CHAINS)
            filter_lanes(plan, columns, &at, tile + j);
        transpose(tile);
        for (int lane = 0; lane < LANES; lane++)
            store(out + lane * run + m, tile[lane]);
    }
}

static bool resample(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfResamplePlan *plan = (const SpfResamplePlan *)span->plan;
    const int channels = plan->base.output_dim;
    const bool periodic = plan->phases == plan->denominator;
    const int64_t run = periodic ? spf_round_up(LEAST_RUN, plan->denominator) : 0;
    const int64_t block = periodic ? LANES * run : DOT_BLOCK;
    const int64_t inputs = inputs_of(plan, block + LANES) + 4, rows = inputs_of(plan, run) + 4;

    Vec *columns = spf_scratch(rows * sizeof(Vec) + (inputs + block + LANES) * sizeof(float));
    if (!columns)
        return false;
    float *x = (float *)(columns + rows), *spare = x + inputs;

    for (int64_t done = 0; done < span->output_count; done += block) {
        const int64_t left = span->output_count - done, count = spf_min(left, block);
        const int64_t position = (span->output_first + done) * plan->numerator;
        const Position at = position_at(plan, position % plan->denominator);
        const bool direct = channels == 1 && left >= block + LANES;
        float *out = span->output + done * channels, *results = direct ? out : spare;
        for (int c = 0; c < channels; c++) {
            cpu->read(span, spf_span_channel(span, c), position / plan->denominator - plan->before,
                      periodic ? inputs : inputs_of(plan, count), x);
            if (periodic)
                runs_in_lanes(plan, x, at, run, count, columns, results);
            else
                dot_products(plan, x, at, count, results);
            for (int64_t m = 0; m < count && !direct; m++)
                out[m * channels + c] = spare[m];
        }
    }
    spf_scratch_free(columns);
    return true;
}

void SPF_LEVELLED(spf_init_resample)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_RESAMPLE] = resample;
}
