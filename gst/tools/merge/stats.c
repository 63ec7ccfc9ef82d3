#include "gst/tools/merge/stats.h"

#include "gst/formats/arkread.h"
#include "gst/store/frontend.h"
#include "gst/store/statistics.h"
#include "gst/store/statssum.h"

typedef struct {
    SpfStatsWriter *writer;
    SpfStatsSum *global;
    char *front_end;
} Merger;

/* `key` is NULL for global statistics. */
static gboolean add_matrix(Merger *merger, SpfArkInput *input, const char *key, GError **error)
{
    g_auto(SpfMatrix) matrix = {0};
    if (!spf_ark_read_matrix(input, SPF_MATRIX_DOUBLE, &matrix, error))
        return FALSE;
    if (matrix.rows != 2 || matrix.columns < 2)
        return spf_throw(error, SPF_ERROR_FORMAT, "it holds no statistics");
    if (key)
        return spf_stats_writer_add(merger->writer, key, matrix.columns - 1, matrix.values, error);
    return spf_stats_sum_add(merger->global, matrix.columns - 1, matrix.values, error);
}

static gboolean add_file(Merger *merger, const char *path, GError **error)
{
    g_auto(SpfArkInput) input = {0};
    g_autoptr(GString) key = g_string_new(NULL);
    if (!spf_ark_open(&input, path, NULL, error))
        return FALSE;
    if (!merger->front_end)
        merger->front_end = spf_front_end_read(path);
    /* Only a single matrix begins without a key. */
    if (ungetc(getc(input.stream), input.stream) == '\0')
        return add_matrix(merger, &input, NULL, error);
    while (spf_ark_read_key(&input, key, error)) {
        if (!key->len)
            return TRUE;
        if (!add_matrix(merger, &input, key->str, error))
            break;
    }
    return FALSE;
}

static gboolean add_all(Merger *merger, const SpfShardedJob *job, const SpfSurvey *survey,
                        const char *place, GError **error)
{
    for (guint i = 0; i < job->shards; i++) {
        g_autofree char *path = spf_job_file(job, i, place, "write-stats");
        if (survey->finished->pdata[i] && !add_file(merger, path, error))
            return spf_rethrow(error, "'%s': ", path);
    }
    const double *sum;
    int dim;
    return spf_stats_sum_get(merger->global, &sum, &dim, error) &&
           (!sum || spf_stats_writer_add(merger->writer, NULL, dim, sum, error));
}

gboolean spf_merge_statistics(const SpfShardedJob *job, const SpfSurvey *survey, guint index,
                              SpfCommit *commit, GError **error)
{
    const SpfJobOutput *output = spf_job_output(job, index);
    Merger merger = {.writer = spf_stats_writer_new(output->statistics, (SpfPatience){0}, error)};
    if (!merger.writer)
        return FALSE;
    SpfStatsPool *pool = spf_stats_pool_new(G_MAXINT64);
    merger.global = spf_stats_sum_new(pool);
    g_autofree char *beside = g_strconcat(output->statistics, SPF_FRONT_END_SUFFIX, NULL);
    const gboolean ok =
        add_all(&merger, job, survey, output->place, error) &&
        (merger.front_end || spf_stage_removal(beside, commit, error)) &&
        spf_stats_writer_stage(merger.writer, merger.front_end, (SpfEmptiness){0}, commit, error);
    spf_stats_sum_free(merger.global);
    spf_stats_pool_free(pool);
    spf_stats_writer_free(merger.writer);
    g_free(merger.front_end);
    return ok;
}
