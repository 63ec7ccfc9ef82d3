/* The arithmetic of the pitch tracker in vectors, with a lag or a state in each lane. Compiled once
 * for each vector level.
 *
 * The best source of a state never falls as the state rises. So the search narrows in three steps:
 * a few states try all sources, each group's first state tries those between theirs, and a group's
 * other states try those up to the next group's. */
#include "kernels/cpu/lanes.h"

#define GROUP SPF_PITCH_GROUP
/* Vectors of lags that are summed side by side: as many of a row as the registers hold. */
#define CHAINS (SPF_PITCH_LAG_ROW / (LANES == 16 ? 16 : 8))
/* Sources are tried in runs of this many. */
#define RUN 4

SPF_ALWAYS_INLINE Vec swap_halves(Vec v, int half)
{
    float swapped[LANES];
    for (int i = 0; i < LANES; i++)
        swapped[i] = v[i ^ half];
    return load(swapped);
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

/* Loads are the limit, so each serves two samples of the window that lie a vector apart. */
SPF_ALWAYS_INLINE void add_products(const float *window, const float *later, int count,
                                    Vec sums[CHAINS])
{
    const int paired = count - count % (2 * LANES);
    for (int first = 0; first < paired; first += 2 * LANES) {
        for (int n = first; n < first + LANES; n++) {
            const Vec near = splat(window[n]), far = splat(window[n + LANES]);
            Vec samples = load(later + n);
            for (int k = 0; k < CHAINS; k++) {
                sums[k] = vfma(near, samples, sums[k]);
                samples = keep_in_register(load(later + n + (k + 1) * LANES));
                sums[k] = vfma(far, samples, sums[k]);
            }
        }
    }
    for (int n = paired; n < count; n++)
        for (int k = 0; k < CHAINS; k++)
            sums[k] = vfma(splat(window[n]), load(later + n + k * LANES), sums[k]);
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
        add_products(frame, later, plan->window, sums);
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

/* Tries the sources from `first` on, but none whose jump alone costs more than staying. */
static int source_from(const SpfPitchPlan *plan, const float *costs, int state, int first)
{
    const float *jumps = spf_pitch_jump_costs(plan) - state;
    const float reach = sqrtf(costs[spf_min(state, plan->states - 1)] / jumps[state + 1]) + 2;
    const int radius = state < plan->states && reach < (float)plan->states ? (int)reach : INT16_MAX;
    const int end = (int)spf_min(state + radius, plan->states);
    first = (int)spf_max(spf_min(first, state), state - radius) / LANES * LANES;
    Vec least = splat(INFINITY), best = {0}, numbers = lane_numbers() + (float)first;
    for (int j = first; j < end; j += LANES, numbers += LANES) {
        const Vec cost = load(costs + j) + load(jumps + j);
        best = vmax(vselect(cost < least, numbers, splat(0)), best);
        least = vmin(cost, least);
    }
    return (int)least_lane(vselect(least == least_lane(least), best, splat(INFINITY)))[0];
}

static int source(const SpfPitchPlan *plan, const float *costs, int state)
{
    return source_from(plan, costs, state, 0);
}

/* For the first state of each group, and of one more: the run that holds its best source. */
static void find_runs(const SpfPitchPlan *plan, const float *costs, int *runs)
{
    const int step = spf_pitch_group_jump_stride(plan);
    for (int g = 0, first = 0, last; g <= plan->groups; g += LANES, first = last) {
        last = plan->states - 1;
        if (g + LANES <= plan->groups)
            last = (int)spf_max(source_from(plan, costs, (g + LANES) * GROUP, first), first);

        Vec least = splat(INFINITY), best = {0};
        for (int from = first - first % GROUP; from <= last; from += GROUP) {
            const float *jumps = spf_pitch_group_jump_costs(plan, from) + g;
            for (int j = 0; j < GROUP; j += RUN) {
                const Vec cost = least_of_run(costs + from + j, jumps + j * step, step);
                best = vmax(vselect(cost < least, splat((float)(from + j)), splat(0)), best);
                least = vmin(cost, least);
            }
        }
        const IntVec numbers = __builtin_convertvector(best, IntVec);
        memcpy(runs + g, &numbers, sizeof(numbers));
    }
}

/* The states' own costs, from the curve. */
static void interpolate(const SpfPitchPlan *plan, const float *curve, float *restrict own)
{
    const float *base = SPF_TABLE(float, plan, cost_base);
    const float *slope = SPF_TABLE(float, plan, cost_slope);
    for (int g = 0; g < plan->groups; g++) {
        const SpfPitchGroup group = SPF_TABLE(SpfPitchGroup, plan, group_table)[g];
        const float *weights = SPF_TABLE(float, plan, weights) + group.weights;
        const float *lags = curve + group.first_lag;
        Vec c[GROUP / LANES] = {0};
        for (int l = 0; l < group.lags; l++, weights += GROUP)
            for (int v = 0; v < GROUP / LANES; v++)
                c[v] = vfma(splat(lags[l]), load(weights + v * LANES), c[v]);
        for (int v = 0, i = g * GROUP; v < GROUP / LANES; v++, i += LANES)
            store(own + i, (load(base + i) - c[v]) + load(slope + i) * c[v]);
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

void SPF_LEVELLED(spf_init_pitch_search)(SpfCpu *cpu)
{
    cpu->pitch = (SpfPitchFunctions){correlate, advance, source};
}
