/* feattap passes audio through untouched, and hands a copy to a line of its own. Nothing in that
 * line can change the player's format, hold up its preroll or stop it.
 *
 *   gst-launch-1.0 playbin uri=file:///music/a.flac \
 *     audio-filter="feattap line='fbank num-mel-bins=80 ! arkwriter location=a.ark'"
 *
 * It posts a warning for each error in the line, and for audio that does not reach the line. The
 * details of the latter are a structure "speechfeat/dropped", with the stream time "start" and the
 * "duration". The line's own warnings, summaries and element messages are passed on. The action
 * signal "get-by-name" gives an element of the line, such as an appsink.
 *
 * The audio's way is taprun.c on the player's thread, tapqueue.c, and tapline.c on its own. */
#include "gst/base/launcher.h"
#include "gst/base/messages.h"
#include "gst/base/pads.h"
#include "gst/base/properties.h"
#include "gst/elements/tapline.h"
#include "gst/elements/taprun.h"

G_DECLARE_FINAL_TYPE(GstFeatTap, spf_feat_tap, SPF, FEAT_TAP, GstElement)
struct _GstFeatTap {
    GstElement parent;
    GstPad *sink_pad, *source_pad;
    SpfTapRun *run; /* from PAUSED on, if there is a line; changed under the object lock */

    GMutex lock;
    GstElement *pipeline; /* kept between runs, with what the application has connected to it */
    char *description;    /* of that */
};
G_DEFINE_FINAL_TYPE(GstFeatTap, spf_feat_tap, GST_TYPE_ELEMENT)

static const SpfChoices overflows = SPF_CHOICES(
    "SpfTapOverflow",
    {SPF_TAP_AUTO,
     "Wait if the player only writes to files or a fakesink, without a clock; otherwise drop",
     "auto"},
    {SPF_TAP_DROP, "Drop audio for the line, with a warning", "drop"},
    {SPF_TAP_WAIT, "Slow the player down to the line's pace", "wait"});

#define SPF_SETTINGS SpfTapSettings
static const SpfOption options[] = {
    {SPF_STRING("line", line), "The elements that get a copy of the audio, written as for "
                               "gst-launch-1.0. Every branch must end in a sink"},
    {SPF_DOUBLE("max-backlog", max_backlog, 30, 0.1, 3600),
     "Seconds of audio that may queue up if the line is slower than the player"},
    {SPF_ENUM("overflow", overflow, SPF_TAP_AUTO), "What to do when max-backlog is full",
     .choices = &overflows},
    {SPF_DOUBLE("timeout", timeout, 5, 0.01, 86400),
     "Seconds to wait for a line that has stalled, and for the line to finish at EOS or a stop"},
    {0},
};

static SpfTapRun *ref_run(GstFeatTap *self)
{
    GST_OBJECT_LOCK(self);
    SpfTapRun *run = self->run ? spf_tap_run_ref(self->run) : NULL;
    GST_OBJECT_UNLOCK(self);
    return run;
}

static GstFlowReturn chain(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    GstFeatTap *self = SPF_FEAT_TAP(parent);
    if (self->run)
        spf_tap_run_buffer(self->run, buffer);
    return gst_pad_push(self->source_pad, buffer);
}

static GstFlowReturn chain_list(GstPad *pad, GstObject *parent, GstBufferList *list)
{
    GstFeatTap *self = SPF_FEAT_TAP(parent);
    for (guint i = 0; self->run && i < gst_buffer_list_length(list); i++)
        spf_tap_run_buffer(self->run, gst_buffer_list_get(list, i));
    return gst_pad_push_list(self->source_pad, list);
}

static void show_event(GstFeatTap *self, GstEvent *event)
{
    g_autoptr(SpfTapRun) run = ref_run(self);
    if (run)
        spf_tap_run_event(run, event);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    show_event(SPF_FEAT_TAP(parent), event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        spf_launcher_confirm_playing(parent);
    return gst_pad_event_default(pad, parent, event);
}

static gboolean source_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_LATENCY)
        show_event(SPF_FEAT_TAP(parent), event);
    return gst_pad_event_default(pad, parent, event);
}

/* A reference to the pipeline for this description. */
static GstElement *find_pipeline(GstFeatTap *self, const char *description, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (!self->pipeline || g_strcmp0(description, self->description) != 0) {
        gst_clear_object(&self->pipeline);
        g_free(self->description);
        self->pipeline = spf_tap_line_parse(description, error);
        self->description = g_strdup(description);
    }
    return self->pipeline ? gst_object_ref(self->pipeline) : NULL;
}

