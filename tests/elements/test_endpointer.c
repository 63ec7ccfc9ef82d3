/* The endpointer's times and events, and what it does when a stream is disturbed. */
#include "kernels/endpoint.h"
#include "tests/elements/common.h"

#include <math.h>

#define MS GST_MSECOND
#define TICK_MS 10
#define TICK_SAMPLES 160
#define SAMPLES_A_MS 16
/* Of a sound's edges, from the smoothing of levels. */
#define SLACK_MS 60

typedef struct {
    GstHarness *harness;
    gint64 now; /* milliseconds */
    guint32 noise;
} Feed;

static Feed open_feed(const char *line)
{
    return (Feed){.harness = harness_for(line, AUDIO_CAPS), .noise = 1};
}

/* Noise of this amplitude. */
static void push(Feed *feed, int ms, int amplitude)
{
    for (; ms > 0; ms -= TICK_MS, feed->now += TICK_MS) {
        gint16 samples[TICK_SAMPLES];
        for (int i = 0; i < TICK_SAMPLES; i++) {
            feed->noise = feed->noise * 1664525 + 1013904223;
            samples[i] = (gint16)((int)(feed->noise >> 16) % (2 * amplitude) - amplitude);
        }
        GstBuffer *buffer = gst_buffer_new_memdup(samples, sizeof(samples));
        GST_BUFFER_PTS(buffer) = feed->now * MS;
        fail_unless_equals_int(gst_harness_push(feed->harness, buffer), GST_FLOW_OK);
    }
}

static void quiet(Feed *feed, int ms)
{
    push(feed, ms, 30);
}

static void loud(Feed *feed, int ms)
{
    push(feed, ms, 3000);
}

static void gap(Feed *feed, gint64 ms)
{
    fail_unless(gst_harness_push_event(feed->harness, gst_event_new_gap(feed->now * MS, ms * MS)));
    feed->now += ms;
}

static gint64 ms_of(GstBuffer *buffer, const char *name)
{
    return llround(g_value_get_double(speechfeat_buffer_get_attribute(buffer, name)) * 1000);
}

static gint64 length_ms(GstBuffer *buffer)
{
    return (gint64)gst_buffer_get_size(buffer) / 2 / SAMPLES_A_MS;
}

/* The next utterance, which must be there already. */
static GstBuffer *expect(Feed *feed, const char *key, gint64 start, gint64 end)
{
    GstBuffer *buffer = gst_harness_try_pull(feed->harness);
    fail_unless(buffer != NULL, "%s has not come", key);
    fail_unless_equals_string(speechfeat_buffer_get_key(buffer), key);
    fail_unless(speechfeat_buffer_ends_utterance(buffer));
    fail_unless(ABS(ms_of(buffer, "start") - start) <= SLACK_MS &&
                    ABS(ms_of(buffer, "end") - end) <= SLACK_MS,
                "%s lasts from %d to %d ms", key, (int)ms_of(buffer, "start"),
                (int)ms_of(buffer, "end"));
    return buffer;
}

static void expect_nothing(Feed *feed)
{
    fail_unless_equals_int(gst_harness_buffers_in_queue(feed->harness), 0);
}

/* The next event of that name, or NULL. */
static GstEvent *pull_event(Feed *feed, const char *name)
{
    GstEvent *event;
    while ((event = gst_harness_try_pull_event(feed->harness)) && !gst_event_has_name(event, name))
        gst_event_unref(event);
    return event;
}

static void expect_message(Feed *feed, const char *name)
{
    g_autoptr(GstMessage) message =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(feed->harness->element), GST_MESSAGE_ELEMENT);
    fail_unless(name ? message && gst_message_has_name(message, name) : !message);
}

GST_START_TEST(an_utterance_leaves_when_its_pause_has_lasted_min_silence)
{
    Feed feed = open_feed("endpointer min-silence=0.5");
    feed.now = 7000;
    quiet(&feed, 1000);
    expect_message(&feed, NULL);
    loud(&feed, 120);
    expect_message(&feed, "speechfeat/speech-start");
    loud(&feed, 880);
    quiet(&feed, 500);
    expect_nothing(&feed);
    expect_message(&feed, NULL);
    quiet(&feed, SLACK_MS);
    expect_message(&feed, "speechfeat/speech-end");

    g_autoptr(GstBuffer) buffer = expect(&feed, "stream-0000001", 7750, 9250);
    fail_unless_equals_uint64(GST_BUFFER_PTS(buffer), ms_of(buffer, "start") * MS);
    fail_unless_equals_uint64(GST_BUFFER_PTS(buffer) + GST_BUFFER_DURATION(buffer),
                              ms_of(buffer, "end") * MS);
    g_autoptr(GstEvent) event = pull_event(&feed, SPF_EVENT_UTTERANCE);
    g_autoptr(SpfUtterance) told = spf_utterance_from_structure(gst_event_get_structure(event));
    fail_unless_equals_int64(told->length * 2, gst_buffer_get_size(buffer));
    fail_unless_equals_uint64(gst_harness_query_latency(feed.harness), 500 * MS);
    end_harness(feed.harness);
}
GST_END_TEST;

