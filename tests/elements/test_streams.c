/* Negotiation, time, and what happens when a stream is disturbed. */
#include "tests/elements/common.h"

#include <math.h>

#define MS GST_MSECOND

static GstBuffer *timed(GBytes *audio, gsize first, gsize samples, GstClockTime time)
{
    GstBuffer *buffer = slice(audio, 2 * first, 2 * samples);
    GST_BUFFER_PTS(buffer) = time;
    return buffer;
}

static GstSegment last_segment(GstPad *pad)
{
    g_autoptr(GstEvent) event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    return segment;
}

GST_START_TEST(the_dimension_is_known_before_any_data)
{
    g_autoptr(GstElement) bin = gst_object_ref_sink(gst_parse_bin_from_description(
        "fbank num-mel-bins=80 use-energy=true frame-shift=12.5 ! deltas ! cmvn ! splice stride=3",
        TRUE, NULL));
    g_autoptr(GstPad) source = gst_element_get_static_pad(bin, "src");
    g_autoptr(GstCaps) caps = gst_caps_truncate(gst_pad_query_caps(source, NULL));
    g_autoptr(GstCaps) wanted = gst_caps_from_string(
        "application/x-speech-features,format=F32LE,dim=2187,framerate=80/3,kind=fbank");
    fail_unless(gst_caps_is_equal(caps, wanted));
}
GST_END_TEST;

GST_START_TEST(the_sample_frequency_is_offered_first_through_an_augmenter)
{
    g_autoptr(GstElement) bin = gst_object_ref_sink(
        gst_parse_bin_from_description("tempo-augment ! mfcc sample-frequency=8000", TRUE, NULL));
    g_autoptr(GstPad) sink = gst_element_get_static_pad(bin, "sink");
    g_autoptr(GstCaps) caps = gst_pad_query_caps(sink, NULL);
    g_autoptr(GstCaps) other =
        gst_caps_from_string("audio/x-raw,format=S24LE,layout=interleaved,rate=44100,channels=6");
    int rate;
    fail_unless(gst_structure_get_int(gst_caps_get_structure(caps, 0), "rate", &rate) &&
                rate == 8000);
    fail_unless(gst_caps_can_intersect(caps, other));
}
GST_END_TEST;

GST_START_TEST(a_width_that_downstream_refuses_is_named)
{
    GstHarness *harness = harness_for("deltas", FEATURE_CAPS);
    gst_harness_set_sink_caps_str(harness, "application/x-speech-features,dim=33");
    gst_harness_set_src_caps_str(
        harness, "application/x-speech-features,format=F32LE,dim=5,framerate=100/1");
    fail_unless_equals_int(gst_harness_push(harness, gst_buffer_new_allocate(NULL, 20, NULL)),
                           GST_FLOW_ERROR);
    g_autofree char *message = pop_message(harness->element, GST_MESSAGE_ERROR);
    fail_unless(strstr(message, "dim=(int)15") && strstr(message, "dim=(int)33"), "%s", message);
    end_harness(harness);
}
GST_END_TEST;

/* Round 0 is an overrun, and round 1 a gap event. */
GST_START_TEST(after_lost_input_the_samples_join_and_the_times_jump)
{
    g_autoptr(GBytes) audio = speech(3200);
    g_autoptr(GBytes) expected = process("fbank", AUDIO_CAPS, audio);
    GstHarness *harness = harness_for("fbank", AUDIO_CAPS);
    gst_harness_push(harness, timed(audio, 0, 1600, 5000 * MS));
    GstBuffer *late = timed(audio, 1600, 1600, 7100 * MS);
    if (__i__)
        gst_harness_push_event(harness, gst_event_new_gap(5100 * MS, 2000 * MS));
    else
        GST_BUFFER_FLAG_SET(late, GST_BUFFER_FLAG_DISCONT);
    gst_harness_push(harness, late);

    /* Two frames begin before the hole and end after it. */
    GstBuffer *before = gst_harness_pull(harness), *across = gst_harness_pull(harness);
    GstBuffer *after = gst_harness_pull(harness);
    fail_unless_equals_uint64(GST_BUFFER_PTS(before), 5000 * MS);
    fail_unless_equals_uint64(GST_BUFFER_PTS(across), 5080 * MS);
    fail_unless_equals_uint64(GST_BUFFER_PTS(after), 7100 * MS);
    fail_unless(GST_BUFFER_IS_DISCONT(after) && !GST_BUFFER_IS_DISCONT(across));
    g_autoptr(GstBuffer) both = gst_buffer_append(gst_buffer_append(before, across), after);
    fail_unless_equals_int(gst_buffer_get_size(both), g_bytes_get_size(expected));
    fail_if(
        gst_buffer_memcmp(both, 0, g_bytes_get_data(expected, NULL), g_bytes_get_size(expected)));
    end_harness(harness);
}
GST_END_TEST;

