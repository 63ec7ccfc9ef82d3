#include "gst/base/threads.h"

#include <unistd.h>

G_DECLARE_FINAL_TYPE(SpfTaskPool, spf_task_pool, SPF, TASK_POOL, GstTaskPool)
struct _SpfTaskPool {
    GstTaskPool parent;
};
G_DEFINE_FINAL_TYPE(SpfTaskPool, spf_task_pool, GST_TYPE_TASK_POOL)

typedef struct {
    GstTaskPoolFunction func;
    gpointer data;
} Work;

static gpointer run_work(gpointer data)
{
    g_autofree Work *work = data;
    work->func(work->data);
    return NULL;
}

static gpointer push(GstTaskPool *pool, GstTaskPoolFunction func, gpointer data, GError **error)
{
    Work *work = g_new(Work, 1);
    *work = (Work){.func = func, .data = data};
    GThread *thread = g_thread_try_new("speechfeat", run_work, work, error);
    if (!thread)
        g_free(work);
    return thread;
}

static void join(GstTaskPool *pool, gpointer thread)
{
    g_thread_join(thread);
}

static void dispose_handle(GstTaskPool *pool, gpointer thread)
{
    g_thread_unref(thread);
}

static void spf_task_pool_init(SpfTaskPool *self)
{
}

static void spf_task_pool_class_init(SpfTaskPoolClass *class)
{
    GstTaskPoolClass *pool_class = GST_TASK_POOL_CLASS(class);
    pool_class->push = push;
    pool_class->join = join;
    pool_class->dispose_handle = dispose_handle;
}

void spf_use_own_thread(GstMessage *message)
{
    GstStreamStatusType type;
    if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_STREAM_STATUS)
        return;
    gst_message_parse_stream_status(message, &type, NULL);
    const GValue *task = gst_message_get_stream_status_object(message);
    if (type != GST_STREAM_STATUS_TYPE_CREATE || !task || !G_VALUE_HOLDS(task, GST_TYPE_TASK))
        return;
    GstTaskPool *pool = gst_object_ref_sink(g_object_new(spf_task_pool_get_type(), NULL));
    gst_task_set_pool(g_value_get_object(task), pool);
    gst_object_unref(pool);
}

gboolean spf_check_process(GError **error)
{
    static int first;
    g_atomic_int_compare_and_exchange(&first, 0, getpid());
    if (g_atomic_int_get(&first) == getpid())
        return TRUE;
    return spf_throw(
        error, SPF_ERROR_FAILED,
        "this process was forked after a pipeline had run, and GStreamer's threads are "
        "gone; start it with spawn or exec, or fork before the first pipeline");
}