/* Round 0 has gap events of a packet each, round 1 one of a year, and round 2 only a jump. */
GST_START_TEST(lost_time_is_a_pause)
{
    const gint64 lost = __i__ ? (gint64)365 * 86400 * 1000 : 700;
    Feed feed = open_feed("endpointer");
    quiet(&feed, 1000);
    loud(&feed, 1000);
    for (int i = 0; __i__ == 0 && i < 35; i++) {
        if (i == 29)
            expect_nothing(&feed);
        gap(&feed, 20);
    }
    if (__i__ == 1)
        gap(&feed, lost);
    if (__i__ == 2) {
        feed.now += lost;
        loud(&feed, TICK_MS);
    }
    g_autoptr(GstBuffer) before = expect(&feed, "stream-0000001", 750, 2000);
    fail_unless_equals_int64(ms_of(before, "end"), 2000);

    loud(&feed, 500);
    quiet(&feed, 700);
    g_autoptr(GstBuffer) after = expect(&feed, "stream-0000002", 2000 + lost, 2750 + lost);
    fail_unless_equals_int64(ms_of(after, "start"), 2000 + lost);
    fail_unless(!pull_event(&feed, SPF_EVENT_HOLE));
    end_harness(feed.harness);
}
GST_END_TEST;

/* Rounds 2 and 3 have the hole found, and closed or filled, by an element upstream. */
GST_START_TEST(a_short_hole_is_closed_or_filled_and_told)
{
    static const char *const lines[] = {"endpointer", "endpointer gaps=fill",
                                        "waveform ! endpointer gaps=fill",
                                        "waveform gaps=fill ! endpointer"};
    const int size = __i__ < 2 ? 2 : 4;
    Feed feed = {.harness = gst_harness_new_parse(lines[__i__]), .noise = 1};
    gst_harness_set_src_caps_str(feed.harness, AUDIO_CAPS);
    quiet(&feed, 500);
    gap(&feed, 100);
    quiet(&feed, 400);
    loud(&feed, 500);
    gap(&feed, 60);
    gap(&feed, 40);
    loud(&feed, 400);
    quiet(&feed, 700);

    g_autoptr(GstBuffer) buffer = expect(&feed, "stream-0000001", 750, 2250);
    const gint64 start = ms_of(buffer, "start"), closed = __i__ ? 0 : 100;
    fail_unless_equals_int64(length_ms(buffer) * 2 / size, ms_of(buffer, "end") - start - closed);
    g_autoptr(GstEvent) event = pull_event(&feed, SPF_EVENT_HOLE);
    SpfHole hole;
    fail_unless(spf_hole_from_structure(&hole, gst_event_get_structure(event)));
    fail_unless_equals_uint64(hole.offset, (1500 - start) * MS);
    fail_unless_equals_uint64(hole.stream_time, 1500 * MS);
    fail_unless(hole.duration == 100 * MS && hole.lost == 100 * MS && hole.filled == (__i__ > 0));
    fail_unless(!pull_event(&feed, SPF_EVENT_HOLE));

    static const char zeros[100 * SAMPLES_A_MS * 4];
    const gsize offset = (1500 - start) * SAMPLES_A_MS * size;
    fail_unless_equals_int(!gst_buffer_memcmp(buffer, offset, zeros, sizeof(zeros) / 4 * size),
                           __i__ > 0);
    gst_harness_teardown(feed.harness);
}
GST_END_TEST;

/* Such a call sends a packet of its noise every 400 ms. */
GST_START_TEST(comfort_noise_is_no_speech)
{
    Feed feed = open_feed("endpointer gaps=fill");
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 25; i++) {
            quiet(&feed, 20);
            gap(&feed, 380);
        }
        loud(&feed, 1000);
        quiet(&feed, 200);
    }
    gap(&feed, 500);
    gst_buffer_unref(expect(&feed, "stream-0000001", 10000, 11200));
    gst_buffer_unref(expect(&feed, "stream-0000002", 21200, 22400));
    expect_nothing(&feed);
    end_harness(feed.harness);
}
GST_END_TEST;

