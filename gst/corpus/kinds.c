#include "gst/corpus/kinds.h"

#include "gst/corpus/bypass.h"
#include "gst/corpus/folder.h"
#include "gst/corpus/kaldi.h"
#include "gst/corpus/librispeech.h"
#include "gst/corpus/listing.h"
#include "gst/corpus/warps.h"
#include "gst/corpus/wavark.h"
#include "gst/formats/pattern.h"
#include "gst/system/log.h"

static gboolean is_folder(const char *location)
{
    return g_file_test(location, G_FILE_TEST_IS_DIR);
}

static SpfCatalogue *read_kaldi(const char *location, GError **error)
{
    if (spf_wavark_matches(location))
        return spf_wavark_read(location, error);
    g_autofree char *scp = is_folder(location) ? g_build_filename(location, "wav.scp", NULL) : NULL;
    return spf_kaldi_read_scp(scp ? scp : location, error);
}

/* A format is read whole by a function, or else record by record as a kind. Of the kinds, the first
 * that matches is taken. */
static const struct {
    const char *name;
    SpfCatalogue *(*read)(const char *location, GError **error);
    const SpfKind *kind;
} formats[SPF_LIST_COUNT] = {
    [SPF_LIST_KALDI] = {"kaldi", .read = read_kaldi},
    [SPF_LIST_FOLDER] = {"folder", .read = spf_folder_read},
    [SPF_LIST_LIBRISPEECH] = {"librispeech", .read = spf_librispeech_read},
    [SPF_LIST_LHOTSE] = {"lhotse", .kind = &spf_lhotse_kind},
    [SPF_LIST_NEMO] = {"nemo", .kind = &spf_nemo_kind},
    [SPF_LIST_WENET] = {"wenet", .kind = &spf_wenet_kind},
    [SPF_LIST_WEBDATASET] = {"webdataset", .kind = &spf_webdataset_kind},
    [SPF_LIST_COMMONVOICE] = {"commonvoice", .kind = &spf_commonvoice_kind},
    [SPF_LIST_AUDIOFOLDER] = {"audiofolder", .kind = &spf_audiofolder_kind},
};

static gboolean throw_no_list(SpfListFormat format, const char *folder, GError **error)
{
    const char *const *names = formats[format].kind->in_folder;
    g_autofree char *listed = names ? g_strjoinv(" or ", (char **)names) : NULL;
    if (!listed)
        return spf_throw(
            error, SPF_ERROR_SETTINGS,
            "'%s' is a folder, but format=%s needs one of its lists, such as train.tsv", folder,
            formats[format].name);
    return spf_throw(error, SPF_ERROR_SETTINGS, "the folder '%s' holds no %s, as format=%s needs",
                     folder, listed, formats[format].name);
}

static SpfCatalogue *read_as(const char *location, SpfListOptions *options, GError **error)
{
    const SpfKind *kind = formats[options->format].kind;
    spf_info(SPF_LOG_CORPUS, "reading '%s' as format=%s", location, formats[options->format].name);
    if (!kind)
        return formats[options->format].read(location, error);
    g_autoptr(GPtrArray) paths = is_folder(location) ? spf_find_in_folder(location, kind->in_folder)
                                                     : spf_expand_pattern(location, error);
    if (!paths || (!paths->len && !throw_no_list(options->format, location, error)))
        return NULL;
    return spf_listing_read(kind, location, paths, options, error);
}

