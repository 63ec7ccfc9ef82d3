/* Keeps the library usable in a forked child.
 *
 * A child has only the thread that called fork(). If another thread held one of GLib's global locks
 * at that moment, the child would wait for it for ever. So a thread holds a guard while it works
 * for a call of speechfeat.h, and again while it ends, and fork() waits until no other thread holds
 * one. Elements in a host's own pipeline take no guard, and never delay its fork(). */
#pragma once

#include <glib.h>

/* Guards nest:  g_auto(SpfForkGuard) guard = spf_fork_guard(); */
typedef gboolean SpfForkGuard;
SpfForkGuard spf_fork_guard(void);
void spf_fork_unguard(SpfForkGuard guard);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(SpfForkGuard, spf_fork_unguard, FALSE)

gboolean spf_fork_is_guarded(void);

/* Put these around a wait that uses nothing of GLib, so that fork() need not wait with it. They do
 * nothing on a thread without a guard. */
void spf_fork_allow(void);
void spf_fork_forbid(void);

/* Lets a waiting fork() go first. Long work calls this between utterances, with no lock held. */
void spf_fork_yield(void);

/* One more in a child than in its parent. An object with threads notes it when it starts them. */
guint spf_fork_generation(void);
