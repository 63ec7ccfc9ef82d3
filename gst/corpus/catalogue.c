#include "gst/corpus/catalogue.h"

#include "gst/corpus/folder.h"
#include "gst/formats/limits.h"

#define NO_SPEAKER G_MAXUINT

SpfList *spf_list_new(const char *path)
{
    SpfList *list = g_new0(SpfList, 1);
    list->path = g_strdup(path);
    list->entries = g_array_new(FALSE, FALSE, sizeof(SpfEntry));
    list->index = g_hash_table_new(g_str_hash, g_str_equal);
    list->texts = g_ptr_array_new_with_free_func((GDestroyNotify)spf_lines_free);
    list->strings = g_string_chunk_new(1 << 16);
    return list;
}

void spf_list_free(SpfList *list)
{
    g_free(list->path);
    g_array_unref(list->entries);
    g_clear_pointer(&list->segments, g_array_unref);
    g_clear_pointer(&list->speakers, g_ptr_array_unref);
    g_hash_table_unref(list->index);
    g_ptr_array_unref(list->texts);
    g_string_chunk_free(list->strings);
    g_free(list);
}

gint64 spf_list_find(const SpfList *list, const char *key)
{
    return (gint64)GPOINTER_TO_UINT(g_hash_table_lookup(list->index, key)) - 1;
}

guint spf_list_speaker_count(const SpfList *list)
{
    return list->speakers ? list->speakers->len : list->entries->len;
}

static gboolean add_entry(SpfList *list, const char *key, const char *location, guint line,
                          GError **error)
{
    const guint number = list->entries->len;
    if (!g_hash_table_insert(list->index, (gpointer)key, GUINT_TO_POINTER(number + 1))) {
        const SpfEntry *first = spf_list_entry(list, 0);
        while (!g_str_equal(first->key, key))
            first++;
        if (line)
            return spf_throw(error, SPF_ERROR_FORMAT, "%s:%u: duplicate key %s, first on line %u",
                             list->path, line, key, first->line);
        return spf_throw(error, SPF_ERROR_FORMAT, "%s: duplicate key %s, for '%s' and '%s'",
                         list->path, key, first->location, location);
    }
    const SpfEntry entry = {key, location, line, number, number};
    g_array_append_val(list->entries, entry);
    return TRUE;
}

gboolean spf_list_add(SpfList *list, const char *key, const char *location, GError **error)
{
    return add_entry(list, g_string_chunk_insert(list->strings, key),
                     g_string_chunk_insert(list->strings, location), 0, error);
}

/* Opens the list's own file, which it keeps, because the entries point into it. */
static SpfLines *open_own_file(SpfList *list, GError **error)
{
    SpfLines *lines = spf_lines_open(list->path, error);
    if (lines)
        g_ptr_array_add(list->texts, lines);
    return lines;
}

static gboolean read_scp(SpfList *list, GError **error)
{
    SpfLines *lines = open_own_file(list, error);
    if (!lines)
        return FALSE;
    for (char *line; (line = spf_lines_next(lines));) {
        const char *key = spf_lines_key(lines, &line, "key", error);
        if (!key)
            return FALSE;
        if (!*line)
            return spf_lines_throw(lines, error, "%s has no location; expected 'KEY LOCATION'",
                                   key);
        if (strlen(line) > SPF_MAX_LOCATION_BYTES)
            return spf_lines_throw(lines, error, "the location is longer than %d bytes",
                                   SPF_MAX_LOCATION_BYTES);
        if (!add_entry(list, key, line, lines->number, error))
            return FALSE;
    }
    return TRUE;
}

SpfList *spf_list_read_scp(const char *path, GError **error)
{
    g_autoptr(SpfList) list = spf_list_new(path);
    return read_scp(list, error) ? g_steal_pointer(&list) : NULL;
}

