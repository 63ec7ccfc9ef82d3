/* featscope draws features as a heat map: a scrolling one, or one picture for each utterance.
 *
 *   gst-launch-1.0 pulsesrc ! fbank num-mel-bins=80 ! featscope ! videoconvert ! autovideosink
 *   gst-launch-1.0 filesrc location=a.wav ! decodebin ! fbank ! featscope mode=utterance \
 *     axes=frequency colour-key=true ! video/x-raw,width=1200,height=320 ! pngenc \
 *     ! filesink location=a.png
 */
#include "gst/base/lifecycle.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/base/tracker.h"
#include "gst/elements/chart.h"
#include "gst/engine/memory.h"

#define DEFAULT_WIDTH 800
#define DEFAULT_HEIGHT 240
#define DEFAULT_PICTURE_RATE 25

typedef enum {
    AUTO,
    SHARED,
    APART,
} Scales;

typedef struct {
    SpfSettings head;
    gboolean per_utterance;
    double span, min_value, max_value;
    Scales scales;
    SpfAxes axes;
    gboolean has_key;
} Settings;

G_DECLARE_FINAL_TYPE(GstFeatScope, spf_feat_scope, SPF, FEAT_SCOPE, GstElement)
struct _GstFeatScope {
    GstElement parent;
    GstPad *sink_pad, *source_pad;
    Settings *settings;
    SpfTracker tracker;
    GstFlowReturn flow;
    GstSegment segment;

    /* The pictures. The duration of one is read by queries, under the object lock. */
    int width, height;
    gboolean red_first, segment_sent;
    GstClockTime picture_duration;

    /* The rows so far: of the utterance, or a ring of the last ones. */
    SpfFormat format;
    SpfColumns *columns;
    GString *rows;
    GArray *times; /* double: their stream times */
    GstClockTime next_stream_time;
    gint64 capacity, count, drawn;
    GstClockTime next_row_time, picture_time; /* running times */
    SpfScales *scales;                        /* NULL until a picture needs them */
};
G_DEFINE_FINAL_TYPE(GstFeatScope, spf_feat_scope, GST_TYPE_ELEMENT)

static const SpfChoices modes =
    SPF_CHOICES("SpfScopeMode", {FALSE, "A video of the last seconds", "scroll"},
                {TRUE, "One picture for each utterance", "utterance"});
static const SpfChoices scales = SPF_CHOICES(
    "SpfScopeScales", {AUTO, "Like apart if there are deltas, and else like shared", "auto"},
    {SHARED, "One for all columns", "shared"},
    {APART,
     "One each for the features, the energy, each pitch column and each order of their deltas",
     "apart"});
static const SpfChoices axes = SPF_CHOICES(
    "SpfScopeAxes", {SPF_AXES_NONE, "No axes", "none"},
    {SPF_AXES_COLUMN, "Stream time, and the column's number", "column"},
    {SPF_AXES_FREQUENCY, "Stream time, and the frequency if the columns have one", "frequency"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_ENUM("mode", per_utterance, FALSE), "What a picture shows", .choices = &modes},
    {SPF_DOUBLE("span", span, 8, 0.1, 3600), "Seconds that the picture shows in mode=scroll"},
    {SPF_DOUBLE("min-value", min_value, 0, -1e30, 1e30),
     "The value of the darkest colour. If it equals max-value, the range is found from the data",
     .live = TRUE},
    {SPF_DOUBLE("max-value", max_value, 0, -1e30, 1e30), "The value of the lightest colour",
     .live = TRUE},
    {SPF_ENUM("scales", scales, AUTO),
     "Whether all columns share one colour scale. min-value and max-value fix only the scale of "
     "the features themselves",
     .choices = &scales, .added_later = TRUE, .live = TRUE},
    {SPF_ENUM("axes", axes, SPF_AXES_NONE), "The axes to draw", .choices = &axes,
     .added_later = TRUE, .live = TRUE},
    {SPF_BOOL("colour-key", has_key, FALSE), "Show the values of the colours, on the right",
     .added_later = TRUE, .live = TRUE},
    {0},
};

static gboolean check(gpointer data, GError **error)
{
    const Settings *settings = data;
    if (settings->min_value > settings->max_value)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-value exceeds max-value");
    return TRUE;
}

