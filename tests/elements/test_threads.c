/* Whole pipelines on the workers: order, reuse, shutdown at any moment, and living side by side. */
#include "tests/elements/common.h"

#include <gst/app/gstappsink.h>
#include <sys/wait.h>
#include <unistd.h>

#define UTTERANCES 48
#define LINE                                                                                       \
    "corpussrc name=source location=. threads=%d ! tempo-augment threads=%d ! "                    \
    "fbank name=fbank threads=%d ! deltas threads=%d ! cmvn max-memory=100000 threads=%d ! %s"

static char *folder, *home;

static void make_corpus(void)
{
    g_autoptr(GBytes) audio = speech(100000);
    g_autoptr(GString) scp = g_string_new(NULL), utt2spk = g_string_new(NULL);
    home = g_get_current_dir();
    folder = g_dir_make_tmp("speechfeat-XXXXXX", NULL);
    fail_unless(folder && chdir(folder) == 0);

    for (guint i = 0; i < UTTERANCES; i++) {
        const guint32 size = 2 * (i % 7 ? 600 + i * 2731 % 12000 : 100 + 600 * i);
        const guint32 header[] = {0x46464952, 0,     0x45564157, 0x20746d66, 16,  0x10001,
                                  16000,      32000, 0x100002,   0x61746164, size};
        g_autoptr(GString) wav = g_string_new_len((const char *)header, sizeof(header));
        g_autofree char *name = g_strdup_printf("%u.wav", i);
        g_string_append_len(wav, (const char *)g_bytes_get_data(audio, NULL) + 2000 * i, size);
        fail_unless(g_file_set_contents_full(name, wav->str, (gssize)wav->len, 0, 0600, NULL));
        g_string_append_printf(scp, "u%02u %s\n", i, name);
        g_string_append_printf(utt2spk, "u%02u s%u\n", i, i / 10 * 2 + i % 2);
    }
    fail_unless(g_file_set_contents("wav.scp", scp->str, -1, NULL));
    fail_unless(g_file_set_contents("utt2spk", utt2spk->str, -1, NULL));
}

static void remove_corpus(void)
{
    g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));)
        unlink(name);
    fail_unless(chdir(home) == 0 && rmdir(folder) == 0);
    g_free(folder);
    g_free(home);
}

static GstElement *make_pipeline(int threads, const char *sink)
{
    g_autofree char *line =
        g_strdup_printf(LINE, threads, threads, threads, threads, threads, sink);
    GstElement *pipeline = gst_object_ref_sink(gst_parse_launch(line, NULL));
    use_test_backend(pipeline);
    return pipeline;
}

static GBytes *run_to_archive(GstElement *pipeline)
{
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    fail_unless_equals_int(GST_MESSAGE_TYPE(message), GST_MESSAGE_EOS);
    gst_element_set_state(pipeline, GST_STATE_NULL);

    char *contents;
    gsize size;
    fail_unless(g_file_get_contents("out.ark", &contents, &size, NULL) && unlink("out.ark") == 0);
    return g_bytes_new_take(contents, size);
}

static GBytes *reference(const char *sink)
{
    g_autoptr(GstElement) pipeline = make_pipeline(1, sink);
    return run_to_archive(pipeline);
}

GST_START_TEST(threads_change_no_byte)
{
    const char *sink =
        __i__ ? "arkwriter location=out.ark compress=true threads=3" : "arkwriter location=out.ark";
    g_autoptr(GBytes) expected = reference(sink);
    for (int threads = 2; threads <= 8; threads *= 2) {
        g_autoptr(GstElement) pipeline = make_pipeline(threads, sink);
        g_autoptr(GBytes) archive = run_to_archive(pipeline);
        fail_unless(g_bytes_equal(archive, expected));
    }
}
GST_END_TEST;

static GstPadProbeReturn digest_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer checksum)
{
    GstMapInfo map;
    fail_unless(gst_buffer_map(info->data, &map, GST_MAP_READ));
    g_checksum_update(checksum, map.data, (gssize)map.size);
    gst_buffer_unmap(info->data, &map);
    return GST_PAD_PROBE_OK;
}

/* With several threads, buffers between our elements are computed only when they are needed. */
GST_START_TEST(a_probe_between_elements_sees_the_true_bytes)
{
    const char *sink = "arkwriter location=out.ark";
    g_autoptr(GBytes) expected = reference(sink);
    g_autoptr(GChecksum) alone = g_checksum_new(G_CHECKSUM_MD5);
    g_autoptr(GChecksum) threaded = g_checksum_new(G_CHECKSUM_MD5);
    for (int threads = 1; threads <= 3; threads += 2) {
        g_autoptr(GstElement) pipeline = make_pipeline(threads, sink);
        g_autoptr(GstElement) fbank = gst_bin_get_by_name(GST_BIN(pipeline), "fbank");
        gst_pad_add_probe(fbank->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, digest_buffer,
                          threads == 1 ? alone : threaded, NULL);
        g_autoptr(GBytes) archive = run_to_archive(pipeline);
        fail_unless(g_bytes_equal(archive, expected));
    }
    fail_unless_equals_string(g_checksum_get_string(threaded), g_checksum_get_string(alone));
}
GST_END_TEST;

