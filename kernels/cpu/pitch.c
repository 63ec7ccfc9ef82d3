/* The pitch tracker's course: its steps, its variances, and when a frame's state is decided.
 * Compiled once for each level. pitch_search_c.c has the arithmetic.
 *
 * The search keeps the costs before each frame, and not each state's source. Tracing a path back
 * then looks for one source in a frame, which is cheaper than noting them all.
 *
 * Unless it is live, a frame is decided once all paths agree on it. That gives the path of a search
 * over the whole utterance, in little memory. */
#include "kernels/cpu/functions.h"

#include <math.h>
#include <string.h>

/* A search that is not live first looks for frames to decide when it keeps this many. */
#define FIRST_ROOM 128
#define SUM_BLOCK 256

typedef struct {
    const SpfCpu *cpu;
    const SpfPitchPlan *plan;
    SpfSpan *span;

    SpfPitchSearch *search;
    float *variances, *rows;
    int *path;
    size_t row_size;
    int room; /* frames that it keeps before it makes room */

    float *frame, *spare, *products, *energies;
} Tracker;

static float *costs_before(const Tracker *self, int64_t frame)
{
    return self->rows + (frame - self->search->kept) * self->row_size;
}

/* Without ballast, as the output has it. */
static float *curve_of(const Tracker *self, int64_t frame)
{
    return costs_before(self, frame) + self->plan->groups * SPF_PITCH_GROUP;
}

static int source(const Tracker *self, int64_t frame, int state)
{
    return self->cpu->pitch.source(self->plan, costs_before(self, frame), state);
}

/* Decides the frames before `end`, along the path that has this state in this frame. */
static void decide(Tracker *self, int64_t frame, int state, int64_t end)
{
    SpfPitchSearch *search = self->search;
    for (; frame >= search->decided; frame--) {
        self->path[frame - search->kept] = state;
        state = source(self, frame, state);
    }
    search->decided = spf_max(search->decided, end);
}

static void decide_by_best(Tracker *self, int64_t end)
{
    const float *costs = costs_before(self, self->search->computed);
    int best = 0;
    while (best + 1 < self->plan->states && costs[best] > 0)
        best++;
    decide(self, self->search->computed - 1, best, end);
}

/* Follows the outermost paths back from the newest frame, but not beyond `oldest`. Returns the
 * oldest frame in which they still differ, and sets their state before it if they have met. */
static int64_t find_meeting(const Tracker *self, int64_t oldest, int *state)
{
    int low = 0, high = self->plan->states - 1;
    for (int64_t frame = self->search->computed - 1; frame >= oldest; frame--) {
        low = source(self, frame, low);
        high = source(self, frame, high);
        if (low == high) {
            *state = low;
            return frame;
        }
    }
    return -1;
}

static void emit(Tracker *self)
{
    SpfPitchSearch *search = self->search;
    const SpfSpan *span = self->span;
    const int64_t end = spf_min(search->decided, span->output_first + span->output_count);
    for (; search->emitted < end; search->emitted++) {
        const int state = self->path[search->emitted - search->kept];
        float *row = span->output + 2 * (search->emitted - span->output_first);
        row[0] = spf_pitch_interpolate(self->plan, curve_of(self, search->emitted), state);
        row[1] = 1 / SPF_TABLE(float, self->plan, periods)[state];
    }
}

static void decide_agreed(Tracker *self)
{
    const SpfPitchSearch *search = self->search;
    int state;
    const int64_t frame = find_meeting(self, search->decided, &state);
    if (frame >= 0)
        decide(self, frame - 1, state, frame);
    if (search->computed - search->decided <= self->room / 2)
        return;
    if (self->room < self->plan->capacity)
        self->room *= 2;
    else
        decide_by_best(self, search->computed - self->room / 2);
}

