/* Registers the elements. */
#pragma once

#include <gst/gst.h>

/* All of them, with a plugin or with none. Doing it again is harmless. */
gboolean spf_register_elements(GstPlugin *plugin);
