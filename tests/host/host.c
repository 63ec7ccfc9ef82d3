#include "tests/host/host.h"

#include <ftw.h>
#include <gst/app/gstappsrc.h>
#include <stdio.h>
#include <unistd.h>

#define PATIENCE (30 * GST_SECOND)

static char *folder, *home;

void enter_new_folder(void)
{
    g_autoptr(GBytes) audio = speech(32000);
    const guint32 header[] = {0x46464952, 64036, 0x45564157, 0x20746d66, 16,   0x10001,
                              16000,      32000, 0x100002,   0x61746164, 64000};
    g_autoptr(GString) wav = g_string_new_len((const char *)header, sizeof(header));
    g_string_append_len(wav, g_bytes_get_data(audio, NULL), 64000);
    home = g_get_current_dir();
    folder = g_dir_make_tmp("speechfeat-XXXXXX", NULL);
    fail_unless(folder && chdir(folder) == 0);
    fail_unless(g_file_set_contents("a.wav", wav->str, (gssize)wav->len, NULL));
    fail_unless(g_file_set_contents("wav.scp", "a a.wav\nb a.wav\nc a.wav\n", -1, NULL));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

void remove_folder(void)
{
    fail_unless(chdir(home) == 0 && nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    g_free(folder);
    g_free(home);
}

Host *host_new(const char *line)
{
    GError *error = NULL;
    const Host host = {.pipeline = gst_object_ref_sink(gst_parse_launch(line, &error)),
                       .errors = g_string_new(NULL),
                       .warnings = g_string_new(NULL)};
    g_assert_no_error(error);
    return g_memdup2(&host, sizeof(host));
}

void host_free(Host *host)
{
    gst_element_set_state(host->pipeline, GST_STATE_NULL);
    gst_object_unref(host->pipeline);
    g_string_free(host->errors, TRUE);
    g_string_free(host->warnings, TRUE);
    g_free(host);
}

gpointer host_element(Host *host, const char *name)
{
    g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(host->pipeline), name);
    fail_unless(element != NULL);
    return GST_OBJECT(element);
}

void host_set_state(Host *host, GstState state)
{
    fail_if(gst_element_set_state(host->pipeline, state) == GST_STATE_CHANGE_FAILURE);
}

static void note(Host *host, GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    GstState state;
    if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
        gst_message_parse_error(message, &error, NULL);
        g_string_append_printf(host->errors, "%s\n", error->message);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
        gst_message_parse_warning(message, &error, NULL);
        g_string_append_printf(host->warnings, "%s\n", error->message);
    } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_STATE_CHANGED) {
        gst_message_parse_state_changed(message, NULL, &state, NULL);
        host->times_playing +=
            GST_MESSAGE_SRC(message) == GST_OBJECT(host->pipeline) && state == GST_STATE_PLAYING;
    }
}

void host_wait(Host *host, GstMessageType types)
{
    for (;;) {
        g_autoptr(GstMessage) message =
            gst_bus_timed_pop(GST_ELEMENT_BUS(host->pipeline), PATIENCE);
        fail_unless(message != NULL, "nothing more came after: %s", host->errors->str);
        note(host, message);
        if (GST_MESSAGE_TYPE(message) & types)
            return;
    }
}

void host_play(Host *host)
{
    host_set_state(host, GST_STATE_PLAYING);
    host_wait(host, GST_MESSAGE_EOS);
}

void host_stop(Host *host)
{
    host_set_state(host, GST_STATE_READY);
    for (GstMessage *message; (message = gst_bus_pop(GST_ELEMENT_BUS(host->pipeline)));) {
        note(host, message);
        gst_message_unref(message);
    }
}

void host_push(Host *host, GstClockTime time, GstClockTime duration)
{
    const gsize size = 2 * (duration / 62500);
    GstBuffer *buffer = gst_buffer_new_wrapped(g_malloc0(size), size);
    GST_BUFFER_PTS(buffer) = time;
    GST_BUFFER_DURATION(buffer) = duration;
    fail_unless_equals_int(gst_app_src_push_buffer(host_element(host, "in"), buffer), GST_FLOW_OK);
}

void assert_says(const GString *text, const char *words)
{
    fail_unless(strstr(text->str, words) != NULL, "'%s' lacks '%s'", text->str, words);
}

void make_old(const char *path)
{
    fail_unless(g_file_set_contents(path, "old", -1, NULL));
}

gboolean is_old(const char *path)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && g_str_equal(text, "old");
}

int rows_in(const char *path)
{
    g_autofree char *bytes = NULL;
    gint32 rows;
    fail_unless(g_file_get_contents(path, &bytes, NULL, NULL) && strchr(bytes, ' '));
    memcpy(&rows, strchr(bytes, ' ') + sizeof(" \0BFM "), sizeof(rows));
    return rows;
}
