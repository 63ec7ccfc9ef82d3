/* A command has no header to look at, so its length is only known by running it. Its output then
 * waits here, in one temporary file, for the reading that follows. Safe across threads. */
#pragma once

#include <glib.h>

typedef struct SpfStash SpfStash;

SpfStash *spf_stash_new(void);
void spf_stash_free(SpfStash *stash);

/* Copies the first `size` bytes of `fd`, if there is room. `command` must outlive the stash. */
void spf_stash_keep(SpfStash *stash, const char *command, int fd, gint64 size);
/* Returns a descriptor in which the command's output lies from `offset` to `end`, or -1 if it is
 * not here. With `forget` it is not found again, because a command may draw anew in each epoch. */
int spf_stash_find(SpfStash *stash, const char *command, gboolean forget, gint64 *offset,
                   gint64 *end);
