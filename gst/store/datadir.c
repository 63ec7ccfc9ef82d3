#include "gst/store/datadir.h"

#include "gst/formats/arkwrite.h"
#include "gst/store/dataaudio.h"
#include "gst/store/datastats.h"
#include "gst/store/revision.h"

#define STATISTICS "data/cmvn.ark"

/* Every run computes these anew, so the user is not warned when they change. */
static const char *const computed_files[] = {"feats.scp",      "cmvn.scp",    "utt2dur",
                                             "utt2num_frames", "frame_shift", NULL};
static const char *const other_files[] = {
    "utt2spk",  "spk2utt",  "text",       "utt2uniq", "utt2lang", "utt2warp",
    "vad.scp",  "spk2warp", "spk2gender", "wav.scp",  "segments", "reco2file_and_channel",
    "reco2dur", STATISTICS, NULL};

struct SpfDataDir {
    char *folder;
    gboolean keep_keys;
    SpfOutput *feats; /* its lock is the directory's */
};

typedef struct {
    const SpfDataRows *rows;
    const SpfInputLists *lists;
    SpfStorage *storage;
    SpfRevision *revision;
    gboolean in_place;
    GPtrArray *warnings;
    GString *changed; /* the names of the user's files that are not what they were */
} Stage;

#define warn(stage, ...) g_ptr_array_add((stage)->warnings, g_strdup_printf(__VA_ARGS__))

char *spf_data_dir_archive(const char *folder)
{
    return g_build_filename(folder, "data", "feats.ark", NULL);
}

GStrv spf_data_dir_statistics(const char *folder)
{
    GStrv paths = g_new0(char *, 3);
    paths[0] = g_build_filename(folder, "cmvn.scp", NULL);
    paths[1] = g_build_filename(folder, STATISTICS, NULL);
    return paths;
}

gboolean spf_data_dir_check_output(const char *folder, const char *path, GError **error)
{
    const char *const *lists[] = {computed_files, other_files};
    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const char *const *name = lists[i]; *name; name++) {
            g_autofree char *own = g_build_filename(folder, *name, NULL);
            if (spf_is_same_file(own, path))
                return spf_throw(error, SPF_ERROR_SETTINGS,
                                 "data-dir writes '%s' itself, so no other output can be that",
                                 path);
        }
    return TRUE;
}

SpfDataDir *spf_data_dir_open(const char *folder, gboolean keep_keys, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "feats.scp", NULL);
    SpfOutput *feats = spf_output_open_name(path, error);
    if (!feats)
        return NULL;
    SpfDataDir *self = g_new(SpfDataDir, 1);
    *self = (SpfDataDir){.folder = g_strdup(folder), .keep_keys = keep_keys, .feats = feats};
    return self;
}

void spf_data_dir_free(SpfDataDir *self)
{
    if (self->feats)
        spf_output_close(self->feats, FALSE);
    g_free(self->folder);
    g_free(self);
}

static gboolean is_input(const SpfDataDir *self, const SpfInputLists *lists)
{
    return lists->directory && spf_is_same_file(lists->directory, self->folder);
}

static gboolean check_unread(const SpfDataDir *self, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(self->folder, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    return spf_throw(error, SPF_ERROR_SETTINGS,
                     "data-dir would replace '%s', which the source does not read; give the "
                     "directory as its location",
                     path);
}

gboolean spf_data_dir_check_input(const SpfDataDir *self, const SpfInputLists *lists,
                                  GError **error)
{
    if (!is_input(self, lists))
        return TRUE;
    if (lists->cuts_up)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "behind endpointer, data-dir=%s would lose the input's own utterances "
                         "and transcripts; name another directory",
                         self->folder);
    if (lists->is_part)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "with keys or shard, data-dir=%s would lose the other utterances of the "
                         "input; name another directory, or use speechfeat-cluster",
                         self->folder);
    if (!lists->has_speakers && !check_unread(self, "utt2spk", error))
        return FALSE;
    return lists->segments || check_unread(self, "segments", error);
}

/* NULL removes the file. */
static gboolean put_text(Stage *stage, const char *name, const GString *text, GError **error)
{
    gboolean changed;
    if (!spf_revision_put(stage->revision, name, text, &changed, error))
        return FALSE;
    if (changed && !g_strv_contains(computed_files, name))
        g_string_append_printf(stage->changed, "%s%s%s", stage->changed->len ? ", " : "", name,
                               text ? "" : " (removed)");
    return TRUE;
}

static gboolean put(Stage *stage, const char *name, SpfKeyed *table, GError **error)
{
    g_autoptr(GString) text = table ? spf_keyed_print(table) : NULL;
    return put_text(stage, name, text, error);
}

static char *print_float(double value)
{
    char text[SPF_NUMBER_BYTES];
    return g_strndup(text, spf_format_float(text, (float)value) - text);
}

