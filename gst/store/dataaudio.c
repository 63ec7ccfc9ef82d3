#include "gst/store/dataaudio.h"

#include "gst/formats/lines.h"
#include "gst/store/waventry.h"

typedef struct {
    SpfDataAudio *audio;
    const SpfInputLists *lists;
    SpfKeyed *durations, *channels; /* the input's reco2dur and reco2file_and_channel, or NULL */
} Maker;

/* What the prefix of a row's key has done to its audio. */
typedef struct {
    GString *effects; /* of SoX, each after a space */
    double speed;
} Change;

static Change change_of(const SpfDataRow *row)
{
    Change change = {.effects = g_string_new(NULL), .speed = 1};
    /* The first prefix is that of the last augmenter. */
    for (const char *prefix = row->key, *next; prefix < row->original; prefix = next) {
        next = spf_skip_copy_prefix(prefix);
        g_autofree char *factor = g_strndup(prefix + 2, next - prefix - 3);
        g_string_prepend(change.effects, factor);
        g_string_prepend(change.effects, *prefix == 's' ? " speed " : " tempo ");
        change.speed *= g_ascii_strtod(factor, NULL);
    }
    return change;
}

static char *print_seconds(char text[G_ASCII_DTOSTR_BUF_SIZE], double seconds)
{
    return g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, "%.10g", seconds);
}

static const char *look_up(SpfKeyed *table, const char *key)
{
    return table ? g_hash_table_lookup(table, key) : NULL;
}

static void add_duration(Maker *maker, const char *name, const char *original, double speed)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const char *stated = look_up(maker->durations, original);
    double seconds;
    if (!stated || !spf_parse_number(stated, &seconds) || seconds <= 0)
        g_clear_pointer(&maker->audio->durations, g_hash_table_unref);
    else if (maker->audio->durations)
        spf_keyed_set(maker->audio->durations, name,
                      speed == 1 ? stated : print_seconds(text, seconds / speed));
}

/* FALSE if the input has no such recording. */
static gboolean add_recording(Maker *maker, const char *name, const char *original,
                              const Change *change)
{
    SpfDataAudio *audio = maker->audio;
    const char *entry = look_up(maker->lists->recordings, original);
    if (!entry)
        return FALSE;
    g_hash_table_insert(audio->recordings, g_strdup(name),
                        change->effects->len
                            ? spf_wav_entry_with_effects(entry, change->effects->str + 1)
                            : g_strdup(entry));
    add_duration(maker, name, original, change->speed);
    const char *channel = look_up(maker->channels, original);
    if (!channel)
        g_clear_pointer(&audio->channels, g_hash_table_unref);
    else if (audio->channels)
        spf_keyed_set(audio->channels, name, channel);
    return TRUE;
}

/* Kaldi's scripts take no end of -1. It stays only where the true one is not known. */
static double find_end(const Maker *maker, const SpfDataRow *row, const char *recording,
                       double start, double speed)
{
    const char *stated = look_up(maker->durations, recording);
    double seconds;
    if (stated && spf_parse_number(stated, &seconds))
        return seconds / speed;
    return maker->lists->keeps_time ? start / speed + row->duration : -1;
}

/* FALSE if the input has no such segment. */
static gboolean add_segment(Maker *maker, const SpfDataRow *row, Change *change)
{
    g_autofree char *line =
        g_strdup(row->segment ? row->segment : look_up(maker->lists->segments, row->original));
    char *rest = line;
    if (!line)
        return FALSE;
    const char *recording = spf_next_field(&rest), *start_text = spf_next_field(&rest);
    const char *end_text = spf_next_field(&rest), *channel = spf_next_field(&rest);
    double start, end;
    if (!end_text || !spf_parse_number(start_text, &start) || !spf_parse_number(end_text, &end))
        return FALSE;

    g_autoptr(GString) name = g_string_new_len(row->key, row->original - row->key);
    g_string_append(name, recording);
    if (channel) {
        g_autofree char *remix =
            g_strdup_printf(" remix %" G_GINT64_FORMAT, g_ascii_strtoll(channel, NULL, 10) + 1);
        g_string_prepend(change->effects, remix);
        g_string_append_printf(name, "-channel%s", channel);
    }
    char new_start[G_ASCII_DTOSTR_BUF_SIZE], new_end[G_ASCII_DTOSTR_BUF_SIZE];
    if (change->speed != 1)
        start_text = print_seconds(new_start, start / change->speed);
    if (end < 0)
        end_text = print_seconds(new_end, find_end(maker, row, recording, start, change->speed));
    else if (change->speed != 1)
        end_text = print_seconds(new_end, end / change->speed);
    g_hash_table_insert(maker->audio->segments, g_strdup(row->name),
                        g_strjoin(" ", name->str, start_text, end_text, NULL));
    return g_hash_table_contains(maker->audio->recordings, name->str) ||
           add_recording(maker, name->str, recording, change);
}

static gboolean add_row(Maker *maker, const SpfDataRow *row)
{
    Change change = change_of(row);
    const gboolean is_listed = maker->audio->segments
                                   ? add_segment(maker, row, &change)
                                   : add_recording(maker, row->name, row->original, &change);
    g_string_free(change.effects, TRUE);
    return is_listed;
}

gboolean spf_data_audio_make(SpfDataAudio *self, const SpfDataRows *rows,
                             const SpfInputLists *lists, GError **error)
{
    g_autoptr(SpfKeyed) durations = NULL, channels = NULL;
    if (!lists->recordings)
        return TRUE;
    if (!spf_keyed_read_if_there(lists->directory, "reco2dur", &durations, error) ||
        !spf_keyed_read_if_there(lists->directory, "reco2file_and_channel", &channels, error))
        return FALSE;

    const gboolean has_segments = lists->segments || lists->cuts_up;
    *self = (SpfDataAudio){.recordings = spf_keyed_new(),
                           .segments = has_segments ? spf_keyed_new() : NULL,
                           .durations = spf_keyed_new(),
                           .channels = spf_keyed_new()};
    Maker maker = {.audio = self, .lists = lists, .durations = durations, .channels = channels};
    FOR_EACH_ROW (row, rows)
        if (!add_row(&maker, row)) {
            spf_data_audio_clear(self);
            self->unlisted = row->listed;
            break;
        }
    return TRUE;
}

void spf_data_audio_clear(SpfDataAudio *self)
{
    g_clear_pointer(&self->recordings, g_hash_table_unref);
    g_clear_pointer(&self->segments, g_hash_table_unref);
    g_clear_pointer(&self->durations, g_hash_table_unref);
    g_clear_pointer(&self->channels, g_hash_table_unref);
}
