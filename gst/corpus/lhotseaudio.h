/* The audio that a lhotse manifest means: a span and channel of a recording, after its transforms.
 */
#pragma once

#include "gst/corpus/listing.h"

/* `span` is a cut or a supervision, or NULL for all of the recording. */
gboolean spf_lhotse_set_audio(SpfListing *listing, const SpfNode *recording, const SpfNode *span,
                              GError **error);
