/* Blocks of the samples of many clips, up to a number of bytes. Those that were used longest ago
 * make room. Any number of threads may use it at once. */
#pragma once

#include <glib.h>

#define SPF_BLOCK_SAMPLES 8192

typedef struct {
    guint clip;
    int rate;
    gint64 index;
} SpfBlockKey;

typedef struct SpfBlockCache SpfBlockCache;

SpfBlockCache *spf_block_cache_new(gint64 max_bytes);
void spf_block_cache_free(SpfBlockCache *cache);

gboolean spf_block_cache_has(SpfBlockCache *cache, SpfBlockKey key);
/* Copies a part of a block, or returns FALSE if the block is not there. */
gboolean spf_block_cache_read(SpfBlockCache *cache, SpfBlockKey key, gint64 first, gint64 count,
                              float *samples);
void spf_block_cache_add(SpfBlockCache *cache, SpfBlockKey key, const float *samples, gint64 count);
