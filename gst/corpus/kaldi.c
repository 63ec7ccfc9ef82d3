#include "gst/corpus/kaldi.h"

#include "gst/formats/limits.h"
#include "gst/formats/linestream.h"
#include "gst/formats/scp.h"
#include "gst/system/log.h"

#include <math.h>

#define NO_SPEAKER G_MAXUINT

SpfCatalogue *spf_kaldi_read_scp(const char *path, GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(path);
    SpfLines *lines = spf_catalogue_open_file(catalogue, path, error);
    const char *key, *location;
    while (lines && spf_scp_next(lines, &key, &location, error)) {
        if (!key)
            return g_steal_pointer(&catalogue);
        if (!spf_catalogue_add(catalogue, key, spf_blob_parse(location, catalogue->strings),
                               lines->number, error))
            break;
    }
    return NULL;
}

/* Takes what follows the key. An error is a fault of this utterance. */
static gboolean parse_segment(char *line, const SpfCatalogue *recordings, SpfSegment *segment,
                              GError **error)
{
    const char *name = spf_next_field(&line), *start = spf_next_field(&line);
    const char *end = spf_next_field(&line), *channel = spf_next_field(&line);
    gint64 number = -1;
    if (!end || *line)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "expected 'UTTERANCE RECORDING START END [CHANNEL]'");
    if (!spf_parse_number(start, &segment->start) || segment->start < 0)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the start '%.80s' is not a time in seconds, from 0", start);
    if (!spf_parse_number(end, &segment->end) ||
        (segment->end != -1 && segment->end < segment->start))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the end '%.80s' is neither -1 nor a time after the start", end);
    if (channel && !g_ascii_string_to_signed(channel, 10, 0, SPF_MAX_CHANNELS - 1, &number, NULL))
        return spf_throw(error, SPF_ERROR_FORMAT, "the channel '%.80s' is not a number from 0",
                         channel);
    const gint64 recording = spf_catalogue_find(recordings, name);
    if (recording < 0)
        return spf_throw(error, SPF_ERROR_FORMAT, "recording %.1024s is not in %s", name,
                         recordings->path);
    const SpfDraft whole = spf_catalogue_draft(recordings, (guint)recording);
    if (whole.fault)
        return spf_throw(error, SPF_ERROR_FORMAT, "recording %s: %s", name, whole.fault);
    if (whole.segment || whole.transforms)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "recording %s is itself cut or transformed in %s, so it takes no segments",
                         name, recordings->path);
    segment->channel = (gint16)number;
    segment->recording = (guint)recording;
    return TRUE;
}

/* `whole` is what is stated of its recording. */
static SpfStated state_segment(const SpfSegment *segment, SpfStated whole)
{
    double end = segment->end;
    if (end < 0 || (whole.seconds > 0 && end > whole.seconds))
        end = whole.seconds;
    /* To the microsecond, so that segments of one length compare as equal. */
    return (SpfStated){.seconds = round((end - segment->start) * 1e6) / 1e6,
                       .rate = whole.rate,
                       .channels = segment->channel >= 0 ? 1 : whole.channels};
}

/* The recording's blob, with strings of the catalogue's own. They are copied once. */
static SpfBlob copy_blob(SpfCatalogue *catalogue, const SpfBlob *blob, SpfBlob *copy)
{
    if (!copy->name) {
        *copy = *blob;
        copy->name = g_string_chunk_insert(catalogue->strings, blob->name);
        copy->source = g_string_chunk_insert(catalogue->strings, blob->source);
    }
    return *copy;
}

static gboolean read_segments(SpfCatalogue *catalogue, const SpfCatalogue *recordings,
                              GError **error)
{
    SpfLines *lines = spf_catalogue_open_file(catalogue, catalogue->path, error);
    if (!lines)
        return FALSE;
    g_autofree SpfBlob *blobs = g_new0(SpfBlob, recordings->entries->len + 1);

    for (char *line; (line = spf_lines_next(lines));) {
        const char *key = spf_lines_key(lines, &line, "key", error);
        if (!key)
            return FALSE;
        g_autoptr(GError) fault = NULL;
        SpfSegment segment = {0};
        SpfDraft draft = {.key = key, .blob = spf_blob_of_file(""), .line = lines->number};
        if (parse_segment(line, recordings, &segment, &fault)) {
            const guint number = segment.recording;
            draft.blob = copy_blob(catalogue, &spf_catalogue_entry(recordings, number)->blob,
                                   &blobs[number]);
            draft.segment = &segment;
            draft.stated = state_segment(&segment, spf_catalogue_stated(recordings, number));
        } else if (spf_find_false_space(key, strlen(key))) {
            /* There is no telling which utterance is meant. */
            return spf_lines_throw(lines, error, "%s", fault->message);
        } else {
            spf_blame_false_space(lines->line, lines->next - lines->line, &fault);
            draft.fault = fault->message;
        }
        if (!spf_catalogue_append(catalogue, &draft, error))
            return FALSE;
    }
    return TRUE;
}

