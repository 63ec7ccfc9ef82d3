/* The behaviour that every computing element is put through. */
#include "tests/elements/common.h"

#include <glib/gstdio.h>

#define WAITS (-1)
#define CLIPS "cards"

static const struct {
    const char *line;
    gboolean audio;
    double delay_ms; /* or WAITS, for the end of the utterance */
} filters[] = {
    {"fbank num-mel-bins=80", TRUE, 25},
    {"fbank snip-edges=false use-energy=true", TRUE, 17.5},
    {"fbank frame-length=10 frame-shift=25 num-mel-bins=9", TRUE, 10},
    {"fbank sample-frequency=8000", TRUE, 25.8125},
    {"fbank preset=whisper dynamic-range=0", TRUE, 12.5},
    {"fbank preset=whisper", TRUE, WAITS},
    {"mfcc", TRUE, 25},
    {"mfcc subtract-mean=true", TRUE, WAITS},
    {"plp", TRUE, 25},
    {"plp snip-edges=false htk-compat=true sample-frequency=8000", TRUE, 18.3125},
    {"spectrogram", TRUE, 25},
    {"spectrogram return-raw-fft=true", TRUE, 25},
    {"spectrogram subtract-mean=true", TRUE, WAITS},
    {"pitchfeat", TRUE, WAITS},
    {"pitchfeat postprocess=false simulate-first-pass-online=true frames-per-chunk=2 "
     "max-frames-latency=3 recompute-frame=9",
     TRUE, 90.5},
    {"fbank add-pitch=true", TRUE, WAITS},
    {"tempo-augment factor=1.2", TRUE, 84},
    {"tempo-augment factor=0.7 profile=speech", TRUE, 36.625},
    {"speed-augment factor=0.937123", TRUE, 0.4375},
    {"volume-augment", TRUE, 0},
    {"waveform", TRUE, 0},
    {"waveform sample-frequency=8000", TRUE, 0.8125},
    {"waveform normalize=true", TRUE, WAITS},
    {"crop-augment duration=0.2", TRUE, WAITS},
    {"noise-augment probability=1 location=" CLIPS, TRUE, WAITS},
    {"reverb-augment probability=1 location=" CLIPS, TRUE, WAITS},
    {"deltas", FALSE, 40},
    {"splice right-context=2 stride=3", FALSE, 20},
    {"cmvn mode=sliding cmn-window=20 min-cmn-window=8 norm-vars=true", FALSE, 0},
    {"cmvn mode=sliding cmn-window=21 center=true", FALSE, 100},
    {"cmvn mode=utterance norm-vars=true", FALSE, WAITS},
    {"cmvn mode=utterance max-memory=500", FALSE, WAITS},
    {"energy-vad vad-frames-context=2", FALSE, WAITS},
    {"spec-augment fill=mean freq-width=3", FALSE, WAITS},
    {"spec-augment preset=icefall time-warp=9 probability=1", FALSE, WAITS},
};

/* The element of one round of a loop test, its input, and its output for that in one buffer. */
static GstHarness *harness;
static GBytes *input, *expected;
static gsize unit;

static void begin(int i)
{
    const char *caps = filters[i].audio ? AUDIO_CAPS : FEATURE_CAPS;
    input = filters[i].audio ? speech(6000) : speech_features(60);
    unit = filters[i].audio ? 2 : FEATURE_ROW;
    expected = process(filters[i].line, caps, input);
    harness = harness_for(filters[i].line, caps);
    fail_unless(g_bytes_get_size(expected) > 0);
}

static void end(void)
{
    end_harness(harness);
    g_bytes_unref(input);
    g_bytes_unref(expected);
}

static void expect_output(void)
{
    g_autoptr(GBytes) output = pull_all(harness);
    fail_unless(g_bytes_equal(output, expected));
}

static void send_segment(GstFormat format, guint64 start)
{
    GstSegment segment;
    gst_segment_init(&segment, format);
    segment.start = segment.time = start;
    fail_unless(gst_harness_push_event(harness, gst_event_new_segment(&segment)));
}

static void push_half_and_forget(void)
{
    fail_unless_equals_int(
        gst_harness_push(harness, slice(input, unit, g_bytes_get_size(input) / 2)), GST_FLOW_OK);
    for (GstBuffer *buffer; (buffer = gst_harness_try_pull(harness));)
        gst_buffer_unref(buffer);
}

