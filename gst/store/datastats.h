/* The CMVN statistics of a data directory. They are summed from the stored matrices, row after row
 * as compute-cmvn-stats does it, so they have its bytes even where the features are compressed. */
#pragma once

#include "gst/store/datarows.h"
#include "gst/store/storage.h"

/* Writes the archive, and gives each speaker's "LOCATION:OFFSET" to `scp`. */
gboolean spf_data_stats_write(const SpfDataRows *rows, SpfStorage *storage, SpfOutput *archive,
                              const char *location, SpfKeyed *scp, GError **error);
