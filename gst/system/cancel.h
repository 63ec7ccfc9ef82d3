/* Lets one thread end another's wait for input at once. */
#pragma once

#include <glib.h>

typedef struct {
    int cancelled;
    int fd; /* readable once it is cancelled, for poll(); -1 if the process had none to spare */
    guint generation;
} SpfCancel;

void spf_cancel_init(SpfCancel *cancel);
void spf_cancel_clear(SpfCancel *cancel);

/* From any thread. */
void spf_cancel(SpfCancel *cancel);
/* Makes it usable again, while nothing waits on it. */
void spf_cancel_reset(SpfCancel *cancel);

/* `cancel` may be NULL. */
gboolean spf_is_cancelled(const SpfCancel *cancel);
