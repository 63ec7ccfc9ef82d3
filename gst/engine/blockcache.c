#include "gst/engine/blockcache.h"

#include <string.h>

/* Counted, so that it can be copied from without the lock. */
typedef struct {
    SpfBlockKey key;
    GList link;
    gint64 bytes;
    float samples[];
} Block;

struct SpfBlockCache {
    GMutex lock;
    GHashTable *blocks; /* by their keys */
    GQueue by_use;      /* the latest first */
    gint64 bytes, max_bytes;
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

static void release(gpointer block)
{
    g_atomic_rc_box_release_full(block, NULL);
}

SpfBlockCache *spf_block_cache_new(gint64 max_bytes)
{
    SpfBlockCache *self = g_new0(SpfBlockCache, 1);
    g_mutex_init(&self->lock);
    self->blocks = g_hash_table_new_full(hash_key, equal_keys, NULL, release);
    self->max_bytes = max_bytes;
    return self;
}

void spf_block_cache_free(SpfBlockCache *self)
{
    g_hash_table_unref(self->blocks);
    g_mutex_clear(&self->lock);
    g_free(self);
}

gboolean spf_block_cache_has(SpfBlockCache *self, SpfBlockKey key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return g_hash_table_contains(self->blocks, &key);
}

gboolean spf_block_cache_read(SpfBlockCache *self, SpfBlockKey key, gint64 first, gint64 count,
                              float *samples)
{
    g_mutex_lock(&self->lock);
    Block *block = g_hash_table_lookup(self->blocks, &key);
    if (block) {
        g_atomic_rc_box_acquire(block);
        g_queue_unlink(&self->by_use, &block->link);
        g_queue_push_head_link(&self->by_use, &block->link);
    }
    g_mutex_unlock(&self->lock);
    if (!block)
        return FALSE;
    memcpy(samples, block->samples + first, sizeof(float) * count);
    release(block);
    return TRUE;
}

void spf_block_cache_add(SpfBlockCache *self, SpfBlockKey key, const float *samples, gint64 count)
{
    const gint64 bytes = (gint64)(sizeof(Block) + sizeof(float) * count);
    if (bytes > self->max_bytes)
        return;
    Block *block = g_atomic_rc_box_alloc(bytes);
    *block = (Block){.key = key, .link = {.data = block}, .bytes = bytes};
    memcpy(block->samples, samples, sizeof(float) * count);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (g_hash_table_contains(self->blocks, &key)) {
        release(block);
        return;
    }
    while (self->bytes + bytes > self->max_bytes) {
        const Block *oldest = g_queue_pop_tail_link(&self->by_use)->data;
        self->bytes -= oldest->bytes;
        g_hash_table_remove(self->blocks, &oldest->key);
    }
    g_hash_table_insert(self->blocks, &block->key, block);
    g_queue_push_head_link(&self->by_use, &block->link);
    self->bytes += bytes;
}
