/* Reads a corpus's headers once, and from them tells every epoch's lengths. */
#include "gst/app/call.h"
#include "gst/app/catalogue.h"
#include "gst/app/line.h"
#include "gst/engine/reading.h"

typedef struct {
    gint64 length; /* 0 if it cannot be read */
    guint format;  /* index into the survey's formats */
} Shape;

struct SpeechfeatSurvey {
    SpfCorpus *corpus;
    SpfCancel cancel;
    gboolean is_read;
    Shape *shapes; /* by entry */
    GArray *formats;
    /* From an entry's number to the reason why the reading or the last prediction leaves it out. */
    GHashTable *unreadable, *left_out;
    GError *error;
};

static guint count_of(const SpeechfeatSurvey *self)
{
    return self->corpus->catalogue->entries->len;
}

SpeechfeatSurvey *speechfeat_survey_new(SpeechfeatCatalogue *catalogue)
{
    g_return_val_if_fail(catalogue, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpeechfeatSurvey *self = g_new0(SpeechfeatSurvey, 1);
    self->corpus = spf_corpus_ref(spf_corpus_of(catalogue));
    spf_cancel_init(&self->cancel);
    self->shapes = g_new0(Shape, count_of(self));
    self->formats = g_array_new(FALSE, FALSE, sizeof(SpfFormat));
    self->unreadable = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    self->left_out = g_hash_table_new_similar(self->unreadable);
    return self;
}

void speechfeat_survey_free(SpeechfeatSurvey *self)
{
    if (!self)
        return;
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    spf_corpus_unref(self->corpus);
    spf_cancel_clear(&self->cancel);
    g_free(self->shapes);
    g_array_unref(self->formats);
    g_hash_table_unref(self->unreadable);
    g_hash_table_unref(self->left_out);
    g_free(self);
}

void speechfeat_survey_cancel(SpeechfeatSurvey *self)
{
    spf_cancel(&self->cancel);
}

/* Takes the fault. Notes the reason in `reasons`, or else keeps it as the survey's error. */
static gboolean skip(SpeechfeatSurvey *self, GHashTable *reasons, guint number,
                     SpfUtterance *utterance, GError *fault)
{
    if (!spf_utterance_skip(utterance, self->corpus->settings->skip_faults, &fault)) {
        self->error = fault;
        return FALSE;
    }
    g_hash_table_insert(reasons, GUINT_TO_POINTER(number), g_steal_pointer(&utterance->skipped));
    g_error_free(fault);
    return TRUE;
}

static gboolean fail(SpeechfeatSurvey *self, GError **error)
{
    if (!self->error)
        self->error = g_error_new(SPF_ERROR, SPF_ERROR_FAILED, "interrupted");
    spf_return_error(error, g_steal_pointer(&self->error));
    return FALSE;
}

static gboolean note_shape(gpointer survey, guint number, SpfItem *item)
{
    SpeechfeatSurvey *self = survey;
    spf_fork_yield();
    if (item->error)
        return skip(self, self->unreadable, number, item->utterance, g_steal_pointer(&item->error));

    Shape shape = {.length = item->utterance->length};
    while (shape.format < self->formats->len &&
           !spf_format_equal(&item->format, &g_array_index(self->formats, SpfFormat, shape.format)))
        shape.format++;
    if (shape.format == self->formats->len)
        g_array_append_val(self->formats, item->format);
    self->shapes[number] = shape;
    return TRUE;
}

static const SpfFormat *format_of(const SpeechfeatSurvey *self, guint number)
{
    return &g_array_index(self->formats, SpfFormat, self->shapes[number].format);
}

gboolean speechfeat_survey_read(SpeechfeatSurvey *self, double *seconds, GError **error)
{
    g_return_val_if_fail(self && !self->is_read, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    g_autoptr(GArray) schedule = spf_schedule_shard(self->corpus->catalogue, 0, 1);
    const SpfReading reading = {.corpus = self->corpus,
                                .schedule = schedule,
                                .shapes_only = TRUE,
                                .cancel = &self->cancel,
                                .take = note_shape,
                                .data = self};
    spf_info(SPF_LOG_APP, "reading the headers of %u utterances", schedule->len);
    if (!spf_reading_run(&reading, NULL))
        return fail(self, error);

    self->is_read = TRUE;
    for (guint i = 0; seconds && i < count_of(self); i++) {
        const gint64 length = self->shapes[i].length;
        seconds[i] = length ? spf_format_seconds(format_of(self, i), length) : 0;
    }
    return TRUE;
}

static gboolean predict_one(SpeechfeatSurvey *self, const SpfLine *line, guint number, gint64 epoch,
                            gint64 *length)
{
    const SpfCatalogue *catalogue = self->corpus->catalogue;
    g_autoptr(SpfUtterance) utterance = spf_utterance_new(
        spf_catalogue_entry(catalogue, number)->key, spf_catalogue_speaker(catalogue, number));
    const SpfLineInput input = {.utterance = utterance, .format = format_of(self, number)};
    utterance->epoch = epoch;
    spf_utterance_set_length(utterance, input.format, self->shapes[number].length);

    g_auto(SpfPrepared) prepared;
    GError *fault = NULL;
    if (spf_line_prepare(line, input, &prepared, &fault)) {
        *length = prepared.utterance->length;
        return TRUE;
    }
    if (fault->code != SPF_ERROR_SETTINGS)
        return skip(self, self->left_out, number, utterance, fault);
    self->error = fault;
    return FALSE;
}

gboolean speechfeat_survey_predict(SpeechfeatSurvey *self, SpeechfeatLine *line, gint64 epoch,
                                   gint64 *lengths, GError **error)
{
    g_return_val_if_fail(self && self->is_read && line && lengths, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (line->foreign) {
        self->error =
            g_error_new(SPF_ERROR, SPF_ERROR_SETTINGS,
                        "what %s does to a length is only known by running it", line->foreign);
        return fail(self, error);
    }
    g_hash_table_remove_all(self->left_out);
    for (guint i = 0; i < count_of(self); i++) {
        spf_fork_yield();
        lengths[i] = 0;
        if (spf_is_cancelled(&self->cancel) ||
            (self->shapes[i].length && !predict_one(self, line->steps, i, epoch, &lengths[i])))
            return fail(self, error);
    }
    return TRUE;
}

const char *speechfeat_survey_get_skipped(const SpeechfeatSurvey *self, gint64 entry)
{
    const char *reason = g_hash_table_lookup(self->unreadable, GUINT_TO_POINTER(entry));
    return reason ? reason : g_hash_table_lookup(self->left_out, GUINT_TO_POINTER(entry));
}
