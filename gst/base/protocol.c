#include "gst/base/protocol.h"

/* How the members travel. A field at its default is left out. */
static const struct Field {
    const char *name;
    GType type;
    gsize offset;
} fields[] = {
#define FIELD(name, type, member)                                                                  \
    {                                                                                              \
        name, type, G_STRUCT_OFFSET(SpfUtterance, member)                                          \
    }
    FIELD("key", G_TYPE_STRING, key),
    FIELD("speaker", G_TYPE_STRING, speaker),
    FIELD("prefix", G_TYPE_STRING, prefix),
    FIELD("origin", G_TYPE_STRING, origin),
    FIELD("skipped", G_TYPE_STRING, skipped),
    FIELD("epoch", G_TYPE_INT64, epoch),
    FIELD("length", G_TYPE_INT64, length),
    FIELD("rate-numerator", G_TYPE_INT, rate_n),
    FIELD("rate-denominator", G_TYPE_INT, rate_d),
    FIELD("duration", G_TYPE_DOUBLE, duration),
    FIELD("last-of-speaker", G_TYPE_BOOLEAN, last_of_speaker),
    FIELD("checkpoint", G_TYPE_INT64, checkpoint),
};

static const SpfUtterance defaults = {.length = -1, .rate_d = 1, .duration = -1};

#define FOR_EACH_FIELD(field)                                                                      \
    for (const struct Field *field = fields; (field) < fields + G_N_ELEMENTS(fields); (field)++)
#define MEMBER(type, utterance, field) G_STRUCT_MEMBER(type, utterance, (field)->offset)

#define META_NAME "SpeechfeatUtterance"
#define ENDS "ends"

/* A GstStructure drops a string that is not UTF-8, and Kaldi's keys are any bytes. Such strings
 * travel with C escapes, and a last field has a bit for each of them. */
#define ESCAPED "escaped"
#define BIT(field) (1u << ((field)-fields))

static void unescape(SpfUtterance *utterance, guint escaped)
{
    FOR_EACH_FIELD (field) {
        if (field->type != G_TYPE_STRING || !(escaped & BIT(field)))
            continue;
        g_autofree char *text = MEMBER(char *, utterance, field);
        MEMBER(char *, utterance, field) = text ? g_strcompress(text) : NULL;
    }
}

static void read_member(SpfUtterance *utterance, const struct Field *field, const GValue *value)
{
    if (field->type != G_VALUE_TYPE(value))
        return;
    if (field->type == G_TYPE_STRING)
        MEMBER(char *, utterance, field) = g_value_dup_string(value);
    else if (field->type == G_TYPE_DOUBLE)
        MEMBER(double, utterance, field) = g_value_get_double(value);
    else if (field->type == G_TYPE_INT64)
        MEMBER(gint64, utterance, field) = g_value_get_int64(value);
    else if (field->type == G_TYPE_INT)
        MEMBER(int, utterance, field) = g_value_get_int(value);
    else
        MEMBER(gboolean, utterance, field) = g_value_get_boolean(value);
}

static gboolean read_field(GQuark name, const GValue *value, gpointer utterance)
{
    const char *text = g_quark_to_string(name);
    FOR_EACH_FIELD (field) {
        if (g_str_equal(field->name, text)) {
            read_member(utterance, field, value);
            return TRUE;
        }
    }
    if (G_VALUE_TYPE(value) == G_TYPE_UINT && g_str_equal(text, ESCAPED))
        unescape(utterance, g_value_get_uint(value));
    else if (!g_str_equal(text, ENDS))
        gst_structure_id_set_value(spf_utterance_edit_attributes(utterance), name, value);
    return TRUE;
}

SpfUtterance *spf_utterance_from_structure(const GstStructure *structure)
{
    SpfUtterance *utterance = spf_utterance_new(NULL, NULL);
    gst_structure_foreach(structure, read_field, utterance);
    return utterance;
}

static gboolean copy_field(GQuark name, const GValue *value, gpointer structure)
{
    gst_structure_id_set_value(structure, name, value);
    return TRUE;
}

