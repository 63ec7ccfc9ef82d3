#include "gst/engine/utterance.h"

#include "gst/system/error.h"

/* Each resampler rounds by a sample or two, at the lower of its rates. */
#define RESAMPLING_SLACK_SECONDS 0.003

SpfUtterance *spf_utterance_new(const char *key, const char *speaker)
{
    SpfUtterance *self = g_atomic_rc_box_new(SpfUtterance);
    *self = (SpfUtterance){.key = g_strdup(key),
                           .speaker = g_strdup(speaker),
                           .length = -1,
                           .rate_d = 1,
                           .duration = -1};
    return self;
}

SpfUtterance *spf_utterance_copy(const SpfUtterance *utterance)
{
    SpfUtterance *self = g_atomic_rc_box_new(SpfUtterance);
    *self = *utterance;
    self->key = g_strdup(self->key);
    self->speaker = g_strdup(self->speaker);
    self->prefix = g_strdup(self->prefix);
    self->origin = g_strdup(self->origin);
    self->skipped = g_strdup(self->skipped);
    if (self->attributes)
        self->attributes = gst_structure_copy(self->attributes);
    return self;
}

SpfUtterance *spf_utterance_ref(SpfUtterance *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_utterance(gpointer data)
{
    SpfUtterance *self = data;
    g_free(self->key);
    g_free(self->speaker);
    g_free(self->prefix);
    g_free(self->origin);
    g_free(self->skipped);
    gst_clear_structure(&self->attributes);
}

void spf_utterance_unref(SpfUtterance *self)
{
    g_atomic_rc_box_release_full(self, clear_utterance);
}

gint64 spf_true_length(const SpfUtterance *self)
{
    gint64 length = -1;
    if (self->attributes)
        gst_structure_get_int64(self->attributes, "true-length", &length);
    return length;
}

void spf_set_true_length(SpfUtterance *self, gint64 length)
{
    gst_structure_set(spf_utterance_edit_attributes(self), "true-length", G_TYPE_INT64, length,
                      NULL);
}

void spf_forget_true_length(SpfUtterance *self)
{
    if (self->attributes)
        gst_structure_remove_field(self->attributes, "true-length");
}

void spf_utterance_set_length(SpfUtterance *self, const SpfFormat *format, gint64 length)
{
    const gint64 unpadded = spf_true_length(self);
    if (unpadded >= 0 && self->rate_n > 0) {
        const guint64 scaled =
            gst_util_uint64_scale_ceil(unpadded, (guint64)format->rate_n * self->rate_d,
                                       (guint64)format->rate_d * self->rate_n);
        spf_set_true_length(self, (gint64)scaled);
    }
    self->length = length;
    self->rate_n = format->rate_n;
    self->rate_d = format->rate_d;
}

gint64 spf_utterance_length_in(const SpfUtterance *self, const SpfFormat *format)
{
    return self->rate_n == format->rate_n && self->rate_d == format->rate_d ? self->length : -1;
}

gboolean spf_utterance_check_length(const SpfUtterance *self, const SpfFormat *format, gint64 count,
                                    gboolean is_resampled, GError **error)
{
    if (self->length < 0 || self->rate_n < 1 || spf_utterance_length_in(self, format) == count)
        return TRUE;
    const double rate = (double)format->rate_n / format->rate_d;
    const double expected = (double)self->length * self->rate_d / self->rate_n * rate;
    if (is_resampled && fabs((double)count - expected) <= RESAMPLING_SLACK_SECONDS * rate + 1)
        return TRUE;
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "%" G_GINT64_FORMAT
                     " %s arrived in place of %.0f; an element upstream drops data, "
                     "or holds it back",
                     count, format->dim ? "frames" : "samples", expected);
}

const char *spf_utterance_speaker(const SpfUtterance *self)
{
    if (self->speaker)
        return self->speaker;
    return self->key ? self->key : "";
}

const char *spf_utterance_get_text(const SpfUtterance *self, const char *name)
{
    return self->attributes ? gst_structure_get_string(self->attributes, name) : NULL;
}

GstStructure *spf_utterance_edit_attributes(SpfUtterance *self)
{
    if (!self->attributes)
        self->attributes = gst_structure_new_empty("attributes");
    return self->attributes;
}

