#include "gst/engine/corpus.h"

#include "gst/corpus/audio.h"
#include "gst/corpus/kaldi.h"
#include "gst/system/log.h"

static const SpfChoices policies =
    SPF_CHOICES("SpfOnError", {FALSE, "Stop with an error", "fail"},
                {TRUE, "Warn, list the utterance as skipped and go on", "skip"});
static const SpfChoices orders =
    SPF_CHOICES("SpfOrder", {SPF_ORDER_LIST, "As listed", "list"},
                {SPF_ORDER_SHORTEST, "Shortest first", "shortest"},
                {SPF_ORDER_LONGEST, "Longest first", "longest"},
                {SPF_ORDER_SHUFFLE, "Shuffled by seed and epoch", "shuffle"});
static const SpfChoices shard_units = SPF_CHOICES(
    "SpfShardBy", {FALSE, "Keep each speaker's utterances in one part", "speaker"},
    {TRUE, "Into runs of utterances, as Kaldi's split_scp.pl does; not for cmvn by speaker",
     "utterance"});
static const SpfChoices warp_policies = SPF_CHOICES(
    "SpfWarps", {SPF_WARPS_WARN, "Warn that they are not applied", "warn"},
    {SPF_WARPS_APPLY, "Pass each to fbank, mfcc or plp, as the utterance's attribute vtln-warp",
     "apply"},
    {SPF_WARPS_IGNORE, "Ignore them without a warning", "ignore"});
static const SpfChoices bypasses = SPF_CHOICES(
    "SpfBypass", {SPF_BYPASS_FLAC, "Only 'flac -c -d FILE'", "flac"},
    {SPF_BYPASS_COPIES, "Also cat, wav-copy and sox where they only pass a file on", "copies"},
    {SPF_BYPASS_SPEED,
     "Also a final 'sox ... speed F', which is done with the resampler of speed-augment", "speed"});
const SpfChoices spf_list_formats = SPF_CHOICES(
    "SpfListFormat", {SPF_LIST_AUTO, "Detect it from the location's name and first record", "auto"},
    {SPF_LIST_KALDI, "A data directory, a wav.scp or an archive of WAV files", "kaldi"},
    {SPF_LIST_FOLDER, "The audio files in and below a folder", "folder"},
    {SPF_LIST_LIBRISPEECH, "LibriSpeech's folders, with transcripts and speakers", "librispeech"},
    {SPF_LIST_LHOTSE, "lhotse's cuts, recordings with supervisions, or Shar", "lhotse"},
    {SPF_LIST_NEMO, "A NeMo manifest or tarred set", "nemo"},
    {SPF_LIST_WENET, "WeNet's raw list or list of shards", "wenet"},
    {SPF_LIST_WEBDATASET, "WebDataset's tar files", "webdataset"},
    {SPF_LIST_COMMONVOICE, "Common Voice's TSV file, beside its clips", "commonvoice"},
    {SPF_LIST_AUDIOFOLDER, "A metadata.csv or metadata.jsonl beside its audio", "audiofolder"});

#define SPF_SETTINGS SpfCorpusSettings
static const SpfOption audio_options[] = {
    {SPF_STRING("location", location),
     "The corpus: a Kaldi data directory, a folder of audio files, a list, a manifest, or tar "
     "files",
     .free_on_resume = TRUE},
    {SPF_ENUM("format", format, SPF_LIST_AUTO), "What kind of corpus the location is",
     .choices = &spf_list_formats, .free_on_resume = TRUE},
    {SPF_STRING("segments", segments),
     "Kaldi segments file, of 'utterance recording start end [channel]' lines in seconds",
     .free_on_resume = TRUE},
    {SPF_DOUBLE("max-overshoot", max_overshoot, 0.5, 0, 1e9),
     "Seconds by which a segment may end after its recording"},
    {SPF_BOOL("allow-truncated", allow_truncated, FALSE),
     "Keep what can be read of a file that is cut short or damaged, with a warning",
     .free_on_resume = TRUE},
    {SPF_ENUM("warps", warps, SPF_WARPS_WARN),
     "What to do with the VTLN warp factors in a data directory's spk2warp or utt2warp",
     .choices = &warp_policies, .free_on_resume = TRUE, .added_later = TRUE},
    {SPF_ENUM("bypass", bypass, SPF_BYPASS_FLAC),
     "Which 'command |' entries of a list are read directly, without running the command",
     .choices = &bypasses, .free_on_resume = TRUE, .added_later = TRUE},
    {0},
};

static const SpfOption feature_options[] = {
    {SPF_STRING("location", location),
     "A Kaldi data directory, archive or scp file, with or without 'ark:' or 'scp:'; - for "
     "standard input",
     .free_on_resume = TRUE},
    {SPF_DOUBLE("frame-shift", frame_shift, 10, 0.01, 1e5),
     "Milliseconds from one frame to the next, which archives do not record. If unset, a data "
     "directory's file frame_shift is used"},
    {SPF_BOOL("vectors", vectors, FALSE),
     "Expect vectors, which in a text archive would otherwise be read as matrices of one row",
     .added_later = TRUE},
    {SPF_STRING("kind", kind),
     "Name for the kind of features in the output's caps: fbank, mfcc or any word"},
    {0},
};