GST_START_TEST(a_change_of_rate_drains_and_starts_again)
{
    const char *line = "fbank snip-edges=false";
    const char *faster = "audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate=48000";
    g_autoptr(GstCaps) faster_caps = gst_caps_from_string(faster);
    g_autoptr(GBytes) audio = speech(4800);
    GstHarness *harness = harness_for(line, AUDIO_CAPS);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GBytes) expected = process(line, i ? faster : AUDIO_CAPS, audio);
        push_in_pieces(harness, audio, 999, 0);
        if (i)
            gst_harness_push_event(harness, gst_event_new_eos());
        else
            gst_harness_push_event(harness, gst_event_new_caps(faster_caps));
        g_autoptr(GBytes) output = pull_all(harness);
        fail_unless(g_bytes_equal(output, expected));
    }
    end_harness(harness);
}
GST_END_TEST;

GST_START_TEST(a_seek_is_scaled_by_the_tempo)
{
    g_autoptr(GBytes) audio = speech(8000);
    GstHarness *harness = harness_for("tempo-augment factor=2", AUDIO_CAPS);
    gst_harness_push(harness, timed(audio, 0, 8000, 0));
    gst_buffer_unref(gst_harness_take_all_data_as_buffer(harness));
    fail_unless(gst_harness_push_upstream_event(
        harness, gst_event_new_seek(1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                                    3000 * MS, GST_SEEK_TYPE_NONE, -1)));
    gint64 position = 0;
    for (GstEvent *event; (event = gst_harness_try_pull_upstream_event(harness));
         gst_event_unref(event))
        if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
            gst_event_parse_seek(event, NULL, NULL, NULL, NULL, &position, NULL, NULL);
    fail_unless_equals_int64(position, 6000 * MS);

    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.time = position;
    gst_harness_push_event(harness, gst_event_new_flush_start());
    gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(harness, gst_event_new_segment(&segment));
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, timed(audio, 0, 8000, position));
    segment = last_segment(harness->sinkpad);
    fail_unless_equals_uint64(
        gst_segment_to_stream_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(out)), 3000 * MS);
    fail_unless_equals_uint64(
        gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(out)), 0);
    end_harness(harness);
}
GST_END_TEST;

GST_START_TEST(stretched_utterances_follow_each_other_in_running_time)
{
    g_autoptr(GBytes) audio = speech(8000);
    GstHarness *harness = harness_for(__i__ ? "speed-augment" : "tempo-augment", AUDIO_CAPS);
    GstClockTime running = 0;
    for (char key[] = "a"; *key < 'k'; (*key)++) {
        GstBuffer *buffer = gst_buffer_new_wrapped_bytes(audio);
        speechfeat_buffer_set_utterance(buffer, key, NULL, 0, TRUE);
        g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, buffer);
        const GstSegment segment = last_segment(harness->sinkpad);
        double tempo, speed;
        speechfeat_buffer_get_factors(out, &tempo, &speed, NULL);
        fail_unless_equals_int(gst_buffer_get_size(out) / sizeof(float),
                               lround(8000 / tempo / speed));
        fail_unless_equals_uint64(
            gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(out)), running);
        running += GST_BUFFER_DURATION(out);
    }
    fail_if(running == 5000 * MS);
    end_harness(harness);
}
GST_END_TEST;

