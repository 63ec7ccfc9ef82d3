#include "gst/tools/merge/writers.h"

#include "gst/corpus/shuffle.h"
#include "gst/engine/corpuslists.h"
#include "gst/store/joinedstorage.h"
#include "gst/tools/merge/line.h"

#include <math.h>

typedef struct {
    SpfRecord record;
    guint shard;
    double rank;
    gint64 entry;
} Placed;

typedef struct {
    const SpfShardedJob *job;
    const double *ranks; /* by entry */
    guint shard;
    GArray *records; /* Placed */
    GStringChunk *strings;
    GPtrArray *excerpts;
} Collector;

static const char *keep(Collector *collector, const char *text)
{
    return text ? g_string_chunk_insert(collector->strings, text) : NULL;
}

static gboolean collect(const SpfRecord *record, gpointer data, GError **error)
{
    Collector *collector = data;
    const gint64 entry =
        spf_job_find(collector->job, record->excerpt ? record->excerpt->cut_from : record->key);
    /* The manifest of a released shard has replaced the bytes of a key that is not UTF-8. */
    Placed placed = {.record = *record,
                     .shard = collector->shard,
                     .rank = entry < 0 ? HUGE_VAL : collector->ranks[entry],
                     .entry = entry};
    placed.record.key = keep(collector, record->key);
    placed.record.speaker = keep(collector, record->speaker);
    placed.record.skipped = keep(collector, record->skipped);
    placed.record.truncated = keep(collector, record->truncated);
    placed.record.holes = NULL; /* a corpus has none */
    if (record->excerpt) {
        placed.record.excerpt = spf_excerpt_copy(record->excerpt);
        g_ptr_array_add(collector->excerpts, (gpointer)placed.record.excerpt);
    }
    g_array_append_val(collector->records, placed);
    return TRUE;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    const Placed *x = a, *y = b;
    if (x->rank != y->rank)
        return x->rank < y->rank ? -1 : 1;
    return (x->entry > y->entry) - (x->entry < y->entry);
}

/* Durations are as the shards found them. A shuffle may depend on the whole list. */
static double *ranks_of(const SpfShardedJob *job, const SpfSurvey *survey)
{
    const SpfCorpusSettings *settings = job->corpus->settings;
    const SpfCatalogue *catalogue = job->corpus->catalogue;
    if (settings->order == SPF_ORDER_SHUFFLE)
        return spf_shuffle_ranks(catalogue, settings->seed, settings->epoch);
    double *ranks = g_new0(double, catalogue->entries->len);
    for (guint s = 0; s < job->shards; s++) {
        const SpfShard *shard = survey->finished->pdata[s];
        for (guint i = 0; shard && i < shard->part->len; i++)
            ranks[g_array_index(shard->part, guint, i)] = g_array_index(shard->ranks, double, i);
    }
    return ranks;
}

static gboolean account(const SpfShardedJob *job, const SpfJobOutput *output, SpfLedger *ledger,
                        Placed *placed, GError **error)
{
    SpfRecord *record = &placed->record;
    if (!g_hash_table_add(ledger->keys, g_strdup(record->key)))
        return spf_throw(error, SPF_ERROR_FORMAT, "duplicate key %s", record->key);
    if (!record->skipped && output->is_npy) {
        g_autofree char *folder = spf_job_file(job, placed->shard, output->place, "location");
        if (!spf_npy_storage_adopt(ledger->storage, folder, record->key, error))
            return FALSE;
    } else if (!record->skipped && output->keeps_matrices) {
        record->offset = spf_joined_offset(ledger->storage, placed->shard, record->offset);
    }
    return spf_ledger_account(ledger, record, 0, error);
}

