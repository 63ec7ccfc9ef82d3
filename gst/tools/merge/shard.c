#include "gst/tools/merge/shard.h"

#include "gst/formats/linestream.h"
#include "gst/formats/npy.h"
#include "gst/store/joinedstorage.h"
#include "gst/tools/merge/released.h"

#include <sys/stat.h>

typedef struct {
    guint entry;
    double rank;
} Ranked;

typedef struct {
    const SpfShardedJob *job;
    SpfShard *shard;
    GArray *ranked;
} OrderReader;

static gboolean take_order(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    OrderReader *reader = data;
    const gint64 entry = spf_catalogue_find(reader->job->corpus->catalogue, spf_next_field(&line));
    const Ranked ranked = {.entry = (guint)entry, .rank = g_ascii_strtod(line, NULL)};
    if (entry < 0)
        reader->shard->has_other_keys = TRUE;
    else
        g_array_append_val(reader->ranked, ranked);
    return TRUE;
}

static int compare_entries(gconstpointer a, gconstpointer b)
{
    const guint x = ((const Ranked *)a)->entry, y = ((const Ranked *)b)->entry;
    return (x > y) - (x < y);
}

static gboolean read_order(const SpfShardedJob *job, SpfShard *self, GError **error)
{
    g_autofree char *path = spf_job_file(job, self->number, "0", "write-order");
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(Ranked));
    if (!spf_read_each_line(path, take_order,
                            &(OrderReader){.job = job, .shard = self, .ranked = ranked}, error))
        return FALSE;
    g_array_sort(ranked, compare_entries);
    for (guint i = 0; i < ranked->len; i++) {
        g_array_append_val(self->part, g_array_index(ranked, Ranked, i).entry);
        g_array_append_val(self->ranks, g_array_index(ranked, Ranked, i).rank);
    }
    return TRUE;
}

gboolean spf_shard_replay(const SpfShardedJob *job, const SpfShard *self, guint output,
                          SpfRecordFunc func, gpointer data, GError **error)
{
    const char *place = spf_job_output(job, output)->place;
    g_autofree char *journal = spf_job_file(job, self->number, place, "keep-journal");
    g_autofree char *stem = spf_job_file(job, self->number, place, "");
    if (g_file_test(journal, G_FILE_TEST_EXISTS))
        return spf_journal_read(journal, func, data, error);
    return spf_replay_released_shard(stem, &self->manifests[output], func, data, error);
}

static gboolean check_file(const char *path, gint64 least_size, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot find '%s'", path);
    if (status.st_size < least_size)
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' is cut short", path);
    return TRUE;
}

typedef struct {
    const char *npy_folder; /* or NULL */
    gint64 count, end;
} Tally;

static gboolean count_record(const SpfRecord *record, gpointer data, GError **error)
{
    Tally *tally = data;
    tally->count++;
    if (record->skipped)
        return TRUE;
    tally->end = record->end;
    if (!tally->npy_folder)
        return TRUE;
    g_autofree char *name = spf_npy_file_name(record->key);
    g_autofree char *path = g_build_filename(tally->npy_folder, name, NULL);
    return check_file(path, record->end, error);
}

static gboolean read_writer(const SpfShardedJob *job, SpfShard *self, guint index, GError **error)
{
    const SpfJobOutput *output = spf_job_output(job, index);
    g_autofree char *manifest = spf_job_file(job, self->number, output->place, "manifest");
    g_autofree char *folder = spf_job_file(job, self->number, output->place, "location");
    g_autofree char *archive = spf_unmerged_archive(output->writer->location, self->number);
    Tally tally = {.npy_folder = output->is_npy ? folder : NULL};
    if (!spf_manifest_read(&self->manifests[index], manifest, error) ||
        !spf_shard_replay(job, self, index, count_record, &tally, error))
        return FALSE;
    if (tally.count != self->manifests[index].total)
        return spf_throw(error, SPF_ERROR_FORMAT, "its journal does not agree with '%s'", manifest);
    return output->is_npy || !output->keeps_matrices || check_file(archive, tally.end, error);
}

