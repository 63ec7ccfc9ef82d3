/* cmvn normalises the mean and variance of features, as Kaldi's compute-cmvn-stats, apply-cmvn,
 * apply-cmvn-sliding and apply-cmvn-online do.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank ! cmvn ! arkwriter location=feats.ark
 *   gst-launch-1.0 pulsesrc ! fbank ! cmvn mode=sliding ! fakesink
 *
 * Under norm-vars it posts one warning if a column is constant. */
#include "kernels/cmvn.h"
#include "gst/base/queries.h"
#include "gst/engine/gatherer.h"
#include "gst/formats/stats.h"
#include "gst/store/statistics.h"

G_DECLARE_FINAL_TYPE(GstCmvn, spf_cmvn, SPF, CMVN, SpfFilter)
struct _GstCmvn {
    SpfFilter parent;
    SpfGatherer *gatherer;
    SpfErrorWatch *watch;
    SpfStatsWriter *stats_output; /* until it is complete */
    GHashTable *earlier; /* mode=online: speaker to the SpfStatsSum of its utterances so far */
    gboolean in_corpus, warned;
};
G_DEFINE_FINAL_TYPE(GstCmvn, spf_cmvn, SPF_TYPE_FILTER)

typedef enum {
    SPEAKER = SPF_GROUP_SPEAKER,
    UTTERANCE = SPF_GROUP_UTTERANCE,
    GLOBAL = SPF_GROUP_ALL,
    SLIDING,
    ONLINE,
} Mode;

typedef struct {
    SpfComputeSettings compute;
    Mode mode;
    SpfCmvnOptions cmvn;
    const char *stats_path, *write_stats, *skip_dims;
    gint64 max_memory;

    SpfStatsFile *stats;
    int last_skipped; /* column */
} Settings;

static const SpfChoices modes = SPF_CHOICES(
    "SpfCmvnMode", {SPEAKER, "By each speaker's statistics", "speaker"},
    {UTTERANCE, "By each utterance's own", "utterance"},
    {GLOBAL, "By those of all the input", "global"},
    {SLIDING, "By a window of frames, as apply-cmvn-sliding", "sliding"},
    {ONLINE, "By past frames, topped up from the speaker and from stats, as apply-cmvn-online",
     "online"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_ENUM("mode", mode, SPEAKER), "Which frames a frame is normalised by", .choices = &modes},
    {SPF_BOOL("norm-means", cmvn.norm_means, TRUE), "Subtract the mean"},
    {SPF_BOOL("norm-vars", cmvn.norm_vars, FALSE), "Divide by the standard deviation too"},
    {SPF_BOOL("reverse", cmvn.reverse, FALSE), "Undo a normalisation with stats"},
    {SPF_STRING("skip-dims", skip_dims), "Columns to leave alone, such as 0:13:14"},
    {SPF_STRING("stats", stats_path),
     "Statistics to use: a Kaldi matrix, an archive or scp of them, or WeNet's JSON",
     .neutral = TRUE},
    {SPF_STRING("write-stats", write_stats),
     "File for the statistics that are gathered: an archive, or one matrix in mode=global",
     .neutral = TRUE},
    {SPF_INT64("max-memory", max_memory, 256 << 20),
     "Bytes of features to hold while statistics are gathered; the rest waits in $TMPDIR",
     .neutral = TRUE},
    {SPF_INT("cmn-window", cmvn.cmn_window, 600, 1, 1e8), "Frames in the sliding or online window"},
    {SPF_INT("min-cmn-window", cmvn.min_cmn_window, 100, 0, 1e8),
     "Frames that the sliding window waits for at the start, unless it is centred"},
    {SPF_BOOL("center", cmvn.center, FALSE), "Centre the sliding window on the frame"},
    {SPF_INT("speaker-frames", cmvn.speaker_frames, 600, 0, 1e8),
     "Most frames that the speaker's earlier utterances count for, in mode=online"},
    {SPF_INT("global-frames", cmvn.global_frames, 200, 0, 1e8),
     "Most frames that stats count for, in mode=online"},
    {0},
};

static gboolean gathers(const Settings *settings)
{
    return settings->mode <= GLOBAL && !settings->stats_path &&
           (settings->cmvn.norm_means || settings->write_stats);
}