/* Each round is an utterance of its own, so this also shows that a segment drains and resets. */
GST_START_TEST(buffer_sizes_change_no_byte)
{
    begin(__i__);
    for (guint seed = 0; seed < 5; seed++) {
        push_in_pieces(harness, input, (gsize[]){1, 3 * unit, 700, 5000, 20000}[seed], seed);
        send_segment(seed % 2 ? GST_FORMAT_BYTES : GST_FORMAT_TIME, 0);
        expect_output();
    }
    end();
}
GST_END_TEST;

GST_START_TEST(a_flush_forgets_everything)
{
    begin(__i__);
    push_half_and_forget();
    gst_harness_push_event(harness, gst_event_new_flush_start());
    fail_unless_equals_int(gst_harness_push(harness, slice(input, 0, unit)), GST_FLOW_FLUSHING);
    gst_harness_push_event(harness, gst_event_new_flush_stop(TRUE));
    send_segment(GST_FORMAT_TIME, 0);
    push_in_pieces(harness, input, 900, 1);
    gst_harness_push_event(harness, gst_event_new_eos());
    expect_output();
    end();
}
GST_END_TEST;

GST_START_TEST(it_stops_in_mid_stream_and_starts_afresh)
{
    begin(__i__);
    push_half_and_forget();
    fail_unless_equals_int(gst_element_set_state(harness->element, GST_STATE_NULL),
                           GST_STATE_CHANGE_SUCCESS);
    gst_harness_play(harness);
    gst_harness_push_event(harness, gst_event_new_stream_start("again"));
    gst_harness_set_src_caps_str(harness, filters[__i__].audio ? AUDIO_CAPS : FEATURE_CAPS);
    push_in_pieces(harness, input, 900, 2);
    gst_harness_push_event(harness, gst_event_new_eos());
    expect_output();
    end();
}
GST_END_TEST;

GST_START_TEST(no_input_gives_only_eos)
{
    begin(__i__);
    gst_harness_push_event(harness, gst_event_new_eos());
    fail_unless(GST_PAD_IS_EOS(harness->sinkpad));
    fail_unless_equals_int(gst_harness_buffers_received(harness), 0);
    end();
}
GST_END_TEST;

GST_START_TEST(utterances_from_metas_leave_at_once_with_their_names)
{
    begin(__i__);
    for (int i = 0; i < 2; i++) {
        GstBuffer *buffer = gst_buffer_new_wrapped_bytes(input);
        speechfeat_buffer_set_utterance(buffer, i ? "b" : "a", "s", 0, TRUE);
        fail_unless_equals_int(gst_harness_push(harness, buffer), GST_FLOW_OK);
        g_autoptr(GstBuffer) out = gst_harness_try_pull(harness);
        fail_unless(out && speechfeat_buffer_ends_utterance(out));
        fail_unless_equals_string(speechfeat_buffer_get_key(out), i ? "b" : "a");
        fail_unless_equals_string(speechfeat_buffer_get_speaker(out), "s");
        fail_unless_equals_int(gst_buffer_get_size(out), g_bytes_get_size(expected));
    }
    end();
}
GST_END_TEST;

/* No output may leave later than the latency says, and some output must need most of it. */
GST_START_TEST(the_latency_is_the_true_delay)
{
    begin(__i__);
    gst_harness_set_live(harness, TRUE);
    gst_harness_set_upstream_latency(harness, GST_SECOND);
    if (filters[__i__].delay_ms == WAITS) {
        fail_unless_equals_int(gst_harness_push(harness, slice(input, 0, unit)), GST_FLOW_ERROR);
        g_autofree char *message = pop_message(harness->element, GST_MESSAGE_ERROR);
        fail_unless(strstr(message, "live"), "%s", message);
        end();
        return;
    }

    const GstClockTimeDiff step = GST_SECOND / (filters[__i__].audio ? 16000 : 100);
    const GstClockTimeDiff stated = (GstClockTimeDiff)(filters[__i__].delay_ms * GST_MSECOND);
    GstClockTimeDiff longest = 0;
    for (gsize i = 0; i < g_bytes_get_size(input) / unit; i++) {
        gst_harness_push(harness, slice(input, i * unit, unit));
        for (GstBuffer *out; (out = gst_harness_try_pull(harness)); gst_buffer_unref(out)) {
            double tempo, speed;
            speechfeat_buffer_get_factors(out, &tempo, &speed, NULL);
            if (GST_BUFFER_PTS(out) == 0 && strstr(filters[__i__].line, "sliding"))
                continue; /* the first window fills once */
            longest =
                MAX(longest, (GstClockTimeDiff)i * step -
                                 (GstClockTimeDiff)((double)GST_BUFFER_PTS(out) * tempo * speed));
        }
    }
    fail_unless_equals_int64(gst_harness_query_latency(harness) - GST_SECOND, stated);
    fail_unless(longest <= stated + step / 2 && longest >= stated - 2 * step,
                "%s waited %" G_GINT64_FORMAT, filters[__i__].line, longest);
    end();
}
GST_END_TEST;

