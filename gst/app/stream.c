/* Runs a line on one utterance that comes in pieces, on the caller's thread. */
#include "gst/app/stream.h"

#include "gst/app/block.h"
#include "gst/app/call.h"
#include "gst/app/input.h"
#include "gst/app/line.h"
#include "gst/engine/backlog.h"
#include "gst/engine/memory.h"
#include "gst/engine/piece.h"

struct SpeechfeatStream {
    SpeechfeatLine *line;
    SpfFormat input;
    SpfPrepared prepared;
    SpfUtterance *utterance; /* before the line */
    SpfBacklog *collected;   /* the input so far, for a line that needs the length */

    gint64 produced;
    gboolean has_data, ended;
    guint generation;

    SpfWarnings teller;
    GPtrArray *warnings; /* for the next block */
};

static gboolean open_stream(SpeechfeatStream *self, const SpeechfeatInput *like, gboolean live,
                            GError **error)
{
    const SpeechfeatLine *line = self->line;
    g_auto(SpfItem) item = {0};
    if (line->foreign)
        return spf_throw(
            error, SPF_ERROR_SETTINGS,
            "%s is not one of speechfeat's computing elements, so it cannot take pieces",
            line->foreign);
    if (!spf_app_line_check_single(line, error) || !spf_input_describe(like, &item, error))
        return FALSE;
    self->input = item.format;
    const SpfLineInput input = {.utterance = item.utterance, .format = &item.format, .live = live};
    if (!spf_line_prepare(line->steps, input, &self->prepared, error))
        return FALSE;
    self->utterance = spf_utterance_ref(item.utterance);
    if (spf_line_needs_length(line->steps))
        self->collected = spf_backlog_new(SPF_MAX_BACKLOG_BYTES);

    /* An utterance without a speaker has no earlier ones, so it only lacks what a barrier gives. */
    for (guint i = 0; i < line->steps->count; i++)
        if (item.utterance->speaker || line->steps->steps[i].traits.gathering == SPF_GATHER_BARRIER)
            return spf_app_line_check_independent(line, error);
    return TRUE;
}

SpeechfeatStream *spf_app_stream_new(SpeechfeatLine *line, const SpeechfeatInput *like,
                                     gboolean live, GError **error)
{
    g_autoptr(SpeechfeatStream) self = g_new0(SpeechfeatStream, 1);
    self->line = spf_app_line_ref(line);
    self->generation = spf_fork_generation();
    self->teller = (SpfWarnings){.warn = spf_collect_warning, .owner = &self->warnings};
    return open_stream(self, like, live, error) ? g_steal_pointer(&self) : NULL;
}

