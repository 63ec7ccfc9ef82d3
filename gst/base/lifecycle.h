/* What an element does as its state changes. Its run lasts from PAUSED back to READY. */
#pragma once

#include <gst/gst.h>

typedef struct {
    /* Before its pads are active. It gets its settings from spf_properties_start(). */
    gboolean (*start)(gpointer element, GError **error);
    /* When they are no longer active, and also after a start that has failed. */
    void (*stop)(gpointer element);
} SpfLifeCycle;

/* The whole of an element's change_state(). It posts the error of a start that fails. */
GstStateChangeReturn spf_change_state(GstElement *element, GstStateChange transition,
                                      GstElementClass *parent_class,
                                      const SpfLifeCycle *life_cycle);