static GstFlowReturn negotiate(GstFeatScope *self)
{
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(self->source_pad);
    g_autoptr(GstCaps) caps = gst_pad_peer_query_caps(self->source_pad, template);
    if (GST_PAD_IS_FLUSHING(self->source_pad))
        return GST_FLOW_FLUSHING;
    if (gst_caps_is_empty(caps))
        return spf_post_failure(self, SPF_ERROR_FORMAT,
                                "what follows takes none of featscope's pictures; put videoconvert "
                                "after it");

    caps = gst_caps_make_writable(gst_caps_truncate(caps));
    GstStructure *video = gst_caps_get_structure(caps, 0);
    int rate_n = 0, rate_d = 1;
    gst_structure_fixate_field_nearest_int(video, "width", DEFAULT_WIDTH);
    gst_structure_fixate_field_nearest_int(video, "height", DEFAULT_HEIGHT);
    gst_structure_fixate_field_nearest_fraction(
        video, "framerate", self->settings->per_utterance ? 0 : DEFAULT_PICTURE_RATE, 1);
    if (gst_structure_has_field(video, "pixel-aspect-ratio"))
        gst_structure_fixate_field_nearest_fraction(video, "pixel-aspect-ratio", 1, 1);
    gst_structure_fixate(video);
    gst_structure_get(video, "width", G_TYPE_INT, &self->width, "height", G_TYPE_INT, &self->height,
                      "framerate", GST_TYPE_FRACTION, &rate_n, &rate_d, NULL);
    self->red_first = gst_structure_get_string(video, "format")[0] == 'R';
    GST_OBJECT_LOCK(self);
    self->picture_duration = rate_n ? MAX(gst_util_uint64_scale(GST_SECOND, rate_d, rate_n), 1)
                                    : GST_SECOND / DEFAULT_PICTURE_RATE;
    GST_OBJECT_UNLOCK(self);

    spf_element_info(self, "the pictures are %" GST_PTR_FORMAT, (void *)caps);
    gst_pad_push_event(self->source_pad, gst_event_new_caps(caps));
    if (!self->segment_sent) {
        GstSegment running;
        gst_segment_init(&running, GST_FORMAT_TIME);
        gst_pad_push_event(self->source_pad, gst_event_new_segment(&running));
        self->segment_sent = TRUE;
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
    }
    return GST_FLOW_OK;
}

static gboolean has_deltas(const SpfColumns *columns)
{
    for (guint i = 0; i < columns->len; i++)
        if (g_array_index(columns, SpfColumn, i).order)
            return TRUE;
    return FALSE;
}

/* A scrolling picture finds its ranges while it first fills. */
static void update_scales(GstFeatScope *self)
{
    const Settings *settings = self->settings;
    if (!self->scales) {
        const gboolean apart =
            settings->scales == APART || (settings->scales == AUTO && has_deltas(self->columns));
        self->scales =
            spf_scales_new(self->columns, apart, settings->min_value, settings->max_value);
    }
    spf_scales_widen(self->scales, (const float *)self->rows->str, MIN(self->count, self->capacity),
                     self->format.dim, self->count > self->capacity);
}

static void refresh_settings(GstFeatScope *self)
{
    Settings *next = spf_properties_refresh(self);
    if (!next)
        return;
    const Settings *last = self->settings;
    if (next->min_value != last->min_value || next->max_value != last->max_value ||
        next->scales != last->scales)
        g_clear_pointer(&self->scales, spf_scales_free);
    spf_settings_unref(self->settings);
    self->settings = next;
}

static GstFlowReturn push_picture(GstFeatScope *self, GstClockTime end_time)
{
    gpointer data;
    GError *error = NULL;
    GstBuffer *picture =
        spf_buffer_new(sizeof(guint32) * self->width * self->height, &data, &error);
    if (!picture)
        return spf_post_error(self, error);
    refresh_settings(self);
    update_scales(self);
    const SpfHeatMap map = {.values = (const float *)self->rows->str,
                            .times = (const double *)self->times->data,
                            .dim = self->format.dim,
                            .capacity = self->capacity,
                            .first = self->count - self->capacity,
                            .count = self->capacity,
                            .row_seconds = spf_format_seconds(&self->format, 1),
                            .columns = self->columns,
                            .scales = self->scales};
    const SpfCanvas canvas = {
        .pixels = data, .width = self->width, .height = self->height, .red_first = self->red_first};
    spf_chart_draw(&map, self->settings->axes, self->settings->has_key, &canvas);

    GST_BUFFER_PTS(picture) = self->picture_time;
    GST_BUFFER_DURATION(picture) = end_time - self->picture_time;
    if (self->settings->per_utterance)
        spf_buffer_set_utterance(picture, self->tracker.current, TRUE);
    self->picture_time = end_time;
    self->drawn = self->count;
    return gst_pad_push(self->source_pad, picture);
}

