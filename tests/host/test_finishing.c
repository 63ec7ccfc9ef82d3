/* When a run commits inside an application, and who decides that. */
#include "tests/host/host.h"

#include <fcntl.h>
#include <gst/app/gstappsrc.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTPUTS "fbank ! cmvn write-stats=stats ! arkwriter name=out location=f.ark"

static gboolean emit_finish(Host *host, const char *name)
{
    gboolean finished = FALSE;
    g_signal_emit_by_name(host_element(host, name), "finish", &finished);
    return finished;
}

static GstBusSyncReply pass_only_eos(GstBus *bus, GstMessage *message, gpointer unused)
{
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS)
        return GST_BUS_PASS;
    gst_message_unref(message);
    return GST_BUS_DROP;
}

static const char *const broken_sources[] = {
    WAV " ! identity error-after=5",
    WAV " ! identity error-after=5 ! queue",
    WAV " ! identity eos-after=5",
    WAV " ! identity drop-probability=0.5",
    "filesrc location=a.wav ! decodebin ! identity eos-after=5",
    /* These have no duration. */
    "audiotestsrc ! " AUDIO_CAPS " ! identity error-after=5",
    "audiotestsrc ! " AUDIO_CAPS " ! identity error-after=5 ! queue",
    "corpussrc location=wav.scp ! identity error-after=3",
    "corpussrc location=wav.scp ! identity eos-after=2",
};

GST_START_TEST(a_broken_input_replaces_nothing_whatever_the_host_does_with_its_bus)
{
    g_autofree char *line = g_strconcat(broken_sources[__i__], " ! " OUTPUTS, NULL);
    g_autoptr(Host) host = host_new(line);
    make_old("f.ark");
    make_old("stats");
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(host->pipeline), pass_only_eos, NULL, NULL);
    host_play(host);
    host_stop(host);
    fail_unless(is_old("f.ark") && is_old("stats"));
}
GST_END_TEST;

