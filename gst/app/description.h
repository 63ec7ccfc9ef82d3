/* Reads a line as gst-launch-1.0 spells it, with GStreamer's own parser. */
#pragma once

#include <gst/gst.h>

typedef struct {
    GstElement *bin;     /* NULL if the line is empty */
    GPtrArray *elements; /* the bin's, from first to last */
} SpfDescription;

/* Fails unless it is one row of elements. It must be cleared even then. */
gboolean spf_description_parse(SpfDescription *description, const char *text, GError **error);
void spf_description_clear(SpfDescription *description);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfDescription, spf_description_clear)