void spf_utterance_multiply(SpfUtterance *self, const char *name, double factor)
{
    if (factor == 1)
        return;
    double product = 1;
    GstStructure *attributes = spf_utterance_edit_attributes(self);
    gst_structure_get_double(attributes, name, &product);
    gst_structure_set(attributes, name, G_TYPE_DOUBLE, product * factor, NULL);
}

double spf_utterance_note_window(SpfUtterance *self, const SpfFormat *format, gint64 first)
{
    double start = 0;
    GstStructure *attributes = spf_utterance_edit_attributes(self);
    gst_structure_get_double(attributes, "crop-start", &start);
    start += spf_format_seconds(format, first);
    gst_structure_set(attributes, "crop-start", G_TYPE_DOUBLE, start, NULL);
    return start;
}

void spf_utterance_rename_attribute(SpfUtterance *self, const char *name, const char *prefix)
{
    const GValue *value = self->attributes ? gst_structure_get_value(self->attributes, name) : NULL;
    if (!value)
        return;
    g_autofree char *renamed = g_strconcat(prefix, name, NULL);
    gst_structure_set_value(self->attributes, renamed, value);
    gst_structure_remove_field(self->attributes, name);
}

/* A GstStructure drops a string that is not UTF-8, so such names travel with C escapes. */
#define ESCAPED_NAMES "recording-escaped"

void spf_utterance_set_excerpt(SpfUtterance *self, const SpfExcerpt *excerpt)
{
    static const char *const names[] = {"cut-from", "recording", "start", "end",
                                        "recording-channel"};
    g_autoptr(SpfExcerpt) earlier = spf_utterance_dup_excerpt(self);
    for (guint i = 0; !earlier && i < G_N_ELEMENTS(names); i++)
        spf_utterance_rename_attribute(self, names[i], "list-");

    const gboolean escapes = !g_utf8_validate(excerpt->cut_from, -1, NULL) ||
                             !g_utf8_validate(excerpt->recording, -1, NULL);
    g_autofree char *cut_from = escapes ? g_strescape(excerpt->cut_from, NULL) : NULL;
    g_autofree char *recording = escapes ? g_strescape(excerpt->recording, NULL) : NULL;
    GstStructure *attributes = spf_utterance_edit_attributes(self);
    gst_structure_set(attributes, "cut-from", G_TYPE_STRING, escapes ? cut_from : excerpt->cut_from,
                      "recording", G_TYPE_STRING, escapes ? recording : excerpt->recording, "start",
                      G_TYPE_DOUBLE, excerpt->start, "end", G_TYPE_DOUBLE, excerpt->end, NULL);
    if (escapes)
        gst_structure_set(attributes, ESCAPED_NAMES, G_TYPE_BOOLEAN, TRUE, NULL);
    if (excerpt->channel >= 0)
        gst_structure_set(attributes, "recording-channel", G_TYPE_INT, excerpt->channel, NULL);
}

SpfExcerpt *spf_utterance_dup_excerpt(const SpfUtterance *self)
{
    const char *cut_from = spf_utterance_get_text(self, "cut-from");
    const char *recording = spf_utterance_get_text(self, "recording");
    SpfExcerpt excerpt = {.channel = -1};
    gboolean is_escaped = FALSE;
    if (!cut_from || !recording ||
        !gst_structure_get_double(self->attributes, "start", &excerpt.start) ||
        !gst_structure_get_double(self->attributes, "end", &excerpt.end))
        return NULL;
    gst_structure_get_int(self->attributes, "recording-channel", &excerpt.channel);
    gst_structure_get_boolean(self->attributes, ESCAPED_NAMES, &is_escaped);
    excerpt.cut_from = is_escaped ? g_strcompress(cut_from) : g_strdup(cut_from);
    excerpt.recording = is_escaped ? g_strcompress(recording) : g_strdup(recording);
    return g_memdup2(&excerpt, sizeof(excerpt));
}

void spf_utterance_blame(const SpfUtterance *self, GError **error)
{
    if (self->key)
        g_prefix_error(error, "utterance %s: ", self->key);
    if (self->origin)
        g_prefix_error(error, "%s: ", self->origin);
}

gboolean spf_utterance_skip(SpfUtterance *self, gboolean skip_faults, GError **fault)
{
    const gboolean skip = spf_fault_is_skipped(skip_faults, *fault);
    if (skip)
        self->skipped = g_utf8_make_valid((*fault)->message, -1);
    spf_utterance_blame(self, fault);
    return skip;
}
