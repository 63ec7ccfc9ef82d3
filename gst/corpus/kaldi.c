#include "gst/corpus/kaldi.h"

#include "gst/formats/limits.h"
#include "gst/formats/scp.h"
#include "gst/system/log.h"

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
    segment->channel = (int)number;
    segment->recording = (guint)recording;
    return TRUE;
}

static gboolean read_segments(SpfCatalogue *catalogue, const SpfCatalogue *recordings,
                              GError **error)
{
    SpfLines *lines = spf_catalogue_open_file(catalogue, catalogue->path, error);
    if (!lines)
        return FALSE;
    catalogue->segments = g_array_new(FALSE, FALSE, sizeof(SpfSegment));
    catalogue->recordings = recordings->entries->len;
    g_autofree SpfBlob *blobs = g_new0(SpfBlob, catalogue->recordings + 1);

    for (char *line; (line = spf_lines_next(lines));) {
        const char *key = spf_lines_key(lines, &line, "key", error);
        if (!key)
            return FALSE;
        g_autoptr(GError) fault = NULL;
        SpfSegment segment;
        SpfBlob blob = spf_blob_of_file("");
        if (parse_segment(line, recordings, &segment, &fault)) {
            SpfBlob *own = &blobs[segment.recording];
            if (!own->name) {
                *own = spf_catalogue_entry(recordings, segment.recording)->blob;
                own->name = g_string_chunk_insert(catalogue->strings, own->name);
                own->source = g_string_chunk_insert(catalogue->strings, own->source);
            }
            blob = *own;
        } else if (spf_find_false_space(key, strlen(key))) {
            /* There is no telling which utterance is meant. */
            return spf_lines_throw(lines, error, "%s", fault->message);
        } else {
            segment = (SpfSegment){.end = -1, .channel = -1};
            spf_blame_false_space(lines->line, lines->next - lines->line, &fault);
            spf_catalogue_set_fault(catalogue, catalogue->entries->len, fault->message);
        }
        g_array_append_val(catalogue->segments, segment);
        if (!spf_catalogue_add(catalogue, key, blob, lines->number, error))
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
    return read_segments(catalogue, recordings, error) ? g_steal_pointer(&catalogue) : NULL;
}

/* What reading utt2spk and spk2utt have in common. */
typedef struct {
    SpfCatalogue *catalogue;
    SpfLines *lines;
    SpfSpeakerMatch match;
    GHashTable *numbers; /* speaker to its index + 1 */
    guint *speakers;     /* for each entry that the list had at the start */
    guint count;
    guint next; /* the entry after the one last named, which in sorted lists comes next */
} Speakers;

static gboolean assign(Speakers *s, const char *key, const char *speaker, GError **error)
{
    SpfCatalogue *catalogue = s->catalogue;
    const gboolean in_order =
        s->next < s->count && g_str_equal(spf_catalogue_entry(catalogue, s->next)->key, key);
    const gint64 entry = in_order ? s->next : spf_catalogue_find(catalogue, key);
    if (entry < 0 && s->match == SPF_SPEAKERS_SUBSET)
        return TRUE;
    if (entry < 0 && s->match == SPF_SPEAKERS_EXACT)
        return spf_lines_throw(s->lines, error, "utterance %s is not in %s", key, catalogue->path);
    if (entry >= s->count || (entry >= 0 && s->speakers[entry] != NO_SPEAKER))
        return spf_lines_throw(s->lines, error, "duplicate key %s", key);

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(s->numbers, speaker));
    if (!number) {
        char *name = g_string_chunk_insert(catalogue->strings, speaker);
        g_ptr_array_add(catalogue->speakers, name);
        number = catalogue->speakers->len;
        g_hash_table_insert(s->numbers, name, GUINT_TO_POINTER(number));
    }
    if (entry >= 0) {
        s->speakers[entry] = number - 1;
        s->next = (guint)entry + 1;
        return TRUE;
    }
    if (!spf_catalogue_add(catalogue, g_string_chunk_insert(catalogue->strings, key),
                           spf_blob_of_file(""), 0, error))
        return FALSE;
    spf_catalogue_entry(catalogue, catalogue->entries->len - 1)->speaker = number - 1;
    return TRUE;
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

/* Gives every entry its speaker. If the list has speakers already, the file must agree. */
static gboolean read_speakers(SpfCatalogue *catalogue, const char *path, gboolean by_speaker,
                              SpfSpeakerMatch match, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    if (!lines)
        return FALSE;
    spf_catalogue_note_file(catalogue, path);
    const guint count = catalogue->entries->len;
    g_autoptr(GPtrArray) earlier = catalogue->speakers;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree guint *speakers = g_new(guint, count + 1);
    memset(speakers, 0xff, count * sizeof(guint));
    catalogue->speakers = g_ptr_array_new();
    spf_info(SPF_LOG_CORPUS, "taking speakers from '%s'", path);
    Speakers state = {.catalogue = catalogue,
                      .lines = lines,
                      .match = match,
                      .numbers = numbers,
                      .speakers = speakers,
                      .count = count};
    if (!read_speaker_lines(&state, by_speaker, error))
        return FALSE;

    for (guint i = 0; i < count; i++) {
        SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        if (speakers[i] == NO_SPEAKER && spf_catalogue_fault(catalogue, i)) {
            entry->speaker = catalogue->speakers->len;
            g_ptr_array_add(catalogue->speakers, (gpointer)entry->key);
            continue;
        }
        if (speakers[i] == NO_SPEAKER)
            return spf_throw(error, SPF_ERROR_FORMAT, "utterance %s of %s is missing from %s",
                             entry->key, catalogue->path, path);
        const char *name = catalogue->speakers->pdata[speakers[i]];
        if (earlier && !g_str_equal(earlier->pdata[entry->speaker], name))
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "%s gives utterance %s to speaker %s, but utt2spk to %s", path,
                             entry->key, name, (char *)earlier->pdata[entry->speaker]);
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

gboolean spf_kaldi_read_text(SpfCatalogue *catalogue, const char *path, GError **error)
{
    SpfLines *lines = spf_catalogue_open_file(catalogue, path, error);
    if (!lines)
        return FALSE;
    const char **texts = spf_catalogue_add_field(catalogue, "text");
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (char *line; (line = spf_lines_next(lines));) {
        char *key = spf_next_field(&line);
        if (!g_hash_table_add(keys, key))
            return spf_lines_throw(lines, error, "duplicate key %s", key);
        if (!g_utf8_validate(line, -1, NULL))
            return spf_lines_throw(lines, error,
                                   "the transcript of %s is not UTF-8; convert the file with iconv",
                                   key);
        const gint64 number = spf_catalogue_find(catalogue, key);
        if (number >= 0)
            texts[number] = line;
    }
    return TRUE;
}
