/* Large buffers are runs of pages. Idle runs are split to fit and joined to their neighbours, so
 * that buffers of any sizes can follow each other in pages that are mapped, and often in cache. */
#include "gst/engine/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define RECYCLE_FROM G_MAXSIZE /* so that the sanitizer sees every buffer's true bounds */
#else
#define RECYCLE_FROM ((gsize)32 << 10)
#endif
#define MAX_IDLE_BYTES ((gsize)24 << 20)

typedef struct {
    GList link;
    gsize capacity;
    char *data;
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GQueue idle; /* the most recently used first, which is the likeliest to be in a cache */
static gsize idle_bytes, reserved_bytes;

static void unlock_blocks(void)
{
    pthread_mutex_unlock(&lock);
}

/* A thread that is not in the child may have been changing the list. */
static void forget_blocks_if_locked(void)
{
    if (pthread_mutex_trylock(&lock) != 0) {
        idle = (GQueue)G_QUEUE_INIT;
        idle_bytes = 0;
    }
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_blocks_if_locked);
}

static void lock_blocks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
}

static gsize whole_pages(gsize size)
{
    const gsize page = getpagesize();
    return (size + page - 1) / page * page;
}

static Block *new_block(gpointer data, gsize capacity)
{
    Block *block = g_new(Block, 1);
    *block = (Block){.link = {.data = block}, .capacity = capacity, .data = data};
    return block;
}

/* Under the lock. Takes so many bytes, or all, from the end of an idle block. */
static Block *take_part(Block *block, gsize capacity)
{
    idle_bytes -= MIN(capacity, block->capacity);
    if (capacity >= block->capacity) {
        g_queue_unlink(&idle, &block->link);
        return block;
    }
    block->capacity -= capacity;
    return new_block(block->data + block->capacity, capacity);
}

static Block *take_block(gsize capacity)
{
    lock_blocks();
    Block *best = NULL;
    for (GList *link = idle.head; link; link = link->next) {
        Block *other = link->data;
        if (other->capacity >= capacity && (!best || other->capacity < best->capacity))
            best = other;
    }
    Block *block = best ? take_part(best, capacity) : NULL;
    unlock_blocks();
    return block;
}

/* Under the lock. */
static void absorb_neighbours(Block *block)
{
    for (GList *link = idle.head, *next; link; link = next) {
        Block *other = link->data;
        next = link->next;
        if (other->data + other->capacity != block->data &&
            block->data + block->capacity != other->data)
            continue;
        block->data = MIN(block->data, other->data);
        block->capacity += other->capacity;
        g_queue_unlink(&idle, link);
        g_free(other);
    }
}

static void return_block(gpointer data)
{
    Block *block = data;
    GQueue surplus = G_QUEUE_INIT;
    lock_blocks();
    idle_bytes += block->capacity;
    absorb_neighbours(block);
    g_queue_push_head_link(&idle, &block->link);
    for (const gsize most = MAX_IDLE_BYTES + reserved_bytes; idle_bytes > most;)
        g_queue_push_head_link(&surplus,
                               &take_part(idle.tail->data, whole_pages(idle_bytes - most))->link);
    unlock_blocks();

    for (GList *link; (link = g_queue_pop_head_link(&surplus)); g_free(block)) {
        block = link->data;
        munmap(block->data, block->capacity);
    }
}

void spf_buffers_reserve(gssize bytes)
{
    lock_blocks();
    reserved_bytes += bytes;
    unlock_blocks();
}

GstBuffer *spf_buffer_new_exact(gsize size, gpointer *data, GError **error)
{
    *data = spf_allocate(size, "a buffer", error);
    if (!*data)
        return NULL;
    return gst_buffer_new_wrapped_full(0, *data, MAX(size, 1), 0, size, *data, g_free);
}

GstBuffer *spf_buffer_new(gsize size, gpointer *data, GError **error)
{
    if (size < RECYCLE_FROM)
        return spf_buffer_new_exact(size, data, error);

    const gsize capacity = whole_pages(size);
    Block *block = take_block(capacity);
    if (!block) {
        /* One call that maps every page is cheaper than a fault for each. */
        gpointer pages = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (pages == MAP_FAILED) {
            spf_throw_out_of_memory(error, "a buffer", size);
            return NULL;
        }
        block = new_block(pages, capacity);
    }
    *data = block->data;
    return gst_buffer_new_wrapped_full(0, block->data, block->capacity, 0, size, block,
                                       return_block);
}

gboolean spf_buffer_map(GstBuffer *buffer, GstMapInfo *map, GstMapFlags flags, GError **error)
{
    if (!gst_buffer_map(buffer, map, flags))
        return spf_throw(error, SPF_ERROR_FAILED, "cannot map a buffer");
    return TRUE;
}

gboolean spf_buffer_append_to(GstBuffer *buffer, SpfBytes *bytes, const char *what, GError **error)
{
    GstMapInfo map;
    if (!spf_buffer_map(buffer, &map, GST_MAP_READ, error))
        return FALSE;
    const gboolean ok = spf_bytes_append(bytes, map.data, map.size, what, error);
    gst_buffer_unmap(buffer, &map);
    return ok;
}

gboolean spf_buffer_can_overwrite(GstBuffer *buffer)
{
    /* To GStreamer, memory with one owner is writable even if it is read-only. */
    for (guint i = 0; i < gst_buffer_n_memory(buffer); i++)
        if (GST_MEMORY_IS_READONLY(gst_buffer_peek_memory(buffer, i)))
            return FALSE;
    return gst_buffer_is_writable(buffer) && gst_buffer_is_all_memory_writable(buffer);
}

GstBuffer *spf_buffers_join(GstBufferList *buffers, GError **error)
{
    const guint count = gst_buffer_list_length(buffers);
    if (count == 1)
        return gst_buffer_ref(gst_buffer_list_get(buffers, 0));

    gpointer data;
    g_autoptr(GstBuffer) all =
        spf_buffer_new_exact(gst_buffer_list_calculate_size(buffers), &data, error);
    for (guint i = 0; all && i < count; i++) {
        GstMapInfo map;
        if (!spf_buffer_map(gst_buffer_list_get(buffers, i), &map, GST_MAP_READ, error))
            return NULL;
        if (map.size)
            data = mempcpy(data, map.data, map.size);
        gst_buffer_unmap(gst_buffer_list_get(buffers, i), &map);
    }
    return g_steal_pointer(&all);
}
