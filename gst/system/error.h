/* The errors that travel inside the library. */
#pragma once

#include <glib.h>

#define SPF_ERROR spf_error_quark()
GQuark spf_error_quark(void);

typedef enum {
    SPF_ERROR_SETTINGS,
    SPF_ERROR_READ,
    SPF_ERROR_WRITE,
    SPF_ERROR_FORMAT,   /* the input is damaged, or does not suit the settings */
    SPF_ERROR_CODEC,    /* the input is of a kind that this reader does not know */
    SPF_ERROR_LEFT_OUT, /* no fault: the utterance is listed as skipped whatever on-error says */
    SPF_ERROR_STOPPED,  /* no fault: a wait was given up, because the run is being stopped */
    SPF_ERROR_FAILED,
} SpfErrorCode;

/* Both set the error and give FALSE. The second appends the text of errno. */
#define spf_throw(error, code, ...) (g_set_error(error, SPF_ERROR, code, __VA_ARGS__), FALSE)
#define spf_throw_errno(error, code, ...) (spf_set_errno_error(error, code, __VA_ARGS__), FALSE)

/* The same for an SpfKernelError. */
#define spf_throw_kernel(error, code, cause) spf_throw(error, code, "%s", (cause)->message)

/* Prefixes the error that is already set, and gives FALSE. */
#define spf_rethrow(error, ...) (g_prefix_error(error, __VA_ARGS__), FALSE)

/* Whether an utterance with this error is left out, while the run goes on. */
gboolean spf_fault_is_skipped(gboolean skip_faults, const GError *error);

void spf_set_errno_error(GError **error, SpfErrorCode code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
