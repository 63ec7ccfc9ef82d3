#include "gst/engine/item.h"

#include "gst/engine/memory.h"

static void close_input(SpfItem *self)
{
    g_clear_pointer(&self->clip, spf_clip_free);
    g_clear_pointer(&self->matrix, spf_long_matrix_free);
}

void spf_item_clear(SpfItem *self)
{
    g_clear_pointer(&self->utterance, spf_utterance_unref);
    gst_clear_buffer(&self->buffer);
    g_clear_pointer(&self->pass, spf_pass_free);
    close_input(self);
    g_clear_error(&self->error);
    g_clear_pointer(&self->warning, g_free);
}

void spf_item_set_shape(SpfItem *self, SpfFormat format, gint64 length)
{
    self->format = format;
    spf_utterance_set_length(self->utterance, &format, length);
    self->utterance->duration = spf_format_seconds(&format, length);
}

void spf_item_set_clip(SpfItem *self, SpfClip *clip)
{
    self->clip = clip;
    spf_item_set_shape(self, spf_audio_format(clip->format, clip->channels, clip->rate),
                       clip->frames);
    if (clip->damage)
        gst_structure_set(spf_utterance_edit_attributes(self->utterance), SPF_ATTRIBUTE_TRUNCATED,
                          G_TYPE_STRING, clip->damage, NULL);
}

static void narrow(SpfItem *self, const SpfLine *line)
{
    SpfRange window;
    if (!line || !self->clip || !spf_line_window(line, self->utterance, &self->format, &window))
        return;
    self->is_narrowed = TRUE;
    spf_clip_narrow(self->clip, window.first, window.count);
    spf_item_set_shape(self, self->format, window.count);
    spf_utterance_note_window(self->utterance, &self->format, window.first);
}

gboolean spf_item_is_unread(const SpfItem *self)
{
    return self->clip || self->matrix;
}

static gsize room_per_unit(const SpfItem *self)
{
    return self->clip ? spf_clip_room_per_frame(self->clip) : spf_format_unit_size(&self->format);
}

/* Many samples lie far beyond full scale. A few may, in a file that is merely damaged. */
static gboolean is_on_integer_scale(const float *samples, gsize count)
{
    enum {
        STEP = 61
    };
    gsize beyond = 0;
    for (gsize i = 0; i < count; i += STEP)
        beyond += fabsf(samples[i]) > 8 && fabsf(samples[i]) <= SPF_SAMPLE_LIMIT;
    return beyond > 2 + count / STEP / 50;
}

static GstBuffer *read_units(SpfItem *self, gint64 first, gint64 count, GError **error)
{
    gpointer data;
    g_autoptr(GstBuffer) buffer = spf_buffer_new(count * room_per_unit(self), &data, error);
    if (!buffer)
        return NULL;
    const gboolean ok = self->clip ? spf_clip_read(self->clip, first, count, data, error)
                                   : spf_long_matrix_read(self->matrix, first, count, data, error);
    if (!ok)
        return NULL;
    if (self->clip && self->format.pcm.format == SPF_F32)
        self->is_too_loud |= is_on_integer_scale(data, count * self->format.pcm.channels);
    gst_buffer_set_size(buffer, (gssize)(count * spf_format_unit_size(&self->format)));
    return g_steal_pointer(&buffer);
}

gboolean spf_item_read_all(SpfItem *self, GError **error)
{
    if (!spf_item_is_unread(self))
        return TRUE;
    self->buffer = read_units(self, 0, self->utterance->length, error);
    close_input(self);
    return self->buffer != NULL;
}

void spf_item_load(SpfItem *self, const SpfLine *line)
{
    if (self->error || !spf_item_is_unread(self))
        return;
    narrow(self, line);
    if (self->utterance->length <= (gint64)(SPF_MAX_WHOLE_BYTES / room_per_unit(self)))
        spf_item_read_all(self, &self->error);
}

