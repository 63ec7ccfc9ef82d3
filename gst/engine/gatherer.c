#include "gst/engine/gatherer.h"

#include "gst/engine/hold.h"
#include "gst/store/statistics.h"

/* A speaker is released a little faster than the next one arrives, not in one burst. The stages
 * before and after then work at the same time, and freed buffers are taken again while they are
 * warm. */
#define RELEASE_RATE 1.25

typedef struct {
    char *name;
    SpfStatsSum *sum; /* NULL once it is complete */
    SpfSharedPlan *plan;
    int dim;
} Group;

struct SpfGatherer {
    SpfFilter *filter;
    SpfGrouping grouping;
    gboolean applies;
    SpfGroupFunc complete;
    SpfHold *hold;
    SpfRunner *runner;
    GHashTable *open; /* name to Group */
    Group *current;   /* that of the utterance last announced */
    gboolean in_corpus;
    double allowance; /* bytes that may be released now */
};

static void clear_group(gpointer data)
{
    Group *group = data;
    g_free(group->name);
    g_clear_pointer(&group->sum, spf_stats_sum_free);
    g_clear_pointer(&group->plan, g_bytes_unref);
}

static void unref_group(gpointer group)
{
    g_rc_box_release_full(group, clear_group);
}

static GstFlowReturn push_task(gpointer filter, SpfTask *task)
{
    GstBuffer *buffer = gst_buffer_make_writable(g_steal_pointer(&task->feed.buffer));
    gst_buffer_copy_into(buffer, task->label, GST_BUFFER_COPY_METADATA, 0, -1);
    return spf_filter_push(filter, GST_MINI_OBJECT_CAST(buffer));
}

static GstFlowReturn push_event(gpointer filter, GstEvent *event)
{
    return spf_filter_push(filter, GST_MINI_OBJECT_CAST(event));
}

SpfGatherer *spf_gatherer_new(SpfFilter *filter, SpfGrouping grouping, gboolean applies,
                              gint64 max_memory, SpfGroupFunc complete)
{
    static const SpfRunnerFuncs funcs = {push_task, push_event};
    const SpfGatherer gatherer = {
        filter,
        grouping,
        applies,
        complete,
        spf_hold_new(max_memory, unref_group),
        spf_filter_new_runner(filter, &funcs),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, unref_group),
    };
    return g_memdup2(&gatherer, sizeof(gatherer));
}

void spf_gatherer_free(SpfGatherer *self)
{
    spf_runner_free(self->runner);
    spf_hold_free(self->hold);
    g_hash_table_unref(self->open);
    g_clear_pointer(&self->current, unref_group);
    g_free(self);
}

static GstFlowReturn apply(SpfGatherer *self, const Group *group, GstBuffer *data)
{
    /* Times and metas are set apart, because the output may be another buffer. */
    g_autoptr(GstBuffer) input = data;
    SpfTask task = {
        .feed = {spf_chain_new(&(SpfFormat){.dim = group->dim}, 0),
                 gst_buffer_copy_region(input, GST_BUFFER_COPY_MEMORY, 0, -1), TRUE,
                 spf_filter_outputs_to_device(self->filter)},
        .label = gst_buffer_copy_region(input, GST_BUFFER_COPY_METADATA, 0, -1),
    };
    gst_clear_buffer(&input);
    spf_chain_add(task.feed.chain, group->plan);
    return spf_runner_submit(self->runner, &task);
}

static GstFlowReturn release(SpfGatherer *self, gboolean all)
{
    GstFlowReturn flow = GST_FLOW_OK;
    gpointer tag;
    gsize size;
    while (flow == GST_FLOW_OK && spf_hold_peek(self->hold, &tag, &size)) {
        if (tag && ((Group *)tag)->sum) {
            self->allowance = 0;
            break;
        }
        if (!all && size && self->allowance <= 0)
            break;
        self->allowance -= (double)size;

        Group *group = tag ? g_rc_box_acquire(tag) : NULL;
        GError *error = NULL;
        GstMiniObject *item = spf_hold_pop(self->hold, &error);
        if (!item)
            flow = spf_post_error(self->filter, error);
        else if (!group)
            flow = spf_runner_add_event(self->runner, GST_EVENT_CAST(item));
        else if (group->plan)
            flow = apply(self, group, GST_BUFFER_CAST(item));
        else /* its only utterance was withdrawn */
            gst_mini_object_unref(item);
        g_clear_pointer(&group, unref_group);
    }
    return flow == GST_FLOW_OK && all ? spf_runner_drain(self->runner) : flow;
}