static void restart(GstFeatScope *self)
{
    self->format = self->tracker.format;
    self->count = self->drawn = 0;
    self->picture_time = GST_CLOCK_TIME_NONE;
    g_clear_pointer(&self->scales, spf_scales_free);
    g_array_set_size(self->columns, 0);
    spf_query_columns(self->sink_pad, self->columns);
    /* Caps that were refused can leave the pad with another format than the tracker. */
    spf_columns_expect(self->columns, self->format.dim);
    self->capacity =
        self->format.dim
            ? MAX(llround(self->settings->span / spf_format_seconds(&self->format, 1)), 1)
            : 1;
    g_string_truncate(self->rows, 0);
    g_array_set_size(self->times, 0);
}

static GstFlowReturn on_open(gpointer element, GstBuffer *first, gboolean whole)
{
    GstFeatScope *self = element;
    if (self->settings->per_utterance && !whole && spf_upstream_is_live(self->sink_pad))
        return spf_post_failure(self, SPF_ERROR_SETTINGS,
                                "mode=utterance would wait for the end of a live stream; use "
                                "mode=scroll, or put endpointer first");
    if (self->settings->per_utterance || !spf_format_equal(&self->format, &self->tracker.format))
        restart(self);
    return GST_FLOW_OK;
}

static GstFlowReturn add_row(GstFeatScope *self, const char *row, double seconds,
                             GstClockTime end_time)
{
    const gsize size = spf_format_unit_size(&self->format);
    if (self->settings->per_utterance || self->count < self->capacity) {
        g_string_append_len(self->rows, row, (gssize)size);
        g_array_append_val(self->times, seconds);
    } else {
        memcpy(self->rows->str + self->count % self->capacity * size, row, size);
        g_array_index(self->times, double, self->count % self->capacity) = seconds;
    }
    self->count++;

    GstFlowReturn flow = GST_FLOW_OK;
    while (flow == GST_FLOW_OK && !self->settings->per_utterance &&
           end_time >= self->picture_time + self->picture_duration)
        flow = push_picture(self, self->picture_time + self->picture_duration);
    return flow;
}

