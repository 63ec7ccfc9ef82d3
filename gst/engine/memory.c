#include "gst/engine/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#if defined(__SANITIZE_ADDRESS__)
#define RECYCLE_FROM G_MAXSIZE /* so that the sanitizer sees every buffer's true bounds */
#else
#define RECYCLE_FROM ((gsize)32 << 10)
#endif
#define MAX_IDLE_BYTES ((gsize)24 << 20)

typedef struct {
    GList link;
    gsize capacity;
    gpointer data;
} Block;

static GMutex lock;
static GQueue idle; /* the most recently used first, which is the likeliest to be in a cache */
static gsize idle_bytes, reserved_bytes;

/* Four sizes to the octave. */
static gsize capacity_for(gsize size)
{
    const gsize step = (gsize)1 << (g_bit_storage(size - 1) - 3);
    return (size + step - 1) / step * step;
}

static Block *take_block(gsize capacity)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Block *best = NULL;
    for (GList *link = idle.head; link && !(best && best->capacity == capacity);
         link = link->next) {
        Block *block = link->data;
        if (block->capacity >= capacity && block->capacity <= capacity + capacity / 2 &&
            (!best || block->capacity < best->capacity))
            best = block;
    }
    if (best) {
        g_queue_unlink(&idle, &best->link);
        idle_bytes -= best->capacity;
    }
    return best;
}

static void return_block(gpointer data)
{
    Block *block = data;
    GQueue surplus = G_QUEUE_INIT;
    g_mutex_lock(&lock);
    g_queue_push_head_link(&idle, &block->link);
    for (idle_bytes += block->capacity; idle_bytes > MAX_IDLE_BYTES + reserved_bytes;
         idle_bytes -= block->capacity) {
        block = idle.tail->data;
        g_queue_push_head_link(&surplus, g_queue_pop_tail_link(&idle));
    }
    g_mutex_unlock(&lock);

    for (GList *link; (link = g_queue_pop_head_link(&surplus)); g_free(block)) {
        block = link->data;
        munmap(block->data, block->capacity);
    }
}

void spf_buffers_reserve(gssize bytes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    reserved_bytes += bytes;
}

GstBuffer *spf_buffer_new(gsize size, gpointer *data)
{
    if (size < RECYCLE_FROM) {
        *data = g_malloc(MAX(size, 1));
        return gst_buffer_new_wrapped_full(0, *data, MAX(size, 1), 0, size, *data, g_free);
    }

    const gsize capacity = capacity_for(size);
    Block *block = take_block(capacity);
    if (!block) {
        /* One call that maps every page is cheaper than a fault for each. */
        gpointer pages = mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (pages == MAP_FAILED)
            g_error("out of memory for a buffer of %" G_GSIZE_FORMAT " bytes", size);
        block = g_new(Block, 1);
        *block = (Block){{block}, capacity, pages};
    }
    *data = block->data;
    return gst_buffer_new_wrapped_full(0, block->data, size, 0, size, block, return_block);
}