/* Every frame that is decided has been output by now, or is with this. */
static void make_room(Tracker *self)
{
    SpfPitchSearch *search = self->search;
    if (!self->plan->is_live) {
        decide_agreed(self);
        emit(self);
    }
    const int64_t first = spf_min(search->decided, search->computed - self->plan->latency);
    memmove(self->rows, costs_before(self, first),
            (search->computed + 1 - first) * self->row_size * sizeof(float));
    search->kept = first;
}

static void read_frame(Tracker *self, int64_t frame)
{
    const SpfPitchPlan *plan = self->plan;
    const int64_t start = spf_pitch_frame_start(plan, frame);
    float *x = self->frame;
    self->cpu->read(self->span, self->span->pcm.channel, start, plan->frame_length, x);
    memset(x + plan->frame_length, 0,
           (spf_pitch_frame_room(plan) - plan->frame_length) * sizeof(float));
    if (plan->preemphasis == 0)
        return;
    const int64_t first = spf_max(-start, 0);
    for (int64_t n = spf_min(self->span->input_total - start, plan->frame_length); n-- > first;)
        x[n] -= plan->preemphasis * x[spf_max(n - 1, first)];
}

static float ballast_for(const SpfPitchPlan *plan, double variance)
{
    return (float)(plan->ballast * (variance * plan->window) * (variance * plan->window));
}

static void normalise(const Tracker *self, float ballast, float *restrict curve)
{
    const float *products = self->products, *energies = self->energies;
    for (int l = 0, count = self->plan->lag_stride; l < count; l++) {
        const float value = products[l] / sqrtf(energies[l] + ballast);
        curve[l] = fabsf(value) < INFINITY ? value : 0;
    }
}

/* Gives a curve roughly the ballast of a later variance. */
static void rescale(const Tracker *self, float old_ballast, float new_ballast, float *curve)
{
    const int lags = self->plan->lags;
    double energy = 0;
    for (int l = 0; l < lags; l++)
        energy += (double)self->energies[l] / lags;
    const float scale = (float)sqrt((old_ballast + energy) / (new_ballast + energy));
    for (int l = 0; l < lags && isfinite(scale); l++)
        curve[l] *= scale;
}

/* `later_variance` is `variance`, unless the frame is being recomputed. */
static void add_frame(Tracker *self, double variance, double later_variance)
{
    const SpfPitchPlan *plan = self->plan;
    const int64_t frame = self->search->computed;
    if (frame - self->search->kept == self->room)
        make_room(self);

    read_frame(self, frame);
    self->cpu->pitch.correlate(plan, self->frame, self->spare, self->products, self->energies);
    normalise(self, 0, curve_of(self, frame));
    normalise(self, ballast_for(plan, variance), self->spare);
    if (later_variance != variance)
        rescale(self, ballast_for(plan, variance), ballast_for(plan, later_variance), self->spare);
    self->cpu->pitch.advance(plan, self->spare, costs_before(self, frame),
                             costs_before(self, frame + 1));
    self->search->computed++;
}

static void restart(Tracker *self)
{
    SpfPitchSearch *search = self->search;
    search->kept = search->computed = 0;
    /* What has been output live stands. */
    if (!self->plan->is_live)
        search->emitted = search->decided = 0;
    for (int i = 0; i < self->plan->groups * SPF_PITCH_GROUP; i++)
        self->rows[i] = i < self->plan->states ? 0 : INFINITY;
}

/* Searches again from the start, if the variance has changed since the first frames. */
static void recompute(Tracker *self, double variance)
{
    const int64_t count = self->search->computed;
    bool has_changed = false;
    for (int64_t t = 0; t < count; t++)
        has_changed |= fabs(self->variances[t] - variance) > 0.01 * (self->variances[t] + variance);
    if (!has_changed)
        return;
    restart(self);
    for (int64_t t = 0; t < count; t++)
        add_frame(self, self->variances[t], variance);
}