/* Only a folder without any audio is searched for the lists of other kinds. */
static SpfCatalogue *guess_folder(const char *folder, SpfListOptions *options, GError **error)
{
    g_autofree char *scp = spf_kaldi_file(folder, "wav.scp");
    g_autoptr(GError) cause = NULL;
    options->format = scp ? SPF_LIST_KALDI : SPF_LIST_FOLDER;
    SpfCatalogue *catalogue = read_as(folder, options, &cause);
    if (catalogue)
        return catalogue;
    const gboolean has_no_audio = g_error_matches(cause, SPF_ERROR, SPF_ERROR_CODEC);
    for (guint i = 0; has_no_audio && i < SPF_LIST_COUNT; i++) {
        const SpfKind *kind = formats[i].kind;
        g_autoptr(GPtrArray) paths = spf_find_in_folder(folder, kind ? kind->in_folder : NULL);
        options->format = i;
        if (paths->len)
            return read_as(folder, options, error);
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

/* Says what a file is that is no list of any kind, if that can be told. */
static gboolean check_unknown(const SpfGlance *glance, GError **error)
{
    const char *path = glance->path, *line = glance->lines->len ? glance->lines->pdata[0] : "";
    if (g_str_has_suffix(path, ".parquet"))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' is Parquet, which only speechfeat.Corpus in Python reads", path);
    if (glance->record)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' has JSON lines of no known kind: the first has no audio_filepath "
                         "(NeMo), wav (WeNet), file_name (audiofolder) or recording (lhotse)",
                         path);
    if (g_str_has_prefix(line, "{\"") || g_str_has_prefix(line, "{'")) {
        g_autoptr(SpfDocument) none = spf_document_parse(line, error);
        return spf_rethrow(error, "%s: the first line: ", path);
    }
    if (glance->error && g_str_has_suffix(path, ".gz"))
        return spf_throw(error, SPF_ERROR_FORMAT, "%s", glance->error->message);
    return TRUE;
}

static gboolean guess_file(const char *location, SpfListFormat *format, GError **error)
{
    *format = SPF_LIST_KALDI;
    if (g_str_has_suffix(location, ".scp"))
        return TRUE;
    g_autoptr(GPtrArray) paths = spf_expand_pattern(location, error);
    if (!paths)
        return FALSE;
    g_auto(SpfGlance) glance;
    spf_glance_init(&glance, paths->pdata[0]);
    const char *line = glance.lines->len ? glance.lines->pdata[0] : "";
    if (g_str_equal(line, "[") || g_str_equal(line, "{") || g_str_has_prefix(line, "[{\""))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' is one JSON value; save it with an object on each line, as .jsonl",
                         glance.path);
    for (*format = 0; *format < SPF_LIST_COUNT; ++*format)
        if (formats[*format].kind && formats[*format].kind->matches(&glance))
            return TRUE;
    *format = SPF_LIST_KALDI;
    if (paths->len > 1 && access(glance.path, F_OK) != 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot open '%s'", glance.path);
    return check_unknown(&glance, error);
}

/* The error may only mean that the guess was wrong. */
static void explain_guess(const char *path, SpfListFormat format, GError **error)
{
    if (format == SPF_LIST_KALDI &&
        (g_str_has_suffix(path, ".csv") || g_str_has_suffix(path, ".tsv")))
        g_prefix_error(error, "as format=kaldi, since no header with file_name (audiofolder), or "
                              "with path and sentence (Common Voice), was found: ");
    else if (!g_str_has_suffix(path, ".scp"))
        g_prefix_error(error, "as format=%s: ", formats[format].name);
}

/* Leaves the format that it chose in the options. */
static SpfCatalogue *read_location(const char *location, SpfListOptions *options, GError **error)
{
    if (!g_file_test(location, G_FILE_TEST_EXISTS) && !spf_refuse_url(location, error))
        return NULL;
    if (options->format != SPF_LIST_AUTO)
        return read_as(location, options, error);
    if (is_folder(location))
        return guess_folder(location, options, error);
    if (!guess_file(location, &options->format, error))
        return NULL;
    SpfCatalogue *catalogue = read_as(location, options, error);
    if (!catalogue && error && (*error)->code == SPF_ERROR_FORMAT)
        explain_guess(location, options->format, error);
    return catalogue;
}

/* Adds what the options name, and what lies in `directory`, which may be NULL. */
static gboolean add_kaldi_files(SpfCatalogue **catalogue, const char *directory,
                                const SpfListOptions *options, GError **error)
{
    g_autofree char *own_segments = directory ? spf_kaldi_file(directory, "segments") : NULL;
    const char *segments = options->segments ? options->segments : own_segments;
    if (directory && !segments)
        spf_kaldi_read_durations(*catalogue, directory, "utt2dur");
    if (directory)
        spf_kaldi_read_durations(*catalogue, directory, "reco2dur");
    if (segments) {
        g_autoptr(SpfCatalogue) recordings = *catalogue;
        *catalogue = spf_kaldi_read_segments(segments, recordings, error);
        if (!*catalogue)
            return FALSE;
    }
    if (own_segments && !options->segments)
        spf_kaldi_read_durations(*catalogue, directory, "utt2dur");

    /* The user's own segments may be only a part of what the directory lists. */
    const SpfSpeakerMatch match = options->segments ? SPF_SPEAKERS_SUBSET : SPF_SPEAKERS_EXACT;
    if (options->utt2spk &&
        !spf_kaldi_read_utt2spk(*catalogue, options->utt2spk, SPF_SPEAKERS_SUBSET, error))
        return FALSE;
    if (!options->utt2spk && directory &&
        !spf_kaldi_read_speakers(*catalogue, directory, match, error))
        return FALSE;

    if (!spf_warps_read(*catalogue, directory, options->warps, error))
        return FALSE;

    if (options->text)
        return spf_kaldi_read_text(*catalogue, options->text, error);
    if (directory)
        spf_kaldi_read_own_text(*catalogue, directory);
    return TRUE;
}

SpfCatalogue *spf_catalogue_read(const char *location, const SpfListOptions *given, GError **error)
{
    SpfListOptions options = *given;
    location = spf_skip_specifier(location, NULL);
    g_autoptr(SpfCatalogue) catalogue = read_location(location, &options, error);
    const gboolean may_have_kaldi_files =
        is_folder(location) &&
        (options.format == SPF_LIST_KALDI || options.format == SPF_LIST_FOLDER);
    if (!catalogue ||
        !add_kaldi_files(&catalogue, may_have_kaldi_files ? location : NULL, &options, error))
        return NULL;
    spf_bypass_commands(catalogue, options.bypass);
    spf_catalogue_pin_files(catalogue);
    catalogue->format = formats[options.format].name;
    return g_steal_pointer(&catalogue);
}
