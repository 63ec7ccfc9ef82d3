/* Learns the shapes of a corpus's utterances once, and from them tells every epoch's lengths. A
 * shape comes from the list if that states a duration, else from the cache, else from a probe. */
#include "gst/app/call.h"
#include "gst/app/catalogue.h"
#include "gst/app/line.h"
#include "gst/engine/reading.h"
#include "gst/engine/shapes.h"
#include "gst/system/parallel.h"

#include <stdatomic.h>

/* The format of an entry whose list states a duration. */
#define STATED G_MAXUINT
#define USUAL_RATE 16000
#define MAX_SAMPLE_PROBES 16

typedef struct {
    gint64 length; /* 0 if it is left out; 1 if it is stated */
    guint format;  /* index into the survey's formats, or STATED */
} Shape;

struct SpeechfeatSurvey {
    SpfCorpus *corpus;
    SpfCancel cancel;
    gboolean is_exact, is_read;
    Shape *shapes; /* by entry */
    GArray *formats;
    gint64 stated_count;
    SpfFormat sample; /* of one utterance whose list states no format; zeros until it is needed */
    _Atomic gint64 probed, to_probe;
    /* From an entry's number to the reason why the reading or the last prediction leaves it out. */
    GHashTable *unreadable, *left_out;
    GError *error;

    SpfShapeCache *cache; /* while it reads, unless it is exact */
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

void speechfeat_survey_set_exact(SpeechfeatSurvey *self, gboolean exact)
{
    g_return_if_fail(self && !self->is_read);
    self->is_exact = exact;
}

void speechfeat_survey_cancel(SpeechfeatSurvey *self)
{
    spf_cancel(&self->cancel);
}

gint64 speechfeat_survey_get_progress(const SpeechfeatSurvey *self, gint64 *total)
{
    if (total)
        *total = self->to_probe;
    return self->probed;
}

gint64 speechfeat_survey_get_stated_count(const SpeechfeatSurvey *self)
{
    return self->stated_count;
}

/* Takes the fault. Notes the reason in `reasons`, or else keeps it as the survey's error. */
static gboolean skip(SpeechfeatSurvey *self, GHashTable *reasons, guint number, GError *fault)
{
    g_autoptr(SpfUtterance) utterance =
        spf_utterance_new(spf_catalogue_entry(self->corpus->catalogue, number)->key, NULL);
    utterance->origin = spf_catalogue_origin(self->corpus->catalogue, number);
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
    return spf_return_status(error, g_steal_pointer(&self->error));
}

static gboolean accept(SpeechfeatSurvey *self, guint number, Shape shape, double seconds)
{
    GError *fault = NULL;
    if (spf_corpus_check_duration(self->corpus, seconds, &fault)) {
        self->shapes[number] = shape;
        return TRUE;
    }
    if (shape.format == STATED)
        g_prefix_error(&fault, "as its list states it, ");
    return skip(self, self->unreadable, number, fault);
}

static gboolean note_shape(SpeechfeatSurvey *self, guint number, const SpfFormat *format,
                           gint64 length)
{
    Shape shape = {.length = length};
    while (shape.format < self->formats->len &&
           !spf_format_equal(format, &g_array_index(self->formats, SpfFormat, shape.format)))
        shape.format++;
    if (shape.format == self->formats->len)
        g_array_append_vals(self->formats, format, 1);
    return accept(self, number, shape, spf_format_seconds(format, length));
}

/* Takes what the list states, and puts the other entries into `unknown`. */
static gboolean believe_list(SpeechfeatSurvey *self, GArray *unknown)
{
    const SpfCatalogue *catalogue = self->corpus->catalogue;
    for (guint i = 0; i < count_of(self); i++) {
        const char *fault = spf_catalogue_fault(catalogue, i);
        const double seconds = spf_catalogue_stated(catalogue, i).seconds;
        gboolean ok = TRUE;
        if (fault) {
            ok = skip(self, self->unreadable, i,
                      g_error_new_literal(SPF_ERROR, SPF_ERROR_FORMAT, fault));
        } else if (seconds > 0 && !self->is_exact) {
            ok = accept(self, i, (Shape){.length = 1, .format = STATED}, seconds);
            self->stated_count++;
        } else {
            g_array_append_val(unknown, i);
        }
        if (!ok)
            return FALSE;
    }
    return TRUE;
}

/* Takes what the cache has, and leaves the other entries in `unknown`. */
static gboolean recall(SpeechfeatSurvey *self, GArray *unknown)
{
    self->cache = spf_shape_cache_open(self->corpus, unknown, &self->cancel);
    guint left = 0;
    for (guint i = 0; i < unknown->len; i++) {
        const guint number = g_array_index(unknown, guint, i);
        SpfFormat format;
        gint64 length;
        if (!spf_shape_cache_find(self->cache, number, &format, &length))
            g_array_index(unknown, guint, left++) = number;
        else if (!note_shape(self, number, &format, length))
            return FALSE;
    }
    g_array_set_size(unknown, left);
    return TRUE;
}

static gboolean take_probed(gpointer survey, guint number, SpfItem *item)
{
    SpeechfeatSurvey *self = survey;
    spf_fork_yield();
    self->probed++;
    if (self->cache)
        spf_shape_cache_add(self->cache, number, item);
    if (item->error)
        return skip(self, self->unreadable, number, g_steal_pointer(&item->error));
    return note_shape(self, number, &item->format, item->utterance->length);
}

static gboolean probe(SpeechfeatSurvey *self, const GArray *schedule,
                      gboolean (*take)(gpointer, guint, SpfItem *))
{
    const SpfReading reading = {.corpus = self->corpus,
                                .schedule = schedule,
                                .shapes_only = TRUE,
                                .cancel = &self->cancel,
                                .take = take,
                                .data = self};
    return spf_reading_run(&reading, NULL);
}

static gboolean learn_shapes(SpeechfeatSurvey *self)
{
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(guint));
    if (!believe_list(self, unknown))
        return FALSE;
    if (!self->is_exact && !recall(self, unknown))
        return FALSE;
    spf_info(SPF_LOG_APP, "the list states %" G_GINT64_FORMAT " durations; reading %u headers",
             self->stated_count, unknown->len);
    self->to_probe = unknown->len;
    return !unknown->len || probe(self, unknown, take_probed);
}

