#include "gst/store/statssum.h"

#include "gst/system/bytes.h"
#include "gst/system/file.h"
#include "gst/system/spool.h"
#include "kernels/cmvn.h"
#include "kernels/exactsum.h"

/* A sum has whole pages of the file, because the file system gives back no part of one. */
#define PAGE_BYTES 4096

struct SpfStatsPool {
    gint64 max_memory, memory;
    GQueue in_memory; /* the most recently used first */
    SpfSpool spool;
};

struct SpfStatsSum {
    SpfStatsPool *pool;
    GList link;
    int dim;
    gboolean is_rounded; /* the values are up to date */
    gint64 terms;
    /* The values, followed by the exact sums. NULL before the first term, and while in the file. */
    double *values;
    gint64 offset; /* of its place in the file, or -1 */
};

SpfStatsPool *spf_stats_pool_new(gint64 max_memory)
{
    SpfStatsPool *self = g_new(SpfStatsPool, 1);
    *self = (SpfStatsPool){.max_memory = max_memory, .spool = SPF_SPOOL_INIT};
    return self;
}

void spf_stats_pool_free(SpfStatsPool *self)
{
    spf_spool_clear(&self->spool);
    g_free(self);
}

SpfStatsSum *spf_stats_sum_new(SpfStatsPool *pool)
{
    SpfStatsSum *self = g_new(SpfStatsSum, 1);
    *self = (SpfStatsSum){.pool = pool, .link = {.data = self}, .offset = -1};
    return self;
}

static gint64 size_of(const SpfStatsSum *self)
{
    return (gint64)(spf_stats_count(self->dim) * (sizeof(double) + sizeof(SpfExactSum)));
}

static gint64 size_in_file(const SpfStatsSum *self)
{
    return spf_round_up(size_of(self), PAGE_BYTES);
}

static SpfExactSum *exact_sums(const SpfStatsSum *self)
{
    return (SpfExactSum *)(self->values + spf_stats_count(self->dim));
}

static void leave_memory(SpfStatsSum *self)
{
    g_queue_unlink(&self->pool->in_memory, &self->link);
    self->pool->memory -= size_of(self);
    g_clear_pointer(&self->values, g_free);
}

void spf_stats_sum_free(SpfStatsSum *self)
{
    if (self->values)
        leave_memory(self);
    if (self->offset >= 0)
        spf_spool_discard(&self->pool->spool, self->offset, size_in_file(self));
    g_free(self);
}

static gboolean move_to_file(SpfStatsSum *self, GError **error)
{
    SpfSpool *spool = &self->pool->spool;
    if (self->offset < 0 && !spf_spool_reserve(spool, size_in_file(self), &self->offset, error))
        return FALSE;
    if (!spf_write_temporary(spool->fd, self->values, size_of(self), self->offset, error))
        return FALSE;
    leave_memory(self);
    return TRUE;
}

static gboolean bring_to_memory(SpfStatsSum *self, GError **error)
{
    SpfStatsPool *pool = self->pool;
    if (self->values) {
        g_queue_unlink(&pool->in_memory, &self->link);
        g_queue_push_head_link(&pool->in_memory, &self->link);
        return TRUE;
    }
    while (pool->in_memory.tail && size_of(self) > pool->max_memory - pool->memory)
        if (!move_to_file(pool->in_memory.tail->data, error))
            return FALSE;

    g_autofree double *values = spf_allocate(size_of(self), "statistics", error);
    if (!values)
        return FALSE;
    if (self->offset < 0)
        memset(values, 0, size_of(self));
    else if (!spf_spool_read(&pool->spool, self->offset, values, size_of(self), error))
        return FALSE;
    self->values = g_steal_pointer(&values);
    pool->memory += size_of(self);
    g_queue_push_head_link(&pool->in_memory, &self->link);
    return TRUE;
}

static void add_exactly(SpfStatsSum *self, const double *stats)
{
    for (gsize i = 0; i < spf_stats_count(self->dim); i++)
        spf_exact_sum_add(&exact_sums(self)[i], stats[i]);
}

gboolean spf_stats_sum_add(SpfStatsSum *self, int dim, const double *stats, GError **error)
{
    if (self->terms && dim != self->dim)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it has %d columns, but those that it is normalised with have %d", dim,
                         self->dim);
    self->dim = dim;
    if (!bring_to_memory(self, error))
        return FALSE;

    /* A single term is its own sum. */
    self->is_rounded = ++self->terms == 1;
    if (self->terms == 1) {
        memcpy(self->values, stats, spf_stats_count(dim) * sizeof(double));
        return TRUE;
    }
    if (self->terms == 2)
        add_exactly(self, self->values);
    add_exactly(self, stats);
    return TRUE;
}

gboolean spf_stats_sum_get(SpfStatsSum *self, const double **stats, int *dim, GError **error)
{
    if (self->terms && !bring_to_memory(self, error))
        return FALSE;
    for (gsize i = 0; self->terms && !self->is_rounded && i < spf_stats_count(self->dim); i++)
        self->values[i] = spf_exact_sum_value(&exact_sums(self)[i]);
    self->is_rounded = TRUE;
    *stats = self->values;
    *dim = self->dim;
    return TRUE;
}
