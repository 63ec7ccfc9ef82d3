#include "gst/engine/reading.h"

#include "gst/corpus/audio.h"
#include "gst/engine/transform.h"
#include "gst/system/pool.h"

/* Short files are loaded several to a job, so that handing a job over costs little beside it. */
#define JOB_BYTES (256 << 10)
#define MAX_JOB_ITEMS 16
/* Lists round, and decoders differ in the padding that they leave. */
#define MIN_STATED_SLACK_SECONDS 0.2

typedef struct {
    const SpfReading *reading;
    SpfClipOptions clips;
    SpfSpeakerTally tally;
    SpfLine *line;   /* for the jobs to come; may be NULL */
    gint64 position; /* in the schedule, after the item that was last handed over */
} State;

typedef struct {
    SpfJob job;
    const State *state;
    SpfLine *line;
    const guint *numbers;
    guint count;
    gsize loaded_bytes;
    SpfItem items[];
} Job;

/* A field must not pass for one of the protocol's, or for an augmenter's draw. */
static void add_attribute(SpfUtterance *utterance, const char *name, const char *value)
{
    static const char *const taken[] = {"key",
                                        "speaker",
                                        "prefix",
                                        "origin",
                                        "skipped",
                                        "epoch",
                                        "length",
                                        "duration",
                                        "checkpoint",
                                        "rate-numerator",
                                        "rate-denominator",
                                        "last-of-speaker",
                                        "ends",
                                        "true-length",
                                        "escaped",
                                        "tempo",
                                        "speed",
                                        "gain",
                                        "crop-start",
                                        "noise-clips",
                                        "noise-snr",
                                        "noise-starts",
                                        "reverb-clip",
                                        "speechfeat-truncated",
                                        "vtln-warp",
                                        "voice-marks",
                                        NULL};
    g_autofree char *renamed =
        g_strv_contains(taken, name) ? g_strconcat("list-", name, NULL) : NULL;
    gst_structure_set(spf_utterance_edit_attributes(utterance), renamed ? renamed : name,
                      G_TYPE_STRING, value, NULL);
}

/* An entry's utterance, as far as the catalogue knows it. */
static SpfUtterance *describe(const SpfCorpus *corpus, guint number, gint64 epoch)
{
    const SpfCatalogue *catalogue = corpus->catalogue;
    const SpfEntry *entry = spf_catalogue_entry(catalogue, number);
    SpfUtterance *utterance =
        spf_utterance_new(entry->key, spf_catalogue_speaker(catalogue, number));
    utterance->epoch = epoch;
    utterance->origin = spf_catalogue_origin(catalogue, number);
    for (guint i = 0; i < catalogue->fields->len; i++) {
        const SpfField *field = &g_array_index(catalogue->fields, SpfField, i);
        const char *value = spf_field_value(field, number);
        if (value)
            add_attribute(utterance, field->name, value);
    }
    const double warp = spf_catalogue_warp(catalogue, number);
    if (warp > 0)
        gst_structure_set(spf_utterance_edit_attributes(utterance), "vtln-warp", G_TYPE_DOUBLE,
                          warp, NULL);
    return utterance;
}

/* A warning if the list is wrong about the duration, or NULL. */
static char *check_stated(const SpfCorpus *corpus, const SpfUtterance *utterance, SpfStated stated)
{
    const double slack = MAX(corpus->settings->max_overshoot, MIN_STATED_SLACK_SECONDS);
    if (stated.seconds == 0 || fabs(utterance->duration - stated.seconds) <= slack)
        return NULL;
    return g_strdup_printf("utterance %s has %g s, but its list states %g s", utterance->key,
                           utterance->duration, stated.seconds);
}

static void open_audio(const State *state, guint number, SpfItem *item)
{
    const SpfCorpus *corpus = state->reading->corpus;
    const SpfBlob *blob = &spf_catalogue_entry(corpus->catalogue, number)->blob;
    const SpfSegment *segment = spf_catalogue_segment(corpus->catalogue, number);
    const char *fault = spf_catalogue_fault(corpus->catalogue, number);
    if (fault) {
        g_set_error_literal(&item->error, SPF_ERROR, SPF_ERROR_FORMAT, fault);
        return;
    }
    if (!spf_catalogue_check_pin(corpus->catalogue, blob, &item->error))
        return;
    SpfClip *clip = spf_clip_open(blob, segment, &state->clips, &item->error);
    if (!clip) {
        if (item->error->code == SPF_ERROR_READ && item->utterance->origin)
            spf_blame_false_space(item->utterance->key, strlen(item->utterance->key), &item->error);
        return;
    }
    spf_item_set_clip(item, clip);
    const gboolean shapes_only = state->reading->shapes_only;
    const SpfStated stated = spf_catalogue_stated(corpus->catalogue, number);
    const SpfTransform *transforms = spf_catalogue_transforms(corpus->catalogue, number);
    /* A list that states no rate has rounded its seconds, so they cannot set the length. */
    const SpfStated exact = stated.rate ? stated : (SpfStated){0};
    if ((transforms && !spf_item_transform(item, transforms, exact, shapes_only, &item->error)) ||
        !spf_corpus_check_duration(corpus, item->utterance->duration, &item->error) ||
        shapes_only) {
        g_clear_pointer(&item->clip, spf_clip_free);
        gst_clear_buffer(&item->buffer);
        return;
    }
    item->warning = check_stated(corpus, item->utterance, stated);
}

