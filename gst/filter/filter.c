/* The element itself: its life cycle, and its answers to events and queries. filterstate.h has
 * what flows through it, and negotiation.c its caps.
 *
 *   stopped   There is no line.
 *   started   From PAUSED on: the line has its settings, and its files are open.
 *   placed    From the first data or question on, when all upstream has started too: the line has
 *             its back end and its seeds. */
#include "gst/filter/filter.h"

#include "gst/base/lifecycle.h"
#include "gst/base/negotiation.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/filter/filterstream.h"

typedef struct {
    GstElement parent;
    SpfFilterStream stream;

    GMutex place_lock;
    int placed;
    /* Changed under the object lock. */
    SpfPlacement placement; /* with this element's choice */
    const char *active_backend;
} SpfFilter;

typedef struct {
    GstElementClass parent;
    const SpfOperation *operation;
} SpfFilterClass;

GType spf_filter_get_type(void);
G_DEFINE_ABSTRACT_TYPE(SpfFilter, spf_filter, GST_TYPE_ELEMENT)

static GParamSpec *active_backend_spec;

const SpfOperation *spf_filter_get_operation(gpointer element)
{
    if (!G_TYPE_CHECK_INSTANCE_TYPE(element, spf_filter_get_type()))
        return NULL;
    return ((SpfFilterClass *)G_OBJECT_GET_CLASS(element))->operation;
}

/* Under the place lock. */
static gboolean place_now(SpfFilter *self, SpfLine *line, char **notice, GError **error)
{
    g_auto(SpfUpstream) upstream;
    const char *name = line->steps->operation->options.name;
    spf_query_upstream(self->stream.sink_pad, FALSE, &upstream);
    upstream.placement.resumed = spf_query_resumed_backend(
        self->stream.source_pad, name, spf_provenance_count(upstream.provenance, name));
    if (!spf_line_place(line, &upstream.placement, upstream.provenance, notice, error))
        return FALSE;
    GST_OBJECT_LOCK(self);
    if (line == self->stream.line) {
        self->active_backend = line->steps->backends.name;
        self->placement = upstream.placement;
        g_atomic_int_set(&self->placed, TRUE);
    }
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

static gboolean place(SpfFilter *self, SpfLine *line, GError **error)
{
    if (g_atomic_int_get(&self->placed))
        return TRUE;
    g_autofree char *notice = NULL;
    g_mutex_lock(&self->place_lock);
    const gboolean is_first = !g_atomic_int_get(&self->placed);
    const gboolean ok = !is_first || place_now(self, line, &notice, error);
    g_mutex_unlock(&self->place_lock);

    if (notice)
        spf_post_progress(self, "backend", "%s", notice);
    if (ok && is_first)
        g_object_notify_by_pspec(G_OBJECT(self), active_backend_spec);
    return ok;
}

/* For the streaming thread, before anything goes into the stream. */
static void prepare_stream(SpfFilter *self)
{
    GError *error = NULL;
    if (self->stream.flow == GST_FLOW_OK && !place(self, self->stream.line, &error))
        self->stream.flow = spf_post_error(self, error);
}

static GstFlowReturn sink_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    SpfFilter *self = (SpfFilter *)parent;
    prepare_stream(self);
    return spf_filter_stream_buffer(&self->stream, buffer);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    SpfFilter *self = (SpfFilter *)parent;
    if (!GST_EVENT_IS_SERIALIZED(event))
        return gst_pad_event_default(pad, parent, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        return spf_filter_stream_flush(&self->stream, event);
    prepare_stream(self);
    return spf_filter_stream_event(&self->stream, event);
}

static gboolean answer_caps(SpfFilter *self, GstPad *pad, GstQuery *query)
{
    /* Before a run, these are the settings that it would have now. If they are invalid, that is
     * reported at the start. */
    g_autoptr(SpfLine) line = spf_filter_stream_ref_line(&self->stream);
    g_autoptr(SpfSettings) settings =
        line ? spf_settings_ref(line->steps->settings) : spf_properties_preview(self);
    const SpfNegotiation negotiation = {.operation = spf_filter_get_operation(self),
                                        .settings = (SpfComputeSettings *)settings,
                                        .sink_pad = self->stream.sink_pad,
                                        .source_pad = self->stream.source_pad};
    spf_negotiation_answer(&negotiation, pad, query);
    return TRUE;
}

static void answer_upstream(SpfFilter *self, SpfUpstream *upstream)
{
    spf_forward_upstream_query(self->stream.sink_pad, upstream);
    g_autoptr(SpfLine) line = spf_filter_stream_ref_line(&self->stream);
    /* A back end that cannot be had is reported with the first data. */
    if (!line || !place(self, line, NULL))
        return;
    GST_OBJECT_LOCK(self);
    upstream->placement = self->placement;
    GST_OBJECT_UNLOCK(self);
    spf_line_record(line, upstream->provenance);
}

static void answer_columns(SpfFilter *self, SpfColumns *columns)
{
    const SpfOperation *operation = spf_filter_get_operation(self);
    g_autoptr(SpfSettings) settings = spf_properties_running(self);
    spf_query_columns(self->stream.sink_pad, columns);
    if (settings && operation->describe_columns)
        operation->describe_columns(settings, columns);
}

static void answer_workers(SpfFilter *self, GstPad *pad, SpfWorkersQuery *query)
{
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    if (peer != query->asker)
        return;
    GST_PAD_STREAM_LOCK(pad);
    if (self->stream.runner && place(self, self->stream.line, NULL))
        query->threads = spf_runner_cpu_threads(self->stream.runner);
    GST_PAD_STREAM_UNLOCK(pad);
}

static void answer_line(SpfFilter *self, GstPad *pad, SpfLineQuery *query)
{
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    if (peer != query->asker)
        return;
    GST_PAD_STREAM_LOCK(pad);
    if (self->stream.runner && place(self, self->stream.line, NULL))
        query->line = spf_filter_stream_lend_line(&self->stream);
    GST_PAD_STREAM_UNLOCK(pad);
}

/* Statistics over a whole corpus, or a file of them, would lack what an earlier run has read. */
static void answer_resume(SpfFilter *self, GstQuery *query)
{
    g_autoptr(SpfLine) line = spf_filter_stream_ref_line(&self->stream);
    const SpfTraits *traits = line ? &line->steps->traits : NULL;
    if (traits && (traits->byproduct_location || traits->grouping == SPF_GROUP_ALL)) {
        spf_element_info(self, "a run cannot be resumed, because this needs all of its utterances");
        spf_offer_resume(query, 0);
    }
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    SpfFilter *self = (SpfFilter *)parent;
    SpfWorkersQuery *workers = spf_parse_workers_query(query);
    if (workers) {
        answer_workers(self, pad, workers);
        return TRUE;
    }
    SpfLineQuery *line = spf_parse_line_query(query);
    if (line) {
        answer_line(self, pad, line);
        return TRUE;
    }
    if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
        return answer_caps(self, pad, query);
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION)
        return FALSE;
    if (spf_is_resume_query(query))
        answer_resume(self, query);
    if (GST_QUERY_IS_SERIALIZED(query) && g_atomic_int_get(&self->placed))
        spf_filter_stream_drain(&self->stream);
    return gst_pad_query_default(pad, parent, query);
}