GstBuffer *spf_item_read_piece(SpfItem *self, gint64 first, GError **error)
{
    const gint64 most = (gint64)(SPF_PIECE_BYTES / room_per_unit(self));
    return read_units(self, first, MIN(most, self->utterance->length - first), error);
}

GstBuffer *spf_item_read_range(SpfItem *self, gint64 first, gint64 count, GError **error)
{
    const gsize unit = spf_format_unit_size(&self->format);
    if (spf_item_is_unread(self))
        return read_units(self, first, count, error);
    return gst_buffer_copy_region(self->buffer, GST_BUFFER_COPY_MEMORY, first * unit, count * unit);
}

/* Feeds a buffer, and copies all that comes out to `*output`, which it moves on. */
static gboolean feed_piece(SpfPass *pass, GstBuffer *piece, gboolean ends, char **output,
                           GError **error)
{
    SpfFeed feed = {.pass = pass, .buffer = piece};
    do {
        feed.ends = ends;
        const gboolean ok = spf_pass_feed_one(&feed, error);
        g_autoptr(GstBuffer) result = g_steal_pointer(&feed.buffer);
        if (!ok)
            return FALSE;
        if (result)
            *output += gst_buffer_extract(result, 0, *output, gst_buffer_get_size(result));
    } while (ends && !feed.ends);
    return TRUE;
}

static gboolean run_in_pieces(SpfItem *self, const SpfPrepared *prepared, SpfFeed *feed,
                              const SpfCancel *cancel, GError **error)
{
    const gsize size = prepared->utterance->length * spf_format_unit_size(&prepared->format);
    gpointer data;
    feed->buffer = spf_buffer_new_exact(size, &data, error);
    if (!feed->buffer)
        return FALSE;

    char *output = data;
    for (gint64 first = 0; first < self->utterance->length;) {
        if (spf_is_cancelled(cancel))
            return spf_throw(error, SPF_ERROR_FAILED, "interrupted");
        GstBuffer *piece = spf_item_read_piece(self, first, &self->error);
        if (!piece)
            return TRUE;
        first += (gint64)(gst_buffer_get_size(piece) / spf_format_unit_size(&self->format));
        if (!feed_piece(feed->pass, piece, first == self->utterance->length, &output, error))
            return FALSE;
    }
    return TRUE;
}

/* Makes the item what the line has made of it. */
static void take_output(SpfItem *self, SpfPrepared *prepared, SpfFeed *feed)
{
    close_input(self);
    gst_clear_buffer(&self->buffer);
    if (self->error)
        return;
    spf_utterance_unref(self->utterance);
    self->utterance = g_steal_pointer(&prepared->utterance);
    self->format = prepared->format;
    self->buffer = g_steal_pointer(&feed->buffer);
    self->saw_damage |= spf_pass_saw_damage(prepared->pass);
    if (!self->warning)
        self->warning = g_strdup(spf_pass_warning(prepared->pass));
}

typedef struct {
    SpfItem *item;
    SpfPrepared prepared;
    SpfFeed feed;
} Run;

static gboolean run_steps(SpfItem *const *items, guint count, const SpfLine *line,
                          SpfOutputPlace place, const SpfCancel *cancel, GError **error)
{
    g_autofree Run *runs = g_new0(Run, count);
    g_autofree SpfFeed **feeds = g_new(SpfFeed *, count);
    guint run_count = 0, feed_count = 0;
    gboolean ok = TRUE;

    for (guint i = 0; ok && i < count; i++) {
        SpfItem *item = items[i];
        if (item->error)
            continue;
        Run *run = &runs[run_count++];
        run->item = item;
        const SpfLineInput input = {.utterance = item->utterance, .format = &item->format};
        if (!spf_line_prepare(line, input, &run->prepared, &item->error))
            continue;
        run->feed = (SpfFeed){.pass = run->prepared.pass,
                              .buffer = g_steal_pointer(&item->buffer),
                              .ends = TRUE,
                              .place = place};
        if (spf_item_is_unread(item))
            ok = run_in_pieces(item, &run->prepared, &run->feed, cancel, error);
        else
            feeds[feed_count++] = &run->feed;
    }
    if (ok)
        ok = spf_pass_feed(feeds, feed_count, 0, error);

    for (Run *run = runs; run < runs + run_count; run++) {
        if (ok)
            take_output(run->item, &run->prepared, &run->feed);
        gst_clear_buffer(&run->feed.buffer);
        spf_prepared_clear(&run->prepared);
    }
    return ok;
}