static const SpfOption common_options[] = {
    {SPF_STRING("utt2spk", utt2spk), "File of 'utterance speaker' lines", .free_on_resume = TRUE},
    {SPF_STRING("text", text), "File of 'utterance transcript' lines", .free_on_resume = TRUE},
    {SPF_ENUM("on-error", skip_faults, FALSE),
     "What to do if one utterance cannot be read, or fails in a later element",
     .choices = &policies, .free_on_resume = TRUE},
    {SPF_BOOL("allow-commands", allow_commands, FALSE),
     "Run the list's 'command |' entries in the shell", .free_on_resume = TRUE},
    {SPF_DOUBLE("min-duration", min_duration, 0, 0, 1e9),
     "Leave out utterances that are shorter than this many seconds"},
    {SPF_DOUBLE("max-duration", max_duration, 0, 0, 1e9),
     "Leave out utterances that are longer than this many seconds; 0 for no limit"},
    {SPF_ENUM("order", order, SPF_ORDER_LIST), "Order of the utterances", .choices = &orders},
    {SPF_INT64("seed", seed, 0), "Seed of order=shuffle"},
    {SPF_INT64("epoch", epoch, 0), "Number of the training epoch. Each gives another shuffle, and "
                                   "other dither and augmentation in later elements"},
    {SPF_STRING("shard", shard),
     "Split the corpus into N even parts and read only part I, counted from 1; written as I/N",
     "1/1"},
    {SPF_ENUM("shard-by", shards_split_speakers, FALSE), "How shard splits the corpus",
     .choices = &shard_units, .added_later = TRUE},
    {SPF_STRING("write-order", write_order),
     "File to list the utterances in, each with two numbers by which the lists of all shards can "
     "be sorted into one order",
     .free_on_resume = TRUE, .file = SPF_WRITES_FILE},
    {SPF_STRV("keys", keys), "Read only the utterances with these keys, in this order",
     .free_on_resume = TRUE},
    {SPF_INT("threads", threads, 0, 0, 1024),
     "How many files to read at once; 0 for every available core", .free_on_resume = TRUE},
    {0},
};

static gboolean check_settings(gpointer data, GError **error)
{
    const SpfCorpusSettings *settings = data;
    if (!settings->location)
        return spf_throw(error, SPF_ERROR_SETTINGS, "location is not set");
    if (settings->max_duration > 0 && settings->min_duration > settings->max_duration)
        return spf_throw(error, SPF_ERROR_SETTINGS, "min-duration exceeds max-duration");
    return TRUE;
}

static gboolean check_feature_settings(gpointer data, GError **error)
{
    SpfCorpusSettings *settings = data;
    if (!check_settings(data, error))
        return FALSE;
    if (g_str_has_suffix(settings->location, "|"))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "location cannot be a command; pipe it in, and set location=-");
    if (spf_settings_given(settings, "frame-shift") ||
        !g_file_test(settings->location, G_FILE_TEST_IS_DIR))
        return TRUE;
    return spf_kaldi_read_frame_shift(settings->location, &settings->frame_shift, error);
}

const SpfOptionSet spf_audio_corpus_options = {.name = "corpussrc",
                                               .size = sizeof(SpfCorpusSettings),
                                               .tables = {audio_options, common_options},
                                               .finish = check_settings};
const SpfOptionSet spf_feature_corpus_options = {.name = "arkreader",
                                                 .size = sizeof(SpfCorpusSettings),
                                                 .tables = {feature_options, common_options},
                                                 .finish = check_feature_settings};

/* Puts the entry's place and key before the error, and gives FALSE. */
static gboolean blame(const SpfCatalogue *catalogue, guint number, GError **error)
{
    g_autofree char *origin = spf_catalogue_origin(catalogue, number);
    return spf_rethrow(error, "%s: utterance %s: ", origin ? origin : catalogue->path,
                       spf_catalogue_entry(catalogue, number)->key);
}

/* A list with commands is refused before any work is done, not when the first is reached. */
static gboolean check_commands(const SpfCatalogue *catalogue, GError **error)
{
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        if (!spf_audio_needs_shell(&entry->blob))
            continue;
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                    "'%s' is a command; set allow-commands=true if you trust this list",
                    entry->blob.name);
        return blame(catalogue, i, error);
    }
    return TRUE;
}