/* A harness that has been given an utterance with the attribute "vtln-warp". */
static GstHarness *push_with_warp(const char *line, double warp, GBytes *audio, GstFlowReturn flow)
{
    GstHarness *warped = harness_for(line, AUDIO_CAPS);
    GstStructure *utterance = gst_structure_new("speechfeat/utterance", "key", G_TYPE_STRING, "a",
                                                "vtln-warp", G_TYPE_DOUBLE, warp, NULL);
    gst_harness_push_event(warped, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, utterance));
    fail_unless_equals_int(gst_harness_push(warped, gst_buffer_new_wrapped_bytes(audio)), flow);
    return warped;
}

GST_START_TEST(an_utterance_brings_its_warp)
{
    static const char *const lines[][2] = {
        {"fbank dither=0", "fbank dither=0 vtln-warp=0.9"},
        {"mfcc dither=0", "mfcc dither=0 vtln-warp=0.9"},
        {"plp dither=0", "plp dither=0 vtln-warp=0.9"},
        {"plp dither=0 vtln-warp=0.9", "plp dither=0 vtln-warp=0.9"},
        {"spectrogram dither=0", "spectrogram dither=0"},
    };
    g_autoptr(GBytes) audio = speech(6000);
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        GstHarness *warped = push_with_warp(lines[i][0], 0.9, audio, GST_FLOW_OK);
        gst_harness_push_event(warped, gst_event_new_eos());
        g_autoptr(GBytes) got = pull_all(warped);
        g_autoptr(GBytes) wanted = process(lines[i][1], AUDIO_CAPS, audio);
        fail_unless(g_bytes_equal(got, wanted), "%s", lines[i][0]);
        end_harness(warped);
    }
}
GST_END_TEST;

static void expect_refused_warp(const char *line, double warp, const char *cause)
{
    g_autoptr(GBytes) audio = speech(6000);
    GstHarness *warped = push_with_warp(line, warp, audio, GST_FLOW_ERROR);
    g_autofree char *message = pop_message(warped->element, GST_MESSAGE_ERROR);
    fail_unless(strstr(message, cause), "%s", message);
    end_harness(warped);
}

GST_START_TEST(a_warp_must_be_in_range_and_agree_with_the_settings)
{
    g_autofree char *map = NULL;
    g_close(g_file_open_tmp(NULL, &map, NULL), NULL);
    fail_unless(g_file_set_contents(map, "a 1.1\n", -1, NULL));
    g_autofree char *mapped = g_strconcat("mfcc vtln-map=", map, NULL);

    expect_refused_warp(mapped, 0.9, "a warp factor of 0.9, but vtln-map gives 1.1");
    expect_refused_warp("plp vtln-warp=1", 0.9, "a warp factor of 0.9, but vtln-warp gives 1;");
    expect_refused_warp("fbank", 0, "its warp factor, 0, must be 0.1 to 10");
    g_unlink(map);
}
GST_END_TEST;

int main(void)
{
    /* The lines name their clips from here. */
    g_autofree char *folder = speech_path(".");
    if (g_chdir(folder) != 0)
        g_error("there is no %s: install pocketsphinx-testdata", folder);

    TCase *tests = tcase_create("filters");
    const int count = G_N_ELEMENTS(filters);
    tcase_add_loop_test(tests, buffer_sizes_change_no_byte, 0, count);
    tcase_add_loop_test(tests, a_flush_forgets_everything, 0, count);
    tcase_add_loop_test(tests, it_stops_in_mid_stream_and_starts_afresh, 0, count);
    tcase_add_loop_test(tests, no_input_gives_only_eos, 0, count);
    tcase_add_loop_test(tests, utterances_from_metas_leave_at_once_with_their_names, 0, count);
    tcase_add_loop_test(tests, the_latency_is_the_true_delay, 0, count);
    tcase_add_test(tests, an_utterance_brings_its_warp);
    tcase_add_test(tests, a_warp_must_be_in_range_and_agree_with_the_settings);
    return run_case(tests);
}