GST_START_TEST(damaged_samples_count_as_zero_and_warn_once)
{
    const char *caps = "audio/x-raw,format=F32LE,layout=interleaved,channels=1,rate=16000";
    g_autoptr(GBytes) integers = speech(4000);
    g_autoptr(GBytes) clean = process("volume-augment probability=0", AUDIO_CAPS, integers);
    float *samples = (float *)g_bytes_get_data(clean, NULL);
    samples[500] = NAN, samples[1500] = -INFINITY, samples[3000] = 1e30f;
    g_autoptr(GBytes) damaged = g_bytes_new(samples, g_bytes_get_size(clean));
    samples[500] = samples[1500] = samples[3000] = 0;

    g_autoptr(GBytes) expected = process("fbank", caps, clean);
    GstHarness *harness = harness_for("fbank", caps);
    push_in_pieces(harness, damaged, 640, 0);
    g_autoptr(GBytes) output = pull_all(harness);
    g_autofree char *warning = pop_message(harness->element, GST_MESSAGE_WARNING);
    fail_unless(g_bytes_equal(output, expected));
    fail_unless(warning && strstr(warning, "NaN"));
    fail_if(pop_message(harness->element, GST_MESSAGE_WARNING));
    end_harness(harness);
}
GST_END_TEST;

/* A plain running sum would keep the rounding error of the huge value for ever. */
GST_START_TEST(a_sliding_window_does_not_drift)
{
    const char *line = "cmvn mode=sliding cmn-window=19 min-cmn-window=5 norm-vars=true";
    const gsize tail = 100 * FEATURE_ROW;
    g_autoptr(GBytes) rows = speech_features(200);
    g_autoptr(GBytes) expected = process(line, FEATURE_CAPS, rows);
    float *values = (float *)g_bytes_get_data(rows, NULL);
    values[30] = 1e15f;
    values[50] = NAN;
    g_autoptr(GBytes) output = process(line, FEATURE_CAPS, rows);
    fail_if(memcmp((const char *)g_bytes_get_data(output, NULL) + tail,
                   (const char *)g_bytes_get_data(expected, NULL) + tail, tail) != 0);
}
GST_END_TEST;

GST_START_TEST(speakers_from_metas_are_normalised_at_eos)
{
    GstHarness *harness =
        harness_for("cmvn", "application/x-speech-features,format=F32LE,dim=1,framerate=100/1");
    const float inputs[] = {1, 10, 3, 30}, outputs[] = {-1, -10, 1, 10};
    for (int i = 0; i < 4; i++) {
        GstBuffer *buffer = gst_buffer_new_memdup(&inputs[i], sizeof(float));
        speechfeat_buffer_set_utterance(buffer, (char[]){(char)('a' + i), 0},
                                        i % 2 ? "odd" : "even", 0, FALSE);
        gst_harness_push(harness, buffer);
    }
    fail_unless_equals_int(gst_harness_buffers_received(harness), 0);
    gst_harness_push_event(harness, gst_event_new_eos());
    g_autoptr(GstBuffer) all = gst_harness_take_all_data_as_buffer(harness);
    fail_if(gst_buffer_memcmp(all, 0, outputs, sizeof(outputs)));
    end_harness(harness);
}
GST_END_TEST;

int main(void)
{
    TCase *tests = tcase_create("streams");
    tcase_add_test(tests, the_dimension_is_known_before_any_data);
    tcase_add_test(tests, the_sample_frequency_is_offered_first_through_an_augmenter);
    tcase_add_test(tests, a_width_that_downstream_refuses_is_named);
    tcase_add_loop_test(tests, after_lost_input_the_samples_join_and_the_times_jump, 0, 2);
    tcase_add_test(tests, a_change_of_rate_drains_and_starts_again);
    tcase_add_test(tests, a_seek_is_scaled_by_the_tempo);
    tcase_add_loop_test(tests, stretched_utterances_follow_each_other_in_running_time, 0, 2);
    tcase_add_test(tests, damaged_samples_count_as_zero_and_warn_once);
    tcase_add_test(tests, a_sliding_window_does_not_drift);
    tcase_add_test(tests, speakers_from_metas_are_normalised_at_eos);
    return run_case(tests);
}
