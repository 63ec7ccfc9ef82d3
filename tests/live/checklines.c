/* Calls lines as an application does, through the public header alone. It is silent unless a check
 * fails. test_embedding.py runs each case beside a data directory called `data`. */
#include "speechfeat.h"

#include <math.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECIPE "tempo-augment ! fbank num-mel-bins=40 ! cmvn mode=utterance ! spec-augment"
#define RATE 16000

static SpeechfeatLine *make_line(const char *description, const char *const *options)
{
    GError *error = NULL;
    SpeechfeatLine *line = speechfeat_line_new(description, options, &error);
    g_assert_no_error(error);
    return line;
}

static SpeechfeatCatalogue *open_corpus(const char *location)
{
    GError *error = NULL;
    SpeechfeatCatalogue *catalogue =
        speechfeat_catalogue_open(location, SPEECHFEAT_MEDIA_AUDIO, NULL, &error);
    g_assert_no_error(error);
    return catalogue;
}

static SpeechfeatBlock *run(SpeechfeatLine *line, const SpeechfeatInput *input)
{
    GError *error = NULL;
    SpeechfeatBlock *block = speechfeat_line_run(line, input, &error);
    g_assert_no_error(error);
    return block;
}

static SpeechfeatBlock *run_entry(SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                                  gint64 entry)
{
    g_autoptr(SpeechfeatInput) input = speechfeat_input_new_entry(catalogue, entry);
    return run(line, input);
}

static GBytes *bytes_of(const SpeechfeatBlock *block)
{
    gint64 rows;
    int dim;
    const float *values = speechfeat_block_get_data(block, &rows, &dim);
    return g_bytes_new(values, rows * dim * sizeof(float));
}

static void assert_same(const SpeechfeatBlock *a, const SpeechfeatBlock *b)
{
    g_autoptr(GBytes) first = bytes_of(a);
    g_autoptr(GBytes) second = bytes_of(b);
    g_assert_cmpuint(g_bytes_get_size(first), >, 0);
    g_assert_true(g_bytes_equal(first, second));
}

/* Takes the error. */
static void assert_refused(gconstpointer result, GError **error, const char *words)
{
    g_assert_null(result);
    g_assert_nonnull(*error);
    if (!strstr((*error)->message, words))
        g_error("'%s' lacks '%s'", (*error)->message, words);
    g_clear_error(error);
}

static void check_a_line_describes_itself(void)
{
    g_autoptr(SpeechfeatLine) audio = make_line("speed-augment ! volume-augment", NULL);
    g_assert_cmpint(speechfeat_line_get_input(audio), ==, SPEECHFEAT_MEDIA_AUDIO);
    g_assert_cmpint(speechfeat_line_get_output(audio), ==, SPEECHFEAT_MEDIA_AUDIO);
    g_assert_null(speechfeat_line_get_foreign(audio));
    g_assert_null(speechfeat_line_get_dependence(audio));

    g_autoptr(SpeechfeatLine) speakers = make_line("deltas ! cmvn", NULL);
    g_assert_cmpint(speechfeat_line_get_input(speakers), ==, SPEECHFEAT_MEDIA_FEATURES);
    g_assert_nonnull(strstr(speechfeat_line_get_dependence(speakers), "cmvn mode=speaker"));
    g_assert_nonnull(strstr(speechfeat_line_get_remedy(speakers), "stats"));

    g_autoptr(SpeechfeatLine) mixed = make_line("audioresample ! fbank", NULL);
    g_assert_cmpstr(speechfeat_line_get_foreign(mixed), ==, "audioresample");
}

static void check_options_are_taken_as_they_stand(void)
{
    const char *name = "a b!'\"=.conf";
    g_assert_true(g_file_set_contents(name, "--num-mel-bins=31\n", -1, NULL));
    g_autofree char *option = g_strconcat("fbank.config=", name, NULL);
    g_autoptr(SpeechfeatLine) line = make_line("fbank", (const char *[]){option, "seed=5", NULL});
    g_autoptr(SpeechfeatLine) same = make_line("fbank num-mel-bins=31 seed=5", NULL);
    g_autoptr(SpeechfeatCatalogue) catalogue = open_corpus("data");
    g_autoptr(SpeechfeatBlock) got = run_entry(line, catalogue, 0);
    g_autoptr(SpeechfeatBlock) expected = run_entry(same, catalogue, 0);
    assert_same(got, expected);

    g_autoptr(SpeechfeatLine) by_default =
        make_line("fbank", (const char *[]){"preset=wenet", NULL});
    g_autoptr(SpeechfeatLine) named = make_line("fbank preset=wenet", NULL);
    g_autoptr(SpeechfeatBlock) first = run_entry(by_default, catalogue, 0);
    g_autoptr(SpeechfeatBlock) second = run_entry(named, catalogue, 0);
    assert_same(first, second);
}

