#include "gst/engine/marks.h"

#define ATTRIBUTE "voice-marks"

static gpointer ref_marks(gpointer marks)
{
    return g_atomic_rc_box_acquire(marks);
}

static void clear_marks(gpointer marks)
{
    g_clear_pointer(&((SpfMarks *)marks)->values, g_bytes_unref);
}

void spf_marks_unref(gpointer marks)
{
    g_atomic_rc_box_release_full(marks, clear_marks);
}

static gpointer register_type(gpointer unused)
{
    return GSIZE_TO_POINTER(g_boxed_type_register_static("SpfMarks", ref_marks, spf_marks_unref));
}

static GType marks_type(void)
{
    static GOnce once = G_ONCE_INIT;
    return GPOINTER_TO_SIZE(g_once(&once, register_type, NULL));
}

SpfMarks *spf_marks_new(const SpfFormat *format, gint64 length)
{
    SpfMarks *self = g_atomic_rc_box_new(SpfMarks);
    *self = (SpfMarks){.rate_n = format->rate_n, .rate_d = format->rate_d, .length = length};
    return self;
}

SpfMarks *spf_marks_attach(SpfUtterance *utterance, const SpfFormat *format)
{
    SpfMarks *self = spf_marks_new(format, spf_utterance_length_in(utterance, format));
    gst_structure_set(spf_utterance_edit_attributes(utterance), ATTRIBUTE, marks_type(), self,
                      NULL);
    return self;
}

SpfMarks *spf_marks_of(const SpfUtterance *utterance)
{
    SpfMarks *self = NULL;
    if (utterance->attributes)
        gst_structure_get(utterance->attributes, ATTRIBUTE, marks_type(), &self, NULL);
    return self;
}

void spf_marks_detach(SpfUtterance *utterance)
{
    if (utterance->attributes)
        gst_structure_remove_field(utterance->attributes, ATTRIBUTE);
}

const char *spf_marks_key(const SpfUtterance *utterance)
{
    return utterance->key ? utterance->key : "stream";
}

void spf_marks_fill(SpfMarks *self, const guint8 *values, gsize count)
{
    g_atomic_pointer_set(&self->values, g_bytes_new(values, count));
}

GBytes *spf_marks_values(SpfMarks *self)
{
    return g_atomic_pointer_get(&self->values);
}
