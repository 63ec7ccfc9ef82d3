/* The base class of the elements that store features. A subclass gives its options and its storage.
 * This class follows the utterance protocol, and decides when the output is complete. */
#pragma once

#include "gst/engine/writersettings.h"

#include <gst/base/gstbasesink.h>

G_BEGIN_DECLS

#define SPF_TYPE_WRITER (spf_writer_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfWriter, spf_writer, SPF, WRITER, GstBaseSink)

struct _SpfWriterClass {
    GstBaseSinkClass parent;
    /* Called at the start, with settings that have a location. */
    SpfStorage *(*make_storage)(gconstpointer settings, GError **error);
};

/* Sets up the metadata and the properties of a final class. */
void spf_writer_class_describe(gpointer class, const SpfOptionSet *options, const char *name,
                               const char *description);

G_END_DECLS
