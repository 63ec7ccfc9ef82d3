#include "gst/engine/packing.h"

void spf_pack(GByteArray *bytes, const void *data, gsize size)
{
    g_byte_array_append(bytes, data, (guint)size);
}

void spf_unpack(const guint8 **cursor, void *data, gsize size)
{
    memcpy(data, *cursor, size);
    *cursor += size;
}

static void pack_string(GByteArray *bytes, const char *text)
{
    const gsize size = text ? strlen(text) + 1 : 0;
    spf_pack(bytes, &size, sizeof(size));
    spf_pack(bytes, text, size);
}

static char *unpack_string(const guint8 **cursor)
{
    gsize size;
    spf_unpack(cursor, &size, sizeof(size));
    char *text = g_memdup2(*cursor, size);
    *cursor += size;
    return text;
}

/* Whether a GValue of this type points to nothing, and so can be copied as it is. */
static gboolean is_number(GType type)
{
    const GType base = G_TYPE_FUNDAMENTAL(type);
    return (base >= G_TYPE_CHAR && base <= G_TYPE_DOUBLE) || base == GST_TYPE_FRACTION;
}

static gboolean pack_field(GQuark name, const GValue *value, gpointer bytes)
{
    const GType type = G_VALUE_TYPE(value);
    spf_pack(bytes, &name, sizeof(name));
    spf_pack(bytes, &type, sizeof(type));
    if (is_number(type))
        spf_pack(bytes, value->data, sizeof(value->data));
    else if (type == G_TYPE_STRING)
        pack_string(bytes, g_value_get_string(value));
    else if (type == GST_TYPE_SEGMENT && g_value_get_boxed(value))
        spf_pack(bytes, g_value_get_boxed(value), sizeof(GstSegment));
    else
        return FALSE;
    return TRUE;
}

static void unpack_field(const guint8 **cursor, GstStructure *structure)
{
    GQuark name;
    GType type;
    GValue value = G_VALUE_INIT;
    spf_unpack(cursor, &name, sizeof(name));
    spf_unpack(cursor, &type, sizeof(type));
    g_value_init(&value, type);
    if (is_number(type)) {
        spf_unpack(cursor, value.data, sizeof(value.data));
    } else if (type == G_TYPE_STRING) {
        g_value_take_string(&value, unpack_string(cursor));
    } else {
        GstSegment segment;
        spf_unpack(cursor, &segment, sizeof(segment));
        g_value_set_boxed(&value, &segment);
    }
    gst_structure_id_take_value(structure, name, &value);
}

gboolean spf_pack_structure(GByteArray *bytes, const GstStructure *structure)
{
    const GQuark name = structure ? gst_structure_get_name_id(structure) : 0;
    spf_pack(bytes, &name, sizeof(name));
    if (!structure)
        return TRUE;
    const int count = gst_structure_n_fields(structure);
    spf_pack(bytes, &count, sizeof(count));
    return gst_structure_foreach(structure, pack_field, bytes);
}

GstStructure *spf_unpack_structure(const guint8 **cursor)
{
    GQuark name;
    int count;
    spf_unpack(cursor, &name, sizeof(name));
    if (!name)
        return NULL;
    spf_unpack(cursor, &count, sizeof(count));
    GstStructure *structure = gst_structure_new_id_empty(name);
    for (int i = 0; i < count; i++)
        unpack_field(cursor, structure);
    return structure;
}

/* The struct goes first, as it is. What it points to follows. */
gboolean spf_pack_utterance(GByteArray *bytes, const SpfUtterance *utterance)
{
    spf_pack(bytes, utterance, sizeof(*utterance));
    pack_string(bytes, utterance->key);
    pack_string(bytes, utterance->speaker);
    pack_string(bytes, utterance->prefix);
    pack_string(bytes, utterance->origin);
    pack_string(bytes, utterance->skipped);
    return spf_pack_structure(bytes, utterance->attributes);
}

SpfUtterance *spf_unpack_utterance(const guint8 **cursor)
{
    SpfUtterance *utterance = spf_utterance_new(NULL, NULL);
    spf_unpack(cursor, utterance, sizeof(*utterance));
    utterance->key = unpack_string(cursor);
    utterance->speaker = unpack_string(cursor);
    utterance->prefix = unpack_string(cursor);
    utterance->origin = unpack_string(cursor);
    utterance->skipped = unpack_string(cursor);
    utterance->attributes = spf_unpack_structure(cursor);
    return utterance;
}