static gboolean parse_skip_dims(Settings *settings, GError **error)
{
    g_auto(GStrv) words = g_strsplit(settings->skip_dims, ":", -1);
    bool *skip = g_new0(bool, SPF_MAX_DIM);
    settings->cmvn.skip = skip;
    for (char **word = words; *word; word++) {
        guint64 column;
        if (!g_ascii_string_to_unsigned(*word, 10, 0, SPF_MAX_DIM - 1, &column, NULL))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "skip-dims=%s must be columns such as 0:13:14", settings->skip_dims);
        skip[column] = TRUE;
        settings->last_skipped = MAX(settings->last_skipped, (int)column);
    }
    return TRUE;
}

static gboolean read_stats(Settings *settings, GError **error)
{
    const SpfStatsFile *stats = settings->stats = spf_stats_file_read(settings->stats_path, error);
    if (!stats)
        return FALSE;
    if (settings->cmvn.norm_vars && !stats->has_squares)
        return spf_throw(error, SPF_ERROR_SETTINGS, "norm-vars needs statistics with two rows");
    if (!stats->global && settings->mode >= GLOBAL)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "this mode needs stats of one matrix, not an archive");
    if (stats->global && settings->mode < GLOBAL && spf_settings_given(settings, "mode"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "stats=%s is one matrix; set mode=global",
                         settings->stats_path);
    spf_settings_note(settings, "stats-digest", stats->digest);
    return TRUE;
}

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *s = data;
    const char *conflict =
        s->cmvn.norm_vars && !s->cmvn.norm_means ? "norm-vars needs norm-means"
        : s->mode == SLIDING && s->stats_path    ? "mode=sliding takes no stats; mode=online does"
        : s->mode == ONLINE && !s->stats_path    ? "mode=online needs global stats"
        : s->write_stats && !gathers(s)
            ? "write-stats needs mode=speaker, utterance or global, without stats"
        : s->cmvn.reverse && (!s->stats_path || s->mode == ONLINE)
            ? "reverse needs stats, and mode=speaker, utterance or global"
            : NULL;
    if (conflict)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s", conflict);
    return (!s->skip_dims || parse_skip_dims(s, error)) && (!s->stats_path || read_stats(s, error));
}

static void clear_settings(gpointer data)
{
    Settings *settings = data;
    g_clear_pointer(&settings->stats, spf_stats_file_free);
    g_free((gpointer)settings->cmvn.skip);
}

static gboolean transform(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                          GError **error)
{
    const Settings *settings = data;
    *output = *input;
    if (settings->stats && settings->stats->dim != input->dim)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "stats=%s are for %d columns, but the features have %d",
                         settings->stats_path, settings->stats->dim, input->dim);
    return settings->last_skipped < input->dim ||
           spf_throw(error, SPF_ERROR_SETTINGS, "skip-dims names column %d, but the last is %d",
                     settings->last_skipped, input->dim - 1);
}

static SpfSharedPlan *plan_from(GstCmvn *self, const char *name, int dim, const double *stats,
                                GError **error)
{
    const Settings *settings = spf_filter_settings(SPF_FILTER(self));
    int constant = -1;
    SpfKernelError cause;
    SpfSharedPlan *plan = spf_plan_share(
        spf_cmvn_plan(&settings->cmvn, dim, stats, &constant, &cause), &cause, error);
    if (constant >= 0 && !self->warned) {
        self->warned = TRUE;
        spf_post_warning(self, "column %d is constant in %s, so norm-vars leaves it unscaled",
                         constant, name && *name ? name : "the input");
    }
    return plan;
}