GST_START_TEST(times_that_go_back_lose_no_sample)
{
    Feed feed = open_feed("endpointer");
    feed.now = 5000;
    quiet(&feed, 1000);
    loud(&feed, 500);
    feed.now -= 50;
    loud(&feed, 500);
    feed.now = 1000;
    loud(&feed, 500);
    g_autoptr(GstBuffer) before = expect(&feed, "stream-0000001", 5750, 7000);
    fail_unless_equals_int64(length_ms(before), 7000 - ms_of(before, "start"));
    quiet(&feed, 700);
    g_autoptr(GstBuffer) after = expect(&feed, "stream-0000002", 1000, 1750);
    fail_unless_equals_int64(ms_of(after, "start"), 1000);
    end_harness(feed.harness);
}
GST_END_TEST;

GST_START_TEST(a_seek_drops_the_open_utterance_and_places_follow_it)
{
    Feed feed = open_feed("endpointer key=a");
    gst_harness_set_live(feed.harness, TRUE);
    quiet(&feed, 1000);
    loud(&feed, 500);
    quiet(&feed, 700);
    loud(&feed, 500);
    gst_buffer_unref(expect(&feed, "a-0000001", 750, 1750));

    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = 100 * GST_SECOND;
    segment.time = 60 * GST_SECOND;
    fail_unless(gst_harness_push_event(feed.harness, gst_event_new_flush_start()));
    fail_unless(gst_harness_push_event(feed.harness, gst_event_new_flush_stop(TRUE)));
    for (int i = 0; i < 3; i++)
        expect_message(&feed, i % 2 ? "speechfeat/speech-end" : "speechfeat/speech-start");
    g_autoptr(GstMessage) warning =
        gst_bus_pop_filtered(GST_ELEMENT_BUS(feed.harness->element), GST_MESSAGE_WARNING);
    g_autoptr(GError) loss = NULL;
    fail_unless(warning != NULL);
    gst_message_parse_warning(warning, &loss, NULL);
    fail_unless(strstr(loss->message, "the speech in a from 2.1"), "%s", loss->message);
    expect_message(&feed, "speechfeat/speech-end");
    fail_unless(gst_harness_push_event(feed.harness, gst_event_new_segment(&segment)));
    feed.now = 100000;
    quiet(&feed, 1000);
    loud(&feed, 500);
    expect_nothing(&feed);
    fail_unless(gst_harness_push_event(feed.harness, gst_event_new_eos()));
    g_autoptr(GstBuffer) buffer = expect(&feed, "a-0000002", 60750, 61500);
    fail_unless_equals_uint64(GST_BUFFER_PTS(buffer), (ms_of(buffer, "start") + 40000) * MS);

    fail_if(gst_harness_push_upstream_event(
        feed.harness, gst_event_new_seek(-1, GST_FORMAT_TIME, 0, GST_SEEK_TYPE_SET, 0,
                                         GST_SEEK_TYPE_SET, GST_SECOND)));
    end_harness(feed.harness);
}
GST_END_TEST;

GST_START_TEST(other_caps_end_the_utterance_and_an_offset_does_not)
{
    Feed feed = open_feed("endpointer");
    quiet(&feed, 1000);
    loud(&feed, 500);
    gst_pad_set_offset(feed.harness->srcpad, GST_SECOND);
    loud(&feed, 500);
    expect_nothing(&feed);
    g_autoptr(GstCaps) stereo =
        gst_caps_from_string("audio/x-raw,format=S16LE,layout=interleaved,channels=2,rate=8000");
    fail_unless(gst_harness_push_event(feed.harness, gst_event_new_caps(stereo)));
    gst_buffer_unref(expect(&feed, "stream-0000001", 750, 2000));
    quiet(&feed, 1000);
    loud(&feed, 500);
    quiet(&feed, 700);
    gst_buffer_unref(expect(&feed, "stream-0000002", 2750, 3750));
    end_harness(feed.harness);
}
GST_END_TEST;

