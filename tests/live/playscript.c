/* playscript LINE < SCRIPT plays a script into a launch line from one thread, and prints what
 * reaches the element called "out" and the bus. The data that reaches it goes to the file out.raw.
 * Times are in nanoseconds, and -1 is none.
 *
 *   live                            The source says that it is live.
 *   start CAPS                      Sends the first events.
 *   data OFFSET SIZE TIME DISCONT   Sends these bytes of the file in.raw.
 *   gap TIME DURATION
 *   segment START
 *   event STRUCTURE
 *   set ELEMENT PROPERTY VALUE
 *   at COUNT ELEMENT PROPERTY VALUE Sets it when COUNT utterances have reached the element.
 *   run                             Plays a line that has its own source to its end.
 *   say TEXT
 *   flush, eos, kill */
#include <gst/gst.h>

#include <signal.h>
#include <stdio.h>

static GstElement *pipeline;
static GstPad *source;
static GBytes *input;
static FILE *output;
static gboolean is_live;

static gint64 number(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static void print_event(GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_GAP) {
        GstClockTime time, duration;
        gst_event_parse_gap(event, &time, &duration);
        g_print("gap %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\n", (gint64)time, (gint64)duration);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM) {
        g_autofree char *text = gst_structure_to_string(gst_event_get_structure(event));
        g_print("event %s\n", text);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
        const GstSegment *segment;
        gst_event_parse_segment(event, &segment);
        g_print("segment %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n", segment->start,
                segment->base);
    }
}

static GstPadProbeReturn print_output(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    if (GST_IS_EVENT(info->data)) {
        print_event(info->data);
        return GST_PAD_PROBE_OK;
    }
    GstBuffer *buffer = info->data;
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ) || !fwrite(map.data, map.size, 1, output))
        g_error("cannot store a buffer");
    gst_buffer_unmap(buffer, &map);
    g_print("buffer %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %d\n",
            GST_BUFFER_PTS(buffer), GST_BUFFER_DURATION(buffer),
            GST_BUFFER_OFFSET_END(buffer) - GST_BUFFER_OFFSET(buffer),
            GST_BUFFER_IS_DISCONT(buffer));
    return GST_PAD_PROBE_OK;
}

static GstBusSyncReply print_message(GstBus *bus, GstMessage *message, gpointer unused)
{
    g_autoptr(GError) error = NULL;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING)
        gst_message_parse_warning(message, &error, NULL);
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, NULL);
    if (error)
        g_print("%s %s\n", GST_MESSAGE_TYPE_NAME(message), error->message);
    return GST_BUS_PASS;
}

static gboolean answer(GstPad *pad, GstObject *parent, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return gst_pad_query_default(pad, parent, query);
    gst_query_set_latency(query, is_live, 0, GST_CLOCK_TIME_NONE);
    return TRUE;
}

static void add_probe(const char *name, GstPadProbeCallback probe, GStrv words)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
    if (element)
        gst_pad_add_probe(element->sinkpads->data,
                          GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, probe,
                          words, (GDestroyNotify)g_strfreev);
}

/* The words are an element, a property and a value. */
static void set(char **words)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), words[0]);
    gst_util_set_object_arg(G_OBJECT(element), words[1], words[2]);
}

static GstPadProbeReturn count_down(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    char **words = data;
    if (!GST_IS_BUFFER(info->data))
        return GST_PAD_PROBE_OK;
    g_autofree char *count = words[0];
    words[0] = g_strdup_printf("%" G_GINT64_FORMAT, number(count) - 1);
    if (number(count) == 1)
        set(words + 1);
    return GST_PAD_PROBE_OK;
}

static void send_segment(GstClockTime start)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    segment.start = segment.position = start;
    gst_pad_push_event(source, gst_event_new_segment(&segment));
}

static void start(const char *text)
{
    g_autoptr(GstPad) sink = gst_bin_find_unlinked_pad(GST_BIN(pipeline), GST_PAD_SINK);
    g_autoptr(GstCaps) caps = gst_caps_from_string(text);
    gst_pad_set_query_function(source, answer);
    gst_pad_set_active(source, TRUE);
    gst_pad_link_full(source, sink, GST_PAD_LINK_CHECK_NOTHING);
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    gst_pad_push_event(source, gst_event_new_stream_start("script"));
    gst_pad_push_event(source, gst_event_new_caps(caps));
    send_segment(0);
}

static void send_data(char **words)
{
    g_autoptr(GBytes) part = g_bytes_new_from_bytes(input, number(words[0]), number(words[1]));
    GstBuffer *buffer = gst_buffer_new_wrapped_bytes(part);
    GST_BUFFER_PTS(buffer) = number(words[2]);
    if (number(words[3]))
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    gst_pad_push(source, buffer);
}

static void wait_for_end(void)
{
    gst_message_unref(gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                                 GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
}

static void perform(const char *command, const char *rest)
{
    g_auto(GStrv) words = g_strsplit(rest, " ", -1);
    if (g_str_equal(command, "live")) {
        is_live = TRUE;
    } else if (g_str_equal(command, "start")) {
        start(rest);
    } else if (g_str_equal(command, "data")) {
        send_data(words);
    } else if (g_str_equal(command, "gap")) {
        gst_pad_push_event(source, gst_event_new_gap(number(words[0]), number(words[1])));
    } else if (g_str_equal(command, "segment")) {
        send_segment(number(rest));
    } else if (g_str_equal(command, "event")) {
        gst_pad_push_event(source, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                                        gst_structure_from_string(rest, NULL)));
    } else if (g_str_equal(command, "set")) {
        set(words);
    } else if (g_str_equal(command, "at")) {
        add_probe(words[1], count_down, g_strdupv(words));
    } else if (g_str_equal(command, "run")) {
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
        wait_for_end();
    } else if (g_str_equal(command, "say")) {
        g_print("say %s\n", rest);
    } else if (g_str_equal(command, "flush")) {
        gst_pad_push_event(source, gst_event_new_flush_start());
        gst_pad_push_event(source, gst_event_new_flush_stop(TRUE));
    } else if (g_str_equal(command, "eos")) {
        gst_pad_push_event(source, gst_event_new_eos());
        wait_for_end();
    } else if (g_str_equal(command, "kill")) {
        raise(SIGKILL);
    } else {
        g_error("no such command: %s", command);
    }
}

int main(int argc, char **argv)
{
    GError *error = NULL;
    gst_init(&argc, &argv);
    g_autoptr(GMappedFile) file = g_mapped_file_new("in.raw", FALSE, NULL);
    input = file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
    output = fopen("out.raw", "wb");
    source = gst_object_ref_sink(gst_pad_new("script", GST_PAD_SRC));
    pipeline = gst_object_ref_sink(gst_parse_launch(argv[1], &error));
    if (error)
        g_error("%s", error->message);
    gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline), print_message, NULL, NULL);
    add_probe("out", print_output, NULL);

    for (char line[1024]; fgets(line, sizeof(line), stdin);) {
        char *rest = g_strchomp(line);
        const char *command = strsep(&rest, " ");
        perform(command, rest ? rest : "");
    }
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
    gst_object_unref(source);
    g_bytes_unref(input);
    return fclose(output) != 0;
}