static const SpfFormat *format_of(const SpeechfeatSurvey *self, guint number)
{
    return &g_array_index(self->formats, SpfFormat, self->shapes[number].format);
}

static double seconds_of(const SpeechfeatSurvey *self, guint number)
{
    const Shape *shape = &self->shapes[number];
    if (shape->format == STATED)
        return spf_catalogue_stated(self->corpus->catalogue, number).seconds;
    return shape->length ? spf_format_seconds(format_of(self, number), shape->length) : 0;
}

gboolean speechfeat_survey_read(SpeechfeatSurvey *self, double *seconds, GError **error)
{
    g_return_val_if_fail(self && !self->is_read, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    self->is_read = learn_shapes(self) && !spf_is_cancelled(&self->cancel);
    /* What was probed before a failure or an interruption is kept too. */
    g_clear_pointer(&self->cache, spf_shape_cache_close);
    if (!self->is_read)
        return fail(self, error);
    for (guint i = 0; seconds && i < count_of(self); i++)
        seconds[i] = seconds_of(self, i);
    return TRUE;
}

typedef struct {
    const SpeechfeatSurvey *survey;
    const SpfLine *line;
    gint64 epoch;
    guint variant;
    SpfFormat assumed; /* where a list states a duration, but no rate or no channels */
    gint64 *lengths;   /* -1 for an entry with a fault */
} Prediction;

static gint64 predict(const Prediction *work, guint number, GError **fault)
{
    const SpfCatalogue *catalogue = work->survey->corpus->catalogue;
    const Shape *shape = &work->survey->shapes[number];
    SpfUtterance utterance = {.key = (char *)spf_catalogue_entry(catalogue, number)->key,
                              .speaker = (char *)spf_catalogue_speaker(catalogue, number),
                              .epoch = work->epoch,
                              .duration = -1};
    SpfFormat format;
    if (shape->format == STATED) {
        const SpfStated stated = spf_catalogue_stated(catalogue, number);
        format = spf_audio_format(SPF_S16,
                                  stated.channels ? stated.channels : work->assumed.pcm.channels,
                                  stated.rate ? stated.rate : work->assumed.rate_n);
        spf_utterance_set_length(&utterance, &format, llround(stated.seconds * format.rate_n));
    } else {
        format = *format_of(work->survey, number);
        spf_utterance_set_length(&utterance, &format, shape->length);
    }

    g_auto(SpfPrepared) prepared;
    const SpfLineInput input = {
        .utterance = &utterance, .format = &format, .variant = work->variant, .length_only = TRUE};
    return spf_line_prepare(work->line, input, &prepared, fault) ? prepared.utterance->length : -1;
}

static void predict_quietly(gpointer data, guint number)
{
    const Prediction *work = data;
    work->lengths[number] = work->survey->shapes[number].length ? predict(work, number, NULL) : 0;
}

static gboolean take_sample(gpointer survey, guint number, SpfItem *item)
{
    SpeechfeatSurvey *self = survey;
    if (!self->sample.rate_n && !item->error)
        self->sample = item->format;
    return TRUE;
}

/* Opens one of the utterances whose format is not stated, to stand for the others. */
static void probe_sample(SpeechfeatSurvey *self)
{
    g_autoptr(GArray) one = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0, tries = 0;
         i < count_of(self) && tries < MAX_SAMPLE_PROBES && !self->sample.rate_n; i++) {
        const SpfStated stated = spf_catalogue_stated(self->corpus->catalogue, i);
        if (self->shapes[i].format != STATED || (stated.rate && stated.channels))
            continue;
        tries++;
        probe(self, g_array_append_val(g_array_set_size(one, 0), i), take_sample);
    }
}