GST_START_TEST(a_pipeline_stops_at_any_moment_and_runs_again)
{
    g_autoptr(GBytes) expected = reference("arkwriter location=out.ark");
    g_autoptr(GstElement) pipeline =
        make_pipeline(3, "queue ! arkwriter location=out.ark resume=true");
    for (gulong pause = 0; pause < 30000; pause = pause * 3 / 2 + 100) {
        gst_element_set_state(pipeline, pause % 3 ? GST_STATE_PLAYING : GST_STATE_PAUSED);
        g_usleep(pause);
        fail_unless_equals_int(gst_element_set_state(pipeline, GST_STATE_NULL),
                               GST_STATE_CHANGE_SUCCESS);
    }
    g_autoptr(GBytes) archive = run_to_archive(pipeline);
    fail_unless(g_bytes_equal(archive, expected));
}
GST_END_TEST;

GST_START_TEST(a_blocked_pipeline_starves_no_other_and_keeps_its_order)
{
    g_autoptr(GstElement) blocked = make_pipeline(2, "appsink name=sink max-buffers=1 sync=false");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(blocked), "sink");
    g_autoptr(GstElement) other = make_pipeline(2, "arkwriter location=out.ark");
    gst_element_set_state(blocked, GST_STATE_PLAYING);
    g_bytes_unref(run_to_archive(other));

    /* Utterance 0 is too short for a frame. */
    GstClockTime previous = 0;
    for (guint i = 1; i < UTTERANCES; i++) {
        g_autoptr(GstSample) sample = gst_app_sink_pull_sample(GST_APP_SINK(sink));
        g_autofree char *key = g_strdup_printf("u%02u", i);
        GstBuffer *buffer = gst_sample_get_buffer(sample);
        const GstClockTime start = gst_segment_to_running_time(
            gst_sample_get_segment(sample), GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
        fail_unless_equals_string(speechfeat_buffer_get_key(buffer), key);
        fail_unless(start != GST_CLOCK_TIME_NONE && start >= previous);
        previous = start + GST_BUFFER_DURATION(buffer);
    }
    fail_if(gst_app_sink_pull_sample(GST_APP_SINK(sink)));
    gst_element_set_state(blocked, GST_STATE_NULL);
}
GST_END_TEST;

static GBytes *run_batch(const char *threads)
{
    const char *const options[] = {threads, "max-memory=200000", "probability=1", NULL};
    SpeechfeatLine *line = speechfeat_line_new(
        "reverb-augment location=. ! noise-augment location=. max-clips=3", options, NULL);
    SpeechfeatInput *inputs[UTTERANCES];
    fail_unless(line);
    for (guint i = 0; i < UTTERANCES; i++) {
        g_autofree char *name = g_strdup_printf("%u.wav", i);
        inputs[i] = speechfeat_input_new_file(name);
        speechfeat_input_set_utterance(inputs[i], name, NULL, 0);
    }
    g_autoptr(SpeechfeatBatch) batch = speechfeat_line_run_batch(line, inputs, UTTERANCES, 0, NULL);
    fail_unless(batch);
    for (guint i = 0; i < UTTERANCES; i++)
        speechfeat_input_free(inputs[i]);
    speechfeat_line_free(line);

    gint64 shape[3];
    const float *samples = speechfeat_batch_get_data(batch, shape);
    return g_bytes_new(samples, sizeof(float) * shape[0] * shape[1]);
}

GST_START_TEST(threads_share_a_bank_that_does_not_fit)
{
    g_autoptr(GBytes) alone = run_batch("threads=1"), threaded = run_batch("threads=4");
    fail_unless(g_bytes_equal(threaded, alone));
}
GST_END_TEST;

GST_START_TEST(a_forked_child_fails_clearly)
{
    g_bytes_unref(reference("arkwriter location=out.ark"));
    const pid_t child = fork();
    if (child == 0) {
        GError *error = NULL;
        _exit(speechfeat_reader_open("corpussrc location=. ! fbank", &error) ||
              !strstr(error->message, "forked"));
    }
    int status;
    fail_unless(waitpid(child, &status, 0) == child && status == 0);
}
GST_END_TEST;

int main(void)
{
    TCase *tests = tcase_create("threads");
    tcase_add_checked_fixture(tests, make_corpus, remove_corpus);
    tcase_add_loop_test(tests, threads_change_no_byte, 0, 2);
    tcase_add_test(tests, a_probe_between_elements_sees_the_true_bytes);
    tcase_add_test(tests, a_pipeline_stops_at_any_moment_and_runs_again);
    tcase_add_test(tests, a_blocked_pipeline_starves_no_other_and_keeps_its_order);
    tcase_add_test(tests, threads_share_a_bank_that_does_not_fit);
    tcase_add_test(tests, a_forked_child_fails_clearly);
    return run_case(tests);
}
