/* The formats and lengths that were probed in a corpus, kept in the cache from one run to the next.
 */
#pragma once

#include "gst/engine/corpus.h"

typedef struct SpfShapeCache SpfShapeCache;

/* Changes with anything that an entry's shape depends on, its files included, which are not
 * opened. It is 0 for an entry that cannot be cached. */
guint64 spf_shape_identity(const SpfCorpus *corpus, guint number);

SpfShapeCache *spf_shape_cache_load(const SpfCorpus *corpus);
/* Saves it, if anything was added. */
void spf_shape_cache_close(SpfShapeCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfShapeCache, spf_shape_cache_close)

gboolean spf_shape_cache_find(const SpfShapeCache *cache, guint64 identity, SpfFormat *format,
                              gint64 *length);
void spf_shape_cache_add(SpfShapeCache *cache, guint64 identity, const SpfFormat *format,
                         gint64 length);
