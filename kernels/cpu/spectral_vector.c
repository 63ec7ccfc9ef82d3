/* The spectral kernel with one frame in each vector lane, from the samples to the logarithm. Every
 * lane runs the same operations, so a frame's value cannot depend on its neighbours. Read
 * spectral_c.c first. Compiled once for each vector level. */
#include "kernels/cpu/fft.h"
#include "kernels/cpu/spectral_input.h"
#include "kernels/cpu/spectral_plp.h"
#include "kernels/pcm.h"
#include "kernels/random.h"

/* current - p previous. Without a fused multiply-add, that product of a large DC offset would be
 * rounded far more coarsely than the result. */
SPF_ALWAYS_INLINE Vec emphasise(Vec current, Vec previous, float p)
{
    return HAS_FMA ? vfma(splat(-p), previous, current) : (current - previous) + previous * (1 - p);
}

/* LANES frames, `stride` samples apart, of 16-bit samples or of floats. Up to GROUP samples after
 * each frame are read too. */
typedef struct {
    const int16_t *integers;
    const void *ahead; /* memory to prefetch beside integers. It need not be valid */
    const float *floats;
    size_t stride;
    float scale; /* brings the floats to the scale of 16 bits */
} Frames;

#define GROUP 8

/* Transposes the GROUP samples from n on. Integers go in pairs, which halves the shuffles. */
SPF_ALWAYS_INLINE void load_group(Frames frames, bool integers, int n, Vec v[GROUP])
{
    if (!integers) {
        load_columns(v, frames.floats + n, frames.stride * sizeof(float));
        load_columns(v + 4, frames.floats + n + 4, frames.stride * sizeof(float));
        for (int j = 0; j < GROUP; j++)
            v[j] *= frames.scale;
        return;
    }
    /* A little at a time, so that the waiting overlaps with the arithmetic. */
    for (int line = 0; line < LANES / 8 + (LANES < 8); line++)
        __builtin_prefetch((const char *)frames.ahead + n * LANES + line * 64, 0, 2);
    Vec pairs[4];
    load_columns(pairs, frames.integers + n, frames.stride * sizeof(int16_t));
    for (int j = 0; j < 4; j++) {
        v[2 * j] = __builtin_convertvector((IntVec)((UintVec)pairs[j] << 16) >> 16, Vec);
        v[2 * j + 1] = __builtin_convertvector((IntVec)pairs[j] >> 16, Vec);
    }
}

/* spf_dither_noise() in vectors. Its triangular values are 2^16 times as large here, which the
 * coefficients undo. */
SPF_ALWAYS_INLINE void add_dither(Vec v[2], UintVec hash, Vec linear, Vec cubic)
{
    hash *= SPF_DITHER_MULTIPLIER_1;
    hash = (hash ^ hash >> 15) * SPF_DITHER_MULTIPLIER_2;
    hash ^= hash >> 15;
    const UintVec differences = (hash & 0x00ff00ffu) - (hash >> 8 & 0x00ff00ffu);
    const Vec even = __builtin_convertvector((IntVec)differences, Vec);
    const Vec odd = __builtin_convertvector((IntVec)(differences << 16), Vec);
    v[0] = vfma(even, vfma(even * even, cubic, linear), v[0]);
    v[1] = vfma(odd, vfma(odd * odd, cubic, linear), v[1]);
}

/* Transposes the frames into x, with dither, and with pre-emphasis by p. Returns their sums before
 * pre-emphasis. */
SPF_ALWAYS_INLINE Vec gather(const SpfSpectralPlan *plan, Frames frames, bool integers, bool dither,
                             UintVec keys, float p, Vec *restrict x)
{
    const uint32_t *salts = SPF_TABLE(uint32_t, plan, salts);
    const Vec linear = splat(plan->dither * SPF_DITHER_LINEAR * 0x1p-16f);
    const Vec cubic = splat(plan->dither * SPF_DITHER_CUBIC * 0x1p-48f);
    const int length = plan->frame_length;
    Vec sum = {0}, previous = {0};

    for (int n = 0; n < length; n += GROUP) {
        Vec v[GROUP];
        load_group(frames, integers, n, v);
        for (int j = 0; j < GROUP && dither; j += 2)
            add_dither(v + j, keys ^ salts[n / 2 + j / 2], linear, cubic);
        if (__builtin_expect(n == 0, false))
            previous = v[0];
        for (int j = 0; j < GROUP; j++) {
            x[n + j] = emphasise(v[j], previous, p);
            previous = v[j];
        }
        if (__builtin_expect(n + GROUP <= length, true))
            sum += ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7]));
        else
            for (int j = 0; j < GROUP; j++)
                sum += n + j < length ? v[j] : splat(0);
    }
    return sum;
}

