#include "gst/base/run.h"

#include "gst/base/foreign.h"
#include "gst/base/graph.h"
#include "gst/base/messages.h"
#include "gst/base/properties.h"
#include "gst/base/queries.h"
#include "gst/store/datadir.h"

#define MEMBER_QUARK g_quark_from_static_string("speechfeat-run-member")

typedef struct {
    GstElement *element;
    gboolean is_writer, is_committed;
    SpfCommit *files; /* while it is ready */
    char *location, *summary;
} Member;

/* Of all members. It is never held across I/O. */
static GMutex lock;

static Member *member_of(gpointer element)
{
    return g_object_get_qdata(element, MEMBER_QUARK);
}

static void free_member(gpointer data)
{
    g_autofree Member *member = data;
    g_free(member->location);
    g_free(member->summary);
}

void spf_run_join(gpointer element, const char *location, gboolean is_writer)
{
    const Member member = {
        .element = element, .is_writer = is_writer, .location = g_strdup(location)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_object_set_qdata_full(element, MEMBER_QUARK, g_memdup2(&member, sizeof(member)), free_member);
}

void spf_run_forget(gpointer element)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_object_set_qdata(element, MEMBER_QUARK, NULL);
}

void spf_run_leave(gpointer element)
{
    g_mutex_lock(&lock);
    Member *member = member_of(element);
    g_autoptr(SpfCommit) files = member ? g_steal_pointer(&member->files) : NULL;
    g_mutex_unlock(&lock);
    if (files)
        spf_post_discarded(element,
                           "'%s' was not written, because another output of the run was "
                           "not finished",
                           member->location);
}

static gboolean is_member(gpointer element, gboolean only_writers)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const Member *member = member_of(element);
    return member && (member->is_writer || !only_writers);
}

gboolean spf_run_has_members(gpointer element)
{
    g_autoptr(GPtrArray) elements = spf_graph_connected(element);
    for (guint i = 0; i < elements->len; i++)
        if (is_member(elements->pdata[i], FALSE))
            return TRUE;
    return FALSE;
}

GPtrArray *spf_run_writers_after(gpointer element)
{
    GPtrArray *writers = g_ptr_array_new_with_free_func(gst_object_unref);
    g_autoptr(GPtrArray) elements = spf_graph_connected(element);
    for (guint i = 0; i < elements->len; i++) {
        const GstElement *other = elements->pdata[i];
        g_autoptr(GPtrArray) before =
            is_member(elements->pdata[i], TRUE) ? spf_graph_upstream(other->sinkpads->data) : NULL;
        if (before && g_ptr_array_find(before, element, NULL))
            g_ptr_array_add(writers, gst_object_ref(elements->pdata[i]));
    }
    return writers;
}

gboolean spf_run_feeds_writer(gpointer element)
{
    g_autoptr(GPtrArray) writers = spf_run_writers_after(element);
    return writers->len > 0;
}

static gboolean check_output(const char *output, GstElement *other, GError **error)
{
    g_autoptr(SpfSettings) settings = spf_properties_running(other);
    g_autoptr(GPtrArray) inputs =
        settings ? spf_settings_inputs(settings) : g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) outputs = settings ? spf_settings_outputs(settings) : g_ptr_array_new();
    g_autofree char *partial = g_strconcat(output, SPF_PARTIAL_SUFFIX, NULL);
    char *file = spf_foreign_file(other);
    if (file)
        g_ptr_array_add(inputs, file);

    gboolean is_read =
        settings && (spf_query_reads(other, output) || spf_query_reads(other, partial));
    for (guint i = 0; i < inputs->len; i++)
        is_read |= spf_overwrites(output, inputs->pdata[i], TRUE);
    if (is_read)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "writing '%s' would overwrite an input of %s; choose another name", output,
                         GST_OBJECT_NAME(other));
    for (guint i = 0; i < outputs->len; i++)
        if (spf_overwrites(output, outputs->pdata[i], FALSE))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "'%s' is a temporary name of '%s'; choose another",
                             (char *)outputs->pdata[i], output);
    return TRUE;
}

gboolean spf_run_check_outputs(gpointer element, GError **error)
{
    g_autoptr(SpfSettings) settings = spf_properties_running(element);
    g_autoptr(GPtrArray) outputs = spf_settings_outputs(settings);
    g_autoptr(GPtrArray) elements = spf_graph_connected(element);
    for (guint i = 0; i < outputs->len; i++) {
        g_autofree char *path = spf_output_resolve(outputs->pdata[i]);
        for (guint e = 0; path && e < elements->len; e++)
            if (!check_output(path, elements->pdata[e], error))
                return FALSE;
    }
    return TRUE;
}

gboolean spf_run_check_data_dir(gpointer element, const char *folder, GError **error)
{
    g_auto(GStrv) statistics = spf_data_dir_statistics(folder);
    g_autoptr(GPtrArray) elements = spf_graph_connected(element);
    for (guint e = 0; e < elements->len; e++) {
        g_autoptr(SpfSettings) settings = spf_properties_running(elements->pdata[e]);
        g_autoptr(GPtrArray) outputs =
            settings ? spf_settings_outputs(settings) : g_ptr_array_new();
        for (guint i = 0; i < outputs->len; i++)
            if (!spf_data_dir_check_output(folder, outputs->pdata[i], error))
                return FALSE;
        for (guint i = 0; statistics[i]; i++)
            if (!check_output(statistics[i], elements->pdata[e], error))
                return FALSE;
    }
    return TRUE;
}

/* Under the lock. */
static gboolean all_are_ready(const GPtrArray *elements)
{
    for (guint i = 0; i < elements->len; i++) {
        const Member *member = member_of(elements->pdata[i]);
        if (member && !member->files && !member->is_committed) {
            spf_element_info(member->element, "the commit waits for this element");
            return FALSE;
        }
    }
    return TRUE;
}

gboolean spf_run_offer(gpointer element, SpfCommit *files, const char *summary, gboolean live,
                       GError **error)
{
    g_autoptr(GPtrArray) elements = spf_graph_connected(element);
    g_autoptr(GPtrArray) summaries = g_ptr_array_new_with_free_func(g_free);
    SpfCommit *commit = spf_commit_new();
    g_mutex_lock(&lock);
    member_of(element)->files = files;
    member_of(element)->summary = g_strdup(summary);
    const gboolean all = all_are_ready(elements);
    for (guint i = 0; i < elements->len; i++) {
        Member *member = member_of(elements->pdata[i]);
        const gboolean takes_part =
            member && member->files && (all || (live && member->element == element));
        g_ptr_array_add(summaries, takes_part ? g_steal_pointer(&member->summary) : NULL);
        if (takes_part) {
            spf_commit_merge(commit, g_steal_pointer(&member->files));
            member->is_committed = TRUE;
        }
    }
    g_mutex_unlock(&lock);

    const gboolean ok = !(all || live) || spf_commit_run(commit, error);
    /* The locks go first, because the next run may start as soon as this one's end is told. */
    spf_commit_free(commit);
    for (guint i = 0; ok && i < elements->len; i++)
        if (summaries->pdata[i])
            spf_post_progress(elements->pdata[i], "summary", "%s", (char *)summaries->pdata[i]);
    return ok;
}