static GstFlowReturn add_rows(GstFeatScope *self, GstBuffer *buffer)
{
    const gsize size = spf_format_unit_size(&self->format);
    const GstClockTime stamp =
        gst_segment_to_running_time(&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    const GstClockTime start =
        stamp != GST_CLOCK_TIME_NONE ? MAX(stamp, self->next_row_time) : self->next_row_time;
    /* A jump in time is not filled with pictures. */
    if (self->picture_time == GST_CLOCK_TIME_NONE ||
        (!self->settings->per_utterance && start > self->picture_time + 2 * self->picture_duration))
        self->picture_time = start;
    GstClockTime stream_start =
        gst_segment_to_stream_time(&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (stream_start == GST_CLOCK_TIME_NONE)
        stream_start = self->next_stream_time;

    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
        return spf_post_failure(self, SPF_ERROR_FAILED, "cannot map a buffer");
    GstFlowReturn flow = GST_FLOW_OK;
    for (gsize i = 0; flow == GST_FLOW_OK && i < map.size / size; i++) {
        const GstClockTime offset = spf_format_time(&self->format, (gint64)i + 1);
        self->next_row_time = start + (GstClockTime)((double)offset / fabs(self->segment.rate));
        const double seconds =
            (double)stream_start / GST_SECOND + spf_format_seconds(&self->format, (gint64)i);
        self->next_stream_time = stream_start + offset;
        flow = add_row(self, (const char *)map.data + i * size, seconds, self->next_row_time);
    }
    gst_buffer_unmap(buffer, &map);
    return flow;
}

static GstFlowReturn on_data(gpointer element, GstBuffer *data, gboolean ends)
{
    GstFeatScope *self = element;
    g_autoptr(GstBuffer) buffer = data;
    GstFlowReturn flow = GST_FLOW_OK;
    if (gst_pad_check_reconfigure(self->source_pad) || !self->segment_sent)
        flow = negotiate(self);
    if (flow == GST_FLOW_OK && buffer)
        flow = add_rows(self, buffer);
    if (flow != GST_FLOW_OK || !ends || !self->settings->per_utterance || !self->count)
        return flow;
    self->capacity = self->count;
    return push_picture(self, self->next_row_time);
}

static GstFlowReturn on_skip(gpointer element, const SpfUtterance *utterance, gboolean was_open)
{
    return GST_FLOW_OK;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    GstFeatScope *self = SPF_FEAT_SCOPE(parent);
    if (self->flow == GST_FLOW_OK)
        return spf_tracker_buffer(&self->tracker, buffer);
    gst_buffer_unref(buffer);
    return self->flow;
}

static void reset(GstFeatScope *self)
{
    spf_tracker_flush(&self->tracker);
    gst_segment_init(&self->segment, GST_FORMAT_TIME);
    self->format = (SpfFormat){0};
    self->flow = GST_FLOW_OK;
    self->segment_sent = FALSE;
    self->count = self->drawn = 0;
    self->next_row_time = self->next_stream_time = 0;
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstFeatScope *self = SPF_FEAT_SCOPE(parent);
    const GstEventType type = GST_EVENT_TYPE(event);
    if (type == GST_EVENT_FLUSH_STOP)
        reset(self);
    else if (GST_EVENT_IS_SERIALIZED(event) && self->flow == GST_FLOW_OK)
        self->flow = spf_tracker_event(&self->tracker, event);

    if (type == GST_EVENT_EOS && self->flow == GST_FLOW_OK && self->count > self->drawn &&
        !self->settings->per_utterance)
        self->flow = push_picture(self, self->picture_time + self->picture_duration);
    /* No buffer follows that could carry this result upstream. */
    if (type == GST_EVENT_EOS &&
        (self->flow == GST_FLOW_NOT_NEGOTIATED || self->flow == GST_FLOW_NOT_LINKED))
        GST_ELEMENT_FLOW_ERROR(self, self->flow);
    if (type == GST_EVENT_SEGMENT)
        gst_event_copy_segment(event, &self->segment);
    if (type == GST_EVENT_SEGMENT && self->segment.format != GST_FORMAT_TIME)
        gst_segment_init(&self->segment, GST_FORMAT_TIME);

    /* The pictures have their own caps and one segment, in running time. */
    if (type != GST_EVENT_CAPS && type != GST_EVENT_SEGMENT && type != GST_EVENT_GAP)
        return gst_pad_event_default(pad, parent, event);
    gst_event_unref(event);
    return TRUE;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    GstFeatScope *self = SPF_FEAT_SCOPE(parent);
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return gst_pad_query_default(pad, parent, query);
    GST_OBJECT_LOCK(self);
    const GstClockTime own = self->picture_duration;
    GST_OBJECT_UNLOCK(self);
    return spf_answer_latency(self->sink_pad, query, own);
}

static gboolean start(gpointer element, GError **error)
{
    GstFeatScope *self = element;
    self->settings = spf_properties_start(self, error);
    if (!self->settings)
        return FALSE;
    self->columns = spf_columns_new();
    self->rows = g_string_new(NULL);
    self->times = g_array_new(FALSE, FALSE, sizeof(double));
    reset(self);
    return TRUE;
}

static void stop(gpointer element)
{
    GstFeatScope *self = element;
    if (!self->settings)
        return;
    spf_tracker_reset(&self->tracker);
    g_array_unref(self->columns);
    g_string_free(self->rows, TRUE);
    g_array_unref(self->times);
    g_clear_pointer(&self->scales, spf_scales_free);
    g_clear_pointer(&self->settings, spf_settings_unref);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    static const SpfLifeCycle life_cycle = {.start = start, .stop = stop};
    return spf_change_state(element, transition, spf_feat_scope_parent_class, &life_cycle);
}

static void spf_feat_scope_init(GstFeatScope *self)
{
    static const SpfTrackerFuncs funcs = {.open = on_open, .data = on_data, .skip = on_skip};
    GstElement *element = GST_ELEMENT(self);
    self->tracker = (SpfTracker){.element = self, .funcs = &funcs, .owner = self};
    self->sink_pad = spf_add_pad(element, "sink", sink_event, gst_pad_query_default);
    self->source_pad = spf_add_pad(element, "src", gst_pad_event_default, source_query);
    gst_pad_set_chain_function(self->sink_pad, chain);
}

static void spf_feat_scope_class_init(GstFeatScopeClass *class)
{
    static const SpfOptionSet set = {
        .name = "featscope", .size = sizeof(Settings), .tables = {options}, .finish = check};
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    spf_properties_install(class, &set);
    spf_add_pad_template(class, GST_PAD_SINK, SPF_FEATURE_CAPS);
    spf_add_pad_template(
        class, GST_PAD_SRC,
        "video/x-raw, format = (string) { BGRx, RGBx, BGRA, RGBA }, width = (int) [ 1, 16384 ], "
        "height = (int) [ 1, 16384 ], framerate = (fraction) [ 0/1, 1000/1 ]");
    /* Not "Visualization": players offer those elements to draw audio. */
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(class), "Feature scope",
                                          "Filter/Analyzer/Video", "Draws features as a heat map",
                                          SPF_AUTHORS);
}
