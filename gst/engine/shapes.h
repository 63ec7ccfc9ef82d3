/* The formats and lengths that were probed in a corpus of audio, kept in the cache from one run to
 * the next. */
#pragma once

#include "gst/engine/corpus.h"
#include "gst/engine/item.h"

typedef struct SpfShapeCache SpfShapeCache;

/* For the entries with these numbers. It looks at their files' status, and opens none. */
SpfShapeCache *spf_shape_cache_open(const SpfCorpus *corpus, const GArray *numbers,
                                    const SpfCancel *cancel);
/* Saves it, if anything was added. */
void spf_shape_cache_close(SpfShapeCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfShapeCache, spf_shape_cache_close)

gboolean spf_shape_cache_find(const SpfShapeCache *cache, guint number, SpfFormat *format,
                              gint64 *length);
/* Keeps the shape of an item that was probed, if it has one. */
void spf_shape_cache_add(SpfShapeCache *cache, guint number, const SpfItem *item);
