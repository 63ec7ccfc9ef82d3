/* GLib's locks and reference counts are futexes and atomics in code that ThreadSanitizer has not
 * compiled, so it would call all that they order a race. These wrappers tell it of them. Each takes
 * the place of the library's function in the whole test program. */
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

#define WRAPPER __attribute__((visibility("default"), no_sanitize("thread")))
#define REAL(name)                                                                                 \
    static __typeof__(name) *real;                                                                 \
    if (!real)                                                                                     \
    real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

WRAPPER void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock);
    real(mutex);
    __tsan_acquire(mutex);
}

WRAPPER void g_mutex_unlock(GMutex *mutex)
{
    REAL(g_mutex_unlock);
    __tsan_release(mutex);
    real(mutex);
}

WRAPPER void g_cond_wait(GCond *condition, GMutex *mutex)
{
    REAL(g_cond_wait);
    __tsan_release(mutex);
    real(condition, mutex);
    __tsan_acquire(mutex);
}

WRAPPER gboolean g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 time)
{
    REAL(g_cond_wait_until);
    __tsan_release(mutex);
    const gboolean signalled = real(condition, mutex, time);
    __tsan_acquire(mutex);
    return signalled;
}

/* The reader's side is an atomic load in a macro, which the sanitizer sees. */
WRAPPER void(g_once_init_leave)(volatile void *location, gsize result)
{
    REAL(g_once_init_leave);
    __tsan_release((void *)location);
    real(location, result);
}

/* A task reaches its thread through a pool. */
typedef struct {
    GFunc function;
    gpointer data;
} PoolFunction;

static void run_pooled(gpointer item, gpointer pool_function)
{
    const PoolFunction *wrapped = pool_function;
    __tsan_acquire(item);
    wrapped->function(item, wrapped->data);
}

WRAPPER GThreadPool *g_thread_pool_new(GFunc function, gpointer data, int threads,
                                       gboolean exclusive, GError **error)
{
    REAL(g_thread_pool_new);
    const PoolFunction wrapped = {function, data};
    return real(run_pooled, g_memdup2(&wrapped, sizeof(wrapped)), threads, exclusive, error);
}

WRAPPER gboolean g_thread_pool_push(GThreadPool *pool, gpointer item, GError **error)
{
    REAL(g_thread_pool_push);
    __tsan_release(item);
    return real(pool, item, error);
}

/* Whoever drops the last reference has seen all that the other holders did. */
WRAPPER void gst_mini_object_unref(GstMiniObject *object)
{
    REAL(gst_mini_object_unref);
    __tsan_release(object);
    __tsan_acquire(object);
    real(object);
}

/* Whoever frees a counted box comes after all who have let go of it. */
static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box)
{
    __tsan_acquire(box);
    if (clear_box)
        clear_box(box);
}

WRAPPER void g_atomic_rc_box_release_full(gpointer box, GDestroyNotify clear)
{
    REAL(g_atomic_rc_box_release_full);
    __tsan_release(box);
    clear_box = clear;
    real(box, acquire_and_clear);
}

/* GStreamer's own calls of gst_mini_object_unref() pass its wrapper by. Where such a call drops the
 * last reference, the order shows only when the object is freed, by one of these. */
WRAPPER void g_slice_free1(gsize size, gpointer memory)
{
    REAL(g_slice_free1);
    __tsan_acquire(memory);
    real(size, memory);
}

WRAPPER void(g_free)(gpointer memory)
{
    REAL(g_free);
    __tsan_acquire(memory);
    real(memory);
}
