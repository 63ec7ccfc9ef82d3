#include "gst/tools/merge/released.h"

#include "gst/formats/linestream.h"

typedef struct {
    const SpfStoredManifest *manifest;
    SpfKeyed *addresses, *speakers, *durations; /* each only if the line had that list */
    gint64 frames;
    SpfRecordFunc func;
    gpointer data;
} Replay;

static gboolean add_frames(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    spf_next_field(&line);
    ((Replay *)data)->frames += g_ascii_strtoll(line, NULL, 10);
    return TRUE;
}

static const char *look_up(SpfKeyed *table, const char *key, const char *fallback)
{
    const char *value = table ? g_hash_table_lookup(table, key) : NULL;
    return value ? value : fallback;
}

static gboolean replay_line(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    const Replay *replay = data;
    const char *key = spf_next_field(&line);
    const char *colon = strrchr(look_up(replay->addresses, key, ""), ':');
    const char *duration = look_up(replay->durations, key, NULL);
    SpfRecord record = {.key = key,
                        .speaker = look_up(replay->speakers, key, key),
                        .offset = colon ? g_ascii_strtoll(colon + 1, NULL, 10) : 0,
                        .rows = g_ascii_strtoll(line, NULL, 10),
                        .truncated = look_up(replay->manifest->truncated, key, NULL)};
    /* Without utt2dur only the sum of the durations is known, and only that is written. */
    record.duration =
        duration ? g_ascii_strtod(duration, NULL)
                 : replay->manifest->seconds * (double)record.rows / (double)MAX(replay->frames, 1);
    return replay->func(&record, replay->data, error);
}

static gboolean read_list(const char *stem, const char *name, SpfKeyed **table, GError **error)
{
    g_autofree char *path = g_strconcat(stem, name, NULL);
    return spf_keyed_read_if_there("", path, table, error);
}

gboolean spf_replay_released_shard(const char *stem, const SpfStoredManifest *manifest,
                                   SpfRecordFunc func, gpointer data, GError **error)
{
    g_autofree char *lengths = g_strconcat(stem, "utt2num-frames", NULL);
    g_autoptr(SpfKeyed) addresses = NULL, speakers = NULL, durations = NULL;
    if (!read_list(stem, "scp", &addresses, error) ||
        !read_list(stem, "utt2spk", &speakers, error) ||
        !read_list(stem, "utt2dur", &durations, error))
        return FALSE;
    Replay replay = {.manifest = manifest,
                     .addresses = addresses,
                     .speakers = speakers,
                     .durations = durations,
                     .func = func,
                     .data = data};
    if (!spf_read_each_line(lengths, add_frames, &replay, error) ||
        !spf_read_each_line(lengths, replay_line, &replay, error))
        return FALSE;
    for (guint i = 0; manifest->skipped[i]; i += 2)
        if (!func(&(SpfRecord){.key = manifest->skipped[i], .skipped = manifest->skipped[i + 1]},
                  data, error))
            return FALSE;
    return TRUE;
}
