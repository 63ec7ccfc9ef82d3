#include "gst/engine/gatherer.h"

#include "gst/engine/dispatcher.h"
#include "gst/engine/hold.h"
#include "gst/store/statssum.h"

/* A speaker is released a little faster than the next one arrives, not in one burst. The elements
 * before and after then work at the same time, and freed buffers are taken again while they are in
 * cache. */
#define RELEASE_RATE 1.25

typedef struct {
    char *name;
    SpfStatsSum *sum;    /* NULL once it is complete */
    SpfSharedPlan *plan; /* from then on, at a barrier, unless the group had no rows */
} Group;

struct SpfGatherer {
    const SpfStep *step;
    SpfStatsWriter *writer;
    SpfWarnings *warnings;
    SpfOutlet outlet;
    GHashTable *open; /* name to Group, for those that are not complete */

    /* Only at a barrier. */
    SpfHold *hold;
    SpfDispatcher *dispatcher;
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
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Group, unref_group)

SpfGatherer *spf_gatherer_new(const SpfStep *step, SpfStatsWriter *writer, SpfWarnings *warnings,
                              SpfOutlet outlet)
{
    SpfGatherer *self = g_new(SpfGatherer, 1);
    *self = (SpfGatherer){.step = step, .writer = writer, .warnings = warnings, .outlet = outlet};
    self->open = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, unref_group);
    if (step->traits.gathering == SPF_GATHER_BARRIER) {
        self->hold = spf_hold_new(step->traits.max_memory, unref_group);
        self->dispatcher = spf_dispatcher_new(&step->backends, step->settings->threads, outlet);
    }
    return self;
}

void spf_gatherer_free(SpfGatherer *self)
{
    g_clear_pointer(&self->dispatcher, spf_dispatcher_free);
    g_clear_pointer(&self->hold, spf_hold_free);
    g_hash_table_unref(self->open);
    g_free(self);
}

static const char *group_name(const SpfGatherer *self, const SpfUtterance *utterance)
{
    if (self->step->traits.grouping == SPF_GROUP_SPEAKER)
        return spf_utterance_speaker(utterance);
    if (self->step->traits.grouping == SPF_GROUP_UTTERANCE && utterance->key)
        return utterance->key;
    return "";
}

static gboolean ends_group(const SpfGatherer *self, const SpfUtterance *utterance)
{
    if (self->step->traits.grouping == SPF_GROUP_SPEAKER)
        return utterance->last_of_speaker || !utterance->speaker;
    return self->step->traits.grouping == SPF_GROUP_UTTERANCE;
}

/* Returns a new reference. */
static Group *open_group(SpfGatherer *self, const SpfUtterance *utterance)
{
    const char *name = group_name(self, utterance);
    Group *group = g_hash_table_lookup(self->open, name);
    if (!group) {
        group = g_rc_box_new0(Group);
        group->name = g_strdup(name);
        group->sum = spf_stats_sum_new();
        g_hash_table_insert(self->open, group->name, group);
    }
    return g_rc_box_acquire(group);
}

const double *spf_gatherer_history(SpfGatherer *self, const SpfUtterance *utterance)
{
    const Group *group = g_hash_table_lookup(self->open, group_name(self, utterance));
    return group ? spf_stats_sum_get(group->sum, &(int){0}) : NULL;
}

static gboolean use_sum(SpfGatherer *self, Group *group, GError **error)
{
    const SpfTraits *traits = &self->step->traits;
    SpfWholeInput input = {.settings = self->step->settings, .name = group->name};
    input.stats = spf_stats_sum_get(group->sum, &input.dim);
    if (!input.stats)
        return TRUE;
    input.rows = (gint64)input.stats[input.dim];
    GST_CAT_DEBUG(self->step->log, "the statistics of '%s' are complete, with %g frames",
                  group->name, (double)input.rows);

    if (traits->gathering == SPF_GATHER_BARRIER) {
        SpfKernelError cause;
        group->plan = spf_plan_share(traits->derive(&input, &cause), &cause, error);
        spf_warnings_tell(self->warnings, input.warning);
        g_free(input.warning);
        if (!group->plan)
            return FALSE;
    }
    if (!self->writer)
        return TRUE;
    const char *key = *group->name ? group->name : "stream";
    return spf_stats_writer_add(self->writer, traits->grouping == SPF_GROUP_ALL ? NULL : key,
                                input.dim, input.stats, error);
}

static gboolean complete_group(SpfGatherer *self, Group *group, GError **error)
{
    const gboolean ok = use_sum(self, group, error);
    g_clear_pointer(&group->sum, spf_stats_sum_free);
    g_hash_table_remove(self->open, group->name);
    return ok;
}

/* `group` is that of the oldest piece. */
static gboolean release_oldest(SpfGatherer *self, Group *tag, GError **error)
{
    g_autoptr(Group) group = tag;
    g_auto(SpfPiece) piece = {0};
    if (!spf_hold_pop(self->hold, &piece, error))
        return FALSE;
    if (group && !group->plan) /* its only utterance was withdrawn */
        return TRUE;
    if (group) {
        piece.feed.pass = spf_pass_new(&piece.format, -1, NULL);
        spf_pass_begin_operation(piece.feed.pass, &self->step->backends, 0);
        spf_pass_add(piece.feed.pass, group->plan);
    }
    return spf_dispatcher_add(self->dispatcher, &piece, error);
}

static gboolean release(SpfGatherer *self, gboolean all, GError **error)
{
    gpointer tag;
    gsize size;
    while (spf_hold_peek(self->hold, &tag, &size)) {
        const Group *group = tag;
        if (group && group->sum) {
            self->allowance = 0;
            break;
        }
        if (!all && size && self->allowance <= 0)
            break;
        self->allowance -= (double)size;
        if (!release_oldest(self, tag, error))
            return FALSE;
    }
    return !all || spf_dispatcher_drain(self->dispatcher, error);
}

/* Counts the utterance of a piece, if that is its end. */
static gboolean count(SpfGatherer *self, Group *group, const SpfPiece *piece, GError **error)
{
    const SpfUtterance *utterance = piece->utterance;
    const int dim = piece->format.dim;
    if (!utterance->skipped) {
        const double *stats = spf_pass_stats(piece->feed.pass);
        /* One without rows is withdrawn next. */
        if (!piece->feed.ends || (stats && stats[dim] == 0))
            return TRUE;
        if (stats && !spf_stats_sum_add(group->sum, dim, stats, error)) {
            spf_utterance_blame(utterance, error);
            return FALSE;
        }
    }
    return !ends_group(self, utterance) || complete_group(self, group, error);
}

gboolean spf_gatherer_add(SpfGatherer *self, SpfPiece *piece, gboolean more_follows, GError **error)
{
    g_autoptr(Group) group = piece->utterance ? open_group(self, piece->utterance) : NULL;
    if (group && !count(self, group, piece, error))
        return FALSE;
    if (!self->hold)
        return self->outlet.deliver(self->outlet.owner, piece, error);

    Group *tag = NULL;
    if (piece->feed.buffer) {
        tag = g_steal_pointer(&group);
        self->allowance += RELEASE_RATE * (double)gst_buffer_get_size(piece->feed.buffer);
    }
    return spf_hold_push(self->hold, piece, tag, error) && release(self, !more_follows, error);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Group *)a)->name, ((const Group *)b)->name);
}

gboolean spf_gatherer_finish(SpfGatherer *self, GError **error)
{
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_values(self->open), compare_names);
    for (const GList *link = groups; link; link = link->next)
        if (!complete_group(self, link->data, error))
            return FALSE;
    return !self->hold || release(self, TRUE, error);
}