static gint64 to_output_time(SpfFilter *self, gint64 time)
{
    const double scale = spf_filter_stream_timing(&self->stream).time_scale;
    return time > 0 && scale != 1 ? (gint64)((double)time / scale) : time;
}

/* Of all formats, only time means the same on both sides of the element. */
static gboolean answer_duration(SpfFilter *self, GstQuery *query)
{
    GstFormat format;
    gint64 time;
    gst_query_parse_duration(query, &format, NULL);
    if (format != GST_FORMAT_TIME ||
        !gst_pad_peer_query_duration(self->stream.sink_pad, format, &time))
        return FALSE;
    gst_query_set_duration(query, format, to_output_time(self, time));
    return TRUE;
}

static gboolean answer_position(SpfFilter *self, GstQuery *query)
{
    GstFormat format;
    gint64 time;
    gst_query_parse_position(query, &format, NULL);
    if (format != GST_FORMAT_TIME ||
        !gst_pad_peer_query_position(self->stream.sink_pad, format, &time))
        return FALSE;
    gst_query_set_position(query, format, to_output_time(self, time));
    return TRUE;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    SpfFilter *self = (SpfFilter *)parent;
    SpfUpstream *upstream = spf_parse_upstream_query(query);
    if (upstream) {
        answer_upstream(self, upstream);
        return TRUE;
    }
    SpfColumns *columns = spf_parse_columns_query(query);
    if (columns) {
        answer_columns(self, columns);
        return TRUE;
    }

    switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
        return answer_caps(self, pad, query);
    case GST_QUERY_LATENCY:
        return spf_answer_latency(self->stream.sink_pad, query,
                                  spf_filter_stream_timing(&self->stream).latency);
    case GST_QUERY_DURATION:
        return answer_duration(self, query);
    case GST_QUERY_POSITION:
        return answer_position(self, query);
    case GST_QUERY_CONVERT:
        return FALSE;
    default:
        return gst_pad_query_default(pad, parent, query);
    }
}

