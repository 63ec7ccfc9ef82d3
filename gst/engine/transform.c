#include "gst/engine/transform.h"

#include "gst/engine/memory.h"
#include "kernels/gain.h"
#include "kernels/resample.h"

#define ROUNDING_SECONDS 0.002
#define MAX_RATE_RATIO 100

/* `rate` is that of the stage's input, and is changed to its output's. */
static gboolean add_stage(SpfPass *pass, const SpfTransform *transform, int channels, int *rate,
                          GError **error)
{
    SpfKernelError cause;
    double factor = transform->value;
    if (transform->kind == SPF_TRANSFORM_VOLUME)
        return spf_pass_take(pass, spf_gain_plan(factor, channels, &cause), &cause, error);
    if (transform->kind == SPF_TRANSFORM_RESAMPLE) {
        factor = (double)*rate / (int)transform->value;
        if (factor > MAX_RATE_RATIO || factor * MAX_RATE_RATIO < 1)
            return spf_throw(error, SPF_ERROR_FORMAT, "cannot resample from %d to %d Hz", *rate,
                             (int)transform->value);
        *rate = (int)transform->value;
    }
    SpfPlan *plan = factor == 1
                        ? spf_gain_plan(1, channels, &cause)
                        : spf_speed_plan(factor, SPF_KALDI_ZERO_CROSSINGS, channels, &cause);
    return spf_pass_take(pass, plan, &cause, error);
}

/* Cuts the buffer to a size, or fills it up with silence. */
static gboolean resize(GstBuffer **buffer, gsize size, GError **error)
{
    const gsize old_size = *buffer ? gst_buffer_get_size(*buffer) : 0;
    if (old_size == size)
        return TRUE;
    gpointer data;
    g_autoptr(GstBuffer) old = *buffer;
    *buffer = spf_buffer_new(size, &data, error);
    if (!*buffer)
        return FALSE;
    const gsize kept = old ? gst_buffer_extract(old, 0, data, size) : 0;
    memset((char *)data + kept, 0, size - kept);
    return TRUE;
}

gboolean spf_item_transform(SpfItem *item, const SpfTransform *transforms, SpfStated stated,
                            gboolean shape_only, GError **error)
{
    SpfBackends cpu;
    if (!spf_backends_open_cpu(&cpu, error))
        return FALSE;
    const int channels = item->format.pcm.channels;
    int rate = item->format.rate_n;
    g_autoptr(SpfPass) pass = spf_pass_new(&item->format, item->utterance->length, NULL);
    spf_pass_begin_operation(pass, &cpu, 0);
    for (; transforms->kind != SPF_TRANSFORM_END; transforms++)
        if (!add_stage(pass, transforms, channels, &rate, error))
            return FALSE;

    gint64 length = spf_pass_length(pass);
    if (length > 0 && fabs((double)length / rate - stated.seconds) <= ROUNDING_SECONDS)
        length = llround(stated.seconds * rate);
    const SpfFormat format = spf_audio_format(SPF_F32, channels, rate);
    if (!shape_only && length > 0) {
        if (!spf_item_read_all(item, error))
            return FALSE;
        SpfFeed feed = {.pass = pass, .buffer = item->buffer, .ends = TRUE};
        const gboolean ok = spf_pass_feed_one(&feed, error);
        item->buffer = feed.buffer;
        item->saw_damage |= spf_pass_saw_damage(pass);
        if (!ok || !resize(&item->buffer, length * spf_format_unit_size(&format), error))
            return FALSE;
    }
    spf_item_set_shape(item, format, length);
    return TRUE;
}
