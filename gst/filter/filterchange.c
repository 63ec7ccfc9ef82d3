#include "gst/filter/filterchange.h"

#include "gst/base/properties.h"
#include "gst/base/run.h"
#include "gst/engine/writersettings.h"
#include "gst/filter/filteroutput.h"

static char *describe(const SpfLine *line)
{
    g_autoptr(GArray) provenance = spf_provenance_new();
    spf_line_record(line, provenance);
    return spf_provenance_to_lines(provenance, FALSE);
}

/* Whether a writer's files state the settings, or a resumed run would take them to hold. */
static const char *what_records(const SpfFilterStream *self, const SpfWriterSettings *writer)
{
    const SpfLedgerOptions *ledger = &writer->ledger;
    if (ledger->sides[SPF_SIDE_MANIFEST])
        return "manifest";
    if (ledger->sides[SPF_SIDE_CUTS] || ledger->data_dir)
        return ledger->data_dir ? "data directory" : "cut manifest";
    return ledger->sides[SPF_SIDE_JOURNAL] || self->tracker.in_corpus ? "journal" : NULL;
}

static gboolean check_writers(const SpfFilterStream *self, GError **error)
{
    g_autoptr(GPtrArray) writers = spf_run_writers_after(self->element);
    for (guint i = 0; i < writers->len; i++) {
        g_autoptr(SpfSettings) settings = spf_properties_running(writers->pdata[i]);
        const SpfWriterSettings *writer = (const SpfWriterSettings *)settings;
        if (writer && what_records(self, writer))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "the %s of '%s' records one set of settings for the whole run",
                             what_records(self, writer), writer->location);
    }
    return TRUE;
}

/* Only an error of the settings counts. Others are the utterance's own. */
static gboolean check_input(const SpfFilterStream *self, const SpfLine *line, GError **error)
{
    if (!self->live || !self->tracker.current)
        return TRUE;
    const SpfLineInput input = {.utterance = self->tracker.current,
                                .format = &self->tracker.format,
                                .live = TRUE,
                                .length_only = TRUE};
    g_auto(SpfPrepared) prepared;
    g_autoptr(GError) fault = NULL;
    if (spf_line_prepare(line, input, &prepared, &fault) || fault->code != SPF_ERROR_SETTINGS)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&fault));
    return FALSE;
}

/* NULL if nothing has changed, or if the change is refused. */
static SpfLine *next_line(SpfFilterStream *self)
{
    g_autoptr(SpfSettings) settings = spf_properties_refresh(self->element);
    if (!settings)
        return NULL;
    const SpfStep *step = self->line->steps;
    g_autoptr(SpfLine) line = spf_line_revise(self->line, settings);
    g_autofree char *before = describe(self->line), *after = describe(line);
    g_autoptr(GError) error = NULL;
    if (g_str_equal(before, after))
        return NULL;
    if ((!step->operation->check_change ||
         step->operation->check_change(step->settings, settings, &error)) &&
        check_writers(self, &error) && check_input(self, line, &error))
        return g_steal_pointer(&line);
    spf_properties_refuse(self->element, error);
    return NULL;
}

static void set_line(SpfFilterStream *self, SpfLine *line)
{
    spf_element_info(self->element, "the settings change");
    GST_OBJECT_LOCK(self->element);
    g_autoptr(SpfLine) old = self->line;
    self->line = spf_line_ref(line);
    GST_OBJECT_UNLOCK(self->element);
}

GstFlowReturn spf_filter_change(SpfFilterStream *self)
{
    g_autoptr(SpfLine) line = next_line(self);
    GError *error = NULL;
    if (!line)
        return GST_FLOW_OK;
    /* The workers' passes belong to the old line. */
    if (!spf_runner_drain(self->runner, &error))
        return spf_filter_failure(self, error);
    set_line(self, line);
    return GST_FLOW_OK;
}

static gboolean is_endless(const SpfFilterStream *self)
{
    const SpfPiece *open = &self->open.piece;
    return self->line->steps->operation->changes_at_once && open->feed.pass &&
           !open->utterance->key && open->utterance->length < 0 && !self->tracker.in_corpus;
}

/* The new pass begins with the next sample of the input. */
static void hand_over(SpfFilterStream *self, SpfPrepared *prepared)
{
    SpfOpenUtterance *open = &self->open;
    SpfPiece *piece = &open->piece;
    const gint64 consumed = self->timeline.consumed;
    const gint64 due = llround((double)(consumed - self->pass_input) / open->course.time_scale);
    self->pass_input = consumed;
    self->pass_output = MAX(self->pass_output + due, piece->first);
    open->handover = spf_handover_new(piece->feed.pass, self->pass_output - piece->first,
                                      prepared->pass, &piece->format);
    spf_course_rescale(&open->course, spf_format_time(&self->tracker.format, consumed),
                       self->pass_output, prepared->time_scale);
    if (prepared->time_scale != 1)
        spf_timeline_retime(&self->timeline);
    spf_filter_set_timing(self, prepared);

    piece->feed.pass = g_steal_pointer(&prepared->pass);
    spf_utterance_unref(piece->utterance);
    piece->utterance = g_steal_pointer(&prepared->utterance);
}

void spf_filter_change_at_once(SpfFilterStream *self)
{
    g_autoptr(SpfLine) line = is_endless(self) && !self->open.handover ? next_line(self) : NULL;
    if (!line)
        return;
    const SpfLineInput input = {
        .utterance = self->tracker.current, .format = &self->tracker.format, .live = self->live};
    g_auto(SpfPrepared) prepared;
    g_autoptr(GError) error = NULL;
    if (!spf_line_prepare(line, input, &prepared, &error)) {
        spf_properties_refuse(self->element, error);
        return;
    }
    hand_over(self, &prepared);
    g_clear_pointer(&self->earlier_line, spf_line_unref);
    self->earlier_line = self->open_line;
    self->open_line = spf_line_ref(line);
    set_line(self, line);
}
