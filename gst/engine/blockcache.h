/* Blocks of the samples of many clips, up to a number of bytes. Clips are drawn at random, so no
 * block is more likely to be wanted for having been used lately: those that come first stay, and a
 * full cache costs nothing. Any number of threads may use it at once. */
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

/* The bytes that are still free. */
gint64 spf_block_cache_room(SpfBlockCache *cache);
/* A block's samples, which last as long as the cache; or NULL. */
const guint8 *spf_block_cache_find(SpfBlockCache *cache, SpfBlockKey key);
/* Keeps a copy, if there is room. */
void spf_block_cache_add(SpfBlockCache *cache, SpfBlockKey key, const void *samples, gsize size);
