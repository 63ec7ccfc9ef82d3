#include "gst/system/fork.h"

#include <pthread.h>
#include <time.h>

/* A thread that keeps its guard for longer, within one utterance, is in a long kernel or waits for
 * a device or another project's element. It may never end. */
#define LONGEST_WAIT_SECONDS 2

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int working; /* threads that hold a guard and have not allowed a fork */
    int forking; /* threads that wait to fork */
    guint generation;
    pthread_key_t ending; /* has a value on a thread that holds a guard while it ends */
    gboolean has_key;
} state = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static _Thread_local int depth;

static void before_fork(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LONGEST_WAIT_SECONDS;

    const int own = depth > 0;
    pthread_mutex_lock(&state.lock);
    state.forking++;
    while (state.working > own)
        if (pthread_cond_timedwait(&state.changed, &state.lock, &deadline) != 0)
            break;
}

static void in_parent(void)
{
    state.forking--;
    pthread_cond_broadcast(&state.changed);
    pthread_mutex_unlock(&state.lock);
}

static void in_child(void)
{
    state.working = depth > 0;
    state.forking = 0;
    state.generation++;
    state.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pthread_mutex_unlock(&state.lock);
}

/* Before 2.76, GLib takes a global lock in the destructor of a key, when a thread that has used it
 * ends. Python's join() returns before that, and a DataLoader forks next. So a thread takes a guard
 * where C++ destroys thread_local objects, which comes before the keys. It lets go in the second
 * round of the keys' destructors. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *data, void *library)
    __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void begin_ending(void *unused)
{
    if (pthread_setspecific(state.ending, GINT_TO_POINTER(1)) == 0 && depth++ == 0)
        spf_fork_forbid();
}

static void go_on_ending(void *round)
{
    if (round == GINT_TO_POINTER(1))
        pthread_setspecific(state.ending, GINT_TO_POINTER(2));
    else
        spf_fork_unguard(TRUE);
}

static void guard_ending(void)
{
    static _Thread_local gboolean is_arranged;
    if (!is_arranged && state.has_key && __cxa_thread_atexit_impl)
        __cxa_thread_atexit_impl(begin_ending, NULL, &state);
    is_arranged = TRUE;
}

static void install_handlers(void)
{
    state.has_key = pthread_key_create(&state.ending, go_on_ending) == 0;
    pthread_atfork(before_fork, in_parent, in_child);
}

guint spf_fork_generation(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    return state.generation;
}

SpfForkGuard spf_fork_guard(void)
{
    if (depth++ > 0)
        return TRUE;
    spf_fork_generation();
    guard_ending();
    pthread_mutex_lock(&state.lock);
    while (state.forking)
        pthread_cond_wait(&state.changed, &state.lock);
    state.working++;
    pthread_mutex_unlock(&state.lock);
    return TRUE;
}

void spf_fork_unguard(SpfForkGuard guard)
{
    if (depth == 1)
        spf_fork_allow();
    depth--;
}

gboolean spf_fork_is_guarded(void)
{
    return depth > 0;
}

void spf_fork_allow(void)
{
    if (!depth)
        return;
    pthread_mutex_lock(&state.lock);
    state.working--;
    if (state.forking)
        pthread_cond_broadcast(&state.changed);
    pthread_mutex_unlock(&state.lock);
}

void spf_fork_yield(void)
{
    if (!depth)
        return;
    pthread_mutex_lock(&state.lock);
    if (state.forking) {
        state.working--;
        pthread_cond_broadcast(&state.changed);
        while (state.forking)
            pthread_cond_wait(&state.changed, &state.lock);
        state.working++;
    }
    pthread_mutex_unlock(&state.lock);
}

/* This does not wait for a pending fork(), which may itself wait for a thread that waits for us. */
void spf_fork_forbid(void)
{
    if (!depth)
        return;
    pthread_mutex_lock(&state.lock);
    state.working++;
    pthread_mutex_unlock(&state.lock);
}
