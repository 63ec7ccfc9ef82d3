#include "gst/store/statssum.h"

#include "kernels/cmvn.h"
#include "kernels/exactsum.h"

struct SpfStatsSum {
    int dim;
    double *values;
    SpfExactSum *exact; /* from the second term on */
};

SpfStatsSum *spf_stats_sum_new(void)
{
    return g_new0(SpfStatsSum, 1);
}

void spf_stats_sum_free(SpfStatsSum *self)
{
    g_free(self->values);
    g_free(self->exact);
    g_free(self);
}

static void add_exactly(SpfStatsSum *self, const double *stats)
{
    for (gsize i = 0; i < spf_stats_count(self->dim); i++)
        spf_exact_sum_add(&self->exact[i], stats[i]);
}

gboolean spf_stats_sum_add(SpfStatsSum *self, int dim, const double *stats, GError **error)
{
    if (!self->values) {
        self->dim = dim;
        self->values = g_memdup2(stats, spf_stats_count(dim) * sizeof(double));
        return TRUE;
    }
    if (dim != self->dim)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it has %d columns, but those that it is normalised with have %d", dim,
                         self->dim);
    if (!self->exact) {
        self->exact = g_new0(SpfExactSum, spf_stats_count(dim));
        add_exactly(self, self->values);
    }
    add_exactly(self, stats);
    return TRUE;
}

const double *spf_stats_sum_get(SpfStatsSum *self, int *dim)
{
    for (gsize i = 0; self->exact && i < spf_stats_count(self->dim); i++)
        self->values[i] = spf_exact_sum_value(&self->exact[i]);
    *dim = self->dim;
    return self->values;
}
