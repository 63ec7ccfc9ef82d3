/* Each band has its own floor, so that hum or hiss hides speech only where it lies.
 *
 * The floor is the top of the noise in the quietest recent pause: the least, over ten seconds, of
 * the greatest level within half a second. So it lies higher in babble than in steady noise
 * of the same power. It is then held near the lowest level of the last seconds, which bounds it
 * while somebody talks without a pause, and lifts it soon when the noise grows. */
#include "kernels/noisefloor.h"

#define PEAK_BLOCKS 10
#define LOW_BLOCKS 50
#define LEAST_OVER_LOW 1.6f
#define MOST_OVER_LOW 10.0f
/* The bands lie around 220, 550, 1375 and 3438 Hz. */
#define LOWEST_BAND_HZ 220
#define BAND_STEP 2.5
#define BAND_Q 1
#define HIGH_PASS_HZ 150
/* A step of a 16-bit sample. Nothing quieter is speech. */
#define LEAST_POWER 1.0f
/* Digital silence that is shorter is a dropout, which says nothing of the noise. */
#define DROPOUT_FRAMES 30

#define FOR_EACH_BAND(b) for (int b = 0; (b) < SPF_FLOOR_BANDS; (b)++)

void spf_noise_floor_init(SpfNoiseFloor *self, SpfPcm pcm, int rate)
{
    *self = (SpfNoiseFloor){.pcm = pcm, .leak = exp(-2 * M_PI * HIGH_PASS_HZ / rate)};
    FOR_EACH_BAND (b) {
        const double angle = 2 * M_PI * fmin(LOWEST_BAND_HZ * pow(BAND_STEP, b) / rate, 0.4);
        const double width = sin(angle) / (2 * BAND_Q);
        self->filters.b0[b] = width / (1 + width);
        self->filters.a1[b] = -2 * cos(angle) / (1 + width);
        self->filters.a2[b] = (1 - width) / (1 + width);
        self->floor.band[b] = INFINITY;
    }
}

SPF_INLINE double filter(SpfBandFilters *f, int section, int band, double x)
{
    const double scaled = f->b0[band] * x, y = scaled + f->z1[section][band];
    f->z1[section][band] = f->z2[section][band] - f->a1[band] * y;
    f->z2[section][band] = -scaled - f->a2[band] * y;
    return y;
}

void spf_noise_floor_add(SpfNoiseFloor *self, const uint8_t *samples, int64_t count)
{
    const size_t size = spf_pcm_frame_size(self->pcm);
    /* An offset in the first sample must not ring like a click. */
    if (!self->has_input && count > 0) {
        self->last_input = spf_pcm_decode(self->pcm, self->pcm.channel, samples, &self->damaged);
        self->has_input = true;
    }

    /* Copies, which the compiler can keep in registers. */
    SpfBandFilters f = self->filters;
    double before = self->last_input, x = self->last_output, sums[SPF_FLOOR_BANDS];
    bool varies = self->varies;
    int damaged = 0;
    memcpy(sums, self->sums, sizeof(sums));
    for (int64_t i = 0; i < count; i++) {
        const double input =
            spf_pcm_decode(self->pcm, self->pcm.channel, samples + i * size, &damaged);
        x = self->leak * x + (input - before);
        varies |= input != before;
        before = input;
        /* Left as a loop, it is vectorised. */
#pragma GCC unroll 1
        FOR_EACH_BAND (b) {
            const double y = filter(&f, 1, b, filter(&f, 0, b, x));
            sums[b] += y * y;
        }
    }
    memcpy(self->sums, sums, sizeof(sums));
    self->filters = f;
    self->last_input = before;
    self->last_output = x;
    self->varies = varies;
    self->damaged |= damaged;
    self->summed += count;
}

/* Of the last entries in a ring of blocks. */
static SpfLevel least_of(const SpfLevel *ring, int64_t blocks, int64_t count)
{
    SpfLevel least = ring[(blocks - 1) % SPF_FLOOR_BLOCKS];
    for (int64_t i = blocks > count ? blocks - count : 0; i < blocks; i++) {
        const float *other = ring[i % SPF_FLOOR_BLOCKS].band;
        FOR_EACH_BAND (b)
            least.band[b] = other[b] < least.band[b] ? other[b] : least.band[b];
    }
    return least;
}

static void add_block(SpfNoiseFloor *self, SpfLevel level)
{
    const int64_t newest = self->blocks++;
    SpfLevel *peak = &self->peaks[newest % SPF_FLOOR_BLOCKS];
    self->lows[newest % SPF_FLOOR_BLOCKS] = level;
    FOR_EACH_BAND (b) {
        peak->band[b] = self->blocks < PEAK_BLOCKS ? INFINITY : 0;
        for (int64_t i = newest; i >= 0 && i > newest - PEAK_BLOCKS; i--)
            peak->band[b] = fmaxf(peak->band[b], self->lows[i % SPF_FLOOR_BLOCKS].band[b]);
    }

    const SpfLevel low = least_of(self->lows, self->blocks, LOW_BLOCKS);
    const SpfLevel top = least_of(self->peaks, self->blocks, SPF_FLOOR_BLOCKS);
    FOR_EACH_BAND (b) {
        const float least = fmaxf(low.band[b] * LEAST_OVER_LOW, LEAST_POWER);
        self->floor.band[b] = fmaxf(fminf(top.band[b], low.band[b] * MOST_OVER_LOW), least);
    }
}

static SpfLevel smooth(SpfNoiseFloor *self)
{
    SpfLevel *newest = &self->recent[self->frames++ % SPF_FLOOR_SMOOTHING], level = {0};
    const int64_t count = self->frames < SPF_FLOOR_SMOOTHING ? self->frames : SPF_FLOOR_SMOOTHING;
    FOR_EACH_BAND (b) {
        newest->band[b] = (float)(self->sums[b] / (double)self->summed);
        for (int i = 0; i < count; i++)
            level.band[b] += self->recent[i].band[b] / (float)count;
    }
    return level;
}

SpfLevel spf_noise_floor_end_frame(SpfNoiseFloor *self)
{
    SpfLevel level = {0};
    if (self->varies) {
        self->silent_frames = 0;
        level = smooth(self);
        if (self->frames % SPF_FLOOR_SMOOTHING == 0)
            add_block(self, level);
    } else if (self->summed) {
        /* The filters would decay into denormal numbers, which are slow. */
        self->last_output = 0;
        memset(self->filters.z1, 0, sizeof(self->filters.z1));
        memset(self->filters.z2, 0, sizeof(self->filters.z2));
        if (++self->silent_frames % DROPOUT_FRAMES == 0)
            add_block(self, level);
    }
    memset(self->sums, 0, sizeof(self->sums));
    self->summed = 0;
    self->varies = false;
    return level;
}

float spf_noise_floor_ratio(const SpfNoiseFloor *self, const SpfLevel *level)
{
    float sum = 0;
    FOR_EACH_BAND (b)
        sum += level->band[b] / self->floor.band[b];
    return sum / SPF_FLOOR_BANDS;
}