static void check_a_catalogue_and_what_travels_with_an_utterance(void)
{
    g_autoptr(SpeechfeatCatalogue) plain = open_corpus("data");
    g_autoptr(GString) text = g_string_new(NULL);
    g_assert_cmpint(speechfeat_catalogue_get_count(plain), ==, 10);
    g_assert_null(speechfeat_catalogue_get_field(plain, 0, "text"));
    for (int i = 0; i < 10; i++)
        g_string_append_printf(text, "%s number %d\n", speechfeat_catalogue_get_key(plain, i), i);
    g_assert_true(g_file_set_contents("said", text->str, -1, NULL));

    g_autoptr(SpeechfeatCatalogue) catalogue = speechfeat_catalogue_open(
        "data", SPEECHFEAT_MEDIA_AUDIO, (const char *[]){"text=said", NULL}, NULL);
    g_assert_cmpstr(speechfeat_catalogue_get_field(catalogue, 7, "speaker"), ==, "librivox");
    g_assert_cmpstr(speechfeat_catalogue_get_field(catalogue, 7, "text"), ==, "number 7");

    const char *lines[] = {"tempo-augment factor=1.1 ! fbank ! deltas",
                           "tempo-augment factor=1.1 ! audioresample ! fbank ! deltas"};
    for (guint i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(SpeechfeatLine) line = make_line(lines[i], NULL);
        g_autoptr(SpeechfeatBlock) block = run_entry(line, catalogue, 7);
        GstBuffer *buffer = speechfeat_block_get_buffer(block);
        double tempo;
        speechfeat_buffer_get_factors(buffer, &tempo, NULL, NULL);
        g_assert_cmpfloat(tempo, ==, 1.1);
        g_assert_cmpstr(speechfeat_buffer_get_key(buffer), ==,
                        speechfeat_catalogue_get_key(catalogue, 7));
        g_assert_cmpstr(g_value_get_string(speechfeat_buffer_get_attribute(buffer, "text")), ==,
                        "number 7");
        g_assert_null(speechfeat_buffer_get_attribute(buffer, "nonesuch"));
    }
}

static void check_objects_are_freed_in_any_order(void)
{
    SpeechfeatLine *line = make_line("fbank ! deltas", NULL);
    SpeechfeatCatalogue *catalogue = open_corpus("data");
    g_autoptr(SpeechfeatInput) entry = speechfeat_input_new_entry(catalogue, 1);
    g_autoptr(SpeechfeatBlock) before = run(line, entry);
    speechfeat_catalogue_free(catalogue);
    g_autoptr(SpeechfeatBlock) after = run(line, entry);

    static const gint16 silence[RATE];
    SpeechfeatInput *like = speechfeat_input_new_samples(silence, RATE, SPEECHFEAT_S16, 1, RATE);
    g_autoptr(SpeechfeatBlock) whole = run(line, like);
    g_autoptr(SpeechfeatStream) stream = speechfeat_stream_new(line, like, TRUE, NULL);
    speechfeat_input_free(like);
    speechfeat_line_free(line);
    g_autoptr(SpeechfeatBlock) streamed = speechfeat_stream_push(stream, silence, RATE, TRUE, NULL);
    assert_same(before, after);
    assert_same(whole, streamed);

    speechfeat_line_free(NULL);
    speechfeat_input_free(NULL);
    speechfeat_stream_free(NULL);
    speechfeat_batch_free(NULL);
    speechfeat_catalogue_free(NULL);
    speechfeat_survey_free(NULL);
    speechfeat_loader_free(NULL);
    speechfeat_archive_free(NULL);
}

