#include "gst/base/witness.h"

#include "gst/base/graph.h"
#include "gst/base/pads.h"

/* It is counted, because a probe or a handler may still run after it has been removed. */
struct SpfWitness {
    GstPad *sink_pad;
    GHashTable *probes; /* pad to probe ID */
    GstBus *bus;
    gulong handler;
    int saw_failure;
};

static gboolean has_failed(GstPad *pad)
{
    return gst_pad_get_last_flow_return(pad) < GST_FLOW_EOS;
}

static GstPadProbeReturn on_event(GstPad *pad, GstPadProbeInfo *info, gpointer witness)
{
    const GstEventType type = GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info));
    if (type == GST_EVENT_EOS && has_failed(pad))
        g_atomic_int_set(&((SpfWitness *)witness)->saw_failure, TRUE);
    return GST_PAD_PROBE_OK;
}

static void on_error(GstBus *bus, GstMessage *message, SpfWitness *self)
{
    g_autoptr(GPtrArray) upstream = spf_graph_upstream(self->sink_pad);
    GstObject *source = GST_MESSAGE_SRC(message);
    /* A bin that lies upstream may speak for its elements. */
    if (!source || gst_object_has_as_ancestor(GST_OBJECT(self->sink_pad), source))
        return;
    for (guint i = 0; i < upstream->len; i++)
        if (gst_object_has_as_ancestor(upstream->pdata[i], source))
            g_atomic_int_set(&self->saw_failure, TRUE);
}

static void clear_witness(gpointer witness)
{
    gst_object_unref(((SpfWitness *)witness)->sink_pad);
}

static void release(gpointer witness)
{
    g_atomic_rc_box_release_full(witness, clear_witness);
}

static void release_for_closure(gpointer witness, GClosure *closure)
{
    release(witness);
}

void spf_witness_update(SpfWitness *self)
{
    g_autoptr(GPtrArray) elements = spf_graph_foreign_upstream(self->sink_pad);
    for (guint i = 0; i < elements->len; i++) {
        g_autoptr(GPtrArray) pads = spf_graph_pads(elements->pdata[i], GST_PAD_SINK);
        for (guint p = 0; p < pads->len; p++) {
            if (g_hash_table_contains(self->probes, pads->pdata[p]))
                continue;
            const gulong id = gst_pad_add_probe(pads->pdata[p], GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                                                on_event, g_atomic_rc_box_acquire(self), release);
            g_hash_table_insert(self->probes, gst_object_ref(pads->pdata[p]), GSIZE_TO_POINTER(id));
        }
    }
}

SpfWitness *spf_witness_new(GstPad *sink_pad)
{
    g_autoptr(GstElement) top = spf_top_of(GST_PAD_PARENT(sink_pad));
    SpfWitness *self = g_atomic_rc_box_new0(SpfWitness);
    self->sink_pad = gst_object_ref(sink_pad);
    self->probes = g_hash_table_new_full(NULL, NULL, gst_object_unref, NULL);
    self->bus = gst_element_get_bus(top);
    if (self->bus)
        self->handler =
            g_signal_connect_data(self->bus, "sync-message::error", G_CALLBACK(on_error),
                                  g_atomic_rc_box_acquire(self), release_for_closure, 0);
    spf_witness_update(self);
    return self;
}

static void remove_probe(gpointer pad, gpointer id, gpointer unused)
{
    gst_pad_remove_probe(pad, GPOINTER_TO_SIZE(id));
}

void spf_witness_free(SpfWitness *self)
{
    if (self->bus) {
        g_signal_handler_disconnect(self->bus, self->handler);
        gst_object_unref(self->bus);
    }
    g_hash_table_foreach(self->probes, remove_probe, NULL);
    g_hash_table_unref(self->probes);
    release(self);
}

static gboolean pad_has_failed(gpointer pad, gpointer id, gpointer unused)
{
    return has_failed(pad);
}

gboolean spf_witness_saw_failure(SpfWitness *self)
{
    /* A pad that pulls its data gets no EOS, and so keeps its last result. */
    return g_atomic_int_get(&self->saw_failure) ||
           g_hash_table_find(self->probes, pad_has_failed, NULL);
}
