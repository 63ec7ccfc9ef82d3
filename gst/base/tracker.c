#include "gst/base/tracker.h"

#include "gst/base/foreign.h"
#include "gst/base/graph.h"
#include "gst/base/launcher.h"
#include "gst/base/messages.h"

static void forget_utterance(SpfTracker *self)
{
    if (self->current)
        self->has_keys = self->current->key != NULL;
    spf_tracker_forget_holes(self);
    g_clear_pointer(&self->current, spf_utterance_unref);
    gst_clear_buffer(&self->remainder);
    if (self->converter)
        spf_converter_reset(self->converter);
    self->opened = self->announced = self->discarding = FALSE;
    self->received = 0;
}

void spf_tracker_flush(SpfTracker *self)
{
    forget_utterance(self);
    g_clear_pointer(&self->lack, g_free);
    self->upstream_failed = FALSE;
}

void spf_tracker_reset(SpfTracker *self)
{
    spf_tracker_flush(self);
    g_clear_pointer(&self->converter, spf_converter_free);
    g_clear_pointer(&self->witness, spf_witness_free);
    *self = (SpfTracker){
        .element = self->element, .pad = self->pad, .funcs = self->funcs, .owner = self->owner};
}

/* Takes the reason, which may be NULL. */
static void note_lack(SpfTracker *self, char *reason)
{
    if (self->lack)
        g_free(reason);
    else
        self->lack = reason;
}

void spf_tracker_watch(SpfTracker *self)
{
    if (self->witness)
        spf_witness_update(self->witness);
    else
        self->witness = spf_witness_new(self->pad);
}

void spf_tracker_judge(SpfTracker *self)
{
    if (!self->witness)
        return;
    if (spf_witness_saw_failure(self->witness)) {
        self->upstream_failed = TRUE;
        note_lack(self, g_strdup("an element upstream has failed"));
    }
    if (self->in_corpus || self->format.dim)
        return;
    gboolean is_decoded;
    const GstClockTime duration = spf_foreign_duration(self->pad, &is_decoded);
    note_lack(self, spf_coverage_check(&self->coverage, &self->format, duration, is_decoded));
}

gboolean spf_tracker_pass_eos(const SpfTracker *self, GstPad *source_pad, GstEvent *eos,
                              GstFlowReturn flow, gboolean is_unlinked)
{
    /* No buffer follows that could carry these results upstream. */
    if (flow == GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self->element, flow);
    else if (is_unlinked && !spf_graph_is_branch(self->pad))
        GST_ELEMENT_FLOW_ERROR(self->element, GST_FLOW_NOT_LINKED);

    const gboolean failed = flow < GST_FLOW_EOS || self->upstream_failed;
    if (failed || self->lack || flow != GST_FLOW_OK)
        gst_pad_push_event(source_pad, spf_incomplete_event_new(
                                           self->lack ? self->lack : SPF_INTERRUPTED, failed));
    spf_launcher_confirm_playing(self->element);
    return gst_pad_push_event(source_pad, eos) || flow == GST_FLOW_OK;
}

static GstFlowReturn pass_on(SpfTracker *self, GstBuffer *buffer, gboolean ends)
{
    if (ends && self->remainder)
        spf_post_warning(self->element, "the input ends within a sample or row, which is dropped");
    return buffer || ends ? self->funcs->data(self->owner, buffer, ends) : GST_FLOW_OK;
}

static GstFlowReturn end_utterance(SpfTracker *self)
{
    GError *fault = NULL;
    if (self->announced && self->keeps_length)
        spf_utterance_check_length(self->current, &self->format, self->received, self->is_resampled,
                                   &fault);
    if (fault && self->in_corpus) {
        const GstFlowReturn flow =
            spf_report_fault(self->element, self->skip_faults, self->current, fault);
        return flow == GST_FLOW_OK ? self->funcs->skip(self->owner, self->current, self->opened)
                                   : flow;
    }
    if (fault) {
        note_lack(self, g_strdup(fault->message));
        g_error_free(fault);
    }
    const GstFlowReturn flow =
        self->opened ? spf_tracker_mend(self, TRUE) : self->funcs->open(self->owner, NULL, FALSE);
    return flow == GST_FLOW_OK ? pass_on(self, NULL, TRUE) : flow;
}

