#include "gst/system/cancel.h"

#include "gst/system/fork.h"

#include <sys/eventfd.h>
#include <unistd.h>

void spf_cancel_init(SpfCancel *self)
{
    *self = (SpfCancel){.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                        .generation = spf_fork_generation()};
}

void spf_cancel_clear(SpfCancel *self)
{
    if (self->fd >= 0)
        close(g_steal_fd(&self->fd));
}

/* A forked child shares the descriptor with its parent, and must not wake the parent's threads. */
static gboolean owns_descriptor(const SpfCancel *self)
{
    return self->fd >= 0 && self->generation == spf_fork_generation();
}

void spf_cancel(SpfCancel *self)
{
    g_atomic_int_set(&self->cancelled, TRUE);
    if (owns_descriptor(self))
        eventfd_write(self->fd, 1);
}

void spf_cancel_reset(SpfCancel *self)
{
    if (owns_descriptor(self))
        eventfd_read(self->fd, &(eventfd_t){0});
    g_atomic_int_set(&self->cancelled, FALSE);
}

gboolean spf_is_cancelled(const SpfCancel *self)
{
    return self && g_atomic_int_get(&self->cancelled);
}
