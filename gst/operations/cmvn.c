/* cmvn normalises the mean and variance of features, as Kaldi's compute-cmvn-stats, apply-cmvn,
 * apply-cmvn-sliding and apply-cmvn-online do.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank ! cmvn ! arkwriter location=feats.ark
 *   gst-launch-1.0 pulsesrc ! fbank ! cmvn mode=sliding ! fakesink
 *
 * It warns once if stats were made with another front end, if stored features come without
 * speakers, or if under norm-vars a column is constant. */
#include "gst/engine/operation.h"

#include "gst/formats/specifier.h"
#include "gst/formats/stats.h"
#include "gst/operations/derive.h"
#include "gst/operations/deviation.h"
#include "gst/store/frontend.h"
#include "kernels/cmvn.h"

typedef enum {
    SPEAKER,
    UTTERANCE,
    GLOBAL,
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
    char *front_end;  /* that made them, if that is known */
    int last_skipped; /* column */
} Settings;

static const SpfChoices modes =
    SPF_CHOICES("SpfCmvnMode", {SPEAKER, "All frames of the same speaker", "speaker"},
                {UTTERANCE, "All frames of the same utterance", "utterance"},
                {GLOBAL, "All frames of the input", "global"},
                {SLIDING, "A moving window, as in Kaldi's apply-cmvn-sliding", "sliding"},
                {ONLINE,
                 "A window of past frames, filled up at first from the speaker's earlier "
                 "utterances and from stats, as in Kaldi's apply-cmvn-online",
                 "online"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_ENUM("mode", mode, SPEAKER), "Which frames the mean and variance are taken over",
     .choices = &modes},
    {SPF_BOOL("norm-means", cmvn.norm_means, TRUE), "Subtract the mean"},
    {SPF_BOOL("norm-vars", cmvn.norm_vars, FALSE),
     "Divide by the standard deviation too. This is the default if stats is FunASR's am.mvn"},
    SPF_DEVIATION_OPTIONS(cmvn),
    {SPF_BOOL("reverse", cmvn.reverse, FALSE), "Undo the normalisation that stats would apply"},
    {SPF_STRING("skip-dims", skip_dims),
     "Columns not to normalise, counted from 0 and separated by colons, such as 0:13:14"},
    {SPF_STRING("stats", stats_path),
     "File of stored statistics to use: a Kaldi matrix, an archive or scp file of them, WeNet's "
     "JSON or FunASR's am.mvn",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_STRING("write-stats", write_stats),
     "File or Kaldi write specifier to store the statistics in: an archive, or one matrix in "
     "mode=global",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_INT64("max-memory", max_memory, 256 << 20),
     "Bytes of memory for features and sums that wait for their statistics; the rest waits in "
     "$TMPDIR",
     .free_on_resume = TRUE},
    {SPF_INT("cmn-window", cmvn.cmn_window, 600, 1, 1e8),
     "Frames in the window of mode=sliding or mode=online"},
    {SPF_INT("min-cmn-window", cmvn.min_cmn_window, 100, 0, 1e8),
     "Frames that mode=sliding waits for at an utterance's start, unless center is set"},
    {SPF_BOOL("center", cmvn.center, FALSE),
     "Centre the window of mode=sliding on each frame; otherwise it ends there"},
    {SPF_INT("speaker-frames", cmvn.speaker_frames, 600, 0, 1e8),
     "In mode=online, how many frames of a window that is not yet full the speaker's earlier "
     "utterances may stand in for"},
    {SPF_INT("global-frames", cmvn.global_frames, 200, 0, 1e8),
     "In mode=online, how many frames of a window that is still not full stats may stand in for"},
    {0},
};

/* Whether the statistics come from the input itself, without a window. */
static gboolean measures(const Settings *settings)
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
    if (stats->is_mvn && !spf_settings_given(settings, "norm-vars"))
        settings->cmvn.norm_vars = settings->cmvn.norm_means;
    if (settings->cmvn.norm_vars && !stats->has_squares)
        return spf_throw(error, SPF_ERROR_SETTINGS, "norm-vars needs statistics with two rows");
    if (!stats->global && settings->mode >= GLOBAL)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "this mode needs stats of one matrix, not an archive");
    if (stats->global && settings->mode < GLOBAL && spf_settings_given(settings, "mode"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "stats=%s is one matrix; set mode=global",
                         settings->stats_path);
    spf_settings_note(settings, "stats-digest", stats->digest);
    settings->front_end = stats->path ? spf_front_end_read(stats->path) : NULL;
    return TRUE;
}

static gboolean is_specifier(const char *location)
{
    g_auto(SpfTarget) target = {0};
    return spf_target_parse(&target, location, NULL) && target.form != SPF_PLAIN_PATH;
}