GstFlowReturn spf_tracker_close(SpfTracker *self)
{
    const GstFlowReturn flow = self->current ? end_utterance(self) : GST_FLOW_OK;
    forget_utterance(self);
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
        forget_utterance(self);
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

static gboolean has_ours_upstream(GstPad *pad)
{
    g_autoptr(GPtrArray) all = spf_graph_upstream(pad), foreign = spf_graph_foreign_upstream(pad);
    return all->len > foreign->len;
}

static GstFlowReturn set_caps(SpfTracker *self, GstEvent *event)
{
    GstCaps *caps;
    SpfFormat format;
    gst_event_parse_caps(event, &caps);
    g_clear_pointer(&self->converter, spf_converter_free);
    if (!spf_format_from_structure(&format, gst_caps_get_structure(caps, 0))) {
        self->converter = spf_converter_new(caps, &format);
        if (!self->converter)
            return GST_FLOW_NOT_NEGOTIATED;
    }
    const gboolean interrupts = self->opened && !spf_format_equal(&format, &self->format);
    const GstFlowReturn flow = interrupts ? spf_tracker_close(self) : GST_FLOW_OK;
    self->format = format;
    self->keeps_length = self->pad && spf_foreign_keep_length(self->pad, &self->is_resampled);
    self->follows_ours = self->keeps_length && !self->is_resampled &&
                         has_ours_upstream(self->pad) && !spf_foreign_may_drop(self->pad);
    if (self->witness)
        spf_witness_update(self->witness);
    return flow;
}

static GstFlowReturn set_segment(SpfTracker *self, GstEvent *event)
{
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    const gboolean may_go_on =
        self->opened && !self->in_corpus &&
        spf_utterance_length_in(self->current, &self->format) != self->received;
    if (spf_coverage_set_segment(&self->coverage, segment, gst_event_get_seqnum(event), may_go_on))
        return GST_FLOW_OK;
    if (!self->current)
        spf_tracker_forget_holes(self);
    /* An appsrc sends its first segment after the application's first event. */
    return self->opened || self->in_corpus ? spf_tracker_close(self) : GST_FLOW_OK;
}

GstFlowReturn spf_tracker_event(SpfTracker *self, GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    const GstStructure *fields = gst_event_get_structure(event);

    if (type == GST_EVENT_CAPS)
        return set_caps(self, event);
    if (type == GST_EVENT_SEGMENT)
        return set_segment(self, event);
    if (type == GST_EVENT_GAP)
        return spf_tracker_take_gap(self, event);
    if (type == GST_EVENT_STREAM_START) {
        /* A pad that is given an offset sends all its sticky events again. */
        const gboolean is_resent = gst_event_get_seqnum(event) == self->stream_seqnum;
        self->stream_seqnum = gst_event_get_seqnum(event);
        return is_resent ? GST_FLOW_OK : spf_tracker_close(self);
    }
    /* In a corpus, an utterance that EOS cuts off must not be closed as if it were whole. */
    if (type == GST_EVENT_SEGMENT_DONE || (type == GST_EVENT_EOS && !self->in_corpus))
        return spf_tracker_close(self);
    if (type != GST_EVENT_CUSTOM_DOWNSTREAM)
        return GST_FLOW_OK;

    if (gst_event_has_name(event, SPF_EVENT_UTTERANCE))
        return announce(self, fields);
    if (gst_event_has_name(event, SPF_EVENT_HOLE))
        return spf_tracker_take_hole(self, fields);
    if (gst_event_has_name(event, SPF_EVENT_UTTERANCE_END)) {
        if (self->current)
            gst_structure_get_double(fields, "duration", &self->current->duration);
        return spf_tracker_close(self);
    }
    if (gst_event_has_name(event, SPF_EVENT_CORPUS_START)) {
        self->in_corpus = TRUE;
        gst_structure_get_boolean(fields, "shard", &self->is_shard);
        gst_structure_get_boolean(fields, "splits-speakers", &self->splits_speakers);
        self->skip_faults = !g_strcmp0(gst_structure_get_string(fields, "on-error"), "skip");
    } else if (gst_event_has_name(event, SPF_EVENT_UTTERANCE_LENGTH) && self->current) {
        /* No more samples come that a hole could wait for. */
        const GstFlowReturn flow = spf_tracker_mend(self, TRUE);
        gst_structure_get_int64(fields, "length", &self->current->length);
        return flow;
    } else if (gst_event_has_name(event, SPF_EVENT_INCOMPLETE)) {
        gboolean failed = FALSE;
        gst_structure_get_boolean(fields, "failed", &failed);
        self->upstream_failed |= failed;
        note_lack(self, g_strdup(gst_structure_get_string(fields, "reason")));
    } else if (gst_event_has_name(event, SPF_EVENT_CORPUS_END)) {
        return spf_tracker_close(self);
    }
    return GST_FLOW_OK;
}

gboolean spf_tracker_consumes(GstEvent *event)
{
    static const char *const names[] = {SPF_EVENT_UTTERANCE,        SPF_EVENT_UTTERANCE_END,
                                        SPF_EVENT_UTTERANCE_LENGTH, SPF_EVENT_HOLE,
                                        SPF_EVENT_INCOMPLETE,       NULL};
    const GstStructure *fields = gst_event_get_structure(event);
    return fields && g_strv_contains(names, gst_structure_get_name(fields));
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
    *ends = spf_fields_get_ends(fields);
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
    /* Where the announced length is not checked, nothing downstream may count on it. */
    if (!*ends && self->pad && !self->keeps_length)
        self->current->length = -1;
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

/* After a seek, demuxers send whole blocks of PCM, and some parsers the rest of the file. Bytes
 * that continue a sample stay, or all later samples would be cut in the wrong place. */
static gboolean needs_clipping(const SpfTracker *self)
{
    return self->format.rate_n && !self->format.dim && !self->announced && !self->follows_ours &&
           !self->remainder;
}

GstFlowReturn spf_tracker_buffer(SpfTracker *self, GstBuffer *buffer)
{
    gboolean ends = FALSE;
    GstFlowReturn flow = GST_FLOW_OK;
    GError *error = NULL;
    if (self->converter && !(buffer = spf_converter_process(self->converter, buffer, &error)))
        return spf_post_error(self->element, error);
    if (needs_clipping(self) &&
        !(buffer = spf_coverage_clip(&self->coverage, &self->format, buffer)))
        return GST_FLOW_OK;
    if (spf_coverage_starts_over(&self->coverage, GST_BUFFER_PTS(buffer)) && self->opened)
        flow = spf_tracker_close(self);
    if (flow == GST_FLOW_OK)
        flow = spf_tracker_open_in_silence(self, GST_BUFFER_PTS(buffer));
    if (flow == GST_FLOW_OK && !self->discarding)
        flow = open_for(self, buffer, &ends);
    if (self->discarding || flow != GST_FLOW_OK) {
        gst_buffer_unref(buffer);
        return flow;
    }
    buffer = whole_units(self, buffer);
    if (buffer && (flow = spf_tracker_mend_before(self, &buffer)) != GST_FLOW_OK) {
        gst_buffer_unref(buffer);
        return flow;
    }
    const gint64 units =
        buffer ? (gint64)(gst_buffer_get_size(buffer) / spf_format_unit_size(&self->format)) : 0;
    self->received += units;
    self->coverage.seconds += spf_format_seconds(&self->format, units);
    flow = pass_on(self, buffer, ends);
    if (ends)
        forget_utterance(self);
    return flow == GST_FLOW_OK ? spf_tracker_mend(self, FALSE) : flow;
}