static gboolean put_lengths(Stage *stage, GError **error)
{
    g_autoptr(GString) durations = g_string_new(NULL), frames = g_string_new(NULL);
    g_autoptr(GString) shift = g_string_new(NULL);
    g_autofree char *seconds = print_float(stage->rows->frame_shift);
    g_string_printf(shift, "%s\n", seconds);
    FOR_EACH_ROW (row, stage->rows) {
        g_autofree char *duration = print_float(row->duration);
        g_string_append_printf(durations, "%s %s\n", row->name, duration);
        g_string_append_printf(frames, "%s %" G_GINT64_FORMAT "\n", row->name, row->frames);
    }
    return put_text(stage, "utt2dur", durations, error) &&
           put_text(stage, "utt2num_frames", frames, error) &&
           put_text(stage, "frame_shift", shift, error);
}

static void free_string(gpointer string)
{
    g_string_free(string, TRUE);
}

static gboolean put_speakers(Stage *stage, GError **error)
{
    g_autoptr(GString) utt2spk = g_string_new(NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_string);
    g_autoptr(GHashTable) spk2utt = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_ROW (row, stage->rows) {
        GString *line = g_hash_table_lookup(lines, row->speaker);
        if (line) {
            g_string_append_printf(line, " %s", row->name);
        } else {
            line = g_string_new(row->name);
            g_hash_table_insert(lines, (gpointer)row->speaker, line);
        }
        g_hash_table_insert(spk2utt, (gpointer)row->speaker, line->str);
        g_string_append_printf(utt2spk, "%s %s\n", row->name, row->speaker);
    }
    return put_text(stage, "utt2spk", utt2spk, error) && put(stage, "spk2utt", spk2utt, error);
}

/* A transcript is one line, and Kaldi takes no control codes and no spaces but the usual two. */
static void append_transcript(GString *out, const char *text)
{
    const gboolean is_utf8 = g_utf8_validate(text, -1, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *next; *text; text = next) {
        next = is_utf8 ? g_utf8_next_char(text) : text + 1;
        const gunichar c = g_utf8_get_char(text);
        const gboolean is_blank =
            is_utf8 ? g_unichar_isspace(c) || g_unichar_iscntrl(c) : g_ascii_iscntrl(*text);
        if (is_blank && *text != '\t')
            g_string_append_c(line, ' ');
        else
            g_string_append_len(line, text, next - text);
    }
    if (*g_strstrip(line->str))
        g_string_append_printf(out, " %s", line->str);
}

static gboolean put_transcripts(Stage *stage, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    const char *first_missing = NULL;
    guint missing = 0;
    FOR_EACH_ROW (row, stage->rows) {
        const char *text =
            row->segment ? NULL : g_hash_table_lookup(stage->lists->texts, row->original);
        if (!text && !missing++)
            first_missing = row->key;
        append_transcript(g_string_append(lines, row->name), text ? text : "");
        g_string_append_c(lines, '\n');
    }
    if (missing == stage->rows->rows->len)
        return put_text(stage, "text", NULL, error);
    if (missing)
        warn(stage,
             "the input has no transcript for %u of the utterances, such as %s; their lines "
             "in '%s/text' are empty",
             missing, first_missing, stage->revision->folder);
    return put_text(stage, "text", lines, error);
}

/* Repeats a file of the input's directory. One that lacks an utterance or a speaker is left out. */
static gboolean carry(Stage *stage, const char *name, GError **error)
{
    const gboolean by_speaker = g_str_has_prefix(name, "spk2");
    g_autoptr(SpfKeyed) old = NULL, table = spf_keyed_new();
    if (!spf_keyed_read_if_there(stage->lists->directory, name, &old, error))
        return FALSE;
    if (!old)
        return put(stage, name, NULL, error);
    FOR_EACH_ROW (row, stage->rows) {
        const char *key = by_speaker ? row->original_speaker : row->listed;
        const char *value = g_hash_table_lookup(old, key);
        if (!value) {
            warn(stage, "'%s/%s' lacks %s, so '%s' gets no %s", stage->lists->directory, name, key,
                 stage->revision->folder, name);
            return put(stage, name, NULL, error);
        }
        spf_keyed_set(table, by_speaker ? row->speaker : row->name, value);
    }
    return put(stage, name, table, error);
}

/* Voice activity has a value for each frame. Recipes copy it in before they make features, so it
 * stays in the input's own directory unless the number of frames is known to change. */
static gboolean put_voice_activity(Stage *stage, GError **error)
{
    g_autoptr(SpfKeyed) old = NULL;
    gboolean fits = stage->in_place && !stage->rows->has_copies;
    if (fits && !spf_keyed_read_if_there(stage->lists->directory, "utt2num_frames", &old, error))
        return FALSE;
    FOR_EACH_ROW (row, stage->rows) {
        const char *frames = old ? g_hash_table_lookup(old, row->key) : NULL;
        fits &= !frames || g_ascii_strtoll(frames, NULL, 10) == row->frames;
    }
    return fits ? carry(stage, "vad.scp", error) : put(stage, "vad.scp", NULL, error);
}

