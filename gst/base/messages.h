/* What the elements say on the bus. The library itself prints nothing. */
#pragma once

#include "gst/engine/utterance.h"
#include "gst/system/error.h"

/* Brings an internal error into one of GStreamer's domains, and its text into UTF-8. */
void spf_error_publish(GError *error);

/* Posts the error, frees it and returns GST_FLOW_ERROR. */
GstFlowReturn spf_post_error(gpointer element, GError *error);
GstFlowReturn spf_post_failure(gpointer element, SpfErrorCode code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void spf_post_warning(gpointer element, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The same, as the function of an SpfWarnings. */
void spf_post_warning_text(gpointer element, const char *warning);
/* Takes the details, which may be NULL. */
void spf_post_detailed_warning(gpointer element, const char *text, GstStructure *details);
/* Says that an output is given up because the pipeline stops. That is a warning, since the host has
 * stopped it or has had an error. */
void spf_post_discarded(gpointer element, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A progress message, which gst-launch-1.0 shows without any flag. */
void spf_post_progress(gpointer element, const char *code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Reports a fault of one utterance, and frees it. Under on-error=skip, or for SPF_ERROR_LEFT_OUT,
 * that is a warning and sets `skipped`; otherwise it is an error. */
GstFlowReturn spf_report_fault(gpointer element, gboolean skip_faults, SpfUtterance *utterance,
                               GError *error);
/* Whether a warning is such a report. */
gboolean spf_warning_is_skip(GstMessage *warning);

/* The error of an error or warning message, with the cause that a stock element keeps apart. */
GError *spf_message_to_error(GstMessage *message);