GST_START_TEST(the_format_and_rate_that_follow_are_offered_first)
{
    static const char *const lines[] = {
        "endpointer ! fbank sample-frequency=8000",
        "endpointer ! audio/x-raw,format=S32LE,rate=8000 ! identity"};
    g_autoptr(GstElement) bin =
        gst_object_ref_sink(gst_parse_bin_from_description(lines[__i__], TRUE, NULL));
    g_autoptr(GstPad) sink = gst_element_get_static_pad(bin, "sink");
    g_autoptr(GstCaps) caps = gst_caps_fixate(gst_pad_query_caps(sink, NULL));
    SpfFormat format;
    fail_unless(spf_format_from_structure(&format, gst_caps_get_structure(caps, 0)));
    fail_unless(format.rate_n == 8000 && format.pcm.format == (__i__ ? SPF_S32 : SPF_S16));
}
GST_END_TEST;

typedef struct {
    int rate;
    double max_duration;
    GString *events;
    gint64 last_end;
} Decisions;

static void note_decision(void *owner, SpfEndpointEvent event)
{
    Decisions *self = owner;
    g_string_append_printf(self->events, "%d %d %d,", event.kind, (int)event.start, (int)event.end);
    if (event.kind != SPF_UTTERANCE)
        return;
    fail_unless(self->last_end <= event.start && event.start < event.end);
    fail_unless(event.end - event.start <= self->max_duration * self->rate);
    self->last_end = event.end;
}

static char *decide(const SpfEndpointOptions *options, int rate, GBytes *audio, GRand *pieces)
{
    Decisions decisions = {
        .rate = rate, .max_duration = options->max_duration, .events = g_string_new(NULL)};
    SpfEndpoint *endpoint = spf_endpoint_new(options, (SpfPcm){.format = SPF_S16, .channels = 1},
                                             rate, note_decision, &decisions);
    gsize size;
    const guint8 *data = g_bytes_get_data(audio, &size);
    for (gint64 done = 0, count, total = (gint64)size / 2; done < total; done += count) {
        count = pieces ? g_rand_int_range(pieces, 1, 700) : total;
        count = MIN(count, total - done);
        spf_endpoint_add(endpoint, data + 2 * done, count);
        decisions.last_end = MAX(decisions.last_end, spf_endpoint_first_needed(endpoint));
    }
    spf_endpoint_break(endpoint);
    spf_endpoint_free(endpoint);
    return g_string_free(decisions.events, FALSE);
}

/* No utterance is too long, overlaps another or needs what was given up, in any pieces. */
GST_START_TEST(any_settings_keep_the_promises)
{
    static const int rates[] = {1, 150, 8000, 11025, 16000, 44100};
    g_autoptr(GBytes) audio = speech(100000);
    g_autoptr(GRand) draw = g_rand_new_with_seed(0);
    int with_speech = 0;
    for (int round = 0; round < 60; round++) {
        const int rate = rates[round % G_N_ELEMENTS(rates)];
        const double most = g_rand_double_range(draw, 0.5, 4) + (rate == 1);
        const SpfEndpointOptions options = {.min_silence = exp(g_rand_double_range(draw, -3, 1)),
                                            .min_speech = g_rand_double(draw) * most / 8,
                                            .max_duration = most,
                                            .padding = pow(g_rand_double(draw), 3) * most / 2,
                                            .threshold = g_rand_double_range(draw, 0.5, 20)};
        g_autoptr(GBytes) part = g_bytes_new_from_bytes(audio, 0, 2 * MIN(100000, 1000 * rate));
        g_autofree char *whole = decide(&options, rate, part, NULL);
        g_autofree char *in_pieces = decide(&options, rate, part, draw);
        fail_unless_equals_string(whole, in_pieces);
        with_speech += *whole != '\0';
    }
    fail_unless(with_speech > 30);
}
GST_END_TEST;

int main(void)
{
    TCase *tests = tcase_create("endpointer");
    tcase_add_test(tests, an_utterance_leaves_when_its_pause_has_lasted_min_silence);
    tcase_add_loop_test(tests, lost_time_is_a_pause, 0, 3);
    tcase_add_loop_test(tests, a_short_hole_is_closed_or_filled_and_told, 0, 4);
    tcase_add_test(tests, comfort_noise_is_no_speech);
    tcase_add_test(tests, times_that_go_back_lose_no_sample);
    tcase_add_test(tests, a_seek_drops_the_open_utterance_and_places_follow_it);
    tcase_add_test(tests, other_caps_end_the_utterance_and_an_offset_does_not);
    tcase_add_loop_test(tests, the_format_and_rate_that_follow_are_offered_first, 0, 2);
    tcase_add_test(tests, any_settings_keep_the_promises);
    return run_case(tests);
}
