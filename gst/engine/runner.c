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

gboolean spf_runner_feed(SpfRunner *self, SpfPiece *open, GstBuffer *buffer, gboolean ends,
                         GError **error)
{
    SpfFeed *feed = &open->feed;
    feed->buffer = buffer;
    if (!spf_runner_drain(self, error))
        return FALSE;
    do {
        feed->ends = ends;
        if (!spf_pass_feed(&feed, 1, 0, error))
            return FALSE;
        const gsize size = feed->buffer ? gst_buffer_get_size(feed->buffer) : 0;
        const gboolean delivered = pass_on(self, open, error);
        gst_clear_buffer(&feed->buffer);
        if (!delivered)
            return FALSE;
        open->first += (gint64)(size / spf_format_unit_size(&open->format));
        if (size)
            open->discont = FALSE;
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
