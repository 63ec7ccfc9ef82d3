#include "gst/base/launcher.h"

#include "gst/base/pads.h"
#include "gst/system/output.h"

#include <errno.h>

#define REMINDER_MS 200

static int has_error;
static GstMessage *last_word;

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
    if (in_launcher() && GST_IS_ELEMENT(GST_MESSAGE_SRC(error)) &&
        !spf_is_tapped(GST_MESSAGE_SRC(error)) &&
        g_atomic_int_compare_and_exchange(&has_error, FALSE, TRUE))
        g_timeout_add_full(G_PRIORITY_DEFAULT, REMINDER_MS, post_again, gst_message_ref(error),
                           (GDestroyNotify)gst_mini_object_unref);
}

static void on_error(GstBus *bus, GstMessage *error, gpointer unused)
{
    spf_launcher_note_error(error);
}

void spf_launcher_watch(gpointer element)
{
    static int watching;
    if (!in_launcher() || !g_atomic_int_compare_and_exchange(&watching, FALSE, TRUE))
        return;
    g_autoptr(GstElement) top = spf_top_of(element);
    g_autoptr(GstBus) bus = gst_element_get_bus(top);
    gst_bus_enable_sync_message_emission(bus);
    g_signal_connect(bus, "sync-message::error", G_CALLBACK(on_error), NULL);
}

gboolean spf_launcher_fail_at_end(gpointer element, const GError *error)
{
    if (!in_launcher())
        return FALSE;
    GstMessage *message = gst_message_new_error(element, (GError *)error, NULL);
    /* The launcher does not hear a tap's line. The tap does, and fails in its turn. */
    if (spf_is_tapped(element))
        gst_element_post_message(element, message);
    else if (!g_atomic_pointer_compare_and_exchange(&last_word, NULL, message))
        gst_message_unref(message);
    return TRUE;
}

void spf_launcher_conclude(void)
{
    g_autoptr(GstMessage) error = g_atomic_pointer_exchange(&last_word, NULL);
    if (error && !g_atomic_int_get(&has_error))
        post_again(error);
}

void spf_launcher_confirm_playing(gpointer element)
{
    if (!in_launcher())
        return;
    g_autoptr(GstElement) top = spf_top_of(element);
    gboolean has_bin = FALSE;
    GST_OBJECT_LOCK(top);
    for (const GList *child = GST_IS_BIN(top) ? GST_BIN_CHILDREN(top) : NULL; child;
         child = child->next)
        has_bin |= GST_IS_BIN(child->data);
    GST_OBJECT_UNLOCK(top);
    if (has_bin && spf_top_rests_in(top, GST_STATE_PLAYING))
        gst_element_post_message(
            top, gst_message_new_state_changed(GST_OBJECT(top), GST_STATE_PLAYING,
                                               GST_STATE_PLAYING, GST_STATE_VOID_PENDING));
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
    g_autoptr(GPtrArray) outputs = spf_settings_outputs(settings);
    for (guint i = 0; i < outputs->len; i++)
        if (spf_is_standard_output(outputs->pdata[i]) && launcher_prints())
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "writing to standard output needs gst-launch-1.0 -q, or its messages "
                             "would land in the data");
    return TRUE;
}
