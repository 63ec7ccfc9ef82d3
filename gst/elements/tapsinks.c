#include "gst/elements/tapsinks.h"

#include "gst/base/graph.h"

#include <gst/app/gstappsink.h>

static void collect(const GValue *element, gpointer elements)
{
    g_ptr_array_add(elements, g_value_dup_object(element));
}

/* Takes the iterator. */
static GPtrArray *elements_of(GstIterator *iterator)
{
    GPtrArray *elements = g_ptr_array_new_with_free_func(gst_object_unref);
    while (gst_iterator_foreach(iterator, collect, elements) == GST_ITERATOR_RESYNC) {
        g_ptr_array_set_size(elements, 0);
        gst_iterator_resync(iterator);
    }
    gst_iterator_free(iterator);
    return elements;
}

GPtrArray *spf_tap_sinks_all(GstElement *pipeline)
{
    GPtrArray *elements = elements_of(gst_bin_iterate_recurse(GST_BIN(pipeline)));
    for (guint i = elements->len; i-- > 0;)
        if (!GST_IS_BASE_SINK(elements->pdata[i]))
            g_ptr_array_remove_index(elements, i);
    return elements;
}

static gboolean shows_pictures(GstElement *sink)
{
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    g_autoptr(GstCaps) caps = pad ? gst_pad_get_current_caps(pad) : NULL;
    g_autoptr(GstClock) clock = gst_element_get_clock(sink);
    return caps && gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw") &&
           clock && spf_graph_waits_for_clock(sink);
}

GPtrArray *spf_tap_sinks_awaited(GstElement *pipeline)
{
    GPtrArray *sinks = elements_of(gst_bin_iterate_sinks(GST_BIN(pipeline)));
    for (guint i = sinks->len; i-- > 0;)
        if (shows_pictures(sinks->pdata[i]))
            g_ptr_array_remove_index(sinks, i);
    return sinks;
}

void spf_tap_sinks_disable_preroll(GstElement *pipeline)
{
    g_autoptr(GPtrArray) sinks = spf_tap_sinks_all(pipeline);
    for (guint i = 0; i < sinks->len; i++)
        gst_base_sink_set_async_enabled(sinks->pdata[i], FALSE);
}

void spf_tap_sinks_give_up_waiting(GstElement *pipeline, GPtrArray *changed)
{
    g_autoptr(GPtrArray) sinks = spf_tap_sinks_all(pipeline);
    for (guint i = 0; i < sinks->len; i++) {
        gpointer sink = sinks->pdata[i];
        if (GST_IS_APP_SINK(sink) && gst_app_sink_get_wait_on_eos(sink)) {
            gst_app_sink_set_wait_on_eos(sink, FALSE);
            g_ptr_array_add(changed, gst_object_ref(sink));
        }
    }
}

/* A tee stops at the first branch that answers. An appsink would wait until it has been emptied,
 * and in GStreamer 1.22 it aborts if it is stopped meanwhile. */
static GstPadProbeReturn drop_drain(GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
    const gboolean is_drain = GST_QUERY_TYPE(GST_PAD_PROBE_INFO_QUERY(info)) == GST_QUERY_DRAIN;
    return is_drain ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
}

void spf_tap_sinks_drain(GstElement *pipeline, GstPad *pad)
{
    g_autoptr(GPtrArray) sinks = spf_tap_sinks_all(pipeline);
    g_autoptr(GstQuery) query = gst_query_new_drain();
    g_autofree gulong *probes = g_new(gulong, sinks->len);
    for (guint i = 0; i < sinks->len; i++)
        probes[i] = gst_pad_add_probe(GST_BASE_SINK_PAD(sinks->pdata[i]),
                                      GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, drop_drain, NULL, NULL);
    gst_pad_peer_query(pad, query);
    for (guint i = 0; i < sinks->len; i++)
        gst_pad_remove_probe(GST_BASE_SINK_PAD(sinks->pdata[i]), probes[i]);
}