/* The same for frames that get no dither or pre-emphasis, and keep their mean. */
SPF_ALWAYS_INLINE void gather_plain(int length, Frames frames, bool integers, Vec *restrict x)
{
    for (int n = 0; n < length; n += GROUP)
        load_group(frames, integers, n, x + n);
}

static Vec energy_around(const Vec *x, int count, Vec mean)
{
    Vec sums[4] = {0};
    int n = 0;
    for (; n + 4 <= count; n += 4)
        for (int j = 0; j < 4; j++)
            sums[j] = vfma(x[n + j] - mean, x[n + j] - mean, sums[j]);
    for (; n < count; n++)
        sums[0] = vfma(x[n] - mean, x[n] - mean, sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void emphasise_frame(const SpfSpectralPlan *plan, Vec *restrict x)
{
    const float p = plan->preemphasis;
    Vec previous = x[0];
    for (int n = 0, length = plan->frame_length; n < length; n++) {
        const Vec current = x[n];
        x[n] = emphasise(current, previous, p);
        previous = current;
    }
}

static Vec tapered_energy(const Vec *x, int count, Taper taper)
{
    Vec sum = {0};
    for (int n = 0; n < count; n++) {
        const Vec value = (x[n] - taper.offset) * taper.window[n];
        sum = vfma(value, value, sum);
    }
    return sum;
}

/* Fills x with the frames, after pre-emphasis. That is linear, so the mean is taken off afterwards,
 * by the taper. `keys` are for dither. */
static Taper load_frames(const SpfSpectralPlan *plan, const Frames *found, UintVec keys,
                         Vec *restrict x, Vec *energy)
{
    /* Field by field, for the reason at load_butterfly(). */
    const Frames frames = {found->integers, found->ahead, found->floats, found->stride,
                           found->scale};
    const bool raw = plan->energy_column >= 0 && plan->raw_energy;
    const int length = plan->frame_length;
    const float p = raw ? 0 : plan->preemphasis;
    Vec sum = {0};
    if (plan->dither == 0 && p == 0 && !plan->remove_dc_offset) {
        if (frames.integers)
            gather_plain(length, frames, true, x);
        else
            gather_plain(length, frames, false, x);
    } else if (plan->dither != 0) {
        sum = frames.integers ? gather(plan, frames, true, true, keys, p, x)
                              : gather(plan, frames, false, true, keys, p, x);
    } else {
        sum = frames.integers ? gather(plan, frames, true, false, keys, p, x)
                              : gather(plan, frames, false, false, keys, p, x);
    }

    const Vec mean = plan->remove_dc_offset ? sum / (float)length : splat(0);
    const Taper taper = {emphasise(mean, mean, plan->preemphasis), SPF_TABLE(float, plan, window)};
    if (raw) {
        *energy = energy_around(x, length, mean);
        emphasise_frame(plan, x);
    } else if (plan->energy_column >= 0) {
        *energy = tapered_energy(x, length, taper);
    }
    return taper;
}

/* From 4 |X|^2 to twice the magnitudes. */
static void take_roots(const SpfSpectralPlan *plan, Vec *power)
{
    const float offset = 4 * plan->power_offset;
    for (int k = 0, bins = plan->fft_size / 2; k < bins; k++)
        power[k] = vsqrt(power[k] + offset);
}

static void mel_values(const SpfSpectralPlan *plan, const Vec *power, Vec *restrict mel)
{
    const SpfMelFilter *filter = SPF_TABLE(SpfMelFilter, plan, filters);
    const float scale = plan->use_power ? 0.25f : 0.5f;
    const float offset = plan->log_offset, floor = plan->log_floor, log_scale = plan->log_scale;
    const int bins = plan->num_bins;
    const bool use_log = plan->use_log;

    for (int j = 0; j < bins; j += SPF_FILTER_GROUP, filter += SPF_FILTER_GROUP) {
        const float *weights = SPF_TABLE(float, plan, weights) + filter->weights;
        const size_t width = filter->width;
        Vec sums[SPF_FILTER_GROUP] = {0};
        for (size_t k = 0; k < width; k++)
            for (int g = 0; g < SPF_FILTER_GROUP; g++)
                sums[g] =
                    vfma((power + filter[g].first)[k], splat((weights + g * width)[k]), sums[g]);
                /* The sums wait for loads and the logarithms for arithmetic, so they overlap well.
                 */
#pragma GCC unroll 4
        for (int g = 0; g < SPF_FILTER_GROUP; g++) {
            const Vec value = sums[g] * scale;
            mel[j + g] = use_log ? vlog(vmax(value + offset, splat(floor)), log_scale) : value;
        }
    }
}

static void apply_dct(const SpfSpectralPlan *plan, const Vec *mel, Vec *restrict columns)
{
    const size_t bins = plan->num_bins;
    for (int i = 0; i < plan->dct_rows; i += SPF_FILTER_GROUP) {
        const float *basis = SPF_TABLE(float, plan, dct) + i * bins;
        Vec sums[SPF_FILTER_GROUP] = {0};
        for (size_t j = 0; j < bins; j++)
            for (int g = 0; g < SPF_FILTER_GROUP; g++)
                sums[g] = vfma(mel[j], splat((basis + g * bins)[j]), sums[g]);
        for (int g = 0; g < SPF_FILTER_GROUP; g++)
            columns[i + g] = sums[g];
    }
}

/* From 4 |X|^2 to the logarithm of the power. */
static void take_logarithms(const SpfSpectralPlan *plan, Vec *power)
{
    for (int k = 0, bins = plan->base.output_dim; k < bins; k++)
        power[k] = vlog(vmax(power[k] * 0.25f, splat(SPF_EPSILON)), 1);
}

/* From the frames in x to all columns but the energy. Returns the area that holds them. */
static Vec *compute_columns(const SpfSpectralPlan *plan, Vec *x, Taper taper, Vec *other)
{
    if (plan->output == SPF_SPECTRAL_RAW_FFT) {
        complex_spectrum(plan, x, taper, other);
        return other;
    }
    power_spectrum(plan, x, taper, other);
    if (plan->output == SPF_SPECTRAL_LOG_POWER) {
        take_logarithms(plan, other);
        return other;
    }

    if (!plan->use_power)
        take_roots(plan, other);
    mel_values(plan, other, x + plan->first_column);
    if (plan->output == SPF_SPECTRAL_FBANK)
        return x;

    if (plan->output == SPF_SPECTRAL_PLP)
        compress_loudness(plan, x);
    apply_dct(plan, x, other);
    if (plan->output == SPF_SPECTRAL_PLP)
        predictor_cepstra(plan, other);
    return other;
}

/* Writes the first `frames` lanes to their rows. The last tile overlaps the one before, unless a
 * row is narrower than a tile. */
static void scatter(const Vec *columns, int dim, int frames, float *const rows[LANES])
{
    for (int next = 0; next < dim; next += LANES) {
        const int c = (int)spf_max(spf_min(next, dim - LANES), 0);
        Vec tile[LANES];
        for (int j = 0; j < LANES; j++)
            tile[j] = columns[c + j];
        transpose(tile);
        if (frames == LANES && dim >= LANES) {
            for (int lane = 0; lane < LANES; lane++)
                store(rows[lane] + c, tile[lane]);
            continue;
        }
        Vec spilled[LANES];
        for (int lane = 0; lane < LANES; lane++)
            spilled[lane] = tile[lane];
        for (int lane = 0; lane < frames; lane++)
            memcpy(rows[lane] + c, &spilled[lane], spf_min(dim, LANES) * sizeof(float));
    }
}

/* Two areas take turns, to stay in the first-level cache. `x` holds the frames and then the mel
 * values; `other` the samples, the power spectrum and then the cepstra. */
typedef struct {
    Vec *x, *other;
} Work;

/* `x` is NULL without memory, and is what spf_scratch_free() takes. */
static Work begin_work(const SpfSpectralPlan *plan)
{
    const size_t area =
        spf_max(plan->fft_size, spf_max(plan->num_bins, plan->dct_rows)) + 2 * GROUP;
    Vec *x = spf_scratch(2 * area * sizeof(Vec));
    if (!x)
        return (Work){0};
    memset(x + plan->frame_length, 0, (plan->fft_size - plan->frame_length) * sizeof(Vec));
    return (Work){.x = x, .other = x + area};
}

/* From the first `count` of the frames to their rows. */
static void compute_rows(const SpfSpectralPlan *plan, Work work, const Frames *frames, UintVec keys,
                         int count, float *const rows[LANES])
{
    Vec energy = {0};
    const Taper taper = load_frames(plan, frames, keys, work.x, &energy);
    Vec *columns = compute_columns(plan, work.x, taper, work.other);
    if (plan->energy_column >= 0)
        columns[plan->energy_column] =
            vlog(vmax(energy * plan->energy_scale, splat(plan->energy_floor)), 1);
    scatter(columns, plan->base.output_dim, count, rows);
}

/* The samples from the start of frame t on, if `reach` of them can be read in place in this format;
 * or NULL. */
static const void *find_in_place(const SpfSpan *span, SpfSampleFormat format, int64_t t,
                                 int64_t reach)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const int64_t first = t * plan->frame_shift + plan->frame_offset;
    const int64_t start = first - span->input_first;
    const bool inside =
        start >= 0 && start + reach <= span->input_count && first + reach <= plan->cut_length;
    const bool plain =
        span->pcm.format == format && span->pcm.channels == 1 && plan->signal_preemphasis == 0;
    return inside && plain ? (const char *)span->input + start * spf_sample_size(format) : NULL;
}

/* `count` is a multiple of four vectors. */
static bool are_valid(const float *samples, int64_t count)
{
    IntVec invalid = {0};
    for (int64_t i = 0; i < count; i += 4 * LANES)
        for (int j = 0; j < 4; j++)
            invalid |= excess(load(samples + i + j * LANES), SPF_SAMPLE_LIMIT);
    return !any(invalid < 0);
}

/* Finds `count` frames from frame t on. If need be they are read into `samples`, with zeros for the
 * other lanes. */
static Frames find_frames(const SpfCpu *cpu, SpfSpan *span, int64_t t, int count, float *samples)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const int64_t shift = plan->frame_shift, length = plan->frame_length;
    const int64_t reach = (LANES - 1) * shift + length + GROUP;
    const int16_t *integers = find_in_place(span, SPF_S16, t, reach);
    /* The next frames may lie in another core's cache, and the hardware prefetcher cannot follow
     * one sequence of addresses for each lane. */
    if (integers)
        return (Frames){.integers = integers, .ahead = integers + LANES * shift, .stride = shift};
    /* Between frames that do not overlap lie samples that need not be looked at. */
    const int64_t checked = spf_round_up(reach, 4 * LANES);
    const float *floats = shift <= length ? find_in_place(span, SPF_F32, t, checked) : NULL;
    if (floats && are_valid(floats, checked))
        return (Frames){.floats = floats, .stride = shift, .scale = SPF_FULL_SCALE};

    const int64_t first = t * shift + plan->frame_offset;
    const int64_t stride = spf_min(shift, length), used = (count - 1) * stride + length;
    if (stride == shift)
        read_extended(cpu, span, first, used, samples);
    else
        for (int64_t i = 0; i < count; i++)
            read_extended(cpu, span, first + i * shift, stride, samples + i * stride);
    memset(samples + used, 0, ((LANES - count) * stride + GROUP) * sizeof(float));
    return (Frames){.floats = samples, .stride = stride, .scale = 1};
}

