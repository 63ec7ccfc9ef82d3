#include "gst/base/eventpacking.h"

/* All that an event has beside its structure. */
typedef struct {
    GstEventType type;
    guint32 seqnum;
    gint64 running_time_offset;
} Head;

static gboolean pack_event(GByteArray *bytes, GstMiniObject *marker)
{
    GstEvent *event = GST_EVENT_CAST(marker);
    const Head head = {.type = GST_EVENT_TYPE(event),
                       .seqnum = gst_event_get_seqnum(event),
                       .running_time_offset = gst_event_get_running_time_offset(event)};
    spf_pack(bytes, &head, sizeof(head));
    return spf_pack_structure(bytes, gst_event_get_structure(event));
}

static GstMiniObject *unpack_event(const guint8 **cursor)
{
    Head head;
    spf_unpack(cursor, &head, sizeof(head));
    GstEvent *event = gst_event_new_custom(head.type, spf_unpack_structure(cursor));
    gst_event_set_seqnum(event, head.seqnum);
    gst_event_set_running_time_offset(event, head.running_time_offset);
    return GST_MINI_OBJECT_CAST(event);
}

const SpfMarkerPacking spf_event_packing = {.pack = pack_event, .unpack = unpack_event};
