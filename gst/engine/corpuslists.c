#include "gst/engine/corpuslists.h"

#include "gst/corpus/wavark.h"
#include "gst/store/waventry.h"
#include "gst/system/names.h"

static gboolean has_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot, ending) == 0;
}

/* Kaldi reads only WAV, so all else becomes a command. NULL if no line can name the blob. */
static char *wav_entry_of(const SpfBlob *blob)
{
    if (blob->kind == SPF_BLOB_MEMORY || strpbrk(blob->source, "\r\n"))
        return NULL;
    if (blob->kind == SPF_BLOB_COMMAND)
        return g_strconcat(blob->source, " |", NULL);

    g_autofree char *path = spf_absolute_path(blob->source);
    if (blob->offset || blob->size >= 0) {
        const gint64 end = blob->size >= 0 ? blob->offset + blob->size : 0;
        g_autofree char *file = path;
        path = g_strdup_printf("subfile,,start,%" G_GINT64_FORMAT ",end,%" G_GINT64_FORMAT ",,:%s",
                               blob->offset, end, file);
    } else if (has_ending(path, ".wav")) {
        return g_steal_pointer(&path);
    } else if (has_ending(path, ".flac")) {
        g_autofree char *word = spf_shell_word(path);
        return g_strdup_printf("flac -c -d -s %s |", word);
    }
    g_autofree char *word = spf_shell_word(path);
    return g_strdup_printf("ffmpeg -v error -nostdin -i %s -f wav - |", word);
}

/* The entry's channel and transforms, as effects of SoX. Sets the speed that they give. */
static GString *effects_of(const SpfDraft *draft, double *speed)
{
    static const char *const names[] = {[SPF_TRANSFORM_SPEED] = "speed",
                                        [SPF_TRANSFORM_VOLUME] = "vol",
                                        [SPF_TRANSFORM_RESAMPLE] = "rate"};
    GString *effects = g_string_new(NULL);
    *speed = 1;
    if (draft->segment && draft->segment->channel > 0)
        g_string_append_printf(effects, " remix %d", draft->segment->channel + 1);
    for (const SpfTransform *t = draft->transforms; t && t->kind != SPF_TRANSFORM_END; t++) {
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_string_append_printf(effects, " %s %s", names[t->kind],
                               g_ascii_formatd(number, sizeof(number), "%.10g", t->value));
        if (t->kind == SPF_TRANSFORM_SPEED)
            *speed *= t->value;
    }
    return effects;
}

static char *segment_line(const char *recording, const SpfDraft *draft, double speed)
{
    char start_text[G_ASCII_DTOSTR_BUF_SIZE], end_text[G_ASCII_DTOSTR_BUF_SIZE];
    const double start = draft->segment ? draft->segment->start / speed : 0;
    double end = draft->stated.seconds > 0 ? start + draft->stated.seconds : -1;
    if (draft->segment && draft->segment->end >= 0)
        end = draft->segment->end / speed;
    return g_strjoin(" ", recording,
                     g_ascii_formatd(start_text, sizeof(start_text), "%.12g", start),
                     g_ascii_formatd(end_text, sizeof(end_text), "%.12g", end), NULL);
}

/* A recording gets the key of its first utterance. */
static void describe_audio(SpfInputLists *lists, const SpfCatalogue *catalogue)
{
    g_autoptr(SpfKeyed) recordings = spf_keyed_new(), names = spf_keyed_new();
    g_autoptr(SpfKeyed) segments = catalogue->recordings ? spf_keyed_new() : NULL;
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const SpfDraft draft = spf_catalogue_draft(catalogue, i);
        if (draft.fault)
            continue;
        g_autofree char *entry = wav_entry_of(&draft.blob);
        if (!entry) {
            lists->why_no_audio = g_strdup_printf("no line can name the audio of %s", draft.key);
            return;
        }
        double speed;
        g_autoptr(GString) effects = effects_of(&draft, &speed);
        if (effects->len) {
            g_autofree char *plain = entry;
            entry = spf_wav_entry_with_effects(plain, effects->str + 1);
        }
        if (!segments || !g_hash_table_contains(names, entry))
            spf_keyed_set(recordings, draft.key, entry);
        if (!segments)
            continue;
        if (!g_hash_table_contains(names, entry))
            spf_keyed_set(names, entry, draft.key);
        g_hash_table_insert(segments, g_strdup(draft.key),
                            segment_line(g_hash_table_lookup(names, entry), &draft, speed));
    }
    lists->recordings = g_steal_pointer(&recordings);
    lists->segments = g_steal_pointer(&segments);
}

static SpfKeyed *read_again(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return spf_keyed_read(path, error);
    g_set_error(
        error, SPF_ERROR, SPF_ERROR_SETTINGS,
        "data-dir, cuts and endpointer read '%s' a second time, so it must be a file, not a pipe",
        path);
    return NULL;
}

