/* Runs a line on one utterance that comes in pieces, on the caller's thread. */
#include "gst/app/block.h"
#include "gst/app/call.h"
#include "gst/app/input.h"
#include "gst/app/line.h"
#include "gst/engine/memory.h"
#include "gst/engine/piece.h"

struct SpeechfeatStream {
    SpeechfeatLine *line;
    SpfFormat input;
    SpfPrepared prepared;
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

    /* An utterance without a speaker has no earlier ones, so it only lacks what a barrier gives. */
    for (guint i = 0; i < line->steps->count; i++)
        if (item.utterance->speaker || line->steps->steps[i].traits.gathering == SPF_GATHER_BARRIER)
            return spf_app_line_check_independent(line, error);
    return TRUE;
}

SpeechfeatStream *speechfeat_stream_new(SpeechfeatLine *line, const SpeechfeatInput *like,
                                        gboolean live, GError **error)
{
    g_return_val_if_fail(line && like, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(SpeechfeatStream) self = g_new0(SpeechfeatStream, 1);
    self->line = spf_app_line_ref(line);
    self->generation = spf_fork_generation();
    self->teller = (SpfWarnings){.warn = spf_collect_warning, .owner = &self->warnings};
    GError *cause = NULL;
    if (!open_stream(self, like, live, &cause))
        return spf_return_error(error, cause);
    return g_steal_pointer(&self);
}

void speechfeat_stream_free(SpeechfeatStream *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    spf_prepared_clear(&self->prepared);
    speechfeat_line_free(self->line);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_free(self);
}

/* Sets `output` to all that the buffer gives, or leaves it NULL. */
static gboolean feed_buffer(SpfPass *pass, GstBuffer *buffer, gboolean ends, GstBuffer **output,
                            GError **error)
{
    g_autoptr(GstBufferList) pieces = gst_buffer_list_new_sized(1);
    SpfFeed feed = {.pass = pass, .buffer = buffer, .place = SPF_OUTPUT_KEPT};
    do {
        feed.ends = ends;
        const gboolean ok = spf_pass_feed(&(SpfFeed *){&feed}, 1, 0, error);
        if (feed.buffer)
            gst_buffer_list_add(pieces, g_steal_pointer(&feed.buffer));
        if (!ok)
            return FALSE;
    } while (ends && !feed.ends);

    if (!gst_buffer_list_length(pieces))
        return TRUE;
    *output = spf_buffers_join(pieces, error);
    return *output != NULL;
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
    if (self->generation != spf_fork_generation() && spf_pass_waits_for_end(prepared->pass)) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FAILED,
                    "this stream holds rows of the process that forked this one; make a new one");
        return NULL;
    }
    if (count > 0 && !self->has_data && !spf_app_line_check_caps(self->line, &self->input, error))
        return NULL;
    self->has_data |= count > 0;
    GstBuffer *input = spf_buffer_borrow(data, count * spf_format_unit_size(&self->input));
    g_auto(SpfItem) output = {.format = prepared->format};
    if (!feed_buffer(prepared->pass, input, ends, &output.buffer, error) ||
        !spf_item_convert_to_floats(&output, error))
        return NULL;
    SpeechfeatBlock *block = spf_block_new(g_steal_pointer(&output.buffer), &output.format,
                                           prepared->utterance, self->produced, ends, error);
    if (!block)
        return NULL;
    self->produced += (gint64)(block->map.size / spf_format_unit_size(&output.format));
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
