#include "gst/base/pads.h"

void spf_add_pad_template(gpointer element_class, GstPadDirection direction, const char *caps)
{
    g_autoptr(GstCaps) parsed = gst_caps_from_string(caps);
    gst_element_class_add_pad_template(
        element_class, gst_pad_template_new(direction == GST_PAD_SRC ? "src" : "sink", direction,
                                            GST_PAD_ALWAYS, parsed));
}

GstPad *spf_add_pad(GstElement *element, const char *name, GstPadEventFunction event,
                    GstPadQueryFunction query)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
    gst_pad_set_event_function(pad, event);
    gst_pad_set_query_function(pad, query);
    gst_element_add_pad(element, pad);
    return pad;
}

gboolean spf_upstream_is_live(GstPad *sink_pad)
{
    g_autoptr(GstQuery) query = gst_query_new_latency();
    gboolean live = FALSE;
    if (gst_pad_peer_query(sink_pad, query))
        gst_query_parse_latency(query, &live, NULL, NULL);
    return live;
}

gboolean spf_upstream_is_recording(GstPad *sink_pad)
{
    gint64 duration = -1;
    return gst_pad_peer_query_duration(sink_pad, GST_FORMAT_TIME, &duration) && duration > 0 &&
           !spf_upstream_is_live(sink_pad);
}

gboolean spf_answer_latency(GstPad *sink_pad, GstQuery *query, GstClockTime own)
{
    GstClockTime least, most;
    gboolean live;
    if (!gst_pad_peer_query(sink_pad, query))
        return FALSE;
    gst_query_parse_latency(query, &live, &least, &most);
    gst_query_set_latency(query, live, least + own,
                          most == GST_CLOCK_TIME_NONE ? most : most + own);
    return TRUE;
}

GstElement *spf_top_of(gpointer element)
{
    GstObject *top = gst_object_ref(element);
    for (GstObject *parent; (parent = gst_object_get_parent(top)); top = parent)
        gst_object_unref(top);
    return GST_ELEMENT(top);
}

gboolean spf_top_rests_in(gpointer element, GstState state)
{
    g_autoptr(GstElement) top = spf_top_of(element);
    GST_OBJECT_LOCK(top);
    const gboolean rests =
        GST_STATE(top) == state && GST_STATE_PENDING(top) == GST_STATE_VOID_PENDING;
    GST_OBJECT_UNLOCK(top);
    return rests;
}

#define TAPPED_QUARK g_quark_from_static_string("speechfeat-tapped")

void spf_mark_tapped(GstElement *pipeline)
{
    g_object_set_qdata(G_OBJECT(pipeline), TAPPED_QUARK, pipeline);
}

gboolean spf_is_tapped(gpointer element)
{
    g_autoptr(GstElement) top = spf_top_of(element);
    return g_object_get_qdata(G_OBJECT(top), TAPPED_QUARK) != NULL;
}
