/* Runs a line on many live streams in one call, on the caller's thread.
 *
 * Their pieces queue up to go in lockstep. What cannot, such as a stream's end or a line with
 * pitch, first empties the queue and then goes alone, so rows always leave in the call's order. */
#include "gst/app/block.h"
#include "gst/app/call.h"
#include "gst/app/line.h"
#include "gst/app/stream.h"
#include "gst/engine/lockstep.h"
#include "gst/engine/memory.h"
#include "gst/engine/piece.h"

/* More input is cut up, or a burst would leave its stream with that much memory for good. */
#define MAX_PIECE_BYTES (16 << 10)

/* A stream, with all that a push needs of it in one cache line. */
typedef struct {
    SpeechfeatStream *stream; /* NULL if no stream has this number */
    SpfPass *pass;
    guint stages; /* 0 if it cannot go in lockstep */
    guint unit_size;
    gboolean is_queued, told_damage;
} Member;

struct SpeechfeatStreams {
    SpeechfeatLine *line;
    GArray *members;
    SpfFormat output; /* of the first stream that joined */
    GPtrArray *plans; /* the first that was seen for each stage, from the last stage backwards */
    gboolean failed;

    SpfLockstepPiece queue[SPF_LOCKSTEP_PIECES];
    struct {
        Member *member;
        gint64 *rows; /* the caller's count */
    } owners[SPF_LOCKSTEP_PIECES];
    guint queued;
    SpfBytes scratch;
    SpfBytes rows;    /* of the push that is under way */
    gsize usual_size; /* of those of the last */

    SpfWarnings teller;
    GPtrArray *warnings; /* for the next block */
};

static void clear_member(gpointer data)
{
    Member *member = data;
    speechfeat_stream_free(member->stream);
    *member = (Member){0};
}

SpeechfeatStreams *speechfeat_streams_new(SpeechfeatLine *line)
{
    g_return_val_if_fail(line, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpeechfeatStreams *self = g_new0(SpeechfeatStreams, 1);
    self->line = spf_app_line_ref(line);
    self->output.rate_d = 1;
    self->plans = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    self->members = g_array_new(FALSE, TRUE, sizeof(Member));
    g_array_set_clear_func(self->members, clear_member);
    self->teller = (SpfWarnings){.warn = spf_collect_warning, .owner = &self->warnings};
    return self;
}

void speechfeat_streams_free(SpeechfeatStreams *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_array_unref(self->members);
    g_ptr_array_unref(self->plans);
    speechfeat_line_free(self->line);
    spf_bytes_clear(&self->scratch);
    spf_bytes_clear(&self->rows);
    g_clear_pointer(&self->warnings, g_ptr_array_unref);
    g_free(self);
}

static Member *find_member(const SpeechfeatStreams *self, gint64 number)
{
    if (number < 0 || number >= self->members->len)
        return NULL;
    Member *member = &g_array_index(self->members, Member, number);
    return member->stream ? member : NULL;
}

/* Most streams have equal plans. With one copy of each, those stay in the cache. */
static void share_plans(SpeechfeatStreams *self, const Member *member)
{
    for (guint i = 0; i < member->stages; i++) {
        SpfStage *stage = spf_pass_stage(member->pass, member->stages - 1 - i);
        if (i == self->plans->len)
            g_ptr_array_add(self->plans, g_bytes_ref(stage->plan));
        if (g_bytes_equal(self->plans->pdata[i], stage->plan)) {
            g_bytes_unref(stage->plan);
            stage->plan = g_bytes_ref(self->plans->pdata[i]);
        }
    }
}

/* Sets a member up for a stream that is at its start. */
static void begin_member(SpeechfeatStreams *self, Member *member, SpeechfeatStream *stream)
{
    SpfPass *pass = spf_app_stream_prepared(stream)->pass;
    *member = (Member){.stream = stream,
                       .pass = pass,
                       .stages = spf_pass_count_plain_stages(pass),
                       .unit_size = spf_format_unit_size(spf_app_stream_input(stream))};
    share_plans(self, member);
    spf_warnings_tell(&self->teller, spf_pass_warning(pass));
}

static gboolean join(SpeechfeatStreams *self, gint64 number, const SpeechfeatInput *like,
                     GError **error)
{
    if (number < 0 || number >= SPEECHFEAT_MAX_STREAMS)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "a stream's number must be 0 to %d, not %" G_GINT64_FORMAT,
                         SPEECHFEAT_MAX_STREAMS - 1, number);
    g_autoptr(SpeechfeatStream) stream = spf_app_stream_new(self->line, like, TRUE, error);
    if (!stream || !spf_app_line_check_caps(self->line, spf_app_stream_input(stream), error))
        return FALSE;

    const SpfFormat *output = &spf_app_stream_prepared(stream)->format;
    if (!self->output.rate_n)
        self->output = *output;
    if (spf_format_width(output) != spf_format_width(&self->output))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "its rows would have %d columns, but those of the other streams have %d",
                         spf_format_width(output), spf_format_width(&self->output));
    if (number >= self->members->len)
        g_array_set_size(self->members, number + 1);
    Member *member = &g_array_index(self->members, Member, number);
    clear_member(member);
    begin_member(self, member, g_steal_pointer(&stream));
    return TRUE;
}

