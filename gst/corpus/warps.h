/* A data directory's factors for vocal tract length normalisation: spk2warp, or else utt2warp. */
#pragma once

#include "gst/corpus/catalogue.h"
#include "gst/corpus/listoptions.h"

/* The catalogue must have its speakers. `directory` is NULL for a corpus that is not in one. An
 * entry that the file has no factor for gets a fault. */
gboolean spf_warps_read(SpfCatalogue *catalogue, const char *directory, SpfWarpPolicy policy,
                        GError **error);