static GstElement *get_by_name(GstFeatTap *self, const char *name)
{
    g_autoptr(SpfSettings) running = spf_properties_running(self);
    g_autofree char *description = NULL;
    g_object_get(self, "line", &description, NULL);
    g_autoptr(GstElement) pipeline =
        find_pipeline(self, running ? ((SpfTapSettings *)running)->line : description, NULL);
    return pipeline && name ? gst_bin_get_by_name(GST_BIN(pipeline), name) : NULL;
}

/* gst-launch-1.0 then exits with an error, though the player has had none. */
static void fail_launcher(GstFeatTap *self, const char *reason)
{
    g_autoptr(GError) error =
        g_error_new(SPF_ERROR, SPF_ERROR_FAILED, "the tap's output is incomplete: %s", reason);
    spf_error_publish(error);
    spf_launcher_fail_at_end(self, error);
}

static void start(GstFeatTap *self)
{
    g_autoptr(GError) error = NULL;
    SpfTapSettings *settings = spf_properties_start(self, &error);
    g_autoptr(GstElement) pipeline = settings ? find_pipeline(self, settings->line, &error) : NULL;
    if (!pipeline) {
        spf_post_warning(self, "the line cannot be made: %s", error->message);
        fail_launcher(self, error->message);
        g_clear_pointer(&settings, spf_settings_unref);
        return;
    }
    SpfTapRun *run = spf_tap_run_new(self->sink_pad, settings, pipeline);
    GST_OBJECT_LOCK(self);
    self->run = run;
    GST_OBJECT_UNLOCK(self);
}

static void stop(GstFeatTap *self)
{
    GST_OBJECT_LOCK(self);
    g_autoptr(SpfTapRun) run = g_steal_pointer(&self->run);
    GST_OBJECT_UNLOCK(self);
    spf_properties_forget(self);
    if (!run)
        return;
    if (!spf_tap_run_stop(run)) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
        gst_clear_object(&self->pipeline);
    }
    if (spf_tap_run_loss(run))
        fail_launcher(self, spf_tap_run_loss(run));
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstFeatTap *self = SPF_FEAT_TAP(element);
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
        start(self);
    if (self->run)
        spf_tap_run_set_state(self->run, GST_STATE_TRANSITION_NEXT(transition));
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(spf_feat_tap_parent_class)->change_state(element, transition);
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        stop(self);
    if (transition == GST_STATE_CHANGE_READY_TO_NULL)
        spf_launcher_conclude();
    return result;
}

static void finalize(GObject *object)
{
    GstFeatTap *self = SPF_FEAT_TAP(object);
    gst_clear_object(&self->pipeline);
    g_free(self->description);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(spf_feat_tap_parent_class)->finalize(object);
}

static void spf_feat_tap_init(GstFeatTap *self)
{
    const GstPadFlags proxy = GST_PAD_FLAG_PROXY_CAPS | GST_PAD_FLAG_PROXY_ALLOCATION;
    g_mutex_init(&self->lock);
    self->sink_pad = spf_add_pad(GST_ELEMENT(self), "sink", sink_event, gst_pad_query_default);
    self->source_pad = spf_add_pad(GST_ELEMENT(self), "src", source_event, gst_pad_query_default);
    gst_pad_set_chain_function(self->sink_pad, chain);
    gst_pad_set_chain_list_function(self->sink_pad, chain_list);
    GST_OBJECT_FLAG_SET(self->sink_pad, proxy);
    GST_OBJECT_FLAG_SET(self->source_pad, proxy);
}

static void spf_feat_tap_class_init(GstFeatTapClass *class)
{
    static const SpfOptionSet set = {
        .name = SPF_TAP_NAME, .size = sizeof(SpfTapSettings), .tables = {options}};
    G_OBJECT_CLASS(class)->finalize = finalize;
    GST_ELEMENT_CLASS(class)->change_state = change_state;
    spf_properties_install(class, &set);
    /* Any narrower caps would have a say in the player's format. */
    spf_add_pad_template(class, GST_PAD_SINK, "ANY");
    spf_add_pad_template(class, GST_PAD_SRC, "ANY");
    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Feature tap", "Filter/Analyzer/Audio",
        "Passes a player's audio through untouched, and hands a copy to other elements",
        SPF_AUTHORS);
    g_signal_new_class_handler("get-by-name", G_TYPE_FROM_CLASS(class),
                               G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK(get_by_name), NULL,
                               NULL, NULL, GST_TYPE_ELEMENT, 1, G_TYPE_STRING);
}