SpfCatalogue *spf_kaldi_read_segments(const char *path, const SpfCatalogue *recordings,
                                      GError **error)
{
    spf_info(SPF_LOG_CORPUS, "cutting %u recordings as '%s' says", recordings->entries->len, path);
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(path);
    for (guint i = 0; i < recordings->warnings->len; i++)
        spf_catalogue_warn(catalogue, "%s", (char *)recordings->warnings->pdata[i]);
    spf_catalogue_note_file(catalogue, recordings->path);
    for (guint i = 0; i < recordings->lists->len; i++)
        spf_catalogue_note_file(catalogue, recordings->lists->pdata[i]);
    return read_segments(catalogue, recordings, error) ? g_steal_pointer(&catalogue) : NULL;
}

/* What reading utt2spk and spk2utt have in common. */
typedef struct {
    SpfCatalogue *catalogue;
    SpfLines *lines;
    SpfSpeakerMatch match;
    guint *speakers; /* for each entry that the list had at the start */
    guint count;
    guint next; /* the entry after the one last named, which in sorted lists comes next */
} Speakers;

/* As spf_catalogue_find(), but quick where `next` is that entry. It is moved on. */
static gint64 find_in_order(const SpfCatalogue *catalogue, const char *key, guint *next)
{
    if (*next < catalogue->entries->len &&
        g_str_equal(spf_catalogue_entry(catalogue, *next)->key, key))
        return (*next)++;
    const gint64 entry = spf_catalogue_find(catalogue, key);
    if (entry >= 0)
        *next = (guint)entry + 1;
    return entry;
}

static gboolean assign(Speakers *s, const char *key, const char *speaker, GError **error)
{
    SpfCatalogue *catalogue = s->catalogue;
    const gint64 entry = find_in_order(catalogue, key, &s->next);
    if (entry < 0 && s->match == SPF_SPEAKERS_SUBSET)
        return TRUE;
    if (entry < 0 && s->match == SPF_SPEAKERS_EXACT)
        return spf_lines_throw(s->lines, error, "utterance %s is not in %s", key, catalogue->path);
    if (entry >= s->count || (entry >= 0 && s->speakers[entry] != NO_SPEAKER))
        return spf_lines_throw(s->lines, error, "duplicate key %s", key);

    if (entry >= 0) {
        s->speakers[entry] = spf_catalogue_add_speaker(catalogue, speaker);
        return TRUE;
    }
    const SpfDraft draft = {.key = g_string_chunk_insert(catalogue->strings, key),
                            .blob = spf_blob_of_file(""),
                            .speaker = speaker};
    return spf_catalogue_append(catalogue, &draft, error);
}

static gboolean read_speaker_lines(Speakers *s, gboolean by_speaker, GError **error)
{
    const char *roles[] = {"utterance", "speaker"};
    for (char *line; (line = spf_lines_next(s->lines));) {
        const char *first = spf_lines_key(s->lines, &line, roles[by_speaker], error);
        do {
            const char *second =
                first ? spf_lines_key(s->lines, &line, roles[!by_speaker], error) : NULL;
            if (!second)
                return FALSE;
            if (!by_speaker && *line)
                return spf_lines_throw(s->lines, error,
                                       "expected 'UTTERANCE SPEAKER', but '%.80s' follows", line);
            if (!assign(s, by_speaker ? second : first, by_speaker ? first : second, error))
                return FALSE;
        } while (*line);
    }
    return TRUE;
}

/* Gives every entry its speaker. A spk2utt must agree with any that the list has already. */
static gboolean read_speakers(SpfCatalogue *catalogue, const char *path, gboolean by_speaker,
                              SpfSpeakerMatch match, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    if (!lines)
        return FALSE;
    spf_catalogue_note_file(catalogue, path);
    const guint count = catalogue->entries->len;
    g_autoptr(GPtrArray) earlier = spf_catalogue_restart_speakers(catalogue);
    g_autofree guint *speakers = g_new(guint, count + 1);
    memset(speakers, 0xff, count * sizeof(guint));
    spf_info(SPF_LOG_CORPUS, "taking speakers from '%s'", path);
    Speakers state = {.catalogue = catalogue,
                      .lines = lines,
                      .match = match,
                      .speakers = speakers,
                      .count = count};
    if (!read_speaker_lines(&state, by_speaker, error))
        return FALSE;

    for (guint i = 0; i < count; i++) {
        SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        if (speakers[i] == NO_SPEAKER && spf_catalogue_fault(catalogue, i))
            speakers[i] = spf_catalogue_add_speaker(catalogue, NULL);
        if (speakers[i] == NO_SPEAKER)
            return spf_throw(error, SPF_ERROR_FORMAT, "utterance %s of %s is missing from %s",
                             entry->key, catalogue->path, path);
        const char *name = catalogue->speakers->pdata[speakers[i]];
        const char *other = earlier && by_speaker ? earlier->pdata[entry->speaker] : NULL;
        if (name && other && !g_str_equal(other, name))
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "%s gives utterance %s to speaker %s, but utt2spk to %s", path,
                             entry->key, name, other);
        entry->speaker = speakers[i];
    }
    return TRUE;
}