/* Whether these frames hold nothing but the silence that pad-duration appends. */
static bool is_padding(const SpfSpan *span, int64_t t, int frames)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const int64_t first = t * plan->frame_shift + plan->frame_offset;
    return plan->dither == 0 && first >= span->input_total &&
           first + (int64_t)(frames - 1) * plan->frame_shift + plan->frame_length <=
               plan->pad_length;
}

static bool spectral(const SpfCpu *cpu, SpfSpan *span)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)span->plan;
    const int dim = plan->base.output_dim;
    const Work work = begin_work(plan);
    if (!work.x)
        return false;

    for (int64_t done = 0; done < span->output_count; done += LANES) {
        const int64_t t = span->output_first + done;
        const int count = (int)spf_min(span->output_count - done, LANES);
        float *rows[LANES];
        for (int lane = 0; lane < count; lane++)
            rows[lane] = span->output + (done + lane) * dim;
        if (done && is_padding(span, t - 1, count + 1)) {
            for (int lane = 0; lane < count; lane++)
                memcpy(rows[lane], rows[lane] - dim, dim * sizeof(float));
            continue;
        }
        UintVec keys = {0};
        for (int lane = 0; lane < LANES && plan->dither != 0; lane++)
            keys[lane] = spf_dither_key(span->seed, t + lane);
        const Frames frames = find_frames(cpu, span, t, count, (float *)work.other);
        compute_rows(plan, work, &frames, keys, count, rows);
    }
    spf_scratch_free(work.x);
    return true;
}

