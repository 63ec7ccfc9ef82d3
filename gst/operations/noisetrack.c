#include "gst/operations/noisetrack.h"

#include "gst/operations/clips.h"
#include "kernels/mix.h"
#include "kernels/moments.h"
#include "kernels/random.h"

static gboolean is_among(const guint *clips, int count, guint clip)
{
    for (int i = 0; i < count; i++)
        if (clips[i] == clip)
            return TRUE;
    return FALSE;
}

void spf_noise_track_draw(SpfNoiseTrack *self, SpfBank *bank, int rate, int count, guint64 seed)
{
    const guint choices = spf_bank_count(bank);
    *self = (SpfNoiseTrack){.bank = bank, .rate = rate, .count = count};
    for (int i = 0; i < count; i++) {
        const guint64 own_seed = spf_random_mix(seed, i);
        guint64 draw = 0;
        self->places[i] = spf_random_uniform(own_seed, draw++);
        do
            self->clips[i] = (guint)(spf_random_uniform(own_seed, draw++) * choices);
        while ((guint)i < choices && is_among(self->clips, i, self->clips[i]));
    }
}

void spf_noise_track_clear(SpfNoiseTrack *self)
{
    g_clear_pointer(&self->samples, g_bytes_unref);
}

/* Runs a new plan on the CPU over the span's input, which is one channel of floats. */
static gboolean run_plan(SpfPlan *plan, const SpfKernelError *cause, SpfSpan span, GError **error)
{
    g_autoptr(SpfSharedPlan) shared = spf_plan_share(plan, cause, error);
    SpfBackends backends;
    SpfKernelError failure;
    if (!shared || !spf_backends_open_cpu(&backends, error))
        return FALSE;
    span.plan = plan;
    span.pcm = (SpfPcm){.format = SPF_F32, .channels = 1};
    span.input_total = span.output_count = span.input_count;
    if (!backends.cpu->run(backends.cpu, &span, 1, &failure))
        return spf_throw_kernel(error, SPF_ERROR_FAILED, &failure);
    return TRUE;
}

static gboolean measure_energy(const float *samples, gint64 count, double *energy, GError **error)
{
    SpfMoments moments = {0};
    SpfKernelError cause;
    const SpfSpan span = {.input = samples, .input_count = count, .state = &moments};
    if (!run_plan(spf_moments_plan(FALSE, &cause), &cause, span, error))
        return FALSE;
    *energy = spf_moments_energy(&moments);
    return TRUE;
}

/* A clip that is long enough gives a window that lies within it. Another goes round. */
static gboolean read_clip(SpfNoiseTrack *self, int index, gint64 count, float *samples,
                          GError **error)
{
    g_auto(SpfBankClip) clip;
    if (!spf_bank_clip_open(&clip, self->bank, self->clips[index], self->rate, error))
        return FALSE;
    if (clip.length == 0) {
        memset(samples, 0, sizeof(float) * count);
        return TRUE;
    }
    const gint64 places = clip.length >= count ? clip.length - count + 1 : clip.length;
    const gint64 start = self->starts[index] = (gint64)(self->places[index] * (double)places);
    const gint64 head = MIN(clip.length - start, count), tail = MIN(start, count - head);
    if (!spf_bank_clip_read(&clip, start, head, samples, error) ||
        (tail && !spf_bank_clip_read(&clip, 0, tail, samples + head, error)))
        return FALSE;
    if (clip.is_wasteful)
        self->wasteful = spf_bank_key(self->bank, self->clips[index]);
    for (gint64 filled = clip.length; filled < count; filled *= 2)
        memcpy(samples + filled, samples, sizeof(float) * MIN(filled, count - filled));
    return TRUE;
}

/* Brings each clip to a power of 1, and adds them up. */
static gboolean add_clips(SpfNoiseTrack *self, gint64 count, float *sum, GError **error)
{
    float *samples;
    g_autoptr(GBytes) room = spf_clips_allocate(count, &samples, error);
    if (!room)
        return FALSE;
    memset(sum, 0, sizeof(float) * count);
    for (int i = 0; i < self->count; i++) {
        double energy;
        if (!read_clip(self, i, count, samples, error) ||
            !measure_energy(samples, count, &energy, error))
            return FALSE;
        if (energy == 0) {
            self->silent = spf_bank_key(self->bank, self->clips[i]);
            continue;
        }
        const SpfMixOptions mix = {
            .gain = 1, .side_gain = sqrt((double)count / energy), .end = SPF_OPEN_ENDED};
        const SpfSpan span = {.input = sum,
                              .input_count = count,
                              .output = sum,
                              .side = samples,
                              .side_count = count};
        SpfKernelError cause;
        if (!run_plan(spf_mix_plan(&mix, 1, &cause), &cause, span, error))
            return FALSE;
    }
    return TRUE;
}

gboolean spf_noise_track_read(SpfNoiseTrack *self, gint64 length, GError **error)
{
    const gint64 count = MIN(length, SPF_MAX_TRACK_SAMPLES), rounds = length / count;
    float *samples;
    self->samples = spf_clips_allocate(count, &samples, error);
    if (!self->samples)
        return FALSE;
    if (self->count == 1 ? !read_clip(self, 0, count, samples, error)
                         : !add_clips(self, count, samples, error))
        return FALSE;

    double whole, rest = 0;
    if (!measure_energy(samples, count, &whole, error) ||
        (length % count && !measure_energy(samples, length % count, &rest, error)))
        return FALSE;
    self->power = (whole * (double)rounds + rest) / (double)length;
    if (self->power == 0 && !self->silent)
        self->silent = spf_bank_key(self->bank, self->clips[0]);
    return TRUE;
}