static gboolean read_catalogue(SpfCorpus *self, const SpfCancel *cancel, GError **error)
{
    const SpfCorpusSettings *settings = self->settings;
    const SpfListOptions options = {.format = settings->format,
                                    .utt2spk = settings->utt2spk,
                                    .segments = settings->segments,
                                    .text = settings->text,
                                    .warps = settings->warps,
                                    .bypass = settings->bypass,
                                    .threads = settings->threads};
    if (self->media == SPF_AUDIO)
        self->catalogue = spf_catalogue_read(settings->location, &options, error);
    else
        self->catalogue = spf_archive_open(&self->archive, settings->location, settings->utt2spk,
                                           settings->skip_faults, cancel, error);
    if (!self->catalogue)
        return FALSE;
    if (self->archive.is_pipe && settings->text)
        return spf_throw(error, SPF_ERROR_SETTINGS, "text needs a file, not a pipe");
    if (self->archive.is_pipe)
        return TRUE;
    if (self->media == SPF_FEATURES && settings->text &&
        !spf_kaldi_read_text(self->catalogue, settings->text, error))
        return FALSE;

    const SpfCatalogue *catalogue = self->catalogue;
    spf_info(SPF_LOG_CORPUS, "'%s' lists %u utterances of %u speakers", catalogue->path,
             catalogue->entries->len, spf_catalogue_speaker_count(catalogue));
    if (!catalogue->entries->len)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s lists no utterances", catalogue->path);
    if (self->media == SPF_AUDIO && !settings->allow_commands)
        return check_commands(catalogue, error);
    return TRUE;
}

SpfCorpus *spf_corpus_new(SpfMedia media)
{
    SpfCorpus *self = g_atomic_rc_box_new0(SpfCorpus);
    self->media = media;
    self->stash = spf_stash_new();
    self->sources = g_ptr_array_new_with_free_func((GDestroyNotify)spf_corpus_unref);
    self->memory = g_ptr_array_new_with_free_func(g_free);
    return self;
}

SpfCorpus *spf_corpus_open(SpfCorpusSettings *settings, const SpfCancel *cancel, GError **error)
{
    g_autoptr(SpfCorpus) self =
        spf_corpus_new(settings->head.set == &spf_audio_corpus_options ? SPF_AUDIO : SPF_FEATURES);
    self->settings = spf_settings_ref(settings);
    return read_catalogue(self, cancel, error) ? g_steal_pointer(&self) : NULL;
}

SpfCorpus *spf_corpus_ref(SpfCorpus *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear_corpus(gpointer data)
{
    SpfCorpus *self = data;
    spf_stash_free(self->stash);
    if (!self->is_view) {
        spf_archive_clear(&self->archive);
        g_clear_pointer(&self->catalogue, spf_catalogue_free);
    }
    g_clear_pointer(&self->settings, spf_settings_unref);
    g_ptr_array_unref(self->sources);
    g_ptr_array_unref(self->memory);
}

void spf_corpus_unref(SpfCorpus *self)
{
    g_atomic_rc_box_release_full(self, clear_corpus);
}

gboolean spf_corpus_reads(const SpfCorpus *self, const char *path)
{
    /* A list may name millions of recordings, and few archives. */
    return !self->archive.is_pipe &&
           spf_catalogue_reads(self->catalogue, path, self->media == SPF_FEATURES);
}

gboolean spf_corpus_check_duration(const SpfCorpus *self, double seconds, GError **error)
{
    const SpfCorpusSettings *settings = self->settings;
    if (seconds < settings->min_duration)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "%g s is shorter than min-duration", seconds);
    if (settings->max_duration > 0 && seconds > settings->max_duration)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "%g s is longer than max-duration", seconds);
    if (seconds == 0)
        return spf_throw(error, SPF_ERROR_LEFT_OUT, "too short for one frame: it is empty");
    return TRUE;
}

/* A bad record that will stop the run does so before any work is done. */
static gboolean check_faults(const SpfCatalogue *catalogue, const GArray *schedule, GError **error)
{
    for (guint i = 0; i < schedule->len; i++) {
        const guint number = g_array_index(schedule, guint, i);
        const char *fault = spf_catalogue_fault(catalogue, number);
        if (fault) {
            g_set_error_literal(error, SPF_ERROR, SPF_ERROR_FORMAT, fault);
            return blame(catalogue, number, error);
        }
    }
    return TRUE;
}

gboolean spf_corpus_choose(const SpfCorpus *self, GArray **schedule, gboolean *is_shard,
                           GError **error)
{
    const SpfCorpusSettings *settings = self->settings;
    guint shard, shards;
    *schedule = NULL;
    if (!spf_parse_shard(settings->shard, &shard, &shards, error))
        return FALSE;
    *is_shard = shards > 1;
    if (settings->keys && *is_shard)
        return spf_throw(error, SPF_ERROR_SETTINGS, "keys and shard exclude each other");
    if (self->archive.is_pipe) {
        if (settings->keys || *is_shard || settings->order != SPF_ORDER_LIST ||
            settings->write_order)
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "order, write-order, shard and keys need a file, not a pipe");
        return TRUE;
    }

    if (settings->keys)
        *schedule = spf_schedule_keys(self->catalogue, settings->keys, error);
    else if (settings->shards_split_speakers)
        *schedule = spf_schedule_slice(self->catalogue, shard, shards);
    else
        *schedule = spf_schedule_shard(self->catalogue, shard, shards);
    if (!*schedule)
        return FALSE;
    spf_info(SPF_LOG_CORPUS, "%s chooses %u utterances", settings->keys ? "keys" : "the shard",
             (*schedule)->len);
    return settings->skip_faults || check_faults(self->catalogue, *schedule, error);
}