SpeechfeatStream *speechfeat_stream_new(SpeechfeatLine *line, const SpeechfeatInput *like,
                                        gboolean live, GError **error)
{
    g_return_val_if_fail(line && like, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    SpeechfeatStream *self = spf_app_stream_new(line, like, live, &cause);
    return self ? self : spf_return_error(error, cause);
}

const SpfFormat *spf_app_stream_input(const SpeechfeatStream *self)
{
    return &self->input;
}

const SpfPrepared *spf_app_stream_prepared(const SpeechfeatStream *self)
{
    return &self->prepared;
}

gboolean spf_app_stream_restart(SpeechfeatStream *self, GError **error)
{
    const SpfLineInput input = {.utterance = self->utterance, .format = &self->input, .live = TRUE};
    spf_prepared_clear(&self->prepared);
    return spf_line_prepare(self->line->steps, input, &self->prepared, error);
}

void speechfeat_stream_free(SpeechfeatStream *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    spf_prepared_clear(&self->prepared);
    g_clear_pointer(&self->collected, spf_backlog_free);
    g_clear_pointer(&self->utterance, spf_utterance_unref);
    speechfeat_line_free(self->line);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_free(self);
}

/* Takes the buffer, and adds all that it gives to the list. */
static gboolean feed_buffer(SpfPass *pass, GstBuffer *buffer, gboolean ends, GstBufferList *pieces,
                            GError **error)
{
    SpfFeed feed = {.pass = pass, .buffer = buffer, .place = SPF_OUTPUT_KEPT};
    do {
        feed.ends = ends;
        const gboolean ok = spf_pass_feed_one(&feed, error);
        if (feed.buffer)
            gst_buffer_list_add(pieces, g_steal_pointer(&feed.buffer));
        if (!ok)
            return FALSE;
    } while (ends && !feed.ends);
    return TRUE;
}

/* Prepares the utterance again, now with its length, and feeds all of it. */
static gboolean feed_collected(SpeechfeatStream *self, GstBufferList *pieces, GError **error)
{
    const gsize unit_size = spf_format_unit_size(&self->input);
    const gint64 size = spf_backlog_size(self->collected);
    g_autoptr(SpfUtterance) utterance = spf_utterance_copy(self->utterance);
    spf_utterance_set_length(utterance, &self->input, size / (gint64)unit_size);

    g_autoptr(GError) fault = NULL;
    const SpfLineInput input = {.utterance = utterance, .format = &self->input};
    g_auto(SpfPrepared) prepared;
    if (!spf_line_prepare(self->line->steps, input, &prepared, &fault)) {
        /* A stream that is too short for a frame just gives none. */
        if (fault->code == SPF_ERROR_LEFT_OUT)
            return TRUE;
        g_propagate_error(error, g_steal_pointer(&fault));
        return FALSE;
    }
    spf_prepared_clear(&self->prepared);
    self->prepared = prepared;
    prepared = (SpfPrepared){0};

    for (gint64 offset = 0; offset < size;) {
        GstBuffer *piece = spf_backlog_read_piece(self->collected, &offset, unit_size, error);
        if (!piece || !feed_buffer(self->prepared.pass, piece, offset == size, pieces, error))
            return FALSE;
    }
    return TRUE;
}

/* Takes the buffer, which may be NULL. Sets `output` to all that it gives, or leaves it NULL. */
static gboolean take_input(SpeechfeatStream *self, GstBuffer *buffer, gboolean ends,
                           GstBuffer **output, GError **error)
{
    g_autoptr(GstBufferList) pieces = gst_buffer_list_new_sized(1);
    if (self->collected) {
        g_autoptr(GstBuffer) input = buffer;
        if (input && !spf_backlog_add(self->collected, input, error))
            return FALSE;
        if (ends && !feed_collected(self, pieces, error))
            return FALSE;
    } else if (!feed_buffer(self->prepared.pass, buffer, ends, pieces, error)) {
        return FALSE;
    }
    if (!gst_buffer_list_length(pieces))
        return TRUE;
    *output = spf_buffers_join(pieces, error);
    return *output != NULL;
}

gboolean spf_app_stream_feed(SpeechfeatStream *self, const void *data, gint64 count, gboolean ends,
                             GstBuffer **output, GError **error)
{
    GstBuffer *input = spf_buffer_borrow(data, count * spf_format_unit_size(&self->input));
    g_auto(SpfItem) item = {.format = self->prepared.format};
    if (!take_input(self, input, ends, &item.buffer, error) ||
        !spf_item_convert_to_floats(&item, error))
        return FALSE;
    *output = g_steal_pointer(&item.buffer);
    return TRUE;
}

static SpeechfeatBlock *push(SpeechfeatStream *self, const void *data, gint64 count, gboolean ends,
                             GError **error)
{
    const SpfPrepared *prepared = &self->prepared;
    if (self->ended) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "the stream has ended or failed");
        return NULL;
    }
    /* Its rows may wait in a file, which the two processes would share. */
    if (self->generation != spf_fork_generation() &&
        (self->collected || spf_pass_waits_for_end(prepared->pass))) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED,
                    "this stream holds rows of the process that forked this one; make a new one");
        return NULL;
    }
    if (count > 0 && !self->has_data && !spf_app_line_check_caps(self->line, &self->input, error))
        return NULL;
    self->has_data |= count > 0;
    GstBuffer *output = NULL;
    if (!spf_app_stream_feed(self, data, count, ends, &output, error))
        return NULL;
    SpfFormat format = prepared->format;
    format.pcm.format = SPF_F32;
    SpeechfeatBlock *block =
        spf_block_new(output, &format, prepared->utterance, self->produced, ends, error);
    if (!block)
        return NULL;
    self->produced += (gint64)(block->map.size / spf_format_unit_size(&format));
    spf_warnings_check(&self->teller, prepared->pass, prepared->utterance);
    block->warnings = g_steal_pointer(&self->warnings);
    return block;
}

SpeechfeatBlock *speechfeat_stream_push(SpeechfeatStream *self, const void *data, gint64 count,
                                        gboolean ends, GError **error)
{
    g_return_val_if_fail(self && (count == 0 || (count > 0 && data)), NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    SpeechfeatBlock *block = push(self, data, count, ends, &cause);
    self->ended = ends || !block;
    return block ? block : spf_return_error(error, cause);
}
