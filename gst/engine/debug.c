#include "gst/engine/debug.h"

static GstDebugCategory *categories[SPF_LOG_COUNT];

static GstDebugCategory *make_category(const char *name, const char *description)
{
    g_autofree char *full_name = g_strconcat("spf-", name, NULL);
    GstDebugCategory *category = NULL;
    GST_DEBUG_CATEGORY_INIT(category, full_name, 0, description);
    return category;
}

static void forward(SpfSubsystem subsystem, SpfLogLevel level, const char *file,
                    const char *function, int line, const char *format, va_list arguments)
{
    if ((GstDebugLevel)level <= gst_debug_category_get_threshold(categories[subsystem]))
        gst_debug_log_valist(categories[subsystem], (GstDebugLevel)level, file, function, line,
                             NULL, format, arguments);
}

static gpointer connect_log(gpointer unused)
{
    categories[SPF_LOG_SYSTEM] = make_category("system", "speechfeat: files, commands and workers");
    categories[SPF_LOG_CORPUS] = make_category("corpus", "speechfeat: lists, order and decoding");
    categories[SPF_LOG_STORE] = make_category("store", "speechfeat: journals and committing");
    categories[SPF_LOG_ENGINE] = make_category("engine", "speechfeat: back ends and gathering");
    categories[SPF_LOG_APP] = make_category("app", "speechfeat: the calls of speechfeat.h");
    spf_log_connect(forward);
    return NULL;
}

void spf_debug_init(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, connect_log, NULL);
}

GstDebugCategory *spf_debug_category(const char *name)
{
    g_autofree char *description = g_strconcat("speechfeat: ", name, NULL);
    return make_category(name, description);
}