/* Frames cover less than the audio that they were made of, whose duration a list may know. */
static void take_stated_duration(const SpfCorpus *corpus, guint number, SpfItem *item)
{
    if (!corpus->archive.audio_seconds)
        return;
    const SpfStated stated = {.seconds = corpus->archive.audio_seconds[number]};
    item->warning = check_stated(corpus, item->utterance, stated);
    if (stated.seconds > 0 && item->utterance->length > 0 && !item->warning)
        item->utterance->duration = stated.seconds;
}

static void take_matrix(const State *state, guint number, SpfMatrix *matrix, SpfItem *item)
{
    const SpfCorpusSettings *settings = state->reading->corpus->settings;
    if (settings->vectors && !spf_matrix_make_vector(matrix)) {
        g_set_error(&item->error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "vectors is set, but it is a matrix of %" G_GINT64_FORMAT " rows",
                    matrix->rows);
        return;
    }
    spf_item_set_shape(item,
                       spf_feature_format(matrix->columns, G_USEC_PER_SEC,
                                          llround(settings->frame_shift * 1000), settings->kind),
                       matrix->rows);
    take_stated_duration(state->reading->corpus, number, item);
    if (!spf_corpus_check_duration(state->reading->corpus, item->utterance->duration,
                                   &item->error) ||
        state->reading->shapes_only)
        return;
    item->matrix = g_steal_pointer(&matrix->long_matrix);
    if (!item->matrix)
        item->buffer = gst_buffer_new_wrapped(g_steal_pointer(&matrix->values),
                                              matrix->rows * matrix->columns * sizeof(float));
}

static void open_entry(const State *state, guint number, SpfItem *item)
{
    const SpfCorpus *corpus = state->reading->corpus;
    *item = (SpfItem){.utterance = describe(corpus, number, state->reading->epoch)};
    if (corpus->media == SPF_AUDIO) {
        open_audio(state, number, item);
        return;
    }
    g_auto(SpfMatrix) matrix = {0};
    const SpfMatrixType type =
        state->reading->shapes_only ? SPF_MATRIX_SHAPE : SPF_MATRIX_FLOAT_OR_LONG;
    if (spf_archive_read(&corpus->archive, corpus->catalogue, number, &state->clips.audio.access,
                         type, &matrix, &item->error))
        take_matrix(state, number, &matrix, item);
}

static void run_job(SpfJob *head)
{
    Job *job = (Job *)head;
    const SpfReading *reading = job->state->reading;
    for (guint i = 0; i < job->count; i++) {
        SpfItem *item = &job->items[i];
        open_entry(job->state, job->numbers[i], item);
        spf_item_load(item, job->line);
        if (item->buffer || spf_item_is_unread(item))
            job->loaded_bytes += item->buffer ? gst_buffer_get_size(item->buffer) : JOB_BYTES;
        if (reading->work && !item->error)
            reading->work(reading->data, item);
    }
}

static void free_job(gpointer data)
{
    g_autofree Job *job = data;
    for (guint i = 0; i < job->count; i++)
        spf_item_clear(&job->items[i]);
    g_clear_pointer(&job->line, spf_line_unref);
}

static gboolean hand_over(State *state, guint number, SpfItem *item)
{
    const SpfReading *reading = state->reading;
    state->position++;
    item->utterance->last_of_speaker = spf_speaker_tally_count(&state->tally, number);
    if (reading->schedule && !state->tally.unfinished)
        item->utterance->checkpoint = state->position;
    return !spf_is_cancelled(reading->cancel) && reading->take(reading->data, number, item);
}

static void follow_line(State *state, Job *job, guint index)
{
    const SpfReading *reading = state->reading;
    if (!reading->ask_line || !state->line || !state->line->steps->operation->window)
        return;
    SpfLine *line = reading->ask_line(reading->data);
    if (line) {
        spf_line_unref(state->line);
        state->line = line;
    }
    SpfItem *item = &job->items[index];
    if (job->line == state->line || !item->is_narrowed)
        return;
    /* The shared recordings count on being asked once for each segment. */
    State alone = *state;
    alone.clips.recordings = NULL;
    spf_item_clear(item);
    open_entry(&alone, job->numbers[index], item);
    spf_item_load(item, state->line);
}