gboolean speechfeat_streams_join(SpeechfeatStreams *self, gint64 number,
                                 const SpeechfeatInput *like, GError **error)
{
    g_return_val_if_fail(self && like, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    if (join(self, number, like, &cause))
        return TRUE;
    return spf_return_status(error, cause);
}

void speechfeat_streams_leave(SpeechfeatStreams *self, gint64 number)
{
    g_return_if_fail(self);
    Member *member = find_member(self, number);
    if (member)
        clear_member(member);
}

static void tell_damage(SpeechfeatStreams *self, Member *member)
{
    if (member->told_damage)
        return;
    member->told_damage = TRUE;
    g_autofree char *name =
        g_strdup_printf("stream %td", member - &g_array_index(self->members, Member, 0));
    g_autofree char *warning = spf_describe_damage(name);
    spf_collect_warning(&self->warnings, warning);
}

static gboolean empty_queue(SpeechfeatStreams *self, GError **error)
{
    const guint count = self->queued;
    self->queued = 0;
    if (!spf_lockstep_feed(self->queue, count, &self->scratch, &self->rows, error))
        return FALSE;
    for (guint i = 0; i < count; i++) {
        self->owners[i].member->is_queued = FALSE;
        *self->owners[i].rows += self->queue[i].count;
        if (self->queue[i].saw_damage)
            tell_damage(self, self->owners[i].member);
    }
    return TRUE;
}

static gboolean enqueue(SpeechfeatStreams *self, Member *member, const void *data, gint64 count,
                        gint64 *rows, GError **error)
{
    if ((member->is_queued || self->queued == SPF_LOCKSTEP_PIECES) && !empty_queue(self, error))
        return FALSE;
    member->is_queued = TRUE;
    self->owners[self->queued].member = member;
    self->owners[self->queued].rows = rows;
    self->queue[self->queued++] = (SpfLockstepPiece){
        .pass = member->pass, .stages = member->stages, .data = data, .count = count};
    return TRUE;
}

static gboolean feed_alone(SpeechfeatStreams *self, Member *member, const void *data, gint64 count,
                           gboolean ends, gint64 *rows, GError **error)
{
    g_autoptr(GstBuffer) output = NULL;
    if (!empty_queue(self, error) ||
        !spf_app_stream_feed(member->stream, data, count, ends, &output, error))
        return FALSE;
    if (spf_pass_saw_damage(member->pass))
        tell_damage(self, member);
    spf_warnings_tell(&self->teller, spf_pass_warning(member->pass));
    if (!output)
        return TRUE;
    *rows +=
        (gint64)(gst_buffer_get_size(output) / sizeof(float)) / spf_format_width(&self->output);
    return spf_buffer_append_to(output, &self->rows, SPF_LOCKSTEP_ROWS, error);
}

static gboolean feed(SpeechfeatStreams *self, Member *member, const guint8 *data, gint64 length,
                     gint64 *rows, GError **error)
{
    while (length > 0) {
        gint64 count = length;
        if (count * member->unit_size > MAX_PIECE_BYTES)
            count = MAX(MAX_PIECE_BYTES / member->unit_size, 1);
        if (member->stages ? !enqueue(self, member, data, count, rows, error)
                           : !feed_alone(self, member, data, count, FALSE, rows, error))
            return FALSE;
        data += count * member->unit_size;
        length -= count;
    }
    return TRUE;
}

static gboolean end(SpeechfeatStreams *self, Member *member, gint64 *rows, GError **error)
{
    if (!feed_alone(self, member, NULL, 0, TRUE, rows, error) ||
        !spf_app_stream_restart(member->stream, error))
        return FALSE;
    begin_member(self, member, member->stream);
    return TRUE;
}

/* What speechfeat_streams_push() is given. */
typedef struct {
    gint64 count;
    const gint64 *numbers;
    const void *const *data;
    const gint64 *lengths;
    const guint8 *ends;
} Push;

static gint64 number_at(const Push *push, gint64 index)
{
    return push->numbers ? push->numbers[index] : index;
}

static gboolean ends_at(const Push *push, gint64 index)
{
    return push->ends && push->ends[index];
}

static gboolean check_push(const SpeechfeatStreams *self, const Push *push, GError **error)
{
    if (self->failed)
        return spf_throw(error, SPF_ERROR_FAILED, "an earlier push has failed; make new streams");
    for (gint64 i = 0; i < push->count; i++) {
        const gint64 number = number_at(push, i), length = push->lengths[i];
        const char *fault = NULL;
        if (length < 0)
            fault = "has a negative length";
        else if (length > 0 && !push->data[i])
            fault = "has a length but no data";
        else if ((length > 0 || ends_at(push, i)) && !find_member(self, number))
            fault = "has not joined, or has left";
        if (fault)
            return spf_throw(error, SPF_ERROR_SETTINGS, "stream %" G_GINT64_FORMAT " %s", number,
                             fault);
    }
    return TRUE;
}

static SpeechfeatBlock *take_block(SpeechfeatStreams *self, GError **error)
{
    const gsize size = self->usual_size = self->rows.size;
    gpointer data = g_realloc(self->rows.data, size);
    self->rows = (SpfBytes){0};
    SpeechfeatBlock *block = spf_block_wrap(
        data ? gst_buffer_new_wrapped(data, size) : gst_buffer_new(), &self->output, error);
    if (block)
        block->warnings = g_steal_pointer(&self->warnings);
    return block;
}

static SpeechfeatBlock *run_push(SpeechfeatStreams *self, const Push *push, gint64 *rows,
                                 GError **error)
{
    /* Most pushes give as much as the one before. */
    if (self->usual_size &&
        !spf_bytes_extend(&self->rows, self->usual_size, SPF_LOCKSTEP_ROWS, error))
        return NULL;
    self->rows.size = 0;

    for (gint64 i = 0; i < push->count; i++) {
        Member *member = find_member(self, number_at(push, i));
        rows[i] = 0;
        if (!feed(self, member, push->data[i], push->lengths[i], &rows[i], error) ||
            (ends_at(push, i) && !end(self, member, &rows[i], error)))
            return NULL;
    }
    return empty_queue(self, error) ? take_block(self, error) : NULL;
}

SpeechfeatBlock *speechfeat_streams_push(SpeechfeatStreams *self, gint64 count,
                                         const gint64 *numbers, const void *const *data,
                                         const gint64 *lengths, const guint8 *ends, gint64 *rows,
                                         GError **error)
{
    g_return_val_if_fail(self && (count == 0 || (count > 0 && data && lengths && rows)), NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const Push push = {
        .count = count, .numbers = numbers, .data = data, .lengths = lengths, .ends = ends};
    GError *cause = NULL;
    if (!check_push(self, &push, &cause))
        return spf_return_error(error, cause);
    SpeechfeatBlock *block = run_push(self, &push, rows, &cause);
    self->failed = !block;
    return block ? block : spf_return_error(error, cause);
}