static gboolean add_stored(GstCmvn *self, SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const SpfUtterance *utterance = request->utterance;
    const char *name = settings->stats->global ? NULL
                       : settings->mode == UTTERANCE && utterance->key
                           ? utterance->key
                           : spf_utterance_speaker(utterance);
    GHashTable *by_key = settings->stats->by_key;
    const double *stats = name ? g_hash_table_lookup(by_key, name) : settings->stats->global;

    /* A stream has no speaker's name, so statistics of one speaker can only be meant for it. */
    if (name && !*name && g_hash_table_size(by_key) == 1) {
        g_autoptr(GList) only = g_hash_table_get_values(by_key);
        stats = only->data;
    }
    if (name && !stats)
        return spf_throw(error, SPF_ERROR_FORMAT, "stats=%s has nothing for %s %s",
                         settings->stats_path,
                         !*name                        ? "input without a"
                         : settings->mode == UTTERANCE ? "utterance"
                                                       : "speaker",
                         *name ? name : "name");
    g_autoptr(GBytes) plan = plan_from(self, name, request->input->dim, stats, error);
    if (plan)
        spf_chain_add(request->chain, plan);
    return plan != NULL;
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    GstCmvn *self = SPF_CMVN(filter);
    const Settings *settings = request->settings;
    const SpfUtterance *utterance = request->utterance;
    const int dim = request->input->dim;
    SpfChain *chain = request->chain;
    SpfKernelError cause;

    if (gathers(settings)) {
        const gboolean alone =
            settings->mode == UTTERANCE || (settings->mode == SPEAKER && !utterance->speaker);
        if (request->live && !(alone && utterance->length >= 0))
            return spf_throw(
                error, SPF_ERROR_SETTINGS,
                "mode=%s would wait for the end of a live stream; use mode=sliding, or give "
                "stats to mode=online, global or speaker",
                modes.values[settings->mode].value_nick);
        return spf_chain_take(chain, spf_stats_plan(dim, FALSE, &cause), &cause, error);
    }
    if (!settings->cmvn.norm_means)
        return TRUE;
    if (settings->mode == SLIDING)
        return spf_chain_take(chain, spf_sliding_plan(&settings->cmvn, dim, &cause), &cause, error);
    if (settings->mode != ONLINE)
        return add_stored(self, request, error);

    SpfStatsSum *sum =
        utterance->speaker ? g_hash_table_lookup(self->earlier, utterance->speaker) : NULL;
    const double *speaker = sum ? spf_stats_sum_get(sum, &(int){0}) : NULL;
    return (!utterance->speaker ||
            spf_chain_take(chain, spf_stats_plan(dim, FALSE, &cause), &cause, error)) &&
           spf_chain_take(
               chain,
               spf_online_plan(&settings->cmvn, dim, settings->stats->global, speaker, &cause),
               &cause, error);
}

static GstFlowReturn gathered(SpfFilter *filter, const SpfUtterance *utterance, int dim,
                              const double *stats)
{
    GstCmvn *self = SPF_CMVN(filter);
    GError *error = NULL;
    if (self->gatherer)
        return spf_gatherer_add(self->gatherer, utterance, dim, stats);
    if (utterance->last_of_speaker) {
        g_hash_table_remove(self->earlier, utterance->speaker);
        return GST_FLOW_OK;
    }
    SpfStatsSum *sum = g_hash_table_lookup(self->earlier, utterance->speaker);
    if (!sum)
        g_hash_table_insert(self->earlier, g_strdup(utterance->speaker), sum = spf_stats_sum_new());
    return spf_stats_sum_add(sum, dim, stats, &error) ? GST_FLOW_OK : spf_post_error(self, error);
}

static gboolean complete_group(SpfFilter *filter, const char *name, int dim, const double *stats,
                               SpfSharedPlan **plan, GError **error)
{
    GstCmvn *self = SPF_CMVN(filter);
    return (*plan = plan_from(self, name, dim, stats, error)) &&
           (!self->stats_output ||
            spf_stats_writer_add(self->stats_output, name && !*name ? "stream" : name, dim, stats,
                                 error));
}

static void close_stats(GstCmvn *self)
{
    g_clear_pointer(&self->stats_output, spf_stats_writer_free);
}

/* Statistics that never came to be must not pass in silence, unless another error has been told. */
static void abandon_stats(GstCmvn *self)
{
    const Settings *settings = spf_filter_settings(SPF_FILTER(self));
    if (self->stats_output && !spf_error_watch_fired(self->watch))
        spf_post_failure(self, SPF_ERROR_FAILED,
                         "interrupted before the end of the input: '%s' was not written",
                         settings->write_stats);
    close_stats(self);
}

static GstFlowReturn finish_input(GstCmvn *self)
{
    GError *error = NULL;
    GstFlowReturn flow = spf_gatherer_finish(self->gatherer);
    if (flow == GST_FLOW_OK && self->stats_output &&
        !spf_stats_writer_finish(self->stats_output, &error))
        flow = spf_post_error(self, error);
    if (flow == GST_FLOW_OK)
        close_stats(self);
    return flow;
}

