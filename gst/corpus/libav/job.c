#include "gst/corpus/libav/job.h"

#include "gst/formats/limits.h"

#include <libavutil/error.h>

gboolean spf_job_fail(SpfLibavJob *job, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_snprintf(job->failure, sizeof(job->failure), code ? "%s (%s)" : "%s", what, av_err2str(code));
    job->is_out_of_memory |= code == AVERROR(ENOMEM);
    return FALSE;
}

gboolean spf_job_damage(SpfLibavJob *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*job->damage)
        g_vsnprintf(job->damage, sizeof(job->damage), format, arguments);
    va_end(arguments);
    return job->passes_damage;
}

double spf_job_seconds(const SpfLibavJob *job)
{
    return (double)job->shape.frames / MAX(job->shape.rate, 1);
}

gboolean spf_job_set_shape(SpfLibavJob *job, SpfSampleFormat format, int channels, int rate)
{
    SpfLibavShape *shape = &job->shape;
    if (channels < 1 || channels > SPF_MAX_CHANNELS || rate < 1 || rate > SPF_MAX_RATE)
        return spf_job_fail(job, 0, "it claims %d channels at %d Hz; the limits are %d and %d",
                            channels, rate, SPF_MAX_CHANNELS, SPF_MAX_RATE);
    if (shape->frames == 0) {
        shape->format = format;
        shape->channels = channels;
        shape->rate = rate;
    }
    if (rate != shape->rate)
        spf_job_damage(job, "its rate changes from %d to %d Hz at %.2f s", shape->rate, rate,
                       spf_job_seconds(job));
    else if (channels != shape->channels)
        spf_job_damage(job, "its channels change from %d to %d at %.2f s", shape->channels,
                       channels, spf_job_seconds(job));
    else if (format != shape->format)
        spf_job_damage(job, "its sample format changes at %.2f s", spf_job_seconds(job));
    else
        return TRUE;
    return FALSE;
}

void *spf_job_append(SpfLibavJob *job, int frames)
{
    job->shape.frames += frames;
    return job->append(job->owner, frames);
}
