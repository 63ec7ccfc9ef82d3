#include "gst/system/coldtext.h"

#include "gst/system/file.h"

#include <sys/mman.h>

#define BLOCK_BYTES ((gsize)4 << 20)
#define BLOCKS_IN_MEMORY 4

typedef struct {
    char *data;
    gsize size, used;
} Block;

struct SpfColdText {
    GArray *blocks;
    int fd; /* -1 until it is needed */
    gint64 file_size;
    gboolean has_failed;
};

SpfColdText *spf_cold_text_new(void)
{
    SpfColdText *self = g_new(SpfColdText, 1);
    *self = (SpfColdText){.blocks = g_array_new(FALSE, FALSE, sizeof(Block)), .fd = -1};
    return self;
}

void spf_cold_text_free(SpfColdText *self)
{
    for (guint i = 0; i < self->blocks->len; i++) {
        const Block *block = &g_array_index(self->blocks, Block, i);
        munmap(block->data, block->size);
    }
    if (self->fd >= 0)
        close(self->fd);
    g_array_unref(self->blocks);
    g_free(self);
}

static gboolean move_to_file(SpfColdText *self, Block *block)
{
    if (self->fd < 0)
        self->fd = spf_open_temporary(NULL);
    if (self->fd < 0 || !spf_write_at(self->fd, block->data, block->used, self->file_size))
        return FALSE;
    /* In two steps, so that a file that cannot be mapped leaves the block as it is. */
    void *mapped = mmap(NULL, block->size, PROT_READ, MAP_PRIVATE, self->fd, self->file_size);
    if (mapped == MAP_FAILED)
        return FALSE;
    if (mremap(mapped, block->size, block->size, MREMAP_MAYMOVE | MREMAP_FIXED, block->data) ==
        MAP_FAILED) {
        munmap(mapped, block->size);
        return FALSE;
    }
    self->file_size += (gint64)block->size;
    block->used = block->size;
    return TRUE;
}

static Block *last_block(const SpfColdText *self)
{
    return self->blocks->len ? &g_array_index(self->blocks, Block, self->blocks->len - 1) : NULL;
}

static Block *add_block(SpfColdText *self, gsize length)
{
    if (self->blocks->len > BLOCKS_IN_MEMORY && !self->has_failed)
        self->has_failed = !move_to_file(self, last_block(self));
    Block block = {.size = (length / BLOCK_BYTES + 1) * BLOCK_BYTES};
    block.data = mmap(NULL, block.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block.data == MAP_FAILED)
        return NULL;
    g_array_append_val(self->blocks, block);
    return last_block(self);
}

const char *spf_cold_text_add(SpfColdText *self, const char *text, gsize length)
{
    Block *block = last_block(self);
    if (!block || length >= block->size - block->used)
        block = add_block(self, length);
    if (!block)
        return NULL;
    char *copy = memcpy(block->data + block->used, text, length);
    copy[length] = '\0';
    block->used += length + 1;
    return copy;
}
