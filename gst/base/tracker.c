#include "gst/base/tracker.h"

#include "gst/base/messages.h"

void spf_tracker_flush(SpfTracker *self)
{
    g_clear_pointer(&self->current, spf_utterance_unref);
    gst_clear_buffer(&self->remainder);
    self->opened = self->announced = self->discarding = FALSE;
}

void spf_tracker_reset(SpfTracker *self)
{
    spf_tracker_flush(self);
    *self = (SpfTracker){.element = self->element, .funcs = self->funcs, .owner = self->owner};
}

static GstFlowReturn pass_on(SpfTracker *self, GstBuffer *buffer, gboolean ends)
{
    if (ends && self->remainder)
        spf_post_warning(self->element, "the input ends within a sample or row, which is dropped");
    return buffer || ends ? self->funcs->data(self->owner, buffer, ends) : GST_FLOW_OK;
}

GstFlowReturn spf_tracker_close(SpfTracker *self)
{
    GstFlowReturn flow = GST_FLOW_OK;
    if (self->current && !self->opened)
        flow = self->funcs->open(self->owner, NULL, FALSE);
    if (self->current && flow == GST_FLOW_OK)
        flow = pass_on(self, NULL, TRUE);
    spf_tracker_flush(self);
    return flow;
}

static GstFlowReturn announce(SpfTracker *self, const GstStructure *fields)
{
    g_autoptr(SpfUtterance) next = spf_utterance_from_structure(fields);
    const gboolean withdraws =
        next->skipped && self->current && !g_strcmp0(next->key, self->current->key);
    GstFlowReturn flow = withdraws ? GST_FLOW_OK : spf_tracker_close(self);
    if (flow != GST_FLOW_OK)
        return flow;

    if (next->skipped) {
        flow = self->funcs->skip(self->owner, next, self->opened);
        spf_tracker_flush(self);
        /* A resampler upstream may still let go of the tail of what was withdrawn. */
        self->discarding = TRUE;
    } else if (!self->format.rate_n) {
        return spf_post_failure(self->element, SPF_ERROR_FORMAT, "an utterance came before caps");
    } else {
        self->current = g_steal_pointer(&next);
        self->announced = TRUE;
    }
    return flow;
}

static GstFlowReturn set_caps(SpfTracker *self, GstEvent *event)
{
    GstCaps *caps;
    SpfFormat format;
    gst_event_parse_caps(event, &caps);
    if (!spf_format_from_structure(&format, gst_caps_get_structure(caps, 0)))
        return GST_FLOW_NOT_NEGOTIATED;
    const gboolean interrupts = self->opened && !spf_format_equal(&format, &self->format);
    const GstFlowReturn flow = interrupts ? spf_tracker_close(self) : GST_FLOW_OK;
    self->format = format;
    return flow;
}

GstFlowReturn spf_tracker_event(SpfTracker *self, GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    const GstStructure *fields = gst_event_get_structure(event);

    if (type == GST_EVENT_CAPS)
        return set_caps(self, event);
    if (type == GST_EVENT_SEGMENT || type == GST_EVENT_STREAM_START || type == GST_EVENT_EOS)
        return spf_tracker_close(self);
    if (type != GST_EVENT_CUSTOM_DOWNSTREAM)
        return GST_FLOW_OK;

    if (gst_event_has_name(event, SPF_EVENT_UTTERANCE))
        return announce(self, fields);
    if (gst_event_has_name(event, SPF_EVENT_UTTERANCE_END)) {
        if (self->current)
            gst_structure_get_double(fields, "duration", &self->current->duration);
        return spf_tracker_close(self);
    }
    if (gst_event_has_name(event, SPF_EVENT_CORPUS_START)) {
        self->in_corpus = TRUE;
        gst_structure_get_boolean(fields, "shard", &self->is_shard);
        self->skip_faults = !g_strcmp0(gst_structure_get_string(fields, "on-error"), "skip");
    } else if (gst_event_has_name(event, SPF_EVENT_CORPUS_END)) {
        return spf_tracker_close(self);
    }
    return GST_FLOW_OK;
}

/* Without an event, a buffer's meta says where utterances begin and end. */
static GstFlowReturn follow_meta(SpfTracker *self, GstBuffer *buffer, gboolean *ends)
{
    const GstStructure *fields = spf_buffer_get_fields(buffer);
    g_autoptr(SpfUtterance) named = fields ? spf_utterance_from_structure(fields) : NULL;
    if (named && self->current && g_strcmp0(named->key, self->current->key) != 0) {
        const GstFlowReturn flow = spf_tracker_close(self);
        if (flow != GST_FLOW_OK)
            return flow;
    }
    if (!self->current) {
        self->current = named ? g_steal_pointer(&named) : spf_utterance_new(NULL, NULL);
        /* Whatever stands between the meta's author and us may have changed the length. */
        self->current->length = -1;
    }
    if (fields)
        gst_structure_get_boolean(fields, "ends", ends);
    return GST_FLOW_OK;
}

static GstFlowReturn open_for(SpfTracker *self, GstBuffer *buffer, gboolean *ends)
{
    if (!self->format.rate_n)
        return spf_post_failure(self->element, SPF_ERROR_FORMAT,
                                "data came without caps; put decodebin, or caps such as "
                                "audio/x-raw,format=S16LE,rate=16000,channels=1, in front");
    if (self->in_corpus && !self->current)
        return spf_post_failure(self->element, SPF_ERROR_FORMAT,
                                "data came after the end of its utterance; an element upstream "
                                "changes the length without saying so");
    const GstFlowReturn flow = self->announced ? GST_FLOW_OK : follow_meta(self, buffer, ends);
    if (flow != GST_FLOW_OK || self->opened)
        return flow;

    const gsize size = gst_buffer_get_size(buffer), unit = spf_format_unit_size(&self->format);
    if (*ends)
        spf_utterance_set_length(self->current, &self->format, (gint64)(size / unit));
    else
        *ends =
            spf_utterance_length_in(self->current, &self->format) * (gint64)unit == (gint64)size;
    self->opened = TRUE;
    return self->funcs->open(self->owner, buffer, *ends);
}

/* Files and sockets cut their bytes anywhere. Returns the units that are now complete, or NULL. */
static GstBuffer *whole_units(SpfTracker *self, GstBuffer *buffer)
{
    if (self->remainder)
        buffer = gst_buffer_append(g_steal_pointer(&self->remainder), buffer);
    const gsize size = gst_buffer_get_size(buffer);
    const gsize whole = size - size % spf_format_unit_size(&self->format);
    if (whole < size) {
        self->remainder = gst_buffer_copy_region(
            buffer, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_DEEP, whole, size - whole);
        buffer = gst_buffer_make_writable(buffer);
        gst_buffer_set_size(buffer, (gssize)whole);
    }
    if (!whole)
        gst_clear_buffer(&buffer);
    return buffer;
}

GstFlowReturn spf_tracker_buffer(SpfTracker *self, GstBuffer *buffer)
{
    gboolean ends = FALSE;
    GstFlowReturn flow = self->discarding ? GST_FLOW_OK : open_for(self, buffer, &ends);
    if (self->discarding || flow != GST_FLOW_OK) {
        gst_buffer_unref(buffer);
        return flow;
    }
    flow = pass_on(self, whole_units(self, buffer), ends);
    if (ends)
        spf_tracker_flush(self);
    return flow;
}
