#include "gst/system/log.h"

static _Atomic(SpfLogFunc) log_func;

void spf_log_connect(SpfLogFunc func)
{
    log_func = func;
}

void spf_log(SpfSubsystem subsystem, SpfLogLevel level, const char *file, const char *function,
             int line, const char *format, ...)
{
    const SpfLogFunc func = log_func;
    if (!func)
        return;
    va_list arguments;
    va_start(arguments, format);
    func(subsystem, level, file, function, line, format, arguments);
    va_end(arguments);
}

char *spf_describe_duration(double seconds)
{
    if (seconds < 120)
        return g_strdup_printf("%.1f s", seconds);
    if (seconds < 3600)
        return g_strdup_printf("%.1f min", seconds / 60);
    return g_strdup_printf("%.2f h", seconds / 3600);
}