gboolean spf_items_run(SpfItem *const *items, guint count, const SpfLine *line,
                       SpfOutputPlace place, const SpfCancel *cancel, GError **error)
{
    const guint cut = spf_line_find_needs_results(line, 1);
    if (cut == line->count)
        return run_steps(items, count, line, place, cancel, error);
    g_autoptr(SpfLine) before = spf_line_slice(line, 0, cut);
    g_autoptr(SpfLine) rest = spf_line_slice(line, cut, line->count - cut);
    g_autofree SpfFormat *formats = g_new(SpfFormat, count);
    for (guint i = 0; i < count; i++)
        formats[i] = items[i]->format;
    const gboolean ok = run_steps(items, count, before, SPF_OUTPUT_RECYCLED, cancel, error) &&
                        spf_items_run(items, count, rest, place, cancel, error);
    /* As after a fault in any other step. */
    for (guint i = 0; i < count; i++)
        if (items[i]->error)
            items[i]->format = formats[i];
    return ok;
}

void spf_item_prepare(SpfItem *self, const SpfLine *line, guint variant)
{
    const SpfLineInput input = {
        .utterance = self->utterance, .format = &self->format, .variant = variant};
    g_auto(SpfPrepared) prepared;
    const gboolean ok = spf_line_prepare(line, input, &prepared, &self->error) &&
                        (!prepared.pass || spf_pass_add_floats(prepared.pass, &self->error));
    spf_utterance_unref(self->utterance);
    self->utterance = g_steal_pointer(&prepared.utterance);
    if (!ok || !prepared.pass)
        return;
    self->format = prepared.format;
    if (!self->format.dim)
        self->format.pcm.format = SPF_F32;
    self->pass = g_steal_pointer(&prepared.pass);
    if (!self->warning)
        self->warning = g_strdup(spf_pass_warning(self->pass));
}

void spf_item_tell_reading(const SpfItem *self, SpfWarnings *warnings)
{
    const SpfUtterance *utterance = self->utterance;
    const char *damage = spf_utterance_get_text(utterance, SPF_ATTRIBUTE_TRUNCATED);
    if (damage && !self->error) {
        g_autoptr(GError) warning =
            g_error_new(SPF_ERROR, SPF_ERROR_FORMAT, "%s; the %.2f s that can be read are kept",
                        damage, utterance->duration);
        spf_utterance_blame(utterance, &warning);
        warnings->warn(warnings->owner, warning->message);
    }
    if (self->is_too_loud)
        spf_warnings_tell_scale(warnings, utterance);
}

gboolean spf_item_convert_to_floats(SpfItem *self, GError **error)
{
    if (self->format.dim || self->format.pcm.format == SPF_F32)
        return TRUE;
    SpfBackends cpu;
    if (!spf_backends_open_cpu(&cpu, error))
        return FALSE;
    g_autoptr(SpfPass) pass = spf_pass_new(&self->format, -1, NULL);
    spf_pass_begin_operation(pass, &cpu, 0);
    if (!spf_pass_add_floats(pass, error))
        return FALSE;

    SpfFeed feed = {.pass = pass, .buffer = self->buffer, .ends = TRUE, .place = SPF_OUTPUT_KEPT};
    const gboolean ok = spf_pass_feed_one(&feed, error);
    self->buffer = feed.buffer;
    self->format.pcm.format = SPF_F32;
    return ok;
}