static gboolean read_schedule(State *state)
{
    const SpfReading *reading = state->reading;
    const GArray *schedule = reading->schedule;
    SpfQueue *queue = spf_queue_new(reading->corpus->settings->threads, free_job);
    gsize typical_bytes = JOB_BYTES;
    gboolean ok = TRUE;

    for (guint next = reading->first; ok && (next < schedule->len || !spf_queue_is_empty(queue));) {
        while (next < schedule->len && !spf_queue_is_full(queue)) {
            const gsize wanted =
                spf_queue_threads(queue) > 1 ? JOB_BYTES / (typical_bytes + 1) + 1 : 1;
            const guint count = MIN(MIN(wanted, MAX_JOB_ITEMS), schedule->len - next);
            Job *job = g_malloc0(sizeof(Job) + count * sizeof(SpfItem));
            job->job.run = run_job;
            job->state = state;
            job->line = state->line ? spf_line_ref(state->line) : NULL;
            job->numbers = &g_array_index(schedule, guint, next);
            job->count = count;
            next += count;
            spf_queue_push(queue, &job->job);
        }

        Job *job = spf_queue_pop(queue, TRUE);
        for (guint i = 0; ok && i < job->count; i++) {
            typical_bytes = (3 * typical_bytes + job->loaded_bytes / job->count) / 4;
            follow_line(state, job, i);
            ok = hand_over(state, job->numbers[i], &job->items[i]);
        }
        free_job(job);
    }
    /* Commands that are still running would otherwise be waited for. */
    if (!ok)
        spf_cancel(reading->cancel);
    spf_queue_free(queue);
    return ok;
}

static gboolean read_pipe(State *state, GError **error)
{
    const SpfReading *reading = state->reading;
    SpfCorpus *corpus = reading->corpus;
    for (;;) {
        g_auto(SpfItem) item = {0};
        g_auto(SpfMatrix) matrix = {0};
        g_autoptr(GError) failure = NULL;
        guint number;
        const gboolean more = spf_archive_next(&corpus->archive, corpus->catalogue, &number,
                                               &matrix, &item.error, &failure);
        if (spf_is_cancelled(reading->cancel))
            return FALSE;
        if (failure) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return FALSE;
        }
        if (!more)
            return TRUE;
        item.utterance = describe(corpus, number, reading->epoch);
        if (!item.error)
            take_matrix(state, number, &matrix, &item);
        spf_item_load(&item, NULL);
        if (!hand_over(state, number, &item))
            return FALSE;
    }
}

static void init_state(State *state, const SpfReading *reading)
{
    const SpfCorpusSettings *settings = reading->corpus->settings;
    *state = (State){.reading = reading,
                     .clips = {.audio =
                                   {
                                       .access = {.allow_commands = settings->allow_commands,
                                                  .cancel = reading->cancel},
                                       .allow_truncated = settings->allow_truncated,
                                       .length_only = reading->shapes_only,
                                       .stash = reading->corpus->stash,
                                   },
                               .max_overshoot = settings->max_overshoot},
                     .position = reading->first};
}

gboolean spf_reading_run(const SpfReading *reading, GError **error)
{
    const SpfCatalogue *catalogue = reading->corpus->catalogue;
    State state;
    init_state(&state, reading);
    state.line = reading->line ? spf_line_ref(reading->line) : NULL;
    spf_speaker_tally_init(&state.tally, catalogue, reading->schedule, reading->first);
    if (catalogue->recordings) {
        state.clips.recordings = spf_recordings_new(catalogue->recordings, &state.clips.audio);
        for (guint i = reading->first; i < reading->schedule->len; i++) {
            const guint number = g_array_index(reading->schedule, guint, i);
            const SpfSegment *segment = spf_catalogue_segment(catalogue, number);
            if (segment && !spf_catalogue_fault(catalogue, number))
                spf_recordings_expect(state.clips.recordings, segment->recording);
        }
    }
    const gboolean ok = reading->schedule ? read_schedule(&state) : read_pipe(&state, error);
    g_clear_pointer(&state.clips.recordings, spf_recordings_free);
    g_clear_pointer(&state.line, spf_line_unref);
    spf_speaker_tally_clear(&state.tally);
    return ok;
}

void spf_corpus_open_entry(SpfCorpus *corpus, guint number, gint64 epoch, SpfItem *item)
{
    const SpfReading reading = {.corpus = corpus, .epoch = epoch};
    State state;
    init_state(&state, &reading);
    open_entry(&state, number, item);
}
