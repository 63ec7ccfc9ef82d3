#include "gst/corpus/stash.h"

#include "gst/system/fork.h"
#include "gst/system/spool.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_BYTES ((gint64)4 << 30)

typedef struct {
    gint64 offset, size;
} Range;

/* A forked child shares the file, so no range is ever reused, and only its maker adds to it. */
struct SpfStash {
    GMutex lock;
    GHashTable *ranges; /* by command */
    SpfSpool spool;
    guint generation;
};

SpfStash *spf_stash_new(void)
{
    SpfStash *self = g_new(SpfStash, 1);
    *self = (SpfStash){.ranges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                       .spool = SPF_SPOOL_INIT};
    g_mutex_init(&self->lock);
    return self;
}

void spf_stash_free(SpfStash *self)
{
    g_hash_table_unref(self->ranges);
    spf_spool_clear(&self->spool);
    g_mutex_clear(&self->lock);
    g_free(self);
}

/* It takes at most half of what the disk had free. Returns a descriptor of the file, or -1. */
static int reserve(SpfStash *self, Range *range)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->spool.fd < 0)
        self->generation = spf_fork_generation();
    struct statvfs disk;
    if (self->generation != spf_fork_generation() || self->spool.end + range->size > MAX_BYTES ||
        !spf_spool_reserve(&self->spool, range->size, &range->offset, NULL) ||
        fstatvfs(self->spool.fd, &disk) != 0 ||
        disk.f_bavail * disk.f_frsize < (guint64)(self->spool.end + range->size))
        return -1;
    return self->spool.fd;
}

void spf_stash_keep(SpfStash *self, const char *command, int fd, gint64 size)
{
    Range range = {.size = size};
    const int file = reserve(self, &range);
    if (file < 0)
        return;
    for (off_t from = 0, to = range.offset; from < size;)
        if (copy_file_range(fd, &from, file, &to, size - from, 0) <= 0)
            return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    g_hash_table_insert(self->ranges, (gpointer)command, g_memdup2(&range, sizeof(range)));
}

int spf_stash_find(SpfStash *self, const char *command, gboolean forget, gint64 *offset,
                   gint64 *end)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    const Range *range = g_hash_table_lookup(self->ranges, command);
    const int fd = range ? fcntl(self->spool.fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        return -1;
    *offset = range->offset;
    *end = range->offset + range->size;
    if (forget)
        g_hash_table_remove(self->ranges, command);
    return fd;
}