/* Of the samples before `end`, which never falls. */
static double variance_before(Tracker *self, int64_t end)
{
    SpfPitchSearch *search = self->search;
    double sum = search->sum, squares = search->squares;
    while (search->summed < end) {
        float x[SUM_BLOCK];
        const int64_t count = spf_min(end - search->summed, SUM_BLOCK);
        self->cpu->read(self->span, self->span->pcm.channel, search->summed, count, x);
        for (int64_t n = 0; n < count; n++) {
            sum += x[n];
            squares += (double)x[n] * x[n];
        }
        search->summed += count;
    }
    search->sum = sum;
    search->squares = squares;
    const double count = (double)spf_max(search->summed, 1);
    return fmax(squares / count - sum / count * (sum / count), 0);
}

/* Computes the frames that this many samples allow. */
static void step(Tracker *self, int64_t samples, bool is_flush)
{
    const SpfPitchPlan *plan = self->plan;
    SpfPitchSearch *search = self->search;
    double variance = plan->ballast_to_frame ? 0 : variance_before(self, samples);
    for (const int64_t end = spf_pitch_frames(plan, samples, is_flush); search->computed < end;) {
        const int64_t frame_end =
            spf_pitch_frame_start(plan, search->computed) + plan->frame_length;
        if (plan->ballast_to_frame)
            variance = variance_before(self, spf_min(frame_end, samples));
        if (search->computed < plan->recompute_frame)
            self->variances[search->computed] = (float)variance;
        add_frame(self, variance, variance);
        if (search->computed == plan->recompute_frame)
            recompute(self, variance);
    }
    if (is_flush && search->computed < plan->recompute_frame)
        recompute(self, variance);
}

static void take_chunk(Tracker *self)
{
    const SpfPitchPlan *plan = self->plan;
    SpfPitchSearch *search = self->search;
    step(self, spf_pitch_samples_after(plan, ++search->chunks), false);
    if (!plan->is_live)
        return;
    const int64_t oldest = spf_max(search->computed - plan->latency, 0);
    const int64_t meeting = find_meeting(self, oldest, &(int){0});
    decide_by_best(self, meeting >= 0 ? meeting + 1 : oldest);
}

static void take_rest(Tracker *self)
{
    const int64_t total = self->span->input_total;
    step(self, spf_max(total - (int64_t)self->plan->filter, 0), false);
    step(self, total, true);
    decide_by_best(self, self->search->computed);
}

static void track(Tracker *self)
{
    const SpfSpan *span = self->span;
    SpfPitchSearch *search = self->search;
    if (span->output_first == 0) {
        *search = (SpfPitchSearch){0};
        restart(self);
    }
    const int64_t chunks = spf_pitch_chunks(self->plan, span->input_first + span->input_count);
    for (emit(self); search->emitted < span->output_first + span->output_count; emit(self)) {
        if (search->chunks < chunks)
            take_chunk(self);
        else
            take_rest(self);
    }
}

static bool pitch(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfPitchPlan *plan = (const SpfPitchPlan *)span->plan;
    const SpfPitchLayout layout = spf_pitch_layout(plan);
    const size_t room = spf_pitch_frame_room(plan), floats = 2 * (room + plan->lag_stride);
    float *scratch = spf_scratch(floats * sizeof(float) + (plan->is_live ? 0 : layout.size));
    if (!scratch)
        return false;

    char *block = plan->is_live ? span->state : (char *)(scratch + floats);
    Tracker tracker = {.cpu = cpu,
                       .plan = plan,
                       .span = span,
                       .search = (SpfPitchSearch *)block,
                       .variances = (float *)(block + layout.variances),
                       .rows = (float *)(block + layout.rows),
                       .path = (int *)(block + layout.path),
                       .row_size = layout.row_size,
                       .room = plan->is_live ? plan->capacity : FIRST_ROOM,
                       .frame = scratch,
                       .spare = scratch + room,
                       .products = scratch + 2 * room,
                       .energies = scratch + 2 * room + plan->lag_stride};
    track(&tracker);
    spf_scratch_free(scratch);
    return true;
}

void SPF_LEVELLED(spf_init_pitch)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_PITCH] = pitch;
}
