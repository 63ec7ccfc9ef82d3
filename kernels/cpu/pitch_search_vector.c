/* The arithmetic of the pitch tracker in vectors, with a lag or a state in each lane. Compiled once
 * for each vector level.
 *
 * The best source of a state never falls as the state rises. So the sources of each group's first
 * state are found first, and the group's other states only try those up to the next group's. */
#include "kernels/cpu/lanes.h"

#define GROUP SPF_PITCH_GROUP
#define CHAINS (SPF_PITCH_LAG_ROW / GROUP)
/* Sources are tried in runs of this many. */
#define RUN 4

SPF_ALWAYS_INLINE Vec swap_halves(Vec v, int half)
{
    Vec swapped;
    for (int i = 0; i < LANES; i++)
        swapped[i] = v[i ^ half];
    return swapped;
}

/* In every lane. */
SPF_ALWAYS_INLINE Vec least_lane(Vec v)
{
    for (int half = LANES / 2; half; half /= 2)
        v = vmin(v, swap_halves(v, half));
    return v;
}

SPF_ALWAYS_INLINE Vec lane_numbers(void)
{
    return (Vec){EACH_QUAD(0, 1, 2, 3)};
}

static float sum_of(const float *values, int count)
{
    Vec sums = {0};
    for (int n = 0; n < count; n += LANES)
        sums += vselect(lane_numbers() < (float)(count - n), load(values + n), splat(0));
    for (int half = LANES / 2; half; half /= 2)
        sums += swap_halves(sums, half);
    return sums[0];
}

/* Sums of ever wider windows are added up, as the bits of the window's length say. Unlike a running
 * sum, that subtracts nothing, and so stays exact where a loud sound ends. */
static void window_sums(const SpfPitchPlan *plan, float *values, float *sums)
{
    int offset = 0, count = plan->lag_stride + plan->window - 1;
    memset(sums, 0, plan->lag_stride * sizeof(float));
    for (int width = 1;; width *= 2) {
        if (plan->window & width) {
            for (int l = 0; l < plan->lag_stride; l += LANES)
                store(sums + l, load(sums + l) + load(values + offset + l));
            offset += width;
        }
        if (offset == plan->window)
            return;
        count -= width;
        for (int n = 0; n < count; n += LANES)
            store(values + n, load(values + n) + load(values + n + width));
    }
}

static void correlate(const SpfPitchPlan *plan, float *frame, float *work, float *products,
                      float *energies)
{
    const float mean = sum_of(frame, plan->window) / (float)plan->window;
    for (size_t n = 0; n < spf_pitch_frame_room(plan); n += LANES) {
        const Vec centred = load(frame + n) - mean;
        store(frame + n, centred);
        store(work + n, centred * centred);
    }
    const float energy = sum_of(work, plan->window);
    window_sums(plan, work + plan->first_lag, energies);

    for (int l = 0; l < plan->lag_stride; l += CHAINS * LANES) {
        const float *later = frame + plan->first_lag + l;
        Vec sums[CHAINS] = {0};
        for (int n = 0; n < plan->window; n++)
            for (int k = 0; k < CHAINS; k++)
                sums[k] = vfma(splat(frame[n]), load(later + n + k * LANES), sums[k]);
        for (int k = 0; k < CHAINS; k++) {
            store(products + l + k * LANES, sums[k]);
            store(energies + l + k * LANES, load(energies + l + k * LANES) * energy);
        }
    }
}

/* The least cost of coming from a run of sources, whose jump costs are `step` floats apart. */
SPF_ALWAYS_INLINE Vec least_of_run(const float *costs, const float *jumps, int step)
{
    Vec tries[RUN];
    for (int j = 0; j < RUN; j++)
        tries[j] = costs[j] + load(jumps + j * step);
    return vmin(vmin(tries[0], tries[1]), vmin(tries[2], tries[3]));
}

/* For the first state of each group, and of one more: the run that holds its best source. */
static void find_runs(const SpfPitchPlan *plan, const float *costs, int *runs)
{
    const int step = spf_pitch_group_jump_stride(plan);
    for (int g = 0; g <= plan->groups; g += LANES) {
        Vec least = splat(INFINITY), best = {0};
        for (int from = 0; from < plan->groups * GROUP; from += GROUP) {
            const float *jumps = spf_pitch_group_jump_costs(plan, from) + g;
            for (int j = 0; j < GROUP; j += RUN) {
                const Vec cost = least_of_run(costs + from + j, jumps + j * step, step);
                best = vselect(cost < least, splat((float)(from + j)), best);
                least = vmin(cost, least);
            }
        }
        const IntVec numbers = __builtin_convertvector(best, IntVec);
        memcpy(runs + g, &numbers, sizeof(numbers));
    }
}

/* The states' own costs, from the curve. */
static void interpolate(const SpfPitchPlan *plan, const float *curve, float *own)
{
    for (int i = 0; i < plan->groups * GROUP; i += LANES) {
        const SpfPitchGroup group = SPF_TABLE(SpfPitchGroup, plan, group_table)[i / GROUP];
        const float *weights = SPF_TABLE(float, plan, weights) + group.weights + i % GROUP;
        Vec c = {0};
        for (int l = 0; l < group.lags; l++)
            c = vfma(splat(curve[group.first_lag + l]), load(weights + l * GROUP), c);
        store(own + i, (load(SPF_TABLE(float, plan, cost_base) + i) - c) +
                           load(SPF_TABLE(float, plan, cost_slope) + i) * c);
    }
}

static void advance(const SpfPitchPlan *plan, const float *curve, const float *costs, float *next)
{
    int runs[SPF_PITCH_MAX_STATES / GROUP + 2 * GROUP];
    find_runs(plan, costs, runs);
    interpolate(plan, curve, next);

    Vec least = splat(INFINITY);
    for (int g = 0; g < plan->groups; g++) {
        const int first = (int)spf_min(runs[g], runs[g + 1]);
        const int last = (int)spf_max(runs[g], runs[g + 1]);
        const float *jumps = spf_pitch_jump_costs(plan) + g * GROUP;
        Vec best[GROUP / LANES];
        for (int v = 0; v < GROUP / LANES; v++)
            best[v] = splat(INFINITY);
        for (int j = first; j <= last; j += RUN)
            for (int v = 0; v < GROUP / LANES; v++)
                best[v] = vmin(least_of_run(costs + j, jumps + v * LANES - j, -1), best[v]);
        for (int v = 0; v < GROUP / LANES; v++) {
            float *place = next + g * GROUP + v * LANES;
            store(place, best[v] + load(place));
            least = vmin(load(place), least);
        }
    }
    least = least_lane(least);
    for (int i = 0; i < plan->groups * GROUP; i += LANES)
        store(next + i, load(next + i) - least);
}

static int source(const SpfPitchPlan *plan, const float *costs, int state)
{
    const float *jumps = spf_pitch_jump_costs(plan) - state;
    Vec least = splat(INFINITY), best = {0}, numbers = lane_numbers();
    for (int j = 0; j < plan->states; j += LANES, numbers += LANES) {
        const Vec cost = load(costs + j) + load(jumps + j);
        best = vselect(cost < least, numbers, best);
        least = vmin(cost, least);
    }
    return (int)least_lane(vselect(least == least_lane(least), best, splat(INFINITY)))[0];
}

void SPF_LEVELLED(spf_init_pitch_search)(SpfCpu *cpu)
{
    cpu->pitch = (SpfPitchFunctions){correlate, advance, source};
}
