/* The categories of GST_DEBUG: spf-SUBSYSTEM and spf-ELEMENT. */
#pragma once

#include "gst/system/log.h"

#include <gst/gst.h>

/* Connects system/log.h to the subsystems' categories. It may be called again. */
void spf_debug_init(void);

/* The category of an element or operation with this name. */
GstDebugCategory *spf_debug_category(const char *name);