SpfShard *spf_shard_load(const SpfShardedJob *job, guint number, GError **error)
{
    g_autofree char *done = spf_job_file(job, number, NULL, "done");
    g_autoptr(SpfShard) self = g_new(SpfShard, 1);
    struct stat status = {0};
    stat(done, &status);
    *self = (SpfShard){.number = number,
                       .time = status.st_mtim.tv_sec * (gint64)1e9 + status.st_mtim.tv_nsec,
                       .part = g_array_new(FALSE, FALSE, sizeof(guint)),
                       .ranks = g_array_new(FALSE, FALSE, sizeof(double)),
                       .manifests = g_new0(SpfStoredManifest, job->outputs->len),
                       .outputs = job->outputs->len};
    for (guint i = 0; i < job->outputs->len; i++) {
        const SpfJobOutput *output = spf_job_output(job, i);
        g_autofree char *statistics = spf_job_file(job, number, output->place, "write-stats");
        if (output->writer ? !read_writer(job, self, i, error) : !check_file(statistics, 0, error))
            return NULL;
    }
    return read_order(job, self, error) ? g_steal_pointer(&self) : NULL;
}

void spf_shard_free(SpfShard *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->outputs; i++)
        spf_stored_manifest_clear(&self->manifests[i]);
    g_free(self->manifests);
    g_array_unref(self->part);
    g_array_unref(self->ranks);
    g_free(self);
}

const char *spf_shard_list_digest(const SpfShard *self)
{
    for (guint i = 0; i < self->outputs; i++) {
        const SpfProvenance *line = self->manifests[i].line;
        const GValue *digest =
            line ? spf_recorded_value(&g_array_index(line, SpfRecordedElement, 0), SPF_LIST_DIGEST)
                 : NULL;
        if (digest && G_VALUE_HOLDS_STRING(digest) && g_value_get_string(digest))
            return g_value_get_string(digest);
    }
    return "";
}

/* A setting that only one of two releases has is passed over. */
static char *compare_elements(const SpfShardedJob *job, const SpfRecordedElement *a,
                              const SpfRecordedElement *b)
{
    for (guint i = 0; i < a->settings->len; i++) {
        const SpfRecordedSetting *setting = &g_array_index(a->settings, SpfRecordedSetting, i);
        const GValue *other = spf_recorded_value(b, setting->name);
        g_autofree char *name = g_strconcat(a->element, ".", setting->name, NULL);
        if (!other || g_hash_table_contains(job->may_differ, name) ||
            g_str_equal(setting->name, "shard") || g_str_equal(setting->name, SPF_LIST_DIGEST))
            continue;
        g_autofree char *ours = g_strdup_value_contents(&setting->value);
        g_autofree char *theirs = g_strdup_value_contents(other);
        if (!g_str_equal(ours, theirs))
            return g_steal_pointer(&name);
    }
    return NULL;
}

/* Release 0.1.0 left out other projects' elements, so those that only one line has are passed over.
 */
static char *compare_lines(const SpfShardedJob *job, const SpfProvenance *a, const SpfProvenance *b)
{
    for (guint i = 0, next = 0; i < a->len; i++) {
        const SpfRecordedElement *element = &g_array_index(a, SpfRecordedElement, i);
        const gint64 found = spf_provenance_find(b, element->element, next);
        if (found < 0)
            continue;
        next = (guint)found + 1;
        char *name = compare_elements(job, element, &g_array_index(b, SpfRecordedElement, found));
        if (name)
            return name;
    }
    return NULL;
}

char *spf_shard_difference(const SpfShardedJob *job, const SpfShard *a, const SpfShard *b)
{
    char *name = NULL;
    for (guint i = 0; !name && i < a->outputs; i++)
        if (a->manifests[i].line)
            name = compare_lines(job, a->manifests[i].line, b->manifests[i].line);
    return name;
}
