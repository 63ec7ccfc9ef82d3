#include "gst/elements/elements.h"

#include "gst/engine/utterance.h"

#define DECLARE(name, stem) GType spf_##stem##_get_type(void);
SPF_ELEMENTS(DECLARE)

gboolean spf_register_elements(GstPlugin *plugin)
{
#define REGISTER(name, stem)                                                                       \
    &&gst_element_register(plugin, name, GST_RANK_NONE, spf_##stem##_get_type())
    spf_meta_register();
    return TRUE SPF_ELEMENTS(REGISTER);
}
