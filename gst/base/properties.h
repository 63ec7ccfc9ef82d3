/* An element's options as its GObject properties, and its debug category. */
#pragma once

#include "gst/engine/settings.h"

#include <gst/gst.h>

/* Installs the properties of a final class. */
void spf_properties_install(gpointer object_class, const SpfOptionSet *set);

/* A copy of what the element's properties were set to. */
SpfValues *spf_properties_get_values(gpointer element);
/* The settings that follow from them, if they are valid and no file has to be read; else NULL. */
gpointer spf_properties_preview(gpointer element);
/* The settings for a run that is about to start. The files that they name are read now. */
gpointer spf_properties_start(gpointer element, GError **error);
/* A reference to those, until spf_properties_forget(). NULL then, and for others' elements. */
gpointer spf_properties_running(gpointer element);
void spf_properties_forget(gpointer element);
/* For the streaming thread. New settings if a live option has been set since the start or the last
 * call, and else NULL. If they would be invalid, it posts a warning and returns NULL. */
gpointer spf_properties_refresh(gpointer element);
/* Posts that warning, for settings that the element cannot take after all. */
void spf_properties_refuse(gpointer element, const GError *reason);
/* Has the element run with these settings, whatever its properties say. */
void spf_properties_adopt(gpointer element, gpointer settings);

gboolean spf_element_is_ours(gpointer element);
GstDebugCategory *spf_element_category(gpointer element);

#define spf_element_info(element, ...)                                                             \
    GST_CAT_INFO_OBJECT(spf_element_category(element), element, __VA_ARGS__)
#define spf_element_debug(element, ...)                                                            \
    GST_CAT_DEBUG_OBJECT(spf_element_category(element), element, __VA_ARGS__)