/* A front end resamples to its own rate, so the audio's rate does not change its lengths. Only for
 * a line without one does a file have to be opened. */
static SpfFormat assume_format(SpeechfeatSurvey *self, const SpfLine *line)
{
    int rate = 0, channel = 0;
    for (guint i = 0; i < line->count && !rate; i++) {
        const SpfStep *step = &line->steps[i];
        const SpfOption *option = spf_option_find(&step->operation->options, "channel");
        if (option)
            channel = G_STRUCT_MEMBER(int, step->settings, option->offset);
        if (step->operation->preferred_rate)
            rate = step->operation->preferred_rate(step->settings);
    }
    if (!rate)
        probe_sample(self);
    if (!rate && self->sample.rate_n)
        return self->sample;
    return spf_audio_format(SPF_S16, MAX(channel, 0) + 1, rate ? rate : USUAL_RATE);
}

/* Goes over an entry with a fault again, on this thread, to learn the reason. */
static gboolean explain(SpeechfeatSurvey *self, const Prediction *work, guint number)
{
    GError *fault = NULL;
    work->lengths[number] = 0;
    predict(work, number, &fault);
    if (fault && fault->code == SPF_ERROR_SETTINGS) {
        self->error = fault;
        return FALSE;
    }
    return !fault || skip(self, self->left_out, number, fault);
}

gboolean speechfeat_survey_predict_variant(SpeechfeatSurvey *self, SpeechfeatLine *line,
                                           gint64 epoch, int variant, gint64 *lengths,
                                           GError **error)
{
    g_return_val_if_fail(self && self->is_read && line && lengths, FALSE);
    g_return_val_if_fail(variant >= 0 && variant < speechfeat_line_get_variants(line), FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const char *unpredictable = speechfeat_line_get_unpredictable(line);
    if (unpredictable) {
        self->error =
            g_error_new(SPF_ERROR, SPF_ERROR_SETTINGS,
                        "what %s does to a length is only known by running it", unpredictable);
        return fail(self, error);
    }
    g_hash_table_remove_all(self->left_out);
    Prediction work = {.survey = self,
                       .line = line->steps,
                       .epoch = epoch,
                       .variant = variant,
                       .assumed = assume_format(self, line->steps)};
    work.lengths = lengths;
    if (!spf_parallel_for(count_of(self), self->corpus->settings->threads, &self->cancel,
                          predict_quietly, &work))
        return fail(self, error);
    for (guint i = 0; i < count_of(self); i++)
        if (lengths[i] < 0 && !explain(self, &work, i))
            return fail(self, error);
    return TRUE;
}

gboolean speechfeat_survey_predict(SpeechfeatSurvey *self, SpeechfeatLine *line, gint64 epoch,
                                   gint64 *lengths, GError **error)
{
    g_return_val_if_fail(self && line, FALSE);
    if (!spf_app_line_check_single(line, &self->error))
        return fail(self, error);
    return speechfeat_survey_predict_variant(self, line, epoch, 0, lengths, error);
}

const char *speechfeat_survey_get_skipped(const SpeechfeatSurvey *self, gint64 entry)
{
    const char *reason = g_hash_table_lookup(self->unreadable, GUINT_TO_POINTER(entry));
    return reason ? reason : g_hash_table_lookup(self->left_out, GUINT_TO_POINTER(entry));
}