static GstFlowReturn complete_group(SpfGatherer *self, Group *group)
{
    GError *error = NULL;
    const double *stats = spf_stats_sum_get(group->sum, &group->dim);
    const gboolean ok =
        !stats || self->complete(self->filter, self->grouping == SPF_GROUP_ALL ? NULL : group->name,
                                 group->dim, stats, &group->plan, &error);
    g_clear_pointer(&group->sum, spf_stats_sum_free);
    g_hash_table_remove(self->open, group->name);
    return ok ? GST_FLOW_OK : spf_post_error(self->filter, error);
}

/* An utterance is over, with statistics or skipped. */
static GstFlowReturn end_utterance(SpfGatherer *self, const SpfUtterance *utterance)
{
    const gboolean last = self->grouping == SPF_GROUP_UTTERANCE ||
                          (self->grouping == SPF_GROUP_SPEAKER &&
                           (utterance->last_of_speaker || !utterance->speaker));
    return last ? complete_group(self, self->current) : GST_FLOW_OK;
}

static GstFlowReturn announce(SpfGatherer *self, GstEvent *event)
{
    g_autoptr(SpfUtterance) utterance =
        spf_utterance_from_structure(gst_event_get_structure(event));
    const char *name = self->grouping == SPF_GROUP_SPEAKER ? spf_utterance_speaker(utterance)
                       : self->grouping == SPF_GROUP_UTTERANCE && utterance->key ? utterance->key
                                                                                 : "";
    Group *group = g_hash_table_lookup(self->open, name);
    if (!group) {
        group = g_rc_box_new0(Group);
        group->name = g_strdup(name);
        group->sum = spf_stats_sum_new();
        g_hash_table_insert(self->open, group->name, group);
    }
    g_clear_pointer(&self->current, unref_group);
    self->current = g_rc_box_acquire(group);
    return utterance->skipped ? end_utterance(self, utterance) : GST_FLOW_OK;
}

GstFlowReturn spf_gatherer_take(SpfGatherer *self, GstMiniObject *item)
{
    GstFlowReturn flow = GST_FLOW_OK;
    GError *error = NULL;
    Group *group = NULL;

    if (GST_IS_BUFFER(item) && !self->applies)
        return spf_filter_push(self->filter, item);
    if (GST_IS_BUFFER(item)) {
        group = g_rc_box_acquire(self->current);
        self->allowance += RELEASE_RATE * (double)gst_buffer_get_size(GST_BUFFER_CAST(item));
    } else if (gst_event_has_name(GST_EVENT_CAST(item), SPF_EVENT_UTTERANCE)) {
        flow = announce(self, GST_EVENT_CAST(item));
    } else if (gst_event_has_name(GST_EVENT_CAST(item), SPF_EVENT_CORPUS_START)) {
        self->in_corpus = TRUE;
    }
    if (!spf_hold_push(self->hold, item, group, &error))
        return spf_post_error(self->filter, error);
    /* A buffer is followed by its statistics, which may complete its group. */
    return flow == GST_FLOW_OK && !group ? release(self, !self->in_corpus) : flow;
}

GstFlowReturn spf_gatherer_add(SpfGatherer *self, const SpfUtterance *utterance, int dim,
                               const double *stats)
{
    GError *error = NULL;
    if (!spf_stats_sum_add(self->current->sum, dim, stats, &error)) {
        spf_utterance_blame(utterance, &error);
        return spf_post_error(self->filter, error);
    }
    const GstFlowReturn flow = end_utterance(self, utterance);
    return flow == GST_FLOW_OK ? release(self, !self->in_corpus) : flow;
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Group *)a)->name, ((const Group *)b)->name);
}

GstFlowReturn spf_gatherer_finish(SpfGatherer *self)
{
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_values(self->open), compare_names);
    GstFlowReturn flow = GST_FLOW_OK;
    for (const GList *link = groups; link && flow == GST_FLOW_OK; link = link->next)
        flow = complete_group(self, link->data);
    return flow == GST_FLOW_OK ? release(self, TRUE) : flow;
}
