/* The elements leave an application as they find it, and follow what it does. */
#include "tests/host/host.h"

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>

static gboolean could_parse_lists;

static gboolean can_parse_lists(void)
{
    g_auto(GValue) value = G_VALUE_INIT;
    return gst_value_deserialize(g_value_init(&value, G_TYPE_STRV), "<\"a\">");
}

static void count_emission(GstBus *bus, GstMessage *message, gpointer count)
{
    g_atomic_int_inc((int *)count);
}

GST_START_TEST(the_bus_is_left_alone_and_no_message_is_forged)
{
    g_autoptr(Host) host = host_new("filesrc location=a.wav ! decodebin ! identity sleep-time=2000 "
                                    "! fbank ! cmvn write-stats=s ! arkwriter location=f.ark");
    int emissions = 0;
    g_signal_connect(GST_ELEMENT_BUS(host->pipeline), "sync-message", G_CALLBACK(count_emission),
                     &emissions);
    host_play(host);
    host_stop(host);
    fail_unless(emissions == 0 && host->times_playing == 1);
}
GST_END_TEST;

GST_START_TEST(keys_need_no_global_parser)
{
    g_autoptr(Host) host =
        host_new("corpussrc name=in location=wav.scp keys=<\"c\",\"a\"> ! fakesink");
    fail_unless_equals_int(can_parse_lists(), could_parse_lists);
    g_auto(GStrv) parsed = NULL;
    g_object_get(host_element(host, "in"), "keys", &parsed, NULL);
    fail_unless(g_strv_equal((const char **)parsed, (const char *[]){"c", "a", NULL}));

    g_auto(GValue) value = G_VALUE_INIT;
    g_object_set(host_element(host, "in"), "keys", (const char *[]){"b", NULL}, NULL);
    g_object_get_property(host_element(host, "in"), "keys", g_value_init(&value, G_TYPE_STRV));
    fail_unless_equals_string(((char **)g_value_get_boxed(&value))[0], "b");
    g_object_set_property(host_element(host, "in"), "keys", &value);
    host_play(host);
}
GST_END_TEST;

/* Counts the rows and the utterances that an appsink gets until EOS. */
typedef struct {
    int rows, beginnings;
    GstClockTime running_end;
} Pulled;

static Pulled pull_to_end(Host *host)
{
    Pulled pulled = {0};
    for (GstSample *sample; (sample = gst_app_sink_pull_sample(host_element(host, "out")));) {
        GstBuffer *buffer = gst_sample_get_buffer(sample);
        pulled.rows += (int)(GST_BUFFER_OFFSET_END(buffer) - GST_BUFFER_OFFSET(buffer));
        pulled.beginnings += GST_BUFFER_OFFSET(buffer) == 0;
        pulled.running_end =
            gst_segment_to_running_time(gst_sample_get_segment(sample), GST_FORMAT_TIME,
                                        GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer));
        gst_sample_unref(sample);
    }
    return pulled;
}

static const struct {
    int milliseconds[4], end;
} timings[] = {
    {{0, 1000, 10000, 11000}, 11980},
    {{5000, 6000, 1000, 2000}, 2980},
    {{0, 1010, 1990, 3020}, 3980}, /* jitter */
    {{0, 0, 0, 0}, 3980},
};

GST_START_TEST(times_follow_a_jump_without_discont)
{
    g_autoptr(Host) host = host_new(APPSRC " ! fbank ! deltas ! appsink name=out sync=false");
    host_set_state(host, GST_STATE_PLAYING);
    for (int i = 0; i < 4; i++)
        host_push(host, timings[__i__].milliseconds[i] * GST_MSECOND, GST_SECOND);
    gst_app_src_end_of_stream(host_element(host, "in"));
    const Pulled pulled = pull_to_end(host);
    fail_unless(pulled.rows == 398 && pulled.beginnings == 1);
    fail_unless_equals_uint64(pulled.running_end, timings[__i__].end * GST_MSECOND);
}
GST_END_TEST;

static GstPadProbeReturn shift_after_a_second(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    if (GST_BUFFER_PTS(info->data) == GST_SECOND)
        gst_pad_set_offset(pad, 5 * GST_SECOND);
    return GST_PAD_PROBE_OK;
}

GST_START_TEST(a_segment_that_is_sent_again_does_not_split_a_stream)
{
    g_autoptr(Host) host =
        host_new(APPSRC " ! volume-augment ! fbank ! deltas ! appsink name=out sync=false");
    GstElement *source = host_element(host, "in");
    gst_pad_add_probe(source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, shift_after_a_second, NULL,
                      NULL);
    host_set_state(host, GST_STATE_PLAYING);
    for (int i = 0; i < 4; i++)
        host_push(host, i * GST_SECOND, GST_SECOND);
    gst_app_src_end_of_stream(GST_APP_SRC(source));
    const Pulled pulled = pull_to_end(host);
    fail_unless(pulled.rows == 398 && pulled.beginnings == 1);
    fail_unless_equals_uint64(pulled.running_end, 8980 * GST_MSECOND);
}
GST_END_TEST;