/* A frame of any span. */
typedef struct {
    SpfSpan *span;
    int64_t t;
} Lane;

/* Copies `count` frames into `samples`, with zeros for the other lanes. They stay integers if all
 * of them are. */
static Frames collect_frames(const SpfCpu *cpu, const Lane *lanes, int count, void *samples)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)lanes->span->plan;
    const size_t length = plan->frame_length, spare = (LANES - count) * length + GROUP;
    int16_t *integers = samples;
    float *floats = samples;

    int copied = 0;
    for (; copied < count; copied++) {
        const int16_t *frame = find_in_place(lanes[copied].span, SPF_S16, lanes[copied].t, length);
        if (!frame)
            break;
        memcpy(integers + copied * length, frame, length * sizeof(*frame));
    }
    if (copied == count) {
        memset(integers + count * length, 0, spare * sizeof(*integers));
        return (Frames){.integers = integers, .stride = length};
    }

    for (int i = 0; i < count; i++)
        read_extended(cpu, lanes[i].span, lanes[i].t * plan->frame_shift + plan->frame_offset,
                      length, floats + i * length);
    memset(floats + count * length, 0, spare * sizeof(*floats));
    return (Frames){.floats = floats, .stride = length, .scale = 1};
}

static void compute_lanes(const SpfCpu *cpu, Work work, const Lane *lanes, int count)
{
    const SpfSpectralPlan *plan = (const SpfSpectralPlan *)lanes->span->plan;
    float *rows[LANES];
    UintVec keys = {0};
    for (int i = 0; i < count; i++) {
        const SpfSpan *span = lanes[i].span;
        rows[i] = span->output + (lanes[i].t - span->output_first) * plan->base.output_dim;
        keys[i] = spf_dither_key(span->seed, lanes[i].t);
    }
    Frames frames = collect_frames(cpu, lanes, count, work.other);
    /* The rows of many streams follow each other, in memory that has left the cache. A byte is
     * prefetched for each integer sample, which about covers the rows of the usual settings. */
    frames.ahead = rows[0];
    compute_rows(plan, work, &frames, keys, count, rows);
}

static bool mixed_spectral(const SpfCpu *cpu, SpfSpan *spans, size_t count)
{
    const Work work = begin_work((const SpfSpectralPlan *)spans->plan);
    if (!work.x)
        return false;

    Lane lanes[LANES];
    int filled = 0;
    for (SpfSpan *span = spans; span < spans + count; span++)
        for (int64_t i = 0; i < span->output_count; i++) {
            lanes[filled++] = (Lane){.span = span, .t = span->output_first + i};
            if (filled == LANES) {
                compute_lanes(cpu, work, lanes, filled);
                filled = 0;
            }
        }
    if (filled)
        compute_lanes(cpu, work, lanes, filled);
    spf_scratch_free(work.x);
    return true;
}

void SPF_LEVELLED(spf_init_spectral)(SpfCpu *cpu)
{
    cpu->kernels[SPF_KERNEL_SPECTRAL] = spectral;
    cpu->mixed_spectral = mixed_spectral;
}