static void write_fields(const SpfUtterance *utterance, GstStructure *structure)
{
#define WRITE(member_type)                                                                         \
    if (MEMBER(member_type, utterance, field) != MEMBER(member_type, &defaults, field))            \
    gst_structure_set(structure, field->name, field->type, MEMBER(member_type, utterance, field),  \
                      NULL)

    guint escaped = 0;
    FOR_EACH_FIELD (field) {
        const char *text = field->type == G_TYPE_STRING ? MEMBER(char *, utterance, field) : NULL;
        if (text && !g_utf8_validate(text, -1, NULL)) {
            g_autofree char *ascii = g_strescape(text, NULL);
            gst_structure_set(structure, field->name, G_TYPE_STRING, ascii, NULL);
            escaped |= BIT(field);
        } else if (field->type == G_TYPE_STRING) {
            WRITE(char *);
        } else if (field->type == G_TYPE_DOUBLE) {
            WRITE(double);
        } else if (field->type == G_TYPE_INT64) {
            WRITE(gint64);
        } else {
            WRITE(int);
        }
    }
    if (utterance->attributes)
        gst_structure_foreach(utterance->attributes, copy_field, structure);
    if (escaped)
        gst_structure_set(structure, ESCAPED, G_TYPE_UINT, escaped, NULL);
}

GstEvent *spf_utterance_to_event(const SpfUtterance *utterance)
{
    GstStructure *structure = gst_structure_new_empty(SPF_EVENT_UTTERANCE);
    write_fields(utterance, structure);
    return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, structure);
}

GstEvent *spf_event_new(const char *name, const char *field, ...)
{
    va_list arguments;
    va_start(arguments, field);
    GstStructure *structure = gst_structure_new_valist(name, field, arguments);
    va_end(arguments);
    return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, structure);
}

GstEvent *spf_incomplete_event_new(const char *reason, gboolean failed)
{
    g_autofree char *valid = g_utf8_make_valid(reason, -1);
    return spf_event_new(SPF_EVENT_INCOMPLETE, "reason", G_TYPE_STRING, valid, "failed",
                         G_TYPE_BOOLEAN, failed, NULL);
}

GstEvent *spf_corpus_end_event_new(gint64 count)
{
    return spf_event_new(SPF_EVENT_CORPUS_END, "count", G_TYPE_INT64, count, NULL);
}

gint64 spf_corpus_end_get_count(GstEvent *event)
{
    gint64 count = -1;
    gst_structure_get_int64(gst_event_get_structure(event), "count", &count);
    return count;
}

GstEvent *spf_segment_event_new(const GstSegment *segment, guint32 seqnum)
{
    GstEvent *event = gst_event_new_segment(segment);
    if (seqnum != GST_SEQNUM_INVALID)
        gst_event_set_seqnum(event, seqnum);
    return event;
}

GstEvent *spf_hole_to_event(const SpfHole *hole)
{
    return spf_event_new(SPF_EVENT_HOLE, "offset", G_TYPE_UINT64, hole->offset, "duration",
                         G_TYPE_UINT64, hole->duration, "stream-time", G_TYPE_UINT64,
                         hole->stream_time, "lost", G_TYPE_UINT64, hole->lost, "filled",
                         G_TYPE_BOOLEAN, hole->filled, NULL);
}

static gboolean read_time(const GstStructure *structure, const char *name, GstClockTime *time)
{
    return gst_structure_get_uint64(structure, name, time) && *time <= SPF_MAX_TIME;
}

gboolean spf_hole_from_structure(SpfHole *hole, const GstStructure *structure)
{
    return read_time(structure, "offset", &hole->offset) &&
           read_time(structure, "duration", &hole->duration) &&
           read_time(structure, "stream-time", &hole->stream_time) &&
           read_time(structure, "lost", &hole->lost) &&
           gst_structure_get_boolean(structure, "filled", &hole->filled);
}

void spf_meta_register(void)
{
    static const char *no_tags[] = {NULL};
    if (!gst_meta_get_info(META_NAME))
        gst_meta_register_custom(META_NAME, no_tags, NULL, NULL, NULL);
}

void spf_buffer_set_utterance(GstBuffer *buffer, const SpfUtterance *utterance, gboolean ends)
{
    GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, META_NAME);
    /* A plain live stream has nothing to say, a hundred times a second. */
    if (!meta && !ends && !utterance->key && !utterance->speaker && !utterance->epoch &&
        !utterance->attributes)
        return;
    GstStructure *structure =
        gst_custom_meta_get_structure(meta ? meta : gst_buffer_add_custom_meta(buffer, META_NAME));
    gst_structure_remove_all_fields(structure);
    write_fields(utterance, structure);
    if (ends)
        gst_structure_set(structure, ENDS, G_TYPE_BOOLEAN, TRUE, NULL);
}

const GstStructure *spf_buffer_get_fields(GstBuffer *buffer)
{
    GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, META_NAME);
    return meta ? gst_custom_meta_get_structure(meta) : NULL;
}

gboolean spf_fields_get_ends(const GstStructure *structure)
{
    gboolean ends = FALSE;
    return structure && gst_structure_get_boolean(structure, ENDS, &ends) && ends;
}
