/* The base class of the elements that read a corpus. A subclass gives only its options and its pad
 * template. This class runs the reading on its pad's task, and tells where it resumes and how far
 * it has come. */
#pragma once

#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/engine/corpus.h"

G_BEGIN_DECLS

#define SPF_TYPE_SOURCE (spf_source_get_type())
G_DECLARE_DERIVABLE_TYPE(SpfSource, spf_source, SPF, SOURCE, GstElement)

struct _SpfSourceClass {
    GstElementClass parent;
};

/* The corpus of the source that feeds a pad; NULL unless that is one of ours, and is running. */
SpfCorpus *spf_source_ref_upstream_corpus(GstPad *sink_pad);

G_END_DECLS
