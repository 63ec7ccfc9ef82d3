/* Deltas in vectors. Compiled once for each vector level. */
#include "kernels/context.h"
#include "kernels/cpu/lanes.h"

/* Kaldi's default, which has a loop of its own. */
#define ORDER 2
#define WINDOW 2
#define REACH (ORDER * WINDOW)
#define LINE 16 /* floats in a cache line */
#define ROWS_AHEAD 4

/* One output row. `rows` is indexed by the distance from its input row. The last vector of a row
 * overlaps the one before, and gives the columns that they share the same values again. */
static void deltas_row(const SpfDeltasPlan *plan, const float *const *rows, float *restrict out)
{
    const int columns = plan->columns, order = plan->order, window = plan->window;
    for (int next = 0; next < columns; next += LANES) {
        const size_t c = spf_min(next, columns - LANES);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is filled in. */
        store(out + c, load(rows[0] + c));
        for (int n = 1; n <= order; n++) {
            const float *taps = spf_deltas_taps(plan, n);
            Vec sum = {0};
            for (int j = -n * window; j <= n * window; j++)
                sum = vfma(splat(taps[j]), load(rows[j] + c), sum);
            store(out + n * columns + c, sum);
        }
    }
}

/* The same for `count` rows of the default, whose taps stay in registers. */
static void default_rows(const SpfDeltasPlan *plan, const float *const *rows, int64_t count,
                         float *restrict out)
{
    const int columns = plan->columns;
    Vec first[2 * WINDOW + 1], second[2 * REACH + 1];
    for (int j = -WINDOW; j <= WINDOW; j++)
        first[WINDOW + j] = splat(spf_deltas_taps(plan, 1)[j]);
    for (int j = -REACH; j <= REACH; j++)
        second[REACH + j] = splat(spf_deltas_taps(plan, 2)[j]);

    for (int64_t i = 0; i < count; i++, out += (ORDER + 1) * columns) {
        const float *x[2 * REACH + 1];
        for (int j = -REACH; j <= REACH; j++)
            x[REACH + j] = rows[i + j];
        /* The output is often memory that has left the cache. */
        for (int c = 0; c < (ORDER + 1) * columns; c += LINE)
            __builtin_prefetch(out + ROWS_AHEAD * (ORDER + 1) * columns + c, 1);
        for (int next = 0; next < columns; next += LANES) {
            const size_t c = spf_min(next, columns - LANES);
            Vec delta = {0}, acceleration = {0};
            for (int j = 0; j <= 2 * WINDOW; j++)
                delta = vfma(first[j], load(x[REACH - WINDOW + j] + c), delta);
            for (int j = 0; j <= 2 * REACH; j++)
                acceleration = vfma(second[j], load(x[j] + c), acceleration);
            store(out + c, load(x[REACH] + c));
            store(out + columns + c, delta);
            store(out + 2 * columns + c, acceleration);
        }
    }
}

static bool deltas(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfDeltasPlan *plan = (const SpfDeltasPlan *)span->plan;
    const int reach = plan->order * plan->window;
    if (plan->columns < LANES)
        return spf_deltas_c(cpu, span);
    const float **rows = malloc((span->output_count + 2 * reach) * sizeof(*rows));
    if (!rows)
        return false;

    for (int64_t i = 0; i < span->output_count + 2 * reach; i++)
        rows[i] = spf_span_row(span, span->output_first - reach + i);
    if (plan->order == ORDER && plan->window == WINDOW)
        default_rows(plan, rows + reach, span->output_count, span->output);
    else
        for (int64_t i = 0; i < span->output_count; i++)
            deltas_row(plan, rows + reach + i, span->output + i * plan->base.output_dim);
    free(rows);
    return true;
}

void SPF_LEVELLED(spf_init_deltas)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_DELTAS] = deltas;
}