static void check_an_input_that_is_too_short(void)
{
    static const gint16 silence[RATE];
    g_autoptr(SpeechfeatLine) line = make_line(RECIPE, NULL);
    g_autoptr(SpeechfeatInput) brief =
        speechfeat_input_new_samples(silence, 100, SPEECHFEAT_S16, 1, RATE);
    g_autoptr(SpeechfeatInput) second =
        speechfeat_input_new_samples(silence, RATE, SPEECHFEAT_S16, 1, RATE);
    g_autoptr(SpeechfeatBlock) block = run(line, brief);
    gint64 rows, count, shape[3];
    int dim;
    speechfeat_block_get_data(block, &rows, &dim);
    g_assert_cmpint(rows, ==, 0);
    g_assert_cmpint(dim, ==, 40);
    g_assert_nonnull(
        speechfeat_buffer_get_attribute(speechfeat_block_get_buffer(block), "skipped"));

    g_autoptr(SpeechfeatBatch) batch =
        speechfeat_line_run_batch(line, (SpeechfeatInput *[]){brief, second}, 2, -7, NULL);
    const float *values = speechfeat_batch_get_data(batch, shape);
    const gint64 *lengths = speechfeat_batch_get_lengths(batch, &count);
    g_assert_true(count == 2 && shape[0] == 2 && lengths[0] == 0 && lengths[1] == shape[1]);
    g_assert_nonnull(speechfeat_batch_get_skipped(batch, 0));
    g_assert_null(speechfeat_batch_get_skipped(batch, 1));
    for (gint64 i = 0; i < shape[1] * shape[2]; i++)
        g_assert_cmpfloat(values[i], ==, -7);
}