GST_START_TEST(a_branch_that_is_linked_late_gets_the_rest)
{
    g_autoptr(Host) host = host_new(APPSRC " ! tee name=t ! fbank name=front "
                                           "t. ! appsink name=other sync=false "
                                           "appsink name=out sync=false async=false");
    host_set_state(host, GST_STATE_PLAYING);
    host_push(host, 0, GST_SECOND);
    gst_sample_unref(gst_app_sink_pull_sample(host_element(host, "other")));
    fail_unless(gst_element_link(host_element(host, "front"), host_element(host, "out")));
    host_push(host, GST_SECOND, GST_SECOND);
    gst_app_src_end_of_stream(host_element(host, "in"));
    fail_unless_equals_int(pull_to_end(host).rows, 100);
    host_stop(host);
    fail_unless_equals_string(host->errors->str, "");
}
GST_END_TEST;

static const char *const waiting_lines[] = {
    WAV " ! tee name=t ! queue ! fbank ! cmvn ! deltas",
    WAV " ! tee name=t ! queue ! fbank ! cmvn mode=utterance ! cmvn mode=global",
    WAV " ! tee name=t ! queue ! fbank preset=whisper",
    "corpussrc location=wav.scp ! tee name=t ! queue ! fbank ! cmvn mode=global ! deltas",
};

GST_START_TEST(what_waits_for_the_end_lets_a_tee_preroll)
{
    g_autofree char *line = g_strconcat(
        waiting_lines[__i__], " ! appsink name=out sync=false t. ! queue ! fakesink", NULL);
    g_autoptr(Host) host = host_new(line);
    host_set_state(host, GST_STATE_PLAYING);
    host_wait(host, GST_MESSAGE_ASYNC_DONE);
    fail_unless(pull_to_end(host).rows >= WAV_FRAMES);
}
GST_END_TEST;

GST_START_TEST(files_are_read_at_the_start_whatever_their_names)
{
    const char *name = "caf\xe9.conf";
    g_autoptr(Host) host = host_new(WAV " ! fbank name=front ! arkwriter location=f.ark");
    int bins;
    fail_unless(g_file_set_contents(name, "--frame-shift=5\n--num-mel-bins=9\n", -1, NULL));
    g_object_set(host_element(host, "front"), "config", name, NULL);
    g_object_get(host_element(host, "front"), "num-mel-bins", &bins, NULL);
    fail_unless_equals_int(bins, 9);
    fail_unless(g_file_set_contents(name, "--frame-shift=20\n", -1, NULL));
    host_play(host);
    fail_unless_equals_int(rows_in("f.ark"), WAV_FRAMES / 2);
}
GST_END_TEST;

GST_START_TEST(a_property_that_is_set_while_playing_waits_and_says_so)
{
    g_autoptr(Host) host = host_new(WAV " ! fbank name=front ! arkwriter location=f.ark");
    host_set_state(host, GST_STATE_PAUSED);
    g_object_set(host_element(host, "front"), "frame-shift", 20.0, NULL);
    host_play(host);
    host_stop(host);
    assert_says(host->warnings, "frame-shift was set while the element runs");
    fail_unless_equals_int(rows_in("f.ark"), WAV_FRAMES);
    host_play(host);
    fail_unless_equals_int(rows_in("f.ark"), WAV_FRAMES / 2);
}
GST_END_TEST;

GST_START_TEST(a_corpus_refuses_a_seek)
{
    g_autoptr(Host) host = host_new("corpussrc location=wav.scp ! fbank ! fakesink");
    host_set_state(host, GST_STATE_PAUSED);
    host_wait(host, GST_MESSAGE_ASYNC_DONE);
    fail_if(gst_element_seek_simple(host->pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
}
GST_END_TEST;

/* This is the way for a language whose binding cannot write to a meta. */
GST_START_TEST(an_event_names_the_utterance_of_an_appsrc)
{
    g_autoptr(Host) host = host_new(APPSRC " ! fbank ! npywriter location=npy");
    host_set_state(host, GST_STATE_PLAYING);
    for (int i = 0; i < 2; i++) {
        GstStructure *fields = gst_structure_from_string(
            i ? "speechfeat/utterance, key=two" : "speechfeat/utterance, key=one", NULL);
        gst_element_send_event(host_element(host, "in"),
                               gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields));
        host_push(host, i * GST_SECOND, GST_SECOND);
    }
    gst_app_src_end_of_stream(host_element(host, "in"));
    host_wait(host, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    fail_unless_equals_string(host->errors->str, "");
    fail_unless(g_file_test("npy/one.npy", G_FILE_TEST_EXISTS) &&
                g_file_test("npy/two.npy", G_FILE_TEST_EXISTS));
}
GST_END_TEST;

int main(void)
{
    gst_init(NULL, NULL);
    could_parse_lists = can_parse_lists();
    TCase *tests = tcase_create("guest");
    tcase_add_checked_fixture(tests, enter_new_folder, remove_folder);
    tcase_add_test(tests, the_bus_is_left_alone_and_no_message_is_forged);
    tcase_add_test(tests, keys_need_no_global_parser);
    tcase_add_loop_test(tests, times_follow_a_jump_without_discont, 0, G_N_ELEMENTS(timings));
    tcase_add_test(tests, a_segment_that_is_sent_again_does_not_split_a_stream);
    tcase_add_test(tests, a_branch_that_is_linked_late_gets_the_rest);
    tcase_add_loop_test(tests, what_waits_for_the_end_lets_a_tee_preroll, 0,
                        G_N_ELEMENTS(waiting_lines));
    tcase_add_test(tests, files_are_read_at_the_start_whatever_their_names);
    tcase_add_test(tests, a_property_that_is_set_while_playing_waits_and_says_so);
    tcase_add_test(tests, a_corpus_refuses_a_seek);
    tcase_add_test(tests, an_event_names_the_utterance_of_an_appsrc);
    return run_case(tests);
}
