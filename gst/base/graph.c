#include "gst/base/graph.h"

#include "gst/base/pads.h"
#include "gst/base/properties.h"

const char *spf_element_kind(gpointer element)
{
    GstElementFactory *factory = gst_element_get_factory(element);
    return g_intern_string(factory ? GST_OBJECT_NAME(factory) : G_OBJECT_TYPE_NAME(element));
}

GPtrArray *spf_graph_pads(GstElement *element, GstPadDirection direction)
{
    GPtrArray *pads = g_ptr_array_new_with_free_func(gst_object_unref);
    GST_OBJECT_LOCK(element);
    for (const GList *link = element->pads; link; link = link->next)
        if (GST_PAD_DIRECTION(link->data) == direction)
            g_ptr_array_add(pads, gst_object_ref(link->data));
    GST_OBJECT_UNLOCK(element);
    return pads;
}

static GstElement *element_beyond(GstPad *pad)
{
    g_autoptr(GstPad) peer = gst_pad_get_peer(pad);
    if (!peer || !GST_IS_PROXY_PAD(peer))
        return peer ? gst_pad_get_parent_element(peer) : NULL;
    g_autoptr(GstPad) inner = GST_PAD(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer)));
    return inner ? element_beyond(inner) : NULL;
}

typedef struct {
    gboolean both_ways, downstream, only_foreign;
    GPtrArray *entered, *found;
} Walk;

static gboolean is_foreign(GstElement *element)
{
    return !spf_element_is_ours(element) || g_str_equal(spf_element_kind(element), SPF_TAP_NAME);
}

static void visit(Walk *walk, GstElement *element)
{
    if (!element || g_ptr_array_find(walk->entered, element, NULL) ||
        (walk->only_foreign && !is_foreign(element)))
        return;
    g_ptr_array_add(walk->entered, element);
    g_autoptr(GPtrArray) pads =
        spf_graph_pads(element, walk->downstream ? GST_PAD_SRC : GST_PAD_SINK);
    if (walk->both_ways)
        g_ptr_array_extend_and_steal(pads, spf_graph_pads(element, GST_PAD_SRC));
    for (guint i = 0; i < pads->len; i++) {
        g_autoptr(GstElement) next = element_beyond(pads->pdata[i]);
        visit(walk, next);
    }
    g_ptr_array_add(walk->found, gst_object_ref(element));
}

static GPtrArray *walk_from(GstElement *element, Walk walk)
{
    g_autoptr(GPtrArray) entered = g_ptr_array_new();
    walk.entered = entered;
    walk.found = g_ptr_array_new_with_free_func(gst_object_unref);
    visit(&walk, element);
    return walk.found;
}

GPtrArray *spf_graph_upstream(GstPad *sink_pad)
{
    g_autoptr(GstElement) before = element_beyond(sink_pad);
    return walk_from(before, (Walk){0});
}

GPtrArray *spf_graph_foreign_upstream(GstPad *sink_pad)
{
    g_autoptr(GstElement) before = element_beyond(sink_pad);
    return walk_from(before, (Walk){.only_foreign = TRUE});
}

GPtrArray *spf_graph_connected(GstElement *element)
{
    return walk_from(element, (Walk){.both_ways = TRUE});
}

static gboolean any_has_several_pads(const GPtrArray *elements, GstPadDirection direction)
{
    for (guint i = 0; i < elements->len; i++) {
        g_autoptr(GPtrArray) pads = spf_graph_pads(elements->pdata[i], direction);
        if (pads->len > 1)
            return TRUE;
    }
    return FALSE;
}

gboolean spf_graph_is_branch(GstPad *sink_pad)
{
    g_autoptr(GPtrArray) elements = spf_graph_upstream(sink_pad);
    return any_has_several_pads(elements, GST_PAD_SRC);
}

gboolean spf_graph_is_merged(GstElement *element)
{
    g_autoptr(GPtrArray) elements = walk_from(element, (Walk){.downstream = TRUE});
    return any_has_several_pads(elements, GST_PAD_SINK);
}

gboolean spf_graph_waits_for_clock(GstElement *element)
{
    const GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "sync");
    gboolean sync = FALSE;
    if (spec && spec->value_type == G_TYPE_BOOLEAN)
        g_object_get(element, "sync", &sync, NULL);
    return sync;
}
