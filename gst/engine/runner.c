/* Pieces go through a dispatcher, then through a gatherer if the line has one, to the outlet. */
#include "gst/engine/runner.h"

#include "gst/engine/dispatcher.h"
#include "gst/engine/gatherer.h"

struct SpfRunner {
    SpfLine *line;
    const SpfStep *last;
    SpfOutlet outlet;
    SpfWarnings *warnings;
    SpfStatsWriter *stats_writer;
    gboolean in_corpus;

    /* Made for the first piece, when the back ends are known. */
    SpfDispatcher *dispatcher;
    SpfGatherer *gatherer;
};

SpfRunner *spf_runner_new(SpfLine *line, SpfOutlet outlet, SpfWarnings *warnings,
                          SpfStatsWriter *statistics)
{
    SpfRunner *self = g_new(SpfRunner, 1);
    *self = (SpfRunner){.line = spf_line_ref(line),
                        .last = &line->steps[line->count - 1],
                        .outlet = outlet,
                        .warnings = warnings,
                        .stats_writer = statistics};
    return self;
}

void spf_runner_discard(SpfRunner *self)
{
    g_clear_pointer(&self->dispatcher, spf_dispatcher_free);
    g_clear_pointer(&self->gatherer, spf_gatherer_free);
}

void spf_runner_free(SpfRunner *self)
{
    spf_runner_discard(self);
    spf_line_unref(self->line);
    g_free(self);
}

static gboolean pass_on(gpointer runner, SpfPiece *piece, GError **error)
{
    SpfRunner *self = runner;
    if (piece->feed.pass)
        spf_warnings_check(self->warnings, piece->feed.pass, piece->utterance);
    if (self->gatherer)
        return spf_gatherer_add(self->gatherer, piece, self->in_corpus, error);
    return self->outlet.deliver(self->outlet.owner, piece, error);
}

static SpfDispatcher *dispatcher_of(SpfRunner *self)
{
    if (self->dispatcher)
        return self->dispatcher;
    const SpfStep *busiest = self->line->steps;
    while (busiest < self->last && !busiest->backends.on_gpu)
        busiest++;
    self->dispatcher = spf_dispatcher_new(&busiest->backends, busiest->settings->threads,
                                          (SpfOutlet){.deliver = pass_on, .owner = self});
    if (self->last->traits.gathering != SPF_GATHER_NOTHING)
        self->gatherer =
            spf_gatherer_new(self->last, self->stats_writer, self->warnings, self->outlet);
    return self->dispatcher;
}

gboolean spf_runner_begin_corpus(SpfRunner *self, gboolean is_shard, GError **error)
{
    self->in_corpus = TRUE;
    if (is_shard && self->last->traits.shard_error)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s", self->last->traits.shard_error);
    return TRUE;
}

gboolean spf_runner_recall(SpfRunner *self, SpfLineInput *input, GError **error)
{
    if (self->last->traits.gathering != SPF_GATHER_HISTORY)
        return TRUE;
    if (!spf_runner_drain(self, error))
        return FALSE;
    return spf_gatherer_history(self->gatherer, input->utterance, &input->history, error);
}

gboolean spf_runner_add(SpfRunner *self, SpfPiece *piece, GError **error)
{
    return spf_dispatcher_add(dispatcher_of(self), piece, error);
}

void spf_open_utterance_clear(SpfOpenUtterance *self)
{
    spf_piece_clear(&self->piece);
    spf_course_clear(&self->course);
    g_clear_pointer(&self->handover, spf_handover_free);
}

static gboolean compute(SpfOpenUtterance *open, GError **error)
{
    SpfFeed *feed = &open->piece.feed;
    if (!open->handover)
        return spf_pass_feed_one(feed, error);
    if (!spf_handover_feed(open->handover, feed, error))
        return FALSE;
    if (spf_handover_is_done(open->handover))
        g_clear_pointer(&open->handover, spf_handover_free);
    return TRUE;
}

/* Passes the output on, in one piece for each run of units whose times follow each other. */
static gboolean pass_output_on(SpfRunner *self, SpfOpenUtterance *open, GError **error)
{
    SpfPiece *piece = &open->piece;
    SpfFeed *feed = &piece->feed;
    if (!feed->buffer)
        return pass_on(self, piece, error);

    g_autoptr(GstBuffer) output = g_steal_pointer(&feed->buffer);
    const gsize unit = spf_format_unit_size(&piece->format);
    const gint64 first = piece->first, end = first + (gint64)(gst_buffer_get_size(output) / unit);
    const gboolean ends = feed->ends;
    do {
        piece->discont |= spf_course_reach(&open->course, piece->first, &piece->origin);
        const gint64 count = MIN(spf_course_next_jump(&open->course), end) - piece->first;
        if (count == end - first)
            feed->buffer = g_steal_pointer(&output);
        else
            feed->buffer = gst_buffer_copy_region(output, GST_BUFFER_COPY_MEMORY,
                                                  (piece->first - first) * unit, count * unit);
        feed->ends = ends && piece->first + count == end;
        const gboolean delivered = pass_on(self, piece, error);
        gst_clear_buffer(&feed->buffer);
        if (!delivered)
            return FALSE;
        piece->first += count;
        if (count)
            piece->discont = FALSE;
    } while (piece->first < end);
    return TRUE;
}

gboolean spf_runner_feed(SpfRunner *self, SpfOpenUtterance *open, GstBuffer *buffer, gboolean ends,
                         GError **error)
{
    SpfFeed *feed = &open->piece.feed;
    feed->buffer = buffer;
    /* Memory on a card cannot be cut. */
    if (spf_course_next_jump(&open->course) != G_MAXINT64)
        feed->place = SPF_OUTPUT_RECYCLED;
    if (!spf_runner_drain(self, error))
        return FALSE;
    do {
        feed->ends = ends;
        if (!compute(open, error) || !pass_output_on(self, open, error))
            return FALSE;
    } while (ends && !feed->ends);
    return TRUE;
}

gboolean spf_runner_drain(SpfRunner *self, GError **error)
{
    return spf_dispatcher_drain(dispatcher_of(self), error);
}

gboolean spf_runner_finish(SpfRunner *self, GError **error)
{
    if (!spf_runner_drain(self, error))
        return FALSE;
    if (self->gatherer && !spf_gatherer_finish(self->gatherer, error))
        return FALSE;
    spf_runner_discard(self);
    return TRUE;
}

int spf_runner_cpu_threads(SpfRunner *self)
{
    if (spf_line_on_gpu(self->line) || self->last->traits.gathering == SPF_GATHER_HISTORY ||
        self->line->steps->traits.needs_results)
        return 0;
    return spf_dispatcher_threads(dispatcher_of(self));
}
