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

/* Runs a new plan on the CPU over all of the span's input, which is one channel. */
static gboolean run_plan(SpfPlan *plan, const SpfKernelError *cause, SpfSpan span, GError **error)
{
    g_autoptr(SpfSharedPlan) shared = spf_plan_share(plan, cause, error);
    SpfBackends backends;
    SpfKernelError failure;
    if (!shared || !spf_backends_open_cpu(&backends, error))
        return FALSE;
    span.plan = plan;
    span.pcm.channels = 1;
    span.input_total = span.output_count = span.input_count;
    if (!backends.cpu->run(backends.cpu, &span, 1, &failure))
        return spf_throw_kernel(error, SPF_ERROR_FAILED, &failure);
    return TRUE;
}

/* Of the first samples of the track as it stands. */
static gboolean measure_energy(const SpfNoiseTrack *self, gint64 count, double *energy,
                               GError **error)
{
    *energy = 0;
    if (!self->samples || count == 0)
        return TRUE;
    SpfMoments moments;
    SpfKernelError cause;
    const SpfSpan span = {.pcm = {.format = self->format},
                          .input = g_bytes_get_data(self->samples, NULL),
                          .input_count = count,
                          .state = &moments};
    if (!run_plan(spf_moments_plan(FALSE, &cause), &cause, span, error))
        return FALSE;
    *energy = spf_moments_energy(&moments);
    return TRUE;
}

/* Makes one clip the track. One that is long enough gives a window that lies within it, and another
 * goes round. */
static gboolean read_clip(SpfNoiseTrack *self, int index, gint64 count, GError **error)
{
    g_auto(SpfBankClip) clip;
    g_clear_pointer(&self->samples, g_bytes_unref);
    if (!spf_bank_clip_open(&clip, self->bank, self->clips[index], self->rate, error))
        return FALSE;
    if (clip.length == 0)
        return TRUE;
    const gsize size = spf_sample_size(clip.format);
    gpointer data;
    self->format = clip.format;
    self->samples = spf_clips_allocate(size * count, &data, error);
    if (!self->samples)
        return FALSE;

    guint8 *bytes = data;
    const gint64 places = clip.length >= count ? clip.length - count + 1 : clip.length;
    const gint64 start = self->starts[index] = (gint64)(self->places[index] * (double)places);
    const gint64 head = MIN(clip.length - start, count), tail = MIN(start, count - head);
    if (!spf_bank_clip_read(&clip, start, head, bytes, error) ||
        (tail && !spf_bank_clip_read(&clip, 0, tail, bytes + size * head, error)))
        return FALSE;
    if (clip.is_wasteful)
        self->wasteful = spf_bank_key(self->bank, self->clips[index]);
    for (gint64 filled = clip.length; filled < count; filled *= 2)
        memcpy(bytes + size * filled, bytes, size * MIN(filled, count - filled));
    return TRUE;
}

/* Brings each clip to a power of 1, and makes their sum the track. */
static gboolean add_clips(SpfNoiseTrack *self, gint64 count, GError **error)
{
    gpointer sum;
    g_autoptr(GBytes) total = spf_clips_allocate(sizeof(float) * count, &sum, error);
    if (!total)
        return FALSE;
    memset(sum, 0, sizeof(float) * count);
    for (int i = 0; i < self->count; i++) {
        double energy;
        if (!read_clip(self, i, count, error) || !measure_energy(self, count, &energy, error))
            return FALSE;
        if (energy == 0) {
            self->silent = spf_bank_key(self->bank, self->clips[i]);
            continue;
        }
        const SpfMixOptions mix = {.gain = 1,
                                   .side_gain = sqrt((double)count / energy),
                                   .side_format = self->format,
                                   .end = SPF_OPEN_ENDED};
        const SpfSpan span = {.pcm = {.format = SPF_F32},
                              .input = sum,
                              .input_count = count,
                              .output = sum,
                              .side = g_bytes_get_data(self->samples, NULL),
                              .side_count = count};
        SpfKernelError cause;
        if (!run_plan(spf_mix_plan(&mix, 1, &cause), &cause, span, error))
            return FALSE;
    }
    g_clear_pointer(&self->samples, g_bytes_unref);
    self->samples = g_steal_pointer(&total);
    self->format = SPF_F32;
    return TRUE;
}

gboolean spf_noise_track_read(SpfNoiseTrack *self, gint64 length, GError **error)
{
    const gint64 count = MIN(length, SPF_MAX_TRACK_SAMPLES), rounds = length / count;
    if (self->count == 1 ? !read_clip(self, 0, count, error) : !add_clips(self, count, error))
        return FALSE;
    double whole, rest;
    if (!measure_energy(self, count, &whole, error) ||
        !measure_energy(self, length % count, &rest, error))
        return FALSE;
    self->power = (whole * (double)rounds + rest) / (double)length;
    if (self->power == 0 && !self->silent)
        self->silent = spf_bank_key(self->bank, self->clips[0]);
    return TRUE;
}