static const char *find_conflict(const Settings *settings)
{
    if (settings->cmvn.norm_vars && !settings->cmvn.norm_means)
        return "norm-vars needs norm-means";
    if (settings->mode == SLIDING && settings->stats_path)
        return "mode=sliding takes no stats; mode=online does";
    if (settings->mode == ONLINE && !settings->stats_path)
        return "mode=online needs global stats";
    if (settings->write_stats && !measures(settings))
        return "write-stats needs mode=speaker, utterance or global, without stats";
    if (settings->write_stats && settings->mode == GLOBAL && is_specifier(settings->write_stats))
        return "mode=global writes one matrix and no archive, so give write-stats a plain path";
    if (settings->cmvn.reverse && (!settings->stats_path || settings->mode == ONLINE))
        return "reverse needs stats, and mode=speaker, utterance or global";
    return NULL;
}

static gboolean check_deviation(const Settings *settings, GError **error)
{
    const SpfCmvnOptions *cmvn = &settings->cmvn;
    const gboolean is_changed =
        cmvn->unbiased || cmvn->variance_offset > 0 || cmvn->deviation_offset > 0;
    if (is_changed && (!cmvn->norm_vars || settings->mode > GLOBAL))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "unbiased, variance-offset and deviation-offset need norm-vars, and "
                         "mode=speaker, utterance or global");
    return TRUE;
}

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *settings = data;
    const char *conflict = find_conflict(settings);
    if (conflict)
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s", conflict);
    if (settings->skip_dims && !parse_skip_dims(settings, error))
        return FALSE;
    if (settings->stats_path && !read_stats(settings, error))
        return FALSE;
    return check_deviation(settings, error);
}

static void clear_settings(gpointer data)
{
    Settings *settings = data;
    g_clear_pointer(&settings->stats, spf_stats_file_free);
    g_free(settings->front_end);
    g_free((gpointer)settings->cmvn.skip);
}

static gboolean output_format(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                              GError **error)
{
    const Settings *settings = data;
    *output = *input;
    const SpfStatsFile *stats = settings->stats;
    if (stats && stats->dim != input->dim) {
        const gboolean is_stacked = stats->is_mvn && stats->dim % input->dim == 0;
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "stats=%s are for %d columns, but the features have %d%s",
                         settings->stats_path, stats->dim, input->dim,
                         is_stacked ? "; stack the frames with splice first" : "");
    }
    if (settings->last_skipped >= input->dim)
        return spf_throw(error, SPF_ERROR_SETTINGS, "skip-dims names column %d, but the last is %d",
                         settings->last_skipped, input->dim - 1);
    return TRUE;
}

static SpfPlan *derive(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    int constant = -1;
    SpfPlan *plan = spf_derive_cmvn(input, &settings->cmvn, &constant, error);
    if (constant >= 0)
        input->warning =
            g_strdup_printf("column %d is constant in %s, so norm-vars leaves it unscaled",
                            constant, input->name && *input->name ? input->name : "the input");
    return plan;
}

/* Sets the name and the statistics that the file has for an utterance. */
static gboolean find_stored(const Settings *settings, const SpfUtterance *utterance,
                            SpfWholeInput *input, GError **error)
{
    const SpfStatsFile *file = settings->stats;
    if (file->global) {
        input->stats = file->global;
        return TRUE;
    }
    const gboolean by_utterance = settings->mode == UTTERANCE;
    input->name =
        by_utterance && utterance->key ? utterance->key : spf_utterance_speaker(utterance);
    input->stats = g_hash_table_lookup(file->by_key, input->name);
    /* A stream has no speaker's name, so statistics of one speaker can only be meant for it. */
    if (!*input->name && g_hash_table_size(file->by_key) == 1) {
        g_autoptr(GList) only = g_hash_table_get_values(file->by_key);
        input->stats = only->data;
    }
    if (input->stats)
        return TRUE;
    if (!*input->name)
        return spf_throw(error, SPF_ERROR_FORMAT, "stats=%s has nothing for input without a name",
                         settings->stats_path);
    return spf_throw(error, SPF_ERROR_FORMAT, "stats=%s has nothing for %s %s",
                     settings->stats_path, by_utterance ? "utterance" : "speaker", input->name);
}

static gboolean add_stored(SpfRequest *request, GError **error)
{
    SpfWholeInput input = {.settings = request->settings, .dim = request->input->dim};
    SpfKernelError cause;
    if (!find_stored(request->settings, request->utterance, &input, error))
        return FALSE;
    spf_request_log(request, "normalised by the stored statistics of %s",
                    input.name ? input.name : "all");
    SpfPlan *plan = derive(&input, &cause);
    spf_pass_warn(request->pass, input.warning);
    return spf_pass_take(request->pass, plan, &cause, error);
}