gboolean spf_kaldi_read_utt2spk(SpfCatalogue *catalogue, const char *path, SpfSpeakerMatch match,
                                GError **error)
{
    return read_speakers(catalogue, spf_skip_specifier(path, NULL), FALSE, match, error);
}

char *spf_kaldi_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) ? g_steal_pointer(&path)
                                                                          : NULL;
}

gboolean spf_kaldi_read_speakers(SpfCatalogue *catalogue, const char *directory,
                                 SpfSpeakerMatch match, GError **error)
{
    g_autofree char *utt2spk = spf_kaldi_file(directory, "utt2spk");
    g_autofree char *spk2utt = spf_kaldi_file(directory, "spk2utt");
    return (!utt2spk || read_speakers(catalogue, utt2spk, FALSE, match, error)) &&
           (!spk2utt || read_speakers(catalogue, spk2utt, TRUE, match, error));
}

/* What reading a file of "key value" lines keeps. */
typedef struct {
    SpfCatalogue *catalogue;
    guint next;
    GHashTable *others; /* the keys that the catalogue does not have */
} Table;

static gboolean take_text(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    Table *table = data;
    const char *key = spf_next_field(&line);
    const gint64 number = find_in_order(table->catalogue, key, &table->next);
    if (number >= 0 ? spf_catalogue_field(table->catalogue, (guint)number, "text") != NULL
                    : !g_hash_table_add(table->others, g_strdup(key)))
        return spf_lines_throw(lines, error, "duplicate key %s", key);
    if (!g_utf8_validate(line, -1, NULL))
        return spf_lines_throw(
            lines, error, "the transcript of %s is not UTF-8; convert the file with iconv", key);
    if (number >= 0)
        spf_catalogue_set_field(table->catalogue, (guint)number, "text",
                                spf_catalogue_keep(table->catalogue, line));
    else if (spf_find_false_space(key, strlen(key)))
        spf_catalogue_warn(table->catalogue,
                           "in %s, a key is followed by %s, which separates nothing", lines->path,
                           spf_find_false_space(key, strlen(key)));
    return TRUE;
}

gboolean spf_kaldi_read_text(SpfCatalogue *catalogue, const char *path, GError **error)
{
    g_autoptr(GHashTable) others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    spf_catalogue_note_file(catalogue, path);
    spf_catalogue_remove_field(catalogue, "text");
    if (spf_read_each_line(path, take_text, &(Table){.catalogue = catalogue, .others = others},
                           error))
        return TRUE;
    spf_catalogue_remove_field(catalogue, "text");
    return FALSE;
}

void spf_kaldi_read_own_text(SpfCatalogue *catalogue, const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "text", NULL);
    g_autoptr(GError) error = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && !spf_kaldi_read_text(catalogue, path, &error))
        spf_catalogue_warn(catalogue, "%s; the transcripts are left out", error->message);
}

static gboolean take_duration(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    Table *table = data;
    const char *key = spf_next_field(&line);
    double seconds;
    if (!spf_parse_number(line, &seconds))
        return spf_lines_throw(lines, error, "%.80s must be followed by its seconds, not '%.80s'",
                               key, line);
    const gint64 number = find_in_order(table->catalogue, key, &table->next);
    if (number >= 0 && spf_catalogue_stated(table->catalogue, (guint)number).seconds == 0)
        spf_catalogue_set_stated(table->catalogue, (guint)number, (SpfStated){.seconds = seconds});
    return TRUE;
}

gboolean spf_kaldi_read_frame_shift(const char *directory, double *milliseconds, GError **error)
{
    g_autofree char *path = spf_kaldi_file(directory, "frame_shift");
    if (!path)
        return TRUE;
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    if (!lines)
        return FALSE;
    const char *line = spf_lines_next(lines);
    double seconds = 0;
    if (!line || !spf_parse_number(line, &seconds) || seconds < 1e-5 || seconds > 100 ||
        spf_lines_next(lines))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "%s must hold one number of seconds, such as 0.01; mend it, or set "
                         "frame-shift",
                         path);
    *milliseconds = round(seconds * 1e9) / 1e6;
    return TRUE;
}

void spf_kaldi_read_durations(SpfCatalogue *catalogue, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GError) error = NULL;
    /* It is not noted as an input, because a run may write the directory's utt2dur anew. */
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        !spf_read_each_line(path, take_duration, &(Table){.catalogue = catalogue}, &error))
        spf_catalogue_warn(catalogue, "%s; the durations from there on are not used",
                           error->message);
}
