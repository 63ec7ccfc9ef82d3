/* Deltas in vectors. Compiled once for each vector level. */
#include "kernels/context.h"
#include "kernels/cpu/lanes.h"

/* One output row. `rows` is indexed by the distance from its input row. The last vector of a row
 * overlaps the one before, and gives the columns that they share the same values again. */
SPF_ALWAYS_INLINE void deltas_row(const SpfDeltasPlan *plan, int order, int window,
                                  const float *const *rows, float *restrict out)
{
    const int columns = plan->columns;
    for (int next = 0; next < columns; next += LANES) {
        const size_t c = spf_min(next, columns - LANES);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is filled in. */
        store(out + c, load(rows[0] + c));
#pragma GCC unroll 2
        for (int n = 1; n <= order; n++) {
            const float *taps = spf_deltas_taps(plan, n);
            Vec sum = {0};
#pragma GCC unroll 9
            for (int j = -n * window; j <= n * window; j++)
                sum = vfma(splat(taps[j]), load(rows[j] + c), sum);
            store(out + n * columns + c, sum);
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
    for (int64_t i = 0; i < span->output_count; i++) {
        float *out = span->output + i * plan->base.output_dim;
        if (plan->order == 2 && plan->window == 2)
            deltas_row(plan, 2, 2, rows + reach + i, out);
        else
            deltas_row(plan, plan->order, plan->window, rows + reach + i, out);
    }
    free(rows);
    return true;
}

void SPF_LEVELLED(spf_init_deltas)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_DELTAS] = deltas;
}