/* A shard holds only a part of the corpus, so its own statistics are not the global ones. */
static gboolean check_corpus(GstCmvn *self, GError **error)
{
    const Settings *settings = spf_filter_settings(SPF_FILTER(self));
    g_autoptr(GArray) ancestors = spf_query_ancestors(GST_ELEMENT(self)->sinkpads->data);
    return settings->mode != GLOBAL || !settings->cmvn.norm_means ||
           !spf_source_is_shard(ancestors) ||
           spf_throw(error, SPF_ERROR_SETTINGS,
                     "mode=global on a shard needs stats; gather them first with norm-means=false "
                     "write-stats=FILE");
}

static GstFlowReturn deliver(SpfFilter *filter, GstMiniObject *item)
{
    GstCmvn *self = SPF_CMVN(filter);
    const Settings *settings = spf_filter_settings(filter);
    if (!gathers(settings))
        return spf_filter_push(filter, item);
    if (!self->gatherer)
        self->gatherer =
            spf_gatherer_new(filter, (SpfGrouping)settings->mode, settings->cmvn.norm_means,
                             settings->max_memory, complete_group);
    if (GST_IS_BUFFER(item))
        return spf_gatherer_take(self->gatherer, item);

    g_autoptr(GstEvent) event = GST_EVENT_CAST(item);
    const gboolean eos = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
    GError *error = NULL;
    if (gst_event_has_name(event, SPF_EVENT_CORPUS_START)) {
        self->in_corpus = TRUE;
        if (!check_corpus(self, &error))
            return spf_post_error(self, error);
    }
    if (!eos && !gst_event_has_name(event, SPF_EVENT_CORPUS_END))
        return spf_gatherer_take(self->gatherer, GST_MINI_OBJECT_CAST(g_steal_pointer(&event)));

    /* What is still held when the input breaks off has no true statistics, and stays behind. */
    if (eos && (self->in_corpus || spf_error_watch_fired(self->watch))) {
        abandon_stats(self);
    } else {
        const GstFlowReturn flow = finish_input(self);
        if (flow != GST_FLOW_OK)
            return flow;
    }
    return spf_filter_push(filter, GST_MINI_OBJECT_CAST(g_steal_pointer(&event)));
}

static gboolean is_serial(gconstpointer settings)
{
    return ((const Settings *)settings)->mode == ONLINE;
}

static gboolean forbids_resume(gconstpointer data)
{
    const Settings *settings = data;
    return gathers(settings) && (settings->mode == GLOBAL || settings->write_stats);
}

static gboolean start(SpfFilter *filter, GError **error)
{
    GstCmvn *self = SPF_CMVN(filter);
    const Settings *settings = spf_filter_settings(filter);
    self->earlier =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)spf_stats_sum_free);
    self->watch = gathers(settings) ? spf_error_watch_new(self) : NULL;
    self->in_corpus = self->warned = FALSE;
    if (!settings->write_stats)
        return TRUE;
    self->stats_output = spf_stats_writer_new(settings->write_stats, error);
    return self->stats_output != NULL;
}

static void flush(SpfFilter *filter)
{
    g_clear_pointer(&SPF_CMVN(filter)->gatherer, spf_gatherer_free);
}

static void stop(SpfFilter *filter)
{
    GstCmvn *self = SPF_CMVN(filter);
    if (self->gatherer)
        abandon_stats(self);
    close_stats(self);
    flush(filter);
    g_clear_pointer(&self->watch, spf_error_watch_free);
    g_clear_pointer(&self->earlier, g_hash_table_unref);
}

static void spf_cmvn_init(GstCmvn *self)
{
}

static void spf_cmvn_class_init(GstCmvnClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings),
                                     {options, spf_compute_options},
                                     .finish = finish_settings,
                                     .clear = clear_settings};
    SpfFilterClass *filter_class = SPF_FILTER_CLASS(class);
    filter_class->transform = transform;
    filter_class->prepare = prepare;
    filter_class->is_serial = is_serial;
    filter_class->forbids_resume = forbids_resume;
    filter_class->deliver = deliver;
    filter_class->gathered = gathered;
    filter_class->start = start;
    filter_class->stop = stop;
    filter_class->flush = flush;
    spf_filter_class_describe(class, SPF_FEATURES_TO_FEATURES, &set,
                              "Mean and variance normalisation",
                              "Normalises features by speaker, utterance, corpus or window");
}
