/* Logging for the folders that do not know GStreamer. engine/debug.c connects it to GST_DEBUG. */
#pragma once

#include <glib.h>

typedef enum {
    SPF_LOG_SYSTEM,
    SPF_LOG_CORPUS,
    SPF_LOG_STORE,
    SPF_LOG_ENGINE,
    SPF_LOG_APP,
    SPF_LOG_COUNT,
} SpfSubsystem;

/* As GStreamer numbers them. */
typedef enum {
    SPF_LEVEL_INFO = 4,  /* a decision that is made once in a run */
    SPF_LEVEL_DEBUG = 5, /* one that is made for each utterance */
} SpfLogLevel;

typedef void (*SpfLogFunc)(SpfSubsystem subsystem, SpfLogLevel level, const char *file,
                           const char *function, int line, const char *format, va_list arguments);

/* Until this is called, nothing is logged. */
void spf_log_connect(SpfLogFunc func);

void spf_log(SpfSubsystem subsystem, SpfLogLevel level, const char *file, const char *function,
             int line, const char *format, ...) G_GNUC_PRINTF(6, 7);

#define spf_info(subsystem, ...)                                                                   \
    spf_log(subsystem, SPF_LEVEL_INFO, __FILE__, G_STRFUNC, __LINE__, __VA_ARGS__)
#define spf_debug(subsystem, ...)                                                                  \
    spf_log(subsystem, SPF_LEVEL_DEBUG, __FILE__, G_STRFUNC, __LINE__, __VA_ARGS__)

/* "41.2 s", "12.5 min" or "960.10 h". */
char *spf_describe_duration(double seconds);
