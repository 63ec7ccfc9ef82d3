#include "gst/base/launcher.h"

#include "gst/system/output.h"

#include <errno.h>

#define REMINDER_MS 200

static gboolean in_launcher(void)
{
    return g_str_has_prefix(program_invocation_short_name, "gst-launch");
}

static gboolean post_again(gpointer error)
{
    gst_element_post_message(GST_ELEMENT(GST_MESSAGE_SRC(error)), gst_message_copy(error));
    return G_SOURCE_REMOVE;
}

/* gst-launch-1.0 answers an error by quitting its main loop. If the loop is not running yet, that
 * is lost, and it waits for ever. So a loop that outlives the first error is told again. */
void spf_launcher_note_error(GstMessage *error)
{
    static int reminded;
    if (in_launcher() && GST_IS_ELEMENT(GST_MESSAGE_SRC(error)) &&
        g_atomic_int_compare_and_exchange(&reminded, FALSE, TRUE))
        g_timeout_add_full(G_PRIORITY_DEFAULT, REMINDER_MS, post_again, gst_message_ref(error),
                           (GDestroyNotify)gst_mini_object_unref);
}

static gboolean launcher_prints(void)
{
    g_autofree char *arguments = NULL;
    gsize size;
    if (!in_launcher() || !g_file_get_contents("/proc/self/cmdline", &arguments, &size, NULL))
        return FALSE;
    for (const char *word = arguments; word < arguments + size; word += strlen(word) + 1)
        if (g_str_equal(word, "--quiet") || (word[0] == '-' && word[1] != '-' && strchr(word, 'q')))
            return FALSE;
    return TRUE;
}

gboolean spf_launcher_check_outputs(const SpfSettings *settings, GError **error)
{
    FOR_EACH_OPTION (option, settings->set) {
        const char *location =
            option->is_output ? G_STRUCT_MEMBER(const char *, settings, option->offset) : NULL;
        if (location && spf_is_standard_output(location) && launcher_prints())
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "writing to standard output needs gst-launch-1.0 -q, or its messages "
                             "would land in the data");
    }
    return TRUE;
}
