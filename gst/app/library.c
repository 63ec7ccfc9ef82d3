/* Initialising the library, and the meta of buffers. */
#include "gst/app/speechfeat.h"

#include "gst/app/marker.h"
#include "gst/base/protocol.h"
#include "gst/elements/elements.h"

const char *speechfeat_version(void)
{
    return SPF_VERSION;
}

gboolean speechfeat_register(GstPlugin *plugin)
{
    return spf_register_elements(plugin);
}

gboolean speechfeat_init(GError **error)
{
    static GMutex lock;
    static gboolean registered;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (registered)
        return TRUE;
    if (!gst_init_check(NULL, NULL, error))
        return FALSE;
    g_type_ensure(spf_marker_get_type());
    registered = spf_register_elements(NULL);
    if (!registered)
        g_set_error(error, GST_CORE_ERROR, GST_CORE_ERROR_FAILED,
                    "cannot register speechfeat's elements");
    return registered;
}

gboolean speechfeat_caps_parse(const GstCaps *caps, int *dim, double *frame_rate)
{
    SpfFormat format;
    if (!caps || !gst_caps_is_fixed(caps) ||
        !spf_format_from_structure(&format, gst_caps_get_structure(caps, 0)) || !format.dim)
        return FALSE;
    if (dim)
        *dim = format.dim;
    if (frame_rate)
        *frame_rate = (double)format.rate_n / format.rate_d;
    return TRUE;
}

const char *speechfeat_buffer_get_key(GstBuffer *buffer)
{
    const GstStructure *fields = spf_buffer_get_fields(buffer);
    return fields ? gst_structure_get_string(fields, "key") : NULL;
}

const char *speechfeat_buffer_get_speaker(GstBuffer *buffer)
{
    const GstStructure *fields = spf_buffer_get_fields(buffer);
    const char *speaker = fields ? gst_structure_get_string(fields, "speaker") : NULL;
    return speaker ? speaker : speechfeat_buffer_get_key(buffer);
}

const GValue *speechfeat_buffer_get_attribute(GstBuffer *buffer, const char *name)
{
    const GstStructure *fields = spf_buffer_get_fields(buffer);
    return fields ? gst_structure_get_value(fields, name) : NULL;
}

void speechfeat_buffer_get_factors(GstBuffer *buffer, double *tempo, double *speed, double *gain)
{
    const GstStructure *fields = spf_buffer_get_fields(buffer);
    const char *names[] = {"tempo", "speed", "gain"};
    double *factors[] = {tempo, speed, gain};
    for (guint i = 0; i < G_N_ELEMENTS(factors); i++)
        if (factors[i] && !(fields && gst_structure_get_double(fields, names[i], factors[i])))
            *factors[i] = 1;
}

gboolean speechfeat_buffer_ends_utterance(GstBuffer *buffer)
{
    return spf_fields_get_ends(spf_buffer_get_fields(buffer));
}

void speechfeat_buffer_set_utterance(GstBuffer *buffer, const char *key, const char *speaker,
                                     gint64 epoch, gboolean ends)
{
    g_return_if_fail(gst_buffer_is_writable(buffer));
    /* The plugin, which would do this, may not have been loaded yet. */
    spf_meta_register();
    g_autoptr(SpfUtterance) utterance = spf_utterance_new(key, speaker);
    utterance->epoch = epoch;
    spf_buffer_set_utterance(buffer, utterance, ends);
}
