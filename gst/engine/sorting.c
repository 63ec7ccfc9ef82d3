#include "gst/engine/sorting.h"

#include "gst/engine/reading.h"
#include "gst/engine/shapes.h"

typedef struct {
    SpfCorpus *corpus;
    double *ranks;
    SpfShapeCache *cache;
    guint done, total; /* headers */
    SpfSortProgressFunc progress;
    gpointer data;
} Ranking;

/* An utterance that will be left out counts as empty. */
static void set_rank(const Ranking *self, guint number, double seconds)
{
    if (!spf_corpus_check_duration(self->corpus, seconds, NULL))
        seconds = 0;
    self->ranks[number] = self->corpus->settings->order == SPF_ORDER_LONGEST ? -seconds : seconds;
}

/* What the list states, or 0 if that is not used. Kaldi's lists state rounded durations, and
 * stored journals depend on the order of their files' true ones. */
static double stated_seconds(const SpfCatalogue *catalogue, guint number)
{
    const gboolean has_kaldi_lists =
        !g_strcmp0(catalogue->format, "kaldi") || !g_strcmp0(catalogue->format, "folder");
    return has_kaldi_lists ? 0 : spf_catalogue_stated(catalogue, number).seconds;
}

/* These two return the entries that they could not rank. */
static GArray *rank_stated(const Ranking *self, const GArray *numbers)
{
    GArray *others = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < numbers->len; i++) {
        const guint number = g_array_index(numbers, guint, i);
        const double seconds = stated_seconds(self->corpus->catalogue, number);
        if (seconds > 0)
            set_rank(self, number, seconds);
        else
            g_array_append_val(others, number);
    }
    return others;
}

static GArray *rank_cached(const Ranking *self, const GArray *numbers)
{
    GArray *others = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < numbers->len; i++) {
        const guint number = g_array_index(numbers, guint, i);
        SpfFormat format;
        gint64 length;
        if (spf_shape_cache_find(self->cache, number, &format, &length))
            set_rank(self, number, spf_format_seconds(&format, length));
        else
            g_array_append_val(others, number);
    }
    return others;
}

static gboolean rank_probed(gpointer data, guint number, SpfItem *item)
{
    Ranking *self = data;
    spf_shape_cache_add(self->cache, number, item);
    set_rank(self, number, item->error ? 0 : item->utterance->duration);
    self->progress(self->data, ++self->done, self->total);
    return TRUE;
}

static gboolean rank_by_length(Ranking *self, const GArray *schedule, SpfCancel *cancel)
{
    g_autoptr(GArray) unstated = rank_stated(self, schedule);
    g_autoptr(SpfShapeCache) cache = spf_shape_cache_open(self->corpus, unstated, cancel);
    self->cache = cache;
    g_autoptr(GArray) unknown = rank_cached(self, unstated);
    self->total = unknown->len;
    spf_info(SPF_LOG_CORPUS, "reading %u headers, to sort by length", unknown->len);
    const SpfReading reading = {.corpus = self->corpus,
                                .schedule = unknown,
                                .shapes_only = TRUE,
                                .cancel = cancel,
                                .take = rank_probed,
                                .data = self};
    return spf_reading_run(&reading, NULL);
}

gboolean spf_corpus_sort(SpfCorpus *corpus, GArray *schedule, SpfCancel *cancel,
                         SpfSortProgressFunc progress, gpointer data, double **ranks)
{
    const SpfCorpusSettings *settings = corpus->settings;
    *ranks = NULL;
    if (settings->order == SPF_ORDER_LIST)
        return TRUE;
    if (settings->order == SPF_ORDER_SHUFFLE) {
        *ranks = spf_schedule_shuffle(schedule, corpus->catalogue, settings->seed, settings->epoch);
        return TRUE;
    }

    *ranks = g_new(double, corpus->catalogue->entries->len);
    Ranking ranking = {.corpus = corpus, .ranks = *ranks, .progress = progress, .data = data};
    if (!rank_by_length(&ranking, schedule, cancel))
        return FALSE;
    spf_schedule_sort(schedule, *ranks);
    return TRUE;
}
