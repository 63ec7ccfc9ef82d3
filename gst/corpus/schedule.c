#include "gst/corpus/schedule.h"

#include "gst/corpus/shuffle.h"
#include "gst/formats/limits.h"
#include "gst/system/cache.h"

typedef struct {
    double rank;
    guint number;
} Ranked;

static int compare_ranks(gconstpointer a, gconstpointer b)
{
    const double x = ((const Ranked *)a)->rank, y = ((const Ranked *)b)->rank;
    return (x > y) - (x < y);
}

gboolean spf_parse_shard(const char *text, guint *shard, guint *shards, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    guint64 i, n;
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, SPF_MAX_SHARDS, &n, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, n, &i, NULL))
        return spf_throw(error, SPF_ERROR_SETTINGS, "shard=%s must be I/N, with I from 1 to N",
                         text);
    *shard = (guint)i - 1;
    *shards = (guint)n;
    return TRUE;
}

/* Restores a heap of shards, lightest first, after the top one has grown. */
static void sift_down(Ranked *heap, guint count)
{
    for (guint i = 0, child; (child = 2 * i + 1) < count; i = child) {
        child += child + 1 < count && heap[child + 1].rank < heap[child].rank;
        if (heap[i].rank <= heap[child].rank)
            break;
        const Ranked parent = heap[i];
        heap[i] = heap[child];
        heap[child] = parent;
    }
}

/* For each speaker, whether it falls to the shard. */
static guint8 *deal_speakers(const SpfCatalogue *catalogue, guint shard, guint shards)
{
    const guint count = spf_catalogue_speaker_count(catalogue);
    g_autoptr(GArray) speakers = g_array_sized_new(FALSE, TRUE, sizeof(Ranked), count);
    g_array_set_size(speakers, count);
    for (guint i = 0; i < count; i++)
        g_array_index(speakers, Ranked, i).number = i;
    for (guint i = 0; i < catalogue->entries->len; i++)
        g_array_index(speakers, Ranked, spf_catalogue_entry(catalogue, i)->speaker).rank--;
    g_array_sort(speakers, compare_ranks);

    g_autofree Ranked *heap = g_new0(Ranked, shards);
    guint8 *mine = g_malloc0(count + 1);
    for (guint i = 0; i < shards; i++)
        heap[i] = (Ranked){0, i};
    for (guint i = 0; i < count; i++) {
        const Ranked *speaker = &g_array_index(speakers, Ranked, i);
        mine[speaker->number] = heap->number == shard;
        heap->rank -= speaker->rank;
        sift_down(heap, shards);
    }
    return mine;
}

GArray *spf_schedule_shard(const SpfCatalogue *catalogue, guint shard, guint shards)
{
    g_autofree guint8 *mine = shards > 1 ? deal_speakers(catalogue, shard, shards) : NULL;
    GArray *schedule =
        g_array_sized_new(FALSE, FALSE, sizeof(guint), catalogue->entries->len / shards);
    for (guint i = 0; i < catalogue->entries->len; i++)
        if (!mine || mine[spf_catalogue_entry(catalogue, i)->speaker])
            g_array_append_val(schedule, i);
    return schedule;
}

GArray *spf_schedule_slice(const SpfCatalogue *catalogue, guint shard, guint shards)
{
    const guint size = catalogue->entries->len / shards, longer = catalogue->entries->len % shards;
    const guint first = shard * size + MIN(shard, longer), end = first + size + (shard < longer);
    GArray *schedule = g_array_sized_new(FALSE, FALSE, sizeof(guint), end - first);
    for (guint number = first; number < end; number++)
        g_array_append_val(schedule, number);
    return schedule;
}

GArray *spf_schedule_keys(const SpfCatalogue *catalogue, const char *const *keys, GError **error)
{
    g_autoptr(GArray) schedule = g_array_new(FALSE, FALSE, sizeof(guint));
    for (; *keys; keys++) {
        const gint64 found = spf_catalogue_find(catalogue, *keys);
        const guint number = (guint)found;
        if (found < 0) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "keys: %s is not in %s", *keys,
                        catalogue->path);
            return NULL;
        }
        g_array_append_val(schedule, number);
    }
    return g_steal_pointer(&schedule);
}

void spf_schedule_sort(GArray *schedule, const double *ranks)
{
    g_autoptr(GArray) ranked = g_array_sized_new(FALSE, FALSE, sizeof(Ranked), schedule->len);
    for (guint i = 0; i < schedule->len; i++) {
        const guint number = g_array_index(schedule, guint, i);
        g_array_append_vals(ranked, &(Ranked){ranks[number], number}, 1);
    }
    g_array_sort(ranked, compare_ranks);
    for (guint i = 0; i < schedule->len; i++)
        g_array_index(schedule, guint, i) = g_array_index(ranked, Ranked, i).number;
}