static GstPadProbeReturn drop_first(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    return GST_BUFFER_PTS(info->data) == 0 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

GST_START_TEST(a_lost_first_buffer_is_noticed)
{
    g_autoptr(Host) host = host_new(WAV " name=in ! " OUTPUTS);
    GstElement *parser = host_element(host, "in");
    gst_pad_add_probe(parser->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, drop_first, NULL, NULL);
    host_play(host);
    assert_says(host->errors, "of the input's 2.000 s arrived");
}
GST_END_TEST;

GST_START_TEST(an_error_upstream_is_told_once_and_the_loss_is_told)
{
    g_autoptr(Host) host = host_new(WAV " ! identity error-after=5 ! " OUTPUTS);
    host_play(host);
    host_stop(host);
    fail_if(strstr(host->errors->str, "f.ark") || strstr(host->errors->str, "stats"));
    assert_says(host->warnings, "'f.ark' was not written");
    assert_says(host->warnings, "'stats' was not written");
}
GST_END_TEST;

GST_START_TEST(an_error_elsewhere_does_not_count)
{
    g_autoptr(Host) host = host_new(WAV " ! identity sleep-time=2000 ! " OUTPUTS
                                        " fakesrc ! identity error-after=2 ! fakesink async=false");
    gst_bus_enable_sync_message_emission(GST_ELEMENT_BUS(host->pipeline));
    host_play(host);
    gst_bus_disable_sync_message_emission(GST_ELEMENT_BUS(host->pipeline));
    assert_says(host->errors, "Failed after");
    fail_unless_equals_int(rows_in("f.ark"), WAV_FRAMES);
}
GST_END_TEST;

GST_START_TEST(a_failing_source_is_seen_where_the_host_emits_sync_messages)
{
    g_autoptr(Host) host = host_new(APPSRC " ! " OUTPUTS);
    make_old("f.ark");
    gst_bus_enable_sync_message_emission(GST_ELEMENT_BUS(host->pipeline));
    host_set_state(host, GST_STATE_PLAYING);
    host_push(host, 0, GST_SECOND);
    GST_ELEMENT_ERROR(host_element(host, "in"), RESOURCE, READ, ("the line is dead"), (NULL));
    gst_app_src_end_of_stream(host_element(host, "in"));
    host_wait(host, GST_MESSAGE_EOS);
    gst_bus_disable_sync_message_emission(GST_ELEMENT_BUS(host->pipeline));
    fail_unless(is_old("f.ark"));
}
GST_END_TEST;

GST_START_TEST(an_early_eos_is_an_error_unless_the_host_accepts_it)
{
    g_autoptr(Host) strict = host_new(WAV " ! identity eos-after=5 ! " OUTPUTS);
    host_play(strict);
    host_stop(strict);
    assert_says(strict->errors, "of the input's 2.000 s arrived: 'f.ark' was not written");

    g_autoptr(Host) lenient = host_new(WAV " ! identity eos-after=5 ! " OUTPUTS " finish=eos");
    host_play(lenient);
    fail_unless_equals_string(lenient->errors->str, "");
    fail_unless(rows_in("f.ark") < WAV_FRAMES && g_file_test("stats", G_FILE_TEST_EXISTS));
}
GST_END_TEST;

/* The demuxer sends audio from before the part, and from after it. */
static const char *const seekable_sources[] = {WAV, "filesrc location=a.mka ! matroskademux"};

GST_START_TEST(a_seek_asks_for_a_part_and_that_is_complete)
{
    g_autoptr(Host) maker = host_new(WAV " ! matroskamux ! filesink location=a.mka");
    host_play(maker);
    host_stop(maker);
    g_autofree char *line = g_strconcat(seekable_sources[__i__],
                                        " ! fbank ! arkwriter location=f.ark async=true", NULL);
    g_autoptr(Host) host = host_new(line);
    host_set_state(host, GST_STATE_PAUSED);
    host_wait(host, GST_MESSAGE_ASYNC_DONE);
    fail_unless(gst_element_seek(host->pipeline, 1, GST_FORMAT_TIME,
                                 GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, GST_SEEK_TYPE_SET,
                                 GST_SECOND / 2, GST_SEEK_TYPE_SET, 3 * GST_SECOND / 2));
    host_play(host);
    fail_unless_equals_string(host->errors->str, "");
    fail_unless_equals_int(rows_in("f.ark"), 98);
}
GST_END_TEST;

/* As from matroskademux, the stop is the duration, rounded down. The last frame needs the last
 * sample. In the second case the buffer also states a wrong duration of its own. */
GST_START_TEST(a_seek_without_a_stop_loses_nothing_at_the_end)
{
    g_autoptr(Host) host = host_new(APPSRC " handle-segment-change=true ! fbank frame-length=25.25 "
                                           "frame-shift=5 ! arkwriter location=f.ark");
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = GST_SECOND;
    segment.stop = segment.duration = 2 * GST_SECOND;
    const gsize size = 2 * 32004;
    g_autoptr(GstBuffer) buffer = gst_buffer_new_wrapped(g_malloc0(size), size);
    GST_BUFFER_PTS(buffer) = 0;
    GST_BUFFER_DURATION(buffer) = __i__ ? 0 : GST_CLOCK_TIME_NONE;
    g_autoptr(GstCaps) caps = gst_caps_from_string(AUDIO_CAPS);
    g_autoptr(GstSample) sample = gst_sample_new(buffer, caps, &segment, NULL);

    host_set_state(host, GST_STATE_PLAYING);
    fail_unless_equals_int(gst_app_src_push_sample(host_element(host, "in"), sample), GST_FLOW_OK);
    gst_app_src_end_of_stream(host_element(host, "in"));
    host_wait(host, GST_MESSAGE_EOS);
    fail_unless_equals_string(host->errors->str, "");
    fail_unless_equals_int(rows_in("f.ark"), 1 + (16004 - 404) / 80);
}
GST_END_TEST;

GST_START_TEST(a_seek_without_a_stop_gives_the_rest_of_an_au_file)
{
    /* The header, and 2 s of 16-bit samples. */
    static char file[24 + 64000] = ".snd\0\0\0\x18\0\0\xfa\0\0\0\0\3\0\0\x3e\x80\0\0\0\1";
    fail_unless(g_file_set_contents("a.au", file, sizeof(file), NULL));
    g_autoptr(Host) host =
        host_new("filesrc location=a.au ! auparse ! fbank ! arkwriter location=f.ark async=true");
    host_set_state(host, GST_STATE_PAUSED);
    host_wait(host, GST_MESSAGE_ASYNC_DONE);
    fail_unless(gst_element_seek_simple(host->pipeline, GST_FORMAT_TIME,
                                        GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
                                        __i__ * GST_SECOND));
    host_play(host);
    fail_unless_equals_string(host->errors->str, "");
    fail_unless_equals_int(rows_in("f.ark"), 198 - 100 * __i__);
}
GST_END_TEST;

GST_START_TEST(under_finish_signal_the_whole_run_waits_for_the_host)
{
    g_autoptr(Host) host = host_new(WAV " ! fbank ! cmvn write-stats=stats ! tee name=t ! queue ! "
                                        "arkwriter name=out location=f.ark finish=signal "
                                        "t. ! queue ! arkwriter location=g.ark");
    const char *outputs[] = {"f.ark", "g.ark", "stats"};
    for (int decides = FALSE; decides <= TRUE; decides++) {
        for (guint i = 0; i < G_N_ELEMENTS(outputs); i++)
            make_old(outputs[i]);
        host_play(host);
        fail_unless(is_old("f.ark") && is_old("g.ark") && is_old("stats"));
        if (decides)
            fail_unless(emit_finish(host, "out"));
        host_stop(host);
        for (guint i = 0; i < G_N_ELEMENTS(outputs); i++)
            fail_unless_equals_int(is_old(outputs[i]), !decides);
    }
    assert_says(host->warnings, "the signal finish was not emitted: 'f.ark' was not written");
    assert_says(host->warnings, "'g.ark' was not written, because another output");
    fail_unless_equals_int(rows_in("f.ark"), WAV_FRAMES);
    fail_if(emit_finish(host, "out"));
}
GST_END_TEST;

GST_START_TEST(the_signal_ends_a_stream_that_has_no_end)
{
    g_autoptr(Host) host = host_new("audiotestsrc ! " AUDIO_CAPS " ! identity sleep-time=1000 ! "
                                    "fbank ! arkwriter name=out location=f.ark finish=signal");
    host_set_state(host, GST_STATE_PLAYING);
    for (struct stat status = {0}; status.st_size == 0; g_usleep(1000))
        stat("f.ark.partial", &status);
    fail_unless(emit_finish(host, "out"));
    fail_unless(rows_in("f.ark") > 0);
    host_wait(host, GST_MESSAGE_EOS);
    fail_unless_equals_string(host->errors->str, "");
}
GST_END_TEST;

GST_START_TEST(a_stop_half_way_says_what_it_discards)
{
    g_autoptr(Host) host = host_new(APPSRC " ! " OUTPUTS);
    make_old("f.ark");
    host_set_state(host, GST_STATE_PLAYING);
    host_push(host, 0, GST_SECOND);
    host_stop(host);
    assert_says(host->warnings, "interrupted before the end of the input: 'f.ark' was not written");
    assert_says(host->warnings, "'stats' was not written");
    fail_unless(is_old("f.ark") && !g_file_test("f.ark.partial", G_FILE_TEST_EXISTS));
}
GST_END_TEST;

GST_START_TEST(a_capture_that_is_stopped_before_its_first_frame_is_no_error)
{
    g_autoptr(Host) host = host_new(APPSRC " is-live=true ! fbank ! cmvn mode=sliding ! "
                                           "arkwriter name=out location=f.ark");
    GstElement *writer = host_element(host, "out");
    host_set_state(host, GST_STATE_PLAYING);
    host_push(host, 0, GST_SECOND / 2);
    while (!gst_pad_has_current_caps(writer->sinkpads->data))
        g_usleep(1000);
    host_stop(host);
    fail_unless_equals_string(host->errors->str, "");
    assert_says(host->warnings, "stopped before its first frame");
}
GST_END_TEST;

/* The pipe has a reader that takes nothing, or none. */
GST_START_TEST(a_stalled_write_sits_out_a_pause_and_gives_way_to_a_stop)
{
    fail_unless(mkfifo("pipe", 0600) == 0);
    const int reader = __i__ ? open("pipe", O_RDONLY | O_NONBLOCK) : -1;
    g_autoptr(Host) host =
        host_new("corpussrc location=wav.scp ! fbank num-mel-bins=80 ! arkwriter location=pipe");
    host_set_state(host, GST_STATE_PLAYING);
    g_usleep(200000);
    host_set_state(host, GST_STATE_PAUSED);
    host_set_state(host, GST_STATE_PLAYING);
    host_stop(host);
    assert_says(host->warnings, "pipe");
    if (reader >= 0)
        close(reader);
}
GST_END_TEST;

GST_START_TEST(a_paused_write_loses_nothing)
{
    fail_unless(mkfifo("pipe", 0600) == 0);
    const int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    g_autoptr(Host) host =
        host_new("corpussrc location=wav.scp ! fbank num-mel-bins=80 ! arkwriter location=pipe");
    host_set_state(host, GST_STATE_PLAYING);
    g_usleep(200000);
    host_set_state(host, GST_STATE_PAUSED);
    host_set_state(host, GST_STATE_PLAYING);
    fcntl(reader, F_SETFL, 0);
    char block[4096];
    gssize total = 0;
    for (gssize count; (count = read(reader, block, sizeof(block))) > 0;)
        total += count;
    close(reader);
    fail_unless_equals_int(total, 3 * (17 + WAV_FRAMES * 80 * sizeof(float)));
}
GST_END_TEST;

int main(void)
{
    TCase *tests = tcase_create("finishing");
    tcase_add_checked_fixture(tests, enter_new_folder, remove_folder);
    tcase_add_loop_test(tests, a_broken_input_replaces_nothing_whatever_the_host_does_with_its_bus,
                        0, G_N_ELEMENTS(broken_sources));
    tcase_add_test(tests, a_lost_first_buffer_is_noticed);
    tcase_add_test(tests, an_error_upstream_is_told_once_and_the_loss_is_told);
    tcase_add_test(tests, an_error_elsewhere_does_not_count);
    tcase_add_test(tests, a_failing_source_is_seen_where_the_host_emits_sync_messages);
    tcase_add_test(tests, an_early_eos_is_an_error_unless_the_host_accepts_it);
    tcase_add_loop_test(tests, a_seek_asks_for_a_part_and_that_is_complete, 0,
                        G_N_ELEMENTS(seekable_sources));
    tcase_add_loop_test(tests, a_seek_without_a_stop_loses_nothing_at_the_end, 0, 2);
    tcase_add_loop_test(tests, a_seek_without_a_stop_gives_the_rest_of_an_au_file, 0, 2);
    tcase_add_test(tests, under_finish_signal_the_whole_run_waits_for_the_host);
    tcase_add_test(tests, the_signal_ends_a_stream_that_has_no_end);
    tcase_add_test(tests, a_stop_half_way_says_what_it_discards);
    tcase_add_test(tests, a_capture_that_is_stopped_before_its_first_frame_is_no_error);
    tcase_add_loop_test(tests, a_stalled_write_sits_out_a_pause_and_gives_way_to_a_stop, 0, 2);
    tcase_add_test(tests, a_paused_write_loses_nothing);
    return run_case(tests);
}