static void check_refusals(void)
{
    GError *error = NULL;
    assert_refused(speechfeat_line_new("fbank num-mel-bin=3", NULL, &error), &error,
                   "num-mel-bins");
    assert_refused(speechfeat_line_new("fbnk", NULL, &error), &error, "fbank");
    assert_refused(speechfeat_line_new("fbank ! mfcc", NULL, &error), &error, "mfcc");
    assert_refused(speechfeat_catalogue_open("nonesuch", SPEECHFEAT_MEDIA_AUDIO, NULL, &error),
                   &error, "nonesuch");

    static const float samples[RATE];
    g_autoptr(SpeechfeatLine) line = make_line(RECIPE, NULL);
    const struct {
        SpeechfeatInput *input;
        const char *words;
    } inputs[] = {
        {speechfeat_input_new_samples(samples, RATE, SPEECHFEAT_F32, 1, 0), "not 0 Hz"},
        {speechfeat_input_new_samples(samples, RATE, SPEECHFEAT_F32, 0, RATE), "channels"},
        {speechfeat_input_new_samples(samples, RATE, SPEECHFEAT_F32, 1, 8000), "8000 Hz"},
        {speechfeat_input_new_features(samples, 100, 40), "features"},
        {speechfeat_input_new_encoded("some words", 10), "audio"},
        {speechfeat_input_new_file("touch made |"), "touch made |"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(inputs); i++) {
        assert_refused(speechfeat_line_run(line, inputs[i].input, &error), &error, inputs[i].words);
        speechfeat_input_free(inputs[i].input);
    }
    g_assert_false(g_file_test("made", G_FILE_TEST_EXISTS));

    g_autoptr(SpeechfeatInput) input =
        speechfeat_input_new_samples(samples, RATE, SPEECHFEAT_F32, 1, RATE);
    g_autoptr(SpeechfeatLine) speakers = make_line("fbank ! cmvn", NULL);
    assert_refused(speechfeat_line_run(speakers, input, &error), &error, "cmvn mode=speaker");
    assert_refused(speechfeat_stream_new(line, input, TRUE, &error), &error, "mode=utterance");

    g_autoptr(SpeechfeatStream) stream = speechfeat_stream_new(line, input, FALSE, NULL);
    g_autoptr(SpeechfeatBlock) all = speechfeat_stream_push(stream, samples, RATE, TRUE, NULL);
    g_assert_nonnull(all);
    assert_refused(speechfeat_stream_push(stream, samples, 1, FALSE, &error), &error, "ended");
}

/* Three streams of two formats, which begin apart and bring pieces of their own sizes. */
static void check_streams_give_what_each_would_alone(void)
{
    enum {
        COUNT = 3,
        LENGTH = 9000
    };
    g_autoptr(SpeechfeatLine) line =
        make_line("fbank ! deltas ! cmvn mode=sliding cmn-window=20 min-cmn-window=5", NULL);
    g_autoptr(SpeechfeatStreams) streams = speechfeat_streams_new(line);
    g_autofree gint16 *samples = g_new(gint16, 2 * LENGTH);
    for (int i = 0; i < 2 * LENGTH; i++)
        samples[i] = (gint16)(8000 * sin(1e-4 * i * i));

    const gint64 numbers[COUNT] = {7, 0, 2}, steps[COUNT] = {150, 300, 1000};
    SpeechfeatBlock *alone[COUNT];
    gint64 sent[COUNT] = {0}, got[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        g_autoptr(SpeechfeatInput) input =
            speechfeat_input_new_samples(samples, LENGTH, SPEECHFEAT_S16, 1 + i % 2, RATE);
        speechfeat_input_set_utterance(input, "call", NULL, i);
        alone[i] = run(line, input);
        g_assert_true(speechfeat_streams_join(streams, numbers[i], input, NULL));
    }
    while (sent[0] < LENGTH) {
        const void *data[COUNT];
        gint64 lengths[COUNT], rows[COUNT];
        guint8 ends[COUNT];
        for (int i = 0; i < COUNT; i++) {
            data[i] = samples + sent[i] * (1 + i % 2);
            lengths[i] = MIN(steps[i], LENGTH - sent[i]);
            sent[i] += lengths[i];
            ends[i] = lengths[i] > 0 && sent[i] == LENGTH;
        }
        g_autoptr(SpeechfeatBlock) block =
            speechfeat_streams_push(streams, COUNT, numbers, data, lengths, ends, rows, NULL);
        int dim;
        const float *values = speechfeat_block_get_data(block, NULL, &dim);
        for (int i = 0; i < COUNT; i++) {
            if (!rows[i])
                continue;
            const gsize size = rows[i] * dim * sizeof(float);
            g_assert_cmpmem(values, size,
                            speechfeat_block_get_data(alone[i], NULL, NULL) + got[i] * dim, size);
            values += rows[i] * dim;
            got[i] += rows[i];
        }
    }
    for (int i = 0; i < COUNT; i++) {
        g_assert_cmpint(got[i], ==, 54);
        speechfeat_block_release(alone[i]);
    }

    g_autoptr(GError) error = NULL;
    speechfeat_streams_leave(streams, 7);
    g_assert_null(speechfeat_streams_push(streams, 1, numbers, &(const void *){samples}, steps,
                                          NULL, got, &error));
    g_assert_cmpstr(error->message, ==, "stream 7 has not joined, or has left");
}

static void check_a_forked_child_computes(void)
{
    g_autoptr(SpeechfeatLine) line = make_line(RECIPE, (const char *[]){"threads=2", NULL});
    g_autoptr(SpeechfeatCatalogue) catalogue = open_corpus("data");
    g_autoptr(SpeechfeatInput) first = speechfeat_input_new_entry(catalogue, 0);
    g_autoptr(SpeechfeatInput) second = speechfeat_input_new_entry(catalogue, 5);
    SpeechfeatInput *inputs[] = {first, second};
    g_autoptr(SpeechfeatBatch) parents = speechfeat_line_run_batch(line, inputs, 2, 0, NULL);

    g_autoptr(SpeechfeatInput) like =
        speechfeat_input_new_samples(NULL, 0, SPEECHFEAT_S16, 1, RATE);
    g_autoptr(SpeechfeatStream) waiting = speechfeat_stream_new(line, like, FALSE, NULL);

    const pid_t child = fork();
    if (child == 0) {
        GError *error = NULL;
        assert_refused(speechfeat_stream_push(waiting, NULL, 0, TRUE, &error), &error, "forked");
        g_autoptr(SpeechfeatBatch) own = speechfeat_line_run_batch(line, inputs, 2, 0, NULL);
        gint64 shape[3];
        const float *expected = speechfeat_batch_get_data(parents, shape);
        const gsize size = shape[0] * shape[1] * shape[2] * sizeof(float);
        const float *got = speechfeat_batch_get_data(own, shape);
        g_assert_cmpmem(got, shape[0] * shape[1] * shape[2] * sizeof(float), expected, size);
        _exit(0);
    }
    int status;
    g_assert_true(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"a_line_describes_itself", check_a_line_describes_itself},
        {"options_are_taken_as_they_stand", check_options_are_taken_as_they_stand},
        {"a_catalogue_and_what_travels_with_an_utterance",
         check_a_catalogue_and_what_travels_with_an_utterance},
        {"objects_are_freed_in_any_order", check_objects_are_freed_in_any_order},
        {"an_input_that_is_too_short", check_an_input_that_is_too_short},
        {"refusals", check_refusals},
        {"streams_give_what_each_would_alone", check_streams_give_what_each_would_alone},
        {"a_forked_child_computes", check_a_forked_child_computes},
    };
    for (guint i = 0; argc == 2 && i < G_N_ELEMENTS(cases); i++)
        if (g_str_equal(argv[1], cases[i].name)) {
            cases[i].run();
            return 0;
        }
    fprintf(stderr, "usage: checklines CASE\n");
    return 2;
}