static gboolean parse_segment(const SpfLines *lines, char *line, SpfSegment *segment,
                              GError **error)
{
    const char *start = spf_next_field(&line), *end = spf_next_field(&line);
    const char *channel = spf_next_field(&line);
    gint64 number = -1;
    if (!end || *line)
        return spf_lines_throw(lines, error, "expected '%s'",
                               "UTTERANCE RECORDING START END [CHANNEL]");
    if (!spf_parse_number(start, &segment->start) || segment->start < 0)
        return spf_lines_throw(lines, error, "the start '%.80s' is not a time in seconds", start);
    if (!spf_parse_number(end, &segment->end) ||
        (segment->end != -1 && segment->end < segment->start))
        return spf_lines_throw(lines, error,
                               "the end '%.80s' is neither -1 nor a time after the start", end);
    if (channel && !g_ascii_string_to_signed(channel, 10, 0, SPF_MAX_CHANNELS - 1, &number, NULL))
        return spf_lines_throw(lines, error, "the channel '%.80s' is not a number from 0", channel);
    segment->channel = (int)number;
    return TRUE;
}

static gboolean read_segments(SpfList *list, const SpfList *recordings, GError **error)
{
    SpfLines *lines = open_own_file(list, error);
    if (!lines)
        return FALSE;
    list->segments = g_array_new(FALSE, FALSE, sizeof(SpfSegment));
    list->recordings = recordings->entries->len;
    g_autofree const char **locations = g_new0(const char *, list->recordings + 1);

    for (char *line; (line = spf_lines_next(lines));) {
        const char *key = spf_lines_key(lines, &line, "key", error);
        const char *name = key ? spf_lines_key(lines, &line, "recording", error) : NULL;
        SpfSegment segment;
        if (!name || !parse_segment(lines, line, &segment, error))
            return FALSE;
        const gint64 recording = spf_list_find(recordings, name);
        if (recording < 0)
            return spf_lines_throw(lines, error, "recording %s is not in %s", name,
                                   recordings->path);

        if (!locations[recording])
            locations[recording] = g_string_chunk_insert(
                list->strings, spf_list_entry(recordings, recording)->location);
        segment.recording = (guint)recording;
        g_array_append_val(list->segments, segment);
        if (!add_entry(list, key, locations[recording], lines->number, error))
            return FALSE;
    }
    return TRUE;
}

/* What reading utt2spk and spk2utt have in common. */
typedef struct {
    SpfList *list;
    SpfLines *lines;
    SpfSpeakerMatch match;
    GHashTable *numbers; /* speaker to its index + 1 */
    guint *speakers;     /* for each entry that the list had at the start */
    guint count;
    guint next; /* the entry after the one last named, which in sorted lists comes next */
} Speakers;

static gboolean assign(Speakers *s, const char *key, const char *speaker, GError **error)
{
    SpfList *list = s->list;
    const gboolean in_order =
        s->next < s->count && g_str_equal(spf_list_entry(list, s->next)->key, key);
    const gint64 entry = in_order ? s->next : spf_list_find(list, key);
    if (entry < 0 && s->match == SPF_SPEAKERS_SUBSET)
        return TRUE;
    if (entry < 0 && s->match == SPF_SPEAKERS_EXACT)
        return spf_lines_throw(s->lines, error, "utterance %s is not in %s", key, list->path);
    if (entry >= s->count || (entry >= 0 && s->speakers[entry] != NO_SPEAKER))
        return spf_lines_throw(s->lines, error, "duplicate key %s", key);

    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(s->numbers, speaker));
    if (!number) {
        char *name = g_string_chunk_insert(list->strings, speaker);
        g_ptr_array_add(list->speakers, name);
        number = list->speakers->len;
        g_hash_table_insert(s->numbers, name, GUINT_TO_POINTER(number));
    }
    if (entry >= 0) {
        s->speakers[entry] = number - 1;
        s->next = (guint)entry + 1;
        return TRUE;
    }
    if (!spf_list_add(list, key, "", error))
        return FALSE;
    spf_list_entry(list, list->entries->len - 1)->speaker = number - 1;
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
static gboolean read_speakers(SpfList *list, const char *path, gboolean by_speaker,
                              SpfSpeakerMatch match, GError **error)
{
    g_autoptr(SpfLines) lines = spf_lines_open(path, error);
    if (!lines)
        return FALSE;
    const guint count = list->entries->len;
    g_autoptr(GPtrArray) earlier = list->speakers;
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree guint *speakers = g_new(guint, count + 1);
    memset(speakers, 0xff, count * sizeof(guint));
    list->speakers = g_ptr_array_new();
    if (!read_speaker_lines(&(Speakers){list, lines, match, numbers, speakers, count}, by_speaker,
                            error))
        return FALSE;

    for (guint i = 0; i < count; i++) {
        SpfEntry *entry = spf_list_entry(list, i);
        if (speakers[i] == NO_SPEAKER)
            return spf_throw(error, SPF_ERROR_FORMAT, "utterance %s of %s is missing from %s",
                             entry->key, list->path, path);
        const char *name = list->speakers->pdata[speakers[i]];
        if (earlier && !g_str_equal(earlier->pdata[entry->speaker], name))
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "%s gives utterance %s to speaker %s, but utt2spk to %s", path,
                             entry->key, name, (char *)earlier->pdata[entry->speaker]);
        entry->speaker = speakers[i];
    }
    return TRUE;
}