/* Kaldi's own lists are repeated as they are, and the catalogue does not keep their lines. */
static gboolean read_audio(SpfInputLists *lists, const SpfCorpus *corpus, const char *location,
                           GError **error)
{
    const SpfCorpusSettings *settings = corpus->settings;
    if (corpus->media == SPF_AUDIO &&
        (g_strcmp0(corpus->catalogue->format, "kaldi") != 0 || spf_wavark_matches(location))) {
        describe_audio(lists, corpus->catalogue);
        return TRUE;
    }
    if (corpus->media == SPF_AUDIO && !g_file_test(location, G_FILE_TEST_IS_DIR)) {
        lists->recordings = read_again(location, error);
        if (!lists->recordings)
            return FALSE;
    } else if (!spf_keyed_read_if_there(lists->directory, "wav.scp", &lists->recordings, error) ||
               (!settings->segments &&
                !spf_keyed_read_if_there(lists->directory, "segments", &lists->segments, error))) {
        return FALSE;
    }
    if (!settings->segments)
        return TRUE;
    lists->segments = read_again(settings->segments, error);
    return lists->segments != NULL;
}

/* A directory's text counts even where the source has not read it, as in another encoding. */
static gboolean read_texts(SpfInputLists *lists, const SpfCorpus *corpus, GError **error)
{
    const SpfCatalogue *catalogue = corpus->catalogue;
    g_autoptr(SpfKeyed) own = NULL;
    if (!corpus->settings->text && !spf_keyed_read_if_there(lists->directory, "text", &own, error))
        return FALSE;
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const char *key = spf_catalogue_entry(catalogue, i)->key;
        const char *text = spf_catalogue_field(catalogue, i, "text");
        spf_keyed_set(lists->texts, key, !text && own ? g_hash_table_lookup(own, key) : text);
    }
    return TRUE;
}

static char *directory_of(const char *location)
{
    g_autofree char *name = g_path_get_basename(location);
    if (g_file_test(location, G_FILE_TEST_IS_DIR))
        return g_strdup(location);
    if (g_str_equal(name, "wav.scp") || g_str_equal(name, "feats.scp"))
        return g_path_get_dirname(location);
    return NULL;
}

static void note_line(SpfInputLists *lists, const SpfProvenance *line)
{
    static const char *const changers[] = {"arkreader", "crop-augment", "speed-augment",
                                           "tempo-augment", NULL};
    lists->keeps_time = TRUE;
    for (guint i = 0; i < line->len; i++) {
        const SpfRecordedElement *element = &g_array_index(line, SpfRecordedElement, i);
        const GValue *expand = spf_recorded_value(element, "expand");
        lists->cuts_up |= g_str_equal(element->element, "endpointer");
        if (expand && G_VALUE_HOLDS_BOOLEAN(expand) && g_value_get_boolean(expand))
            lists->expands = TRUE;
        else if (g_strv_contains(changers, element->element))
            lists->keeps_time = FALSE;
    }
}

SpfInputLists *spf_corpus_lists(const SpfCorpus *corpus, const SpfProvenance *line, GError **error)
{
    g_autoptr(SpfInputLists) lists = spf_input_lists_new();
    note_line(lists, line);
    /* An archive in a pipe has nothing to tell beyond what comes with its utterances. */
    if (!corpus || corpus->archive.is_pipe)
        return g_steal_pointer(&lists);

    const SpfCorpusSettings *settings = corpus->settings;
    const char *location = spf_skip_specifier(settings->location, NULL);
    lists->directory = directory_of(location);
    lists->has_speakers = corpus->catalogue->speakers != NULL;
    lists->is_part = settings->keys || !g_str_equal(settings->shard, "1/1");
    if (!read_texts(lists, corpus, error) || !read_audio(lists, corpus, location, error))
        return NULL;
    return g_steal_pointer(&lists);
}

SpfKeyed *spf_corpus_segments(const SpfCorpus *corpus, GError **error)
{
    g_autoptr(SpfInputLists) lists = spf_input_lists_new();
    if (!corpus || !corpus->catalogue->recordings)
        return spf_keyed_new();
    const char *location = spf_skip_specifier(corpus->settings->location, NULL);
    lists->directory = directory_of(location);
    if (!read_audio(lists, corpus, location, error))
        return NULL;
    return lists->segments ? g_steal_pointer(&lists->segments) : spf_keyed_new();
}

SpfExcerpt *spf_corpus_excerpt(const SpfCorpus *corpus, SpfKeyed *segments, const char *key,
                               int rate)
{
    const char *line = g_hash_table_lookup(segments, key);
    SpfExcerpt *excerpt = line ? spf_excerpt_parse(key, line) : NULL;
    const gint64 number = excerpt ? spf_catalogue_find(corpus->catalogue, key) : -1;
    const SpfSegment *segment =
        number >= 0 ? spf_catalogue_segment(corpus->catalogue, (guint)number) : NULL;
    if (segment)
        excerpt->start = floor(excerpt->start * rate + (segment->truncates ? 0 : 0.5)) / rate;
    return excerpt;
}
