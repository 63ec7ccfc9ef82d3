/* A loop whose steps run on the pool's workers. */
#pragma once

#include "gst/system/cancel.h"

typedef void (*SpfEachFunc)(gpointer data, guint index);

/* Calls `each` for every index below `count`, in any order. FALSE if it is cancelled. */
gboolean spf_parallel_for(guint count, int threads, const SpfCancel *cancel, SpfEachFunc each,
                          gpointer data);
