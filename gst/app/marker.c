#include "gst/app/marker.h"

#include "gst/base/protocol.h"

struct _SpeechfeatMarker {
    GObject parent;
};
G_DEFINE_FINAL_TYPE(SpeechfeatMarker, spf_marker, G_TYPE_OBJECT)

static GstBuffer *mark(SpeechfeatMarker *self, GstBuffer *buffer, const GstStructure *fields)
{
    g_return_val_if_fail(buffer && fields, NULL);
    g_autoptr(SpfUtterance) utterance = spf_utterance_from_structure(fields);
    GstBuffer *marked = gst_buffer_copy(buffer);
    spf_buffer_set_utterance(marked, utterance, spf_fields_get_ends(fields));
    return marked;
}

static void spf_marker_init(SpeechfeatMarker *self)
{
}

static void spf_marker_class_init(SpeechfeatMarkerClass *class)
{
    g_signal_new_class_handler("mark", G_TYPE_FROM_CLASS(class),
                               G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK(mark), NULL, NULL,
                               NULL, GST_TYPE_BUFFER, 2, GST_TYPE_BUFFER, GST_TYPE_STRUCTURE);
}