static gboolean put_originals(Stage *stage, GError **error)
{
    g_autoptr(SpfKeyed) old = NULL, table = spf_keyed_new();
    if (!spf_keyed_read_if_there(stage->lists->directory, "utt2uniq", &old, error))
        return FALSE;
    if (!old && !stage->rows->has_copies)
        return put(stage, "utt2uniq", NULL, error);
    FOR_EACH_ROW (row, stage->rows) {
        const char *earlier = old ? g_hash_table_lookup(old, row->listed) : NULL;
        g_hash_table_insert(table, g_strdup(row->name),
                            earlier ? g_strdup(earlier)
                                    : spf_data_row_original_name(stage->rows, row));
    }
    return put(stage, "utt2uniq", table, error);
}

static gboolean put_audio(Stage *stage, GError **error)
{
    const char *folder = stage->revision->folder;
    g_auto(SpfDataAudio) audio = {0};
    if (!spf_data_audio_make(&audio, stage->rows, stage->lists, error))
        return FALSE;
    if (audio.unlisted)
        warn(stage, "'%s' gets no wav.scp: the input's lacks %s", folder, audio.unlisted);
    if (stage->lists->why_no_audio)
        warn(stage, "'%s' gets no wav.scp: %s", folder, stage->lists->why_no_audio);
    return put(stage, "wav.scp", audio.recordings, error) &&
           put(stage, "segments", audio.segments, error) &&
           put(stage, "reco2dur", audio.durations, error) &&
           put(stage, "reco2file_and_channel", audio.channels, error);
}

static gboolean put_statistics(Stage *stage, GError **error)
{
    g_autofree char *path = g_build_filename(stage->revision->folder, STATISTICS, NULL);
    g_autoptr(SpfKeyed) scp = spf_keyed_new();
    SpfOutput *archive = spf_output_open_name(path, error);
    if (!archive)
        return FALSE;
    g_autofree char *location = spf_absolute_path(path);
    if (!spf_output_truncate(archive, 0, error) ||
        !spf_data_stats_write(stage->rows, stage->storage, archive, location, scp, error)) {
        spf_output_close(archive, FALSE);
        return FALSE;
    }
    return spf_output_stage(archive, SPF_ROLE_DATA, stage->revision->commit, error) &&
           put(stage, "cmvn.scp", scp, error);
}

/* Kaldi's scripts split a directory anew when feats.scp is younger than the parts, so it is written
 * even if its lines are the same. */
static gboolean put_features(Stage *stage, SpfDataDir *self, GError **error)
{
    g_autofree char *location = spf_absolute_path(stage->storage->location);
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH_ROW (row, stage->rows) {
        const SpfRecord record = {.key = row->key, .offset = row->offset};
        g_autofree char *address =
            stage->storage->funcs->address(stage->storage, &record, location);
        g_string_append_printf(lines, "%s %s\n", row->name, address);
    }
    return spf_revision_rewrite(stage->revision, g_steal_pointer(&self->feats), lines, error);
}

static void order_by_speaker(Stage *stage, SpfDataRows *rows)
{
    const char *folder = stage->revision->folder;
    if (spf_data_rows_follow_speakers(rows))
        return;
    if (!stage->in_place && spf_data_rows_rename(rows))
        warn(stage,
             "the keys do not sort as their speakers do, which Kaldi needs, so in '%s' the "
             "utterances are called SPEAKER-KEY",
             folder);
    else
        warn(stage,
             "the keys of '%s' do not sort as their speakers do, which most of Kaldi's "
             "scripts need; begin each key with its speaker",
             folder);
}

static gboolean put_all(Stage *stage, SpfDataDir *self, GError **error)
{
    static const char *const carried[] = {"utt2lang", "utt2warp", "spk2gender", "spk2warp"};
    /* This reads all the features, and so may fail. Then nothing has been copied to .backup. */
    if (!put_statistics(stage, error))
        return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(carried); i++)
        if (!carry(stage, carried[i], error))
            return FALSE;
    return put_audio(stage, error) && put_speakers(stage, error) && put_transcripts(stage, error) &&
           put_originals(stage, error) && put_voice_activity(stage, error) &&
           put_lengths(stage, error) && put_features(stage, self, error);
}

gboolean spf_data_dir_stage(SpfDataDir *self, SpfJournal *journal, SpfStorage *storage,
                            const SpfInputLists *lists, SpfCommit *commit, GPtrArray *warnings,
                            GError **error)
{
    g_auto(SpfDataRows) rows = {0};
    g_auto(SpfRevision) revision = {.folder = self->folder, .commit = commit};
    g_autoptr(GString) changed = g_string_new(NULL);
    Stage stage = {.rows = &rows,
                   .lists = lists,
                   .storage = storage,
                   .revision = &revision,
                   .in_place = is_input(self, lists),
                   .warnings = warnings,
                   .changed = changed};
    if (!spf_data_rows_read(&rows, journal, lists, error))
        return FALSE;
    if (!rows.rows->len)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "no utterance was written, and Kaldi takes no empty data directory");
    if (!self->keep_keys)
        order_by_speaker(&stage, &rows);
    if (!put_all(&stage, self, error))
        return FALSE;
    if (changed->len)
        warn(&stage, "to fit the features, this changes in '%s': %s; the old files are in '%s'",
             self->folder, changed->str, revision.backup);
    return TRUE;
}
