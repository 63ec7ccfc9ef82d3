#include "gst/engine/handover.h"

#include "gst/engine/memory.h"
#include "gst/system/bytes.h"

#define FADE_SECONDS 0.005

struct SpfHandover {
    SpfPass *old; /* NULL once it is done */
    int channels;
    gsize unit_size;
    gsize owed, fade;        /* bytes */
    SpfBytes ending, coming; /* the outputs of the old and of the new pass that have not left */
};

SpfHandover *spf_handover_new(SpfPass *old, gint64 owed, const SpfPass *next,
                              const SpfFormat *format)
{
    const gboolean fades = spf_pass_delay(old) || spf_pass_delay(next);
    const gsize unit_size = spf_format_unit_size(format);
    const SpfHandover handover = {.old = old,
                                  .channels = format->pcm.channels,
                                  .unit_size = unit_size,
                                  .owed = owed * unit_size,
                                  .fade = fades ? (gsize)(FADE_SECONDS * format->rate_n) * unit_size
                                                : 0};
    return g_memdup2(&handover, sizeof(handover));
}

void spf_handover_free(SpfHandover *self)
{
    g_clear_pointer(&self->old, spf_pass_free);
    spf_bytes_clear(&self->ending);
    spf_bytes_clear(&self->coming);
    g_free(self);
}

gboolean spf_handover_is_done(const SpfHandover *self)
{
    return !self->old;
}

static gboolean feed_into(SpfPass *pass, const SpfFeed *input, SpfBytes *output, GError **error)
{
    SpfFeed feed = {.pass = pass,
                    .buffer = input->buffer ? gst_buffer_ref(input->buffer) : NULL,
                    .ends = input->ends};
    const gboolean ok = spf_pass_feed_one(&feed, error);
    g_autoptr(GstBuffer) buffer = feed.buffer;
    if (!ok || !buffer)
        return ok;
    return spf_buffer_append_to(buffer, output, "a change of settings", error);
}

static void fade_in(SpfHandover *self, gsize size)
{
    const gsize samples = size / self->unit_size;
    for (gsize i = 0; i < samples * self->channels; i++) {
        const gsize sample = i / self->channels;
        const float old = ((const float *)self->ending.data)[self->owed / sizeof(float) + i];
        float *next = (float *)self->coming.data + i;
        *next = old + (*next - old) * (float)(sample + 1) / (float)(samples + 1);
    }
}

gboolean spf_handover_feed(SpfHandover *self, SpfFeed *feed, GError **error)
{
    const gboolean fed = feed_into(self->old, feed, &self->ending, error) &&
                         feed_into(feed->pass, feed, &self->coming, error);
    gst_clear_buffer(&feed->buffer);
    if (!fed)
        return FALSE;

    const gsize old_size = MIN(self->ending.size, self->owed);
    const gsize overlap = MIN(MIN(self->ending.size - old_size, self->coming.size), self->fade);
    const gboolean is_done = feed->ends || (old_size == self->owed && overlap == self->fade);
    const gsize new_size = is_done ? self->coming.size : 0;
    if (is_done) {
        fade_in(self, overlap);
        g_clear_pointer(&self->old, spf_pass_free);
    }
    if (!old_size && !new_size)
        return TRUE;

    gpointer data;
    feed->buffer = spf_buffer_new(old_size + new_size, &data, error);
    if (!feed->buffer)
        return FALSE;
    if (new_size)
        memcpy((char *)data + old_size, self->coming.data, new_size);
    if (old_size) {
        memcpy(data, self->ending.data, old_size);
        spf_bytes_drop_first(&self->ending, old_size);
        self->owed -= old_size;
    }
    return TRUE;
}