gboolean spf_list_read_utt2spk(SpfList *list, const char *path, SpfSpeakerMatch match,
                               GError **error)
{
    return read_speakers(list, spf_skip_specifier(path, NULL), FALSE, match, error);
}

/* A broken link counts as there, so that it is reported and not passed over. */
static char *file_in(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK) ? g_steal_pointer(&path)
                                                                          : NULL;
}

static gboolean read_directory_speakers(SpfList *list, const char *directory, SpfSpeakerMatch match,
                                        GError **error)
{
    g_autofree char *utt2spk = file_in(directory, "utt2spk");
    g_autofree char *spk2utt = file_in(directory, "spk2utt");
    return (!utt2spk || read_speakers(list, utt2spk, FALSE, match, error)) &&
           (!spk2utt || read_speakers(list, spk2utt, TRUE, match, error));
}

SpfList *spf_list_read_corpus(const char *location, const char *utt2spk, const char *segments,
                              GError **error)
{
    location = spf_skip_specifier(location, NULL);
    const gboolean directory = g_file_test(location, G_FILE_TEST_IS_DIR);
    g_autofree char *scp = directory ? file_in(location, "wav.scp") : g_strdup(location);
    g_autofree char *own_segments = directory && !segments ? file_in(location, "segments") : NULL;
    g_autoptr(SpfList) list =
        scp ? spf_list_read_scp(scp, error) : spf_folder_list(location, error);
    if (!list)
        return NULL;

    if (segments || own_segments) {
        g_autoptr(SpfList) recordings = list;
        list = spf_list_new(segments ? segments : own_segments);
        if (!read_segments(list, recordings, error))
            return NULL;
    }
    if (utt2spk && !spf_list_read_utt2spk(list, utt2spk, SPF_SPEAKERS_SUBSET, error))
        return NULL;
    if (!utt2spk && directory &&
        !read_directory_speakers(list, location,
                                 segments ? SPF_SPEAKERS_SUBSET : SPF_SPEAKERS_EXACT, error))
        return NULL;
    return g_steal_pointer(&list);
}

void spf_location_parse(SpfLocation *location, const char *text)
{
    char *path = g_strdup(text), *end = path + strlen(path);
    *location = (SpfLocation){.path = path};

    char *bracket = end > path && end[-1] == ']' ? strrchr(path, '[') : NULL;
    if (bracket && bracket + 1 + strspn(bracket + 1, "0123456789:,") == end - 1) {
        location->range = g_strndup(bracket + 1, end - bracket - 2);
        *bracket = '\0';
        end = path + strlen(g_strchomp(path));
    }
    if (end > path && end[-1] == '|') {
        location->is_command = TRUE;
        end[-1] = '\0';
        g_strchomp(path);
        return;
    }
    char *colon = strrchr(path, ':');
    if (colon && g_ascii_isdigit(colon[1]) &&
        g_ascii_string_to_signed(colon + 1, 10, 0, G_MAXINT64 / 2, &location->offset, NULL))
        *colon = '\0';
}

void spf_location_clear(SpfLocation *location)
{
    g_clear_pointer(&location->path, g_free);
    g_clear_pointer(&location->range, g_free);
}