double *spf_schedule_shuffle(GArray *schedule, const SpfCatalogue *catalogue, guint64 seed,
                             guint64 epoch)
{
    double *ranks = spf_shuffle_ranks(catalogue, seed, epoch);
    spf_schedule_sort(schedule, ranks);
    return ranks;
}

gboolean spf_schedule_write(const GArray *schedule, const SpfCatalogue *catalogue,
                            const double *ranks, const char *location, SpfPatience patience,
                            GError **error)
{
    SpfOutput *output = spf_output_open(location, patience, error);
    if (!output)
        return FALSE;
    gboolean ok = spf_output_truncate(output, 0, error);
    for (guint i = 0; ok && i < schedule->len; i++) {
        const guint number = g_array_index(schedule, guint, i);
        char rank[G_ASCII_DTOSTR_BUF_SIZE];
        ok = spf_output_printf(
            output, error, "%s %s %u\n", spf_catalogue_entry(catalogue, number)->key,
            g_ascii_dtostr(rank, sizeof(rank), ranks ? ranks[number] : 0), number + 1);
    }
    if (!ok) {
        spf_output_close(output, FALSE);
        return FALSE;
    }
    g_autoptr(SpfCommit) commit = spf_commit_new();
    return spf_output_stage(output, SPF_ROLE_DATA, commit, error) && spf_commit_run(commit, error);
}

guint64 spf_schedule_mix_cut(guint64 digest, const SpfCatalogue *catalogue, guint number)
{
    const SpfSegment *s = spf_catalogue_segment(catalogue, number);
    if (s)
        digest = spf_mix_bytes(digest, (double[]){s->start, s->end, s->channel}, sizeof(double[3]));
    for (const SpfTransform *t = spf_catalogue_transforms(catalogue, number); t && t->kind; t++)
        digest = spf_mix_bytes(digest, (double[]){t->kind, t->value}, sizeof(double[2]));
    return digest;
}

char *spf_schedule_digest(const GArray *schedule, const SpfCatalogue *catalogue)
{
    guint64 digest = 0;
    for (guint i = 0; i < (schedule ? schedule : catalogue->entries)->len; i++) {
        const guint number = schedule ? g_array_index(schedule, guint, i) : i;
        const SpfEntry *entry = spf_catalogue_entry(catalogue, number);
        const char *speaker = spf_catalogue_speaker(catalogue, number);
        digest = spf_mix_bytes(digest, entry->key, strlen(entry->key));
        digest = spf_mix_bytes(digest, entry->blob.name, strlen(entry->blob.name));
        digest = spf_mix_bytes(digest, speaker, speaker ? strlen(speaker) : 0);
        digest = spf_schedule_mix_cut(digest, catalogue, number);
        const double warp = spf_catalogue_warp(catalogue, number);
        if (warp > 0)
            digest = spf_mix_bytes(digest, &warp, sizeof(warp));
    }
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x", digest);
}

void spf_speaker_tally_init(SpfSpeakerTally *self, const SpfCatalogue *catalogue,
                            const GArray *schedule, guint first)
{
    *self = (SpfSpeakerTally){.catalogue = catalogue};
    if (!catalogue->speakers)
        return;
    self->remaining = g_new0(guint, catalogue->speakers->len + 1);
    self->begun = g_malloc0(catalogue->speakers->len + 1);
    for (guint i = first; i < (schedule ? schedule : catalogue->entries)->len; i++) {
        const guint number = schedule ? g_array_index(schedule, guint, i) : i;
        self->remaining[spf_catalogue_entry(catalogue, number)->speaker]++;
    }
}

void spf_speaker_tally_clear(SpfSpeakerTally *self)
{
    g_clear_pointer(&self->remaining, g_free);
    g_clear_pointer(&self->begun, g_free);
}

gboolean spf_speaker_tally_count(SpfSpeakerTally *self, guint number)
{
    if (!self->remaining)
        return TRUE;
    const guint speaker = spf_catalogue_entry(self->catalogue, number)->speaker;
    if (!self->begun[speaker]) {
        self->begun[speaker] = TRUE;
        self->unfinished++;
    }
    if (--self->remaining[speaker] > 0)
        return FALSE;
    self->unfinished--;
    return TRUE;
}