/* Returns the counts for the user. */
static char *account_for_all(const SpfShardedJob *job, const SpfSurvey *survey, guint index,
                             SpfLedger *ledger, GError **error)
{
    g_autofree double *ranks = ranks_of(job, survey);
    g_autoptr(GArray) records = g_array_new(FALSE, FALSE, sizeof(Placed));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 16);
    g_autoptr(GPtrArray) excerpts =
        g_ptr_array_new_with_free_func((GDestroyNotify)spf_excerpt_free);
    Collector collector = {
        .job = job, .ranks = ranks, .records = records, .strings = strings, .excerpts = excerpts};
    for (; collector.shard < job->shards; collector.shard++) {
        const SpfShard *shard = survey->finished->pdata[collector.shard];
        if (shard && !spf_shard_replay(job, shard, index, collect, &collector, error))
            return NULL;
    }
    /* The sort is stable, which keeps the copies of an utterance in their order. */
    g_array_sort(records, compare_places);
    guint skipped = 0;
    for (guint i = 0; i < records->len; i++) {
        Placed *placed = &g_array_index(records, Placed, i);
        skipped += placed->record.skipped != NULL;
        if (!account(job, spf_job_output(job, index), ledger, placed, error))
            return NULL;
    }
    return g_strdup_printf("%u utterances, skipped %u", records->len - skipped, skipped);
}

/* `survey` may be NULL. */
static SpfStorage *make_storage(const SpfShardedJob *job, const SpfSurvey *survey,
                                const SpfJobOutput *output, GError **error)
{
    const char *location = output->writer->location;
    if (output->is_npy)
        return spf_npy_storage_new(location, error);
    if (!output->keeps_matrices)
        return spf_ark_storage_new(location, &(SpfArkOptions){0});
    g_autofree char *stem = g_strconcat(job->work, "/merge-", output->place, NULL);
    g_autofree gboolean *has_run = g_new0(gboolean, job->shards);
    for (guint i = 0; survey && i < job->shards; i++)
        has_run[i] = survey->finished->pdata[i] != NULL;
    return spf_joined_storage_new(location, stem, has_run, job->shards);
}

static SpfLedger *open_ledger(const SpfShardedJob *job, const SpfSurvey *survey, guint index,
                              const SpfProvenance *line, GError **error)
{
    const SpfJobOutput *output = spf_job_output(job, index);
    SpfStorage *storage = make_storage(job, survey, output, error);
    g_autofree char *warning = NULL;
    SpfLedger *ledger = storage ? spf_ledger_open(storage, &output->writer->ledger,
                                                  (SpfPatience){0}, &warning, error)
                                : NULL;
    if (warning)
        g_printerr("warning: %s\n", warning);
    if (!ledger || !spf_ledger_needs_lists(ledger))
        return ledger;
    SpfInputLists *lists = spf_corpus_lists(job->corpus, line, error);
    if (lists && spf_ledger_take_lists(ledger, lists, error))
        return ledger;
    spf_ledger_free(ledger);
    return NULL;
}

gboolean spf_check_writer(const SpfShardedJob *job, guint output, GError **error)
{
    g_autoptr(GArray) line = spf_provenance_new();
    SpfLedger *ledger = open_ledger(job, NULL, output, line, error);
    if (ledger)
        spf_ledger_free(ledger);
    return ledger != NULL;
}

char *spf_merge_writer(const SpfShardedJob *job, const SpfSurvey *survey, guint output,
                       SpfCommit *commit, GPtrArray *warnings, GError **error)
{
    g_autoptr(GArray) line = spf_merged_line(job, survey, output);
    SpfLedger *ledger = open_ledger(job, survey, output, line, error);
    if (!ledger)
        return NULL;
    g_autofree char *counts = spf_ledger_begin(ledger, SPF_RUN_STREAM, line, 0, error)
                                  ? account_for_all(job, survey, output, ledger, error)
                                  : NULL;
    g_autofree char *summary =
        counts ? spf_ledger_stage(ledger, FALSE, commit, warnings, error) : NULL;
    if (summary)
        return g_steal_pointer(&counts);
    spf_ledger_free(ledger);
    return NULL;
}
