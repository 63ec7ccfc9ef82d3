#include "gst/engine/blockcache.h"

#include <string.h>

typedef struct {
    SpfBlockKey key;
    guint8 samples[];
} Block;

struct SpfBlockCache {
    GMutex lock;
    GHashTable *blocks; /* a set; each begins with its key */
    gint64 room;
};

static guint hash_key(gconstpointer data)
{
    const SpfBlockKey *key = data;
    return key->clip * 2654435761u + (guint)key->index + (guint)key->rate;
}

static gboolean equal_keys(gconstpointer left, gconstpointer right)
{
    const SpfBlockKey *a = left, *b = right;
    return a->clip == b->clip && a->rate == b->rate && a->index == b->index;
}

SpfBlockCache *spf_block_cache_new(gint64 max_bytes)
{
    SpfBlockCache *self = g_new(SpfBlockCache, 1);
    g_mutex_init(&self->lock);
    self->blocks = g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
    self->room = max_bytes;
    return self;
}

void spf_block_cache_free(SpfBlockCache *self)
{
    g_hash_table_unref(self->blocks);
    g_mutex_clear(&self->lock);
    g_free(self);
}

gint64 spf_block_cache_room(SpfBlockCache *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->room;
}

const guint8 *spf_block_cache_find(SpfBlockCache *self, SpfBlockKey key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    const Block *block = g_hash_table_lookup(self->blocks, &key);
    return block ? block->samples : NULL;
}

void spf_block_cache_add(SpfBlockCache *self, SpfBlockKey key, const void *samples, gsize size)
{
    const gint64 bytes = (gint64)(sizeof(Block) + size);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (bytes > self->room || g_hash_table_contains(self->blocks, &key))
        return;
    Block *block = g_try_malloc(bytes);
    if (!block)
        return;
    block->key = key;
    memcpy(block->samples, samples, size);
    g_hash_table_add(self->blocks, block);
    self->room -= bytes;
}