static gboolean add_statistics(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    SpfKernelError cause;
    const int dim = request->input->dim;
    /* A file has the squares even if this run does not need them. */
    SpfPlan *plan = settings->write_stats && !settings->cmvn.norm_vars
                        ? spf_stats_plan(dim, SPF_STATS_SQUARES, &cause)
                        : spf_cmvn_stats_plan(&settings->cmvn, dim, &cause);
    return spf_pass_take(request->pass, plan, &cause, error);
}

/* Stored features have mostly left their utt2spk behind by mistake. They are the input that comes
 * from a corpus, which marks each speaker's end, and through no front end. */
static void check_speaker(SpfRequest *request)
{
    const SpfUtterance *utterance = request->utterance;
    if (!utterance->speaker && utterance->last_of_speaker && !request->front_end)
        spf_pass_warn(
            request->pass,
            g_strdup("the features have no speakers, so each utterance counts as one; "
                     "give arkreader a data directory or utt2spk, or set mode=utterance"));
}

/* By speaker and globally, the normalising itself is done at the barrier that the traits ask for.
 */
static gboolean add_measured(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const SpfUtterance *utterance = request->utterance;
    const gboolean alone =
        settings->mode == UTTERANCE || (settings->mode == SPEAKER && !utterance->speaker);
    if (request->live && !(alone && utterance->length >= 0))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "mode=%s would wait for the end of a live stream; use mode=sliding, or "
                         "give stats to mode=online, global or speaker%s",
                         modes.values[settings->mode].value_nick,
                         alone ? "; or in a pipeline put endpointer first" : "");
    if (settings->mode == SPEAKER)
        check_speaker(request);
    if (!add_statistics(request, error))
        return FALSE;
    if (settings->mode == UTTERANCE && settings->cmvn.norm_means)
        spf_pass_add_derived(request->pass, derive, settings, settings->max_memory);
    return TRUE;
}

static gboolean uses_history(const Settings *settings)
{
    return settings->mode == ONLINE && settings->cmvn.norm_means &&
           settings->cmvn.speaker_frames > 0;
}

static void check_front_end(SpfRequest *request)
{
    const Settings *settings = request->settings;
    if (!settings->front_end || !request->front_end)
        return;
    g_autofree char *difference = spf_front_end_compare(settings->front_end, request->front_end);
    if (difference)
        spf_pass_warn(request->pass, g_strdup_printf("stats=%s were made with %s",
                                                     settings->stats_path, difference));
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const int dim = request->input->dim;
    if (measures(settings))
        return add_measured(request, error);
    if (!settings->cmvn.norm_means)
        return TRUE;
    check_front_end(request);
    if (settings->mode <= GLOBAL)
        return add_stored(request, error);
    if (uses_history(settings) && request->utterance->speaker && !add_statistics(request, error))
        return FALSE;

    SpfKernelError cause;
    SpfPlan *plan = settings->mode == SLIDING
                        ? spf_sliding_plan(&settings->cmvn, dim, &cause)
                        : spf_online_plan(&settings->cmvn, dim, settings->stats->global,
                                          request->history, &cause);
    return spf_pass_take(request->pass, plan, &cause, error);
}

static void get_traits(gconstpointer data, SpfTraits *traits)
{
    static const SpfGrouping groupings[] = {
        [SPEAKER] = SPF_GROUP_SPEAKER, [UTTERANCE] = SPF_GROUP_UTTERANCE, [GLOBAL] = SPF_GROUP_ALL};
    const Settings *settings = data;
    traits->max_memory = settings->max_memory;
    if (settings->cmvn.norm_means)
        traits->silence = 0;
    if (uses_history(settings)) {
        traits->gathering = SPF_GATHER_HISTORY;
        traits->grouping = SPF_GROUP_SPEAKER;
        traits->dependence = "mode=online";
        traits->remedy = "set speaker-frames=0";
    }
    if (!measures(settings))
        return;

    traits->grouping = groupings[settings->mode];
    traits->byproduct_location = settings->write_stats;
    if (settings->mode == UTTERANCE || !settings->cmvn.norm_means) {
        traits->gathering = settings->write_stats ? SPF_GATHER_ONLY : SPF_GATHER_NOTHING;
        return;
    }
    traits->gathering = SPF_GATHER_BARRIER;
    traits->derive = derive;
    traits->dependence = settings->mode == SPEAKER ? "mode=speaker" : "mode=global";
    traits->remedy = "give it stats (cmvn write-stats=FILE makes them), or use mode=utterance";
    if (settings->mode == GLOBAL)
        traits->shard_error = "mode=global on a shard needs stats; gather them first with "
                              "norm-means=false write-stats=FILE";
}

const SpfOperation spf_cmvn_operation = {
    .options = {.name = "cmvn",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options},
                .finish = finish_settings,
                .clear = clear_settings},
    .title = "Mean and variance normalisation",
    .description =
        "Normalises the mean and variance of features by speaker, utterance, corpus or window",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .output_format = output_format,
    .prepare = prepare,
    .get_traits = get_traits,
};