/* The seek in the input's time, or NULL for one that cannot be followed. */
static GstEvent *scale_seek(GstEvent *event, double scale)
{
    GstSeekType start_type, stop_type;
    GstSeekFlags flags;
    GstFormat format;
    gint64 start, stop;
    double rate;
    gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
    if (format != GST_FORMAT_TIME || rate < 0)
        return NULL;
    if (scale == 1)
        return gst_event_ref(event);

    GstEvent *scaled = gst_event_new_seek(
        rate, format, flags, start_type, start > 0 ? (gint64)((double)start * scale) : start,
        stop_type, stop > 0 ? (gint64)((double)stop * scale) : stop);
    gst_event_set_seqnum(scaled, gst_event_get_seqnum(event));
    return scaled;
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK)
        return gst_pad_event_default(pad, parent, event);

    g_autoptr(GstEvent) seek = event;
    GstEvent *scaled =
        scale_seek(seek, spf_filter_stream_timing(&((SpfFilter *)parent)->stream).time_scale);
    if (scaled)
        return gst_pad_event_default(pad, parent, scaled);
    spf_element_info(parent, "refusing a seek that goes backwards, or is not in time");
    return FALSE;
}

static gboolean start(gpointer element, GError **error)
{
    SpfFilter *self = element;
    g_autoptr(SpfSettings) settings = spf_properties_start(self, error);
    g_autoptr(SpfLine) line = spf_line_new();
    if (!settings || !spf_line_append(line, spf_filter_get_operation(self), settings, error) ||
        !spf_filter_stream_start(&self->stream, line, error))
        return FALSE;
    GST_OBJECT_LOCK(self);
    self->active_backend = NULL;
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

static void stop(gpointer element)
{
    SpfFilter *self = element;
    /* The element upstream still runs, and its question about workers is not held up by a flush. */
    GST_PAD_STREAM_LOCK(self->stream.sink_pad);
    spf_filter_stream_stop(&self->stream);
    GST_PAD_STREAM_UNLOCK(self->stream.sink_pad);

    GST_OBJECT_LOCK(self);
    g_atomic_int_set(&self->placed, FALSE);
    GST_OBJECT_UNLOCK(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    static const SpfLifeCycle life_cycle = {.start = start, .stop = stop};
    return spf_change_state(element, transition, spf_filter_parent_class, &life_cycle);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    g_value_set_string(value, ((SpfFilter *)object)->active_backend);
    GST_OBJECT_UNLOCK(object);
}

static void constructed(GObject *object)
{
    GstElement *element = GST_ELEMENT(object);
    G_OBJECT_CLASS(spf_filter_parent_class)->constructed(object);
    GstPad *sink_pad = spf_add_pad(element, "sink", sink_event, sink_query);
    GstPad *source_pad = spf_add_pad(element, "src", source_event, source_query);
    gst_pad_set_chain_function(sink_pad, sink_buffer);
    GST_PAD_SET_ACCEPT_TEMPLATE(sink_pad);
    GST_PAD_SET_ACCEPT_INTERSECT(sink_pad);
    spf_filter_stream_init(&((SpfFilter *)object)->stream, element, sink_pad, source_pad);
}

static void finalize(GObject *object)
{
    g_mutex_clear(&((SpfFilter *)object)->place_lock);
    G_OBJECT_CLASS(spf_filter_parent_class)->finalize(object);
}

static void spf_filter_init(SpfFilter *self)
{
    g_mutex_init(&self->place_lock);
}

static void spf_filter_class_init(SpfFilterClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->constructed = constructed;
    object_class->finalize = finalize;
    object_class->get_property = get_property;
    GST_ELEMENT_CLASS(class)->change_state = change_state;

    active_backend_spec = g_param_spec_string("active-backend", "active-backend",
                                              "The back end in use, with the CPU's instruction set "
                                              "or the GPU's name. It is set once data flows",
                                              NULL, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS);
    g_object_class_install_property(object_class, 1, active_backend_spec);
}

static void init_final_class(gpointer class, gpointer data)
{
    const SpfOperation *operation = data;
    const char *category = "Filter/Effect";
    if (operation->input == SPF_AUDIO)
        category = operation->output == SPF_AUDIO ? "Filter/Effect/Audio" : "Filter/Analyzer/Audio";
    ((SpfFilterClass *)class)->operation = operation;
    spf_negotiation_add_templates(class, operation);
    gst_element_class_set_static_metadata(class, operation->title, category, operation->description,
                                          SPF_AUTHORS);
    spf_properties_install(class, &operation->options);
}

GType spf_filter_type_for(const SpfOperation *operation)
{
    /* spec-augment is GstSpecAugment. */
    g_autoptr(GString) name = g_string_new("Gst");
    g_auto(GStrv) words = g_strsplit(operation->options.name, "-", -1);
    for (char **word = words; *word; word++)
        g_string_append_printf(name, "%c%s", g_ascii_toupper(**word), *word + 1);

    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const GType type = g_type_from_name(name->str);
    if (type)
        return type;
    const GTypeInfo info = {.class_size = sizeof(SpfFilterClass),
                            .class_init = init_final_class,
                            .class_data = operation,
                            .instance_size = sizeof(SpfFilter)};
    return g_type_register_static(spf_filter_get_type(), name->str, &info, G_TYPE_FLAG_FINAL);
}
