#include "gst/base/messages.h"

#include "gst/base/launcher.h"
#include "gst/base/properties.h"

#define SKIPPED "speechfeat/skipped"

#define FORMAT_ARGUMENTS(text, format)                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *text = g_strdup_vprintf(format, arguments);                                   \
    va_end(arguments)

void spf_error_publish(GError *error)
{
    static const GstResourceError resource_codes[SPF_ERROR_FAILED + 1] = {
        [SPF_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
        [SPF_ERROR_READ] = GST_RESOURCE_ERROR_READ,
        [SPF_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
        [SPF_ERROR_FAILED] = GST_RESOURCE_ERROR_FAILED,
    };
    g_autofree char *text = error->message;
    error->message = g_utf8_make_valid(text, -1);
    if (error->domain != SPF_ERROR)
        return;
    const int code = resource_codes[error->code];
    error->domain = code ? GST_RESOURCE_ERROR : GST_STREAM_ERROR;
    error->code = code ? code : GST_STREAM_ERROR_FORMAT;
}

GstFlowReturn spf_post_error(gpointer element, GError *error)
{
    spf_error_publish(error);
    GST_CAT_WARNING_OBJECT(spf_element_category(element), element, "error: %s", error->message);
    GstMessage *message = gst_message_new_error(element, error, NULL);
    g_error_free(error);
    spf_launcher_note_error(message);
    gst_element_post_message(element, message);
    return GST_FLOW_ERROR;
}

GstFlowReturn spf_post_failure(gpointer element, SpfErrorCode code, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    return spf_post_error(element, g_error_new_literal(SPF_ERROR, code, text));
}

void spf_post_detailed_warning(gpointer element, const char *text, GstStructure *details)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GError) warning =
        g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, valid);
    GST_CAT_WARNING_OBJECT(spf_element_category(element), element, "%s", valid);
    gst_element_post_message(element,
                             gst_message_new_warning_with_details(element, warning, NULL, details));
}

void spf_post_warning(gpointer element, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    spf_post_detailed_warning(element, text, NULL);
}

void spf_post_warning_text(gpointer element, const char *warning)
{
    spf_post_warning(element, "%s", warning);
}

void spf_post_discarded(gpointer element, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_autoptr(GError) error = g_error_new_literal(SPF_ERROR, SPF_ERROR_FAILED, text);
    spf_error_publish(error);
    if (!spf_launcher_fail_at_end(element, error))
        spf_post_detailed_warning(element, text, NULL);
}

void spf_post_progress(gpointer element, const char *code, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    spf_element_info(element, "%s", valid);
    /* After any other type, gst-launch-1.0 waits for ever. */
    gst_element_post_message(
        element, gst_message_new_progress(element, GST_PROGRESS_TYPE_COMPLETE, code, valid));
}

GstFlowReturn spf_report_fault(gpointer element, gboolean skip_faults, SpfUtterance *utterance,
                               GError *error)
{
    if (!spf_utterance_skip(utterance, skip_faults, &error))
        return spf_post_error(element, error);
    g_autofree char *text = g_strconcat("skipped ", error->message, NULL);
    g_autofree char *key = g_utf8_make_valid(utterance->key ? utterance->key : "", -1);
    spf_post_detailed_warning(element, text,
                              gst_structure_new(SKIPPED, "key", G_TYPE_STRING, key, "reason",
                                                G_TYPE_STRING, utterance->skipped, NULL));
    g_error_free(error);
    return GST_FLOW_OK;
}

gboolean spf_warning_is_skip(GstMessage *warning)
{
    const GstStructure *details = NULL;
    gst_message_parse_warning_details(warning, &details);
    return details && gst_structure_has_name(details, SKIPPED);
}

/* GStreamer's own elements say "Resource not found." and keep the cause for the last line of the
 * debug text. */
GError *spf_message_to_error(GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *debug = NULL;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, &error, &debug);
    else
        gst_message_parse_warning(message, &error, &debug);
    const char *cause = debug ? strrchr(g_strchomp(debug), '\n') : NULL;
    if (cause)
        return g_error_new(error->domain, error->code, "%s: %s (%s)", GST_MESSAGE_SRC_NAME(message),
                           error->message, cause + 1);
    if (debug)
        g_prefix_error(&error, "%s: ", GST_MESSAGE_SRC_NAME(message));
    return g_steal_pointer(&error);
}
