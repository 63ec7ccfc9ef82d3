#include "gst/operations/audio.h"

#include "kernels/resample.h"

gboolean spf_mono_finish(SpfMonoOptions *options, GError **error)
{
    if (options->downmix && options->channel > 0)
        return spf_throw(error, SPF_ERROR_SETTINGS, "downmix and channel exclude each other");
    options->resamplers = spf_plan_cache_new();
    return TRUE;
}

void spf_mono_clear(SpfMonoOptions *options)
{
    g_clear_pointer(&options->resamplers, spf_plan_cache_free);
}

static SpfPlan *make_resampler(gconstpointer wanted, SpfPlanKey key, SpfKernelError *error)
{
    return spf_resample_plan(key.rate, *(const int *)wanted, error);
}

gboolean spf_audio_add_mono(SpfRequest *request, const SpfMonoOptions *options, int wanted,
                            GError **error)
{
    const int rate = request->input->rate_n;
    if (!spf_format_check_channel(request->input, options->channel, error))
        return FALSE;
    spf_pass_set_channel(request->pass, options->downmix ? SPF_DOWNMIX : MAX(options->channel, 0));
    if (rate == wanted)
        return TRUE;
    if (!(rate > wanted ? options->allow_downsample : options->allow_upsample))
        return spf_throw(
            error, SPF_ERROR_FORMAT,
            "the audio is %d Hz, but sample-frequency is %d; set sample-frequency=%d or "
            "allow-%ssample=true",
            rate, wanted, rate, rate > wanted ? "down" : "up");

    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) plan = spf_plan_cache_get(
        options->resamplers, (SpfPlanKey){.rate = rate}, make_resampler, &wanted, &cause);
    if (!plan)
        return spf_throw_kernel(error, SPF_ERROR_FORMAT, &cause);
    spf_request_log(request, "resampled from %d to %d Hz", rate, wanted);
    spf_pass_add(request->pass, plan);
    return TRUE;
}

const SpfMoments *spf_audio_add_moments(SpfRequest *request, gboolean with_sums, GError **error)
{
    SpfKernelError cause;
    if (!spf_pass_take(request->pass, spf_moments_plan(with_sums, &cause), &cause, error))
        return NULL;
    spf_pass_leave_out_padding(request->pass);
    return (const SpfMoments *)spf_pass_stats(request->pass);
}
