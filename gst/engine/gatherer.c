#include "gst/engine/gatherer.h"

#include "gst/engine/dispatcher.h"
#include "gst/engine/hold.h"
#include "gst/store/statssum.h"

/* A speaker is released a little faster than the next one arrives, not in one burst. The elements
 * before and after then work at the same time, and freed buffers are taken again while they are in
 * cache. */
#define RELEASE_RATE 1.25

/* The sums may take one part in this many of max-memory, and the pieces take the rest. */
#define SUMS_SHARE 8

/* It lasts until it is complete and all its pieces have left. */
typedef struct {
    char *name;
    SpfStatsSum *sum;
    gboolean is_complete;
    gint64 held; /* pieces */
} Group;

struct SpfGatherer {
    const SpfStep *step;
    SpfStatsWriter *writer;
    SpfWarnings *warnings;
    SpfOutlet outlet;
    SpfStatsPool *sums;
    GHashTable *groups; /* the set of all, which owns them */
    GHashTable *open;   /* name to Group, for those that are not complete */

    /* Only at a barrier. */
    SpfHold *hold;
    SpfDispatcher *dispatcher;
    double allowance; /* bytes that may be released now */
    /* Only one group has its plan at a time, because thousands may be waiting. */
    const Group *planned;
    SpfSharedPlan *plan; /* NULL if that group has no rows */
};

static void free_group(gpointer data)
{
    g_autofree Group *group = data;
    g_free(group->name);
    spf_stats_sum_free(group->sum);
}

SpfGatherer *spf_gatherer_new(const SpfStep *step, SpfStatsWriter *writer, SpfWarnings *warnings,
                              SpfOutlet outlet)
{
    const gint64 max_memory = step->traits.max_memory, for_sums = max_memory / SUMS_SHARE;
    SpfGatherer *self = g_new(SpfGatherer, 1);
    *self = (SpfGatherer){.step = step, .writer = writer, .warnings = warnings, .outlet = outlet};
    self->sums = spf_stats_pool_new(for_sums);
    self->groups = g_hash_table_new_full(NULL, NULL, free_group, NULL);
    self->open = g_hash_table_new(g_str_hash, g_str_equal);
    if (step->traits.gathering == SPF_GATHER_BARRIER) {
        self->hold = spf_hold_new(max_memory - for_sums, outlet.markers);
        self->dispatcher = spf_dispatcher_new(&step->backends, step->settings->threads, outlet);
    }
    return self;
}

void spf_gatherer_free(SpfGatherer *self)
{
    g_clear_pointer(&self->dispatcher, spf_dispatcher_free);
    g_clear_pointer(&self->hold, spf_hold_free);
    g_clear_pointer(&self->plan, g_bytes_unref);
    g_hash_table_unref(self->open);
    g_hash_table_unref(self->groups);
    spf_stats_pool_free(self->sums);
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

static Group *open_group(SpfGatherer *self, const SpfUtterance *utterance)
{
    const char *name = group_name(self, utterance);
    Group *group = g_hash_table_lookup(self->open, name);
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){.name = g_strdup(name), .sum = spf_stats_sum_new(self->sums)};
        g_hash_table_add(self->groups, group);
        g_hash_table_insert(self->open, group->name, group);
    }
    return group;
}

static void forget_if_done(SpfGatherer *self, Group *group)
{
    if (!group->is_complete || group->held)
        return;
    if (self->planned == group)
        self->planned = NULL;
    g_hash_table_remove(self->groups, group);
}

gboolean spf_gatherer_history(SpfGatherer *self, const SpfUtterance *utterance,
                              const double **stats, GError **error)
{
    const Group *group = g_hash_table_lookup(self->open, group_name(self, utterance));
    *stats = NULL;
    return !group || spf_stats_sum_get(group->sum, stats, &(int){0}, error);
}

static gboolean complete_group(SpfGatherer *self, Group *group, GError **error)
{
    const double *stats;
    int dim;
    group->is_complete = TRUE;
    g_hash_table_remove(self->open, group->name);
    if (!spf_stats_sum_get(group->sum, &stats, &dim, error))
        return FALSE;
    if (!stats)
        return TRUE;
    GST_CAT_DEBUG(self->step->log, "the statistics of '%s' are complete, with %g frames",
                  group->name, stats[dim]);
    if (!self->writer)
        return TRUE;
    const char *key = *group->name ? group->name : "stream";
    return spf_stats_writer_add(
        self->writer, self->step->traits.grouping == SPF_GROUP_ALL ? NULL : key, dim, stats, error);
}

static gboolean derive_plan(SpfGatherer *self, const Group *group, GError **error)
{
    SpfWholeInput input = {.settings = self->step->settings, .name = group->name};
    self->planned = group;
    g_clear_pointer(&self->plan, g_bytes_unref);
    if (!spf_stats_sum_get(group->sum, &input.stats, &input.dim, error))
        return FALSE;
    if (!input.stats)
        return TRUE;
    input.rows = (gint64)input.stats[input.dim];

    SpfKernelError cause;
    self->plan = spf_plan_share(self->step->traits.derive(&input, &cause), &cause, error);
    spf_warnings_tell(self->warnings, input.warning);
    g_free(input.warning);
    return self->plan != NULL;
}

/* `group` is that of the oldest piece, or NULL if that has no rows. */
static gboolean release_oldest(SpfGatherer *self, Group *group, GError **error)
{
    g_auto(SpfPiece) piece = {0};
    if (!spf_hold_pop(self->hold, &piece, error))
        return FALSE;
    if (!group)
        return spf_dispatcher_add(self->dispatcher, &piece, error);

    if (self->planned != group && !derive_plan(self, group, error))
        return FALSE;
    group->held--;
    forget_if_done(self, group);
    if (!self->plan) /* its only utterance was withdrawn */
        return TRUE;
    piece.feed.pass = spf_pass_new(&piece.format, -1, NULL);
    spf_pass_begin_operation(piece.feed.pass, &self->step->backends, 0);
    spf_pass_add(piece.feed.pass, self->plan);
    return spf_dispatcher_add(self->dispatcher, &piece, error);
}

static gboolean release(SpfGatherer *self, gboolean all, GError **error)
{
    gpointer tag;
    gsize size;
    while (spf_hold_peek(self->hold, &tag, &size)) {
        const Group *group = tag;
        if (group && !group->is_complete) {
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
    Group *group = piece->utterance ? open_group(self, piece->utterance) : NULL;
    if (group && !count(self, group, piece, error))
        return FALSE;

    Group *tag = NULL;
    if (group && self->hold && piece->feed.buffer) {
        tag = group;
        group->held++;
        self->allowance += RELEASE_RATE * (double)gst_buffer_get_size(piece->feed.buffer);
    } else if (group) {
        forget_if_done(self, group);
    }
    if (!self->hold)
        return self->outlet.deliver(self->outlet.owner, piece, error);
    return spf_hold_push(self->hold, piece, tag, error) && release(self, !more_follows, error);
}

static int compare_names(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Group *)a)->name, ((const Group *)b)->name);
}

gboolean spf_gatherer_finish(SpfGatherer *self, GError **error)
{
    g_autoptr(GList) groups = g_list_sort(g_hash_table_get_values(self->open), compare_names);
    for (const GList *link = groups; link; link = link->next) {
        if (!complete_group(self, link->data, error))
            return FALSE;
        forget_if_done(self, link->data);
    }
    return !self->hold || release(self, TRUE, error);
}
