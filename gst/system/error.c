#include "gst/system/error.h"

#include <errno.h>

GQuark spf_error_quark(void)
{
    return g_quark_from_static_string("speechfeat-internal-error");
}

void spf_set_errno_error(GError **error, SpfErrorCode code, const char *format, ...)
{
    const int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, SPF_ERROR, code, "%s: %s", what, g_strerror(cause));
}

gboolean spf_fault_is_skipped(gboolean skip_faults, const GError *error)
{
    if (error->code == SPF_ERROR_LEFT_OUT)
        return TRUE;
    /* A full disk or a lack of memory is no fault of the utterance. */
    return skip_faults && error->code != SPF_ERROR_WRITE && error->code != SPF_ERROR_FAILED;
}
