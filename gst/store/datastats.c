#include "gst/store/datastats.h"

#include "gst/formats/arkread.h"
#include "gst/formats/arkwrite.h"
#include "gst/system/pool.h"
#include "kernels/cmvn.h"

#define STEP_VALUES (1 << 18)

typedef struct {
    SpfJob job;
    SpfStorage *storage;
    const SpfDataRow *const *rows;
    guint count;
    int dim;
    double *stats;
    GError *error;
} Speaker;

/* Each square is rounded to single precision, as Kaldi's is. The statistics kernel does that too,
 * but counts NaN and huge values as 0, which compute-cmvn-stats does not. */
static void add_frames(Speaker *speaker, const float *values, gint64 frames)
{
    const int dim = speaker->dim;
    double *restrict sums = speaker->stats, *restrict squares = sums + dim + 1;
    for (gint64 t = 0; t < frames; t++, values += dim)
        for (int c = 0; c < dim; c++) {
            sums[c] += (double)values[c];
            squares[c] += (double)(values[c] * values[c]);
        }
    sums[dim] += (double)frames;
}

static gboolean add_long_matrix(Speaker *speaker, const SpfMatrix *matrix, GError **error)
{
    const gint64 step = STEP_VALUES / matrix->columns;
    g_autofree float *values = g_new(float, STEP_VALUES);
    for (gint64 first = 0; first < matrix->rows; first += step) {
        const gint64 count = MIN(step, matrix->rows - first);
        if (!spf_long_matrix_read(matrix->long_matrix, first, count, values, error))
            return FALSE;
        add_frames(speaker, values, count);
    }
    return TRUE;
}

static gboolean add_utterance(Speaker *speaker, const SpfDataRow *row, GError **error)
{
    gint64 offset = row->offset;
    SpfBlob blob = spf_blob_of_file(speaker->storage->funcs->find(speaker->storage, &offset));
    g_auto(SpfMatrix) matrix = {0};
    blob.offset = offset;
    if (!spf_ark_read_blob(&blob, &(SpfAccess){0}, SPF_MATRIX_FLOAT_OR_LONG, &matrix, error))
        return FALSE;
    if (!speaker->stats) {
        speaker->dim = matrix.columns;
        speaker->stats = g_new0(double, spf_stats_count(matrix.columns));
    }
    if (matrix.columns != speaker->dim)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "utterance %s has %d columns, but others of its speaker have %d", row->key,
                         matrix.columns, speaker->dim);
    if (matrix.long_matrix)
        return add_long_matrix(speaker, &matrix, error);
    add_frames(speaker, matrix.values, matrix.rows);
    return TRUE;
}

static void sum_speaker(SpfJob *job)
{
    Speaker *speaker = (Speaker *)job;
    for (guint i = 0; i < speaker->count; i++)
        if (!add_utterance(speaker, speaker->rows[i], &speaker->error))
            return;
}

static gboolean write_speaker(Speaker *speaker, SpfOutput *archive, const char *location,
                              SpfKeyed *scp, GError **error)
{
    const char *name = speaker->rows[0]->speaker;
    guint8 header[SPF_ARK_HEADER_BYTES];
    if (speaker->error) {
        g_propagate_prefixed_error(error, g_error_copy(speaker->error), "cmvn.scp: ");
        return FALSE;
    }
    if (!spf_output_printf(archive, error, "%s ", name))
        return FALSE;
    g_hash_table_insert(scp, g_strdup(name),
                        g_strdup_printf("%s:%" G_GINT64_FORMAT, location, archive->size));
    spf_ark_header(header, TRUE, 2, speaker->dim + 1);
    return spf_output_write(archive, header, sizeof(header), error) &&
           spf_output_write(archive, speaker->stats, spf_stats_count(speaker->dim) * sizeof(double),
                            error);
}

static void free_speaker(gpointer data)
{
    g_autofree Speaker *speaker = data;
    g_free(speaker->stats);
    g_clear_error(&speaker->error);
}

/* Takes the rows from `first` on that have one speaker. */
static Speaker *new_speaker(SpfStorage *storage, const GPtrArray *sorted, guint first)
{
    Speaker *speaker = g_new(Speaker, 1);
    *speaker = (Speaker){.job = {.run = sum_speaker},
                         .storage = storage,
                         .rows = (const SpfDataRow *const *)sorted->pdata + first};
    while (first + speaker->count < sorted->len &&
           g_str_equal(speaker->rows[speaker->count]->speaker, speaker->rows[0]->speaker))
        speaker->count++;
    return speaker;
}

static int compare_speakers(gconstpointer a, gconstpointer b)
{
    return strcmp((*(const SpfDataRow *const *)a)->speaker,
                  (*(const SpfDataRow *const *)b)->speaker);
}

gboolean spf_data_stats_write(const SpfDataRows *rows, SpfStorage *storage, SpfOutput *archive,
                              const char *location, SpfKeyed *scp, GError **error)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(rows->rows->len);
    FOR_EACH_ROW (row, rows)
        g_ptr_array_add(sorted, row);
    g_ptr_array_sort(sorted, compare_speakers);

    SpfQueue *queue = spf_queue_new(storage->threads, free_speaker);
    gboolean ok = TRUE;
    for (guint next = 0; ok && (next < sorted->len || !spf_queue_is_empty(queue));) {
        if (next < sorted->len && !spf_queue_is_full(queue)) {
            Speaker *speaker = new_speaker(storage, sorted, next);
            next += speaker->count;
            spf_queue_push(queue, &speaker->job);
        } else {
            Speaker *speaker = spf_queue_pop(queue, TRUE);
            ok = write_speaker(speaker, archive, location, scp, error);
            free_speaker(speaker);
        }
    }
    spf_queue_free(queue);
    return ok;
}
