#include "gst/tools/merge/survey.h"

#include <errno.h>

/* The keys reach a shard on its command line, which Linux limits to 2 MB. */
#define MAX_KEYS_BYTES (1 << 20)
#define KEY_OVERHEAD_BYTES 3
#define NO_SHARD G_MAXUINT

static void drop(SpfSurvey *self, guint number, const char *reason)
{
    g_ptr_array_add(self->notes, g_strdup_printf("shard %u runs again: %s", number + 1, reason));
    spf_shard_free(g_steal_pointer(&self->finished->pdata[number]));
}

static char *marker_of(const SpfShardedJob *job, guint number, const char *list, const GArray *part)
{
    g_autofree char *digest = spf_schedule_digest(part, job->corpus->catalogue);
    g_autofree char *name = g_strjoin(".", "part", list, digest, NULL);
    return spf_job_file(job, number, NULL, name);
}

static gboolean has_current_list(const SpfShardedJob *job, const SpfShard *shard)
{
    return g_str_equal(spf_shard_list_digest(shard), job->digest);
}

static gboolean has_same_entries(const SpfShardedJob *job, const SpfShard *shard)
{
    const char *list = spf_shard_list_digest(shard);
    if (has_current_list(job, shard))
        return TRUE;
    /* A source that is given keys has the digest of those alone. */
    g_autofree char *own = spf_schedule_digest(shard->part, job->corpus->catalogue);
    g_autofree char *marker = marker_of(job, shard->number, list, shard->part);
    return !shard->has_other_keys &&
           (g_str_equal(list, own) || g_file_test(marker, G_FILE_TEST_EXISTS));
}

/* Listing a folder makes NFS look again, where a test for one name may be cached. */
static gboolean is_done(const SpfShardedJob *job, guint number)
{
    g_autofree char *path = spf_job_file(job, number, NULL, "");
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_equal(name, "done"))
            return TRUE;
    return FALSE;
}

static gboolean load_shards(SpfSurvey *self, const SpfShardedJob *job, GError **error)
{
    for (guint i = 0; i < job->shards; i++) {
        g_autoptr(GError) cause = NULL;
        if (!is_done(job, i))
            continue;
        const SpfShard *shard = self->finished->pdata[i] = spf_shard_load(job, i, &cause);
        if (g_error_matches(cause, SPF_ERROR, SPF_ERROR_SETTINGS)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        if (!shard)
            drop(self, i, cause->message);
        else if (!has_same_entries(job, shard))
            drop(self, i, "its part of the list has changed");
    }
    return TRUE;
}

const SpfShard *spf_survey_latest(const SpfSurvey *self)
{
    const SpfShard *latest = NULL;
    for (guint i = 0; i < self->finished->len; i++) {
        const SpfShard *shard = self->finished->pdata[i];
        if (shard && (!latest || shard->time > latest->time))
            latest = shard;
    }
    return latest;
}

/* A conf file, statistics or a bank may have changed between two shards. The latest is right. */
static void drop_outdated(SpfSurvey *self, const SpfShardedJob *job)
{
    const SpfShard *latest = spf_survey_latest(self);
    for (guint i = 0; latest && i < job->shards; i++) {
        const SpfShard *shard = self->finished->pdata[i];
        g_autofree char *name = shard ? spf_shard_difference(job, shard, latest) : NULL;
        g_autofree char *reason = name ? g_strconcat(name, " has changed", NULL) : NULL;
        if (reason)
            drop(self, i, reason);
    }
}

static guint speaker_of(const SpfShardedJob *job, guint entry)
{
    return spf_catalogue_entry(job->corpus->catalogue, entry)->speaker;
}

/* Gives the shard its speakers, unless it lacks an utterance of one, or another shard has one. */
static gboolean claim_speakers(const SpfShardedJob *job, const SpfShard *shard, const guint *sizes,
                               guint *owners)
{
    g_autoptr(GHashTable) speakers = g_hash_table_new(NULL, NULL);
    guint64 utterances = 0;
    for (guint i = 0; i < shard->part->len; i++) {
        const guint speaker = speaker_of(job, g_array_index(shard->part, guint, i));
        if (owners[speaker] != NO_SHARD)
            return FALSE;
        if (g_hash_table_add(speakers, &owners[speaker]))
            utterances += sizes[speaker];
    }
    if (utterances != shard->part->len)
        return FALSE;
    for (guint i = 0; i < shard->part->len; i++)
        owners[speaker_of(job, g_array_index(shard->part, guint, i))] = shard->number;
    return TRUE;
}

/* Whether shard=I/N gives it the entries that it has read. */
static gboolean is_as_dealt(const SpfShardedJob *job, const SpfShard *shard)
{
    /* With keys, it would have this digest only for all of the list. */
    if (has_current_list(job, shard) && shard->part->len < job->corpus->catalogue->entries->len)
        return TRUE;
    g_autoptr(GArray) part = spf_schedule_shard(job->corpus->catalogue, shard->number, job->shards);
    return part->len == shard->part->len &&
           (!part->len || memcmp(part->data, shard->part->data, part->len * sizeof(guint)) == 0);
}

static guint lightest_unfinished(const SpfSurvey *self, const guint *loads)
{
    guint lightest = NO_SHARD;
    for (guint i = 0; i < self->finished->len; i++)
        if (!self->finished->pdata[i] && (lightest == NO_SHARD || loads[i] < loads[lightest]))
            lightest = i;
    return lightest;
}

/* GStreamer takes most punctuation in a list for syntax, even between quotes. */
static gboolean fits_launch_line(const char *key)
{
    for (const char *c = key; *c; c++)
        if ((guchar)*c < 0x80 && !g_ascii_isalnum(*c) && !strchr("_-+/:.", *c))
            return FALSE;
    return g_utf8_validate(key, -1, NULL);
}

/* FALSE if there is no shard for them, or a launch line cannot hold their keys. */
static gboolean deal_the_rest(SpfSurvey *self, const SpfShardedJob *job, const guint *sizes,
                              guint *owners)
{
    const SpfCatalogue *catalogue = job->corpus->catalogue;
    g_autofree guint *loads = g_new0(guint, job->shards);
    g_autofree gsize *bytes = g_new0(gsize, job->shards);
    for (guint i = 0; i < job->shards; i++)
        if (!self->finished->pdata[i])
            self->parts->pdata[i] = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint entry = 0; entry < catalogue->entries->len; entry++) {
        const char *key = spf_catalogue_entry(catalogue, entry)->key;
        const guint speaker = speaker_of(job, entry);
        if (owners[speaker] == NO_SHARD) {
            owners[speaker] = lightest_unfinished(self, loads);
            if (owners[speaker] == NO_SHARD)
                return FALSE;
            loads[owners[speaker]] += sizes[speaker];
        }
        const guint owner = owners[speaker];
        if (self->finished->pdata[owner])
            continue;
        bytes[owner] += strlen(key) + KEY_OVERHEAD_BYTES;
        if (bytes[owner] > MAX_KEYS_BYTES || !fits_launch_line(key))
            return FALSE;
        g_array_append_val(self->parts->pdata[owner], entry);
    }
    return TRUE;
}

static void free_part(gpointer part)
{
    if (part)
        g_array_unref(part);
}

static void deal(SpfSurvey *self, const SpfShardedJob *job)
{
    const SpfCatalogue *catalogue = job->corpus->catalogue;
    const guint speakers = spf_catalogue_speaker_count(catalogue);
    g_autofree guint *sizes = g_new0(guint, speakers), *owners = g_new(guint, speakers);
    memset(owners, 0xff, speakers * sizeof(guint));
    for (guint entry = 0; entry < catalogue->entries->len; entry++)
        sizes[speaker_of(job, entry)]++;
    for (guint i = 0; i < job->shards; i++) {
        const SpfShard *shard = self->finished->pdata[i];
        if (shard && !claim_speakers(job, shard, sizes, owners))
            drop(self, i, "its speakers have other utterances now");
        else if (shard && !self->by_keys)
            self->by_keys = !is_as_dealt(job, shard);
    }
    g_autofree char *veto = g_build_filename(job->work, "no-keys", NULL);
    if (self->by_keys && !g_file_test(veto, G_FILE_TEST_EXISTS) &&
        deal_the_rest(self, job, sizes, owners))
        return;

    for (guint i = 0; i < job->shards; i++) {
        const SpfShard *shard = self->finished->pdata[i];
        if (self->by_keys && shard && !is_as_dealt(job, shard))
            drop(self, i, "the changed list is dealt out anew");
        free_part(self->parts->pdata[i]);
        self->parts->pdata[i] =
            self->finished->pdata[i] ? NULL : spf_schedule_shard(catalogue, i, job->shards);
    }
    self->by_keys = FALSE;
}

gboolean spf_survey_shards(SpfSurvey *self, const SpfShardedJob *job, GError **error)
{
    *self = (SpfSurvey){.finished = g_ptr_array_new_with_free_func((GDestroyNotify)spf_shard_free),
                        .parts = g_ptr_array_new_with_free_func(free_part),
                        .notes = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_set_size(self->finished, (int)job->shards);
    g_ptr_array_set_size(self->parts, (int)job->shards);
    if (!load_shards(self, job, error))
        return FALSE;
    drop_outdated(self, job);
    deal(self, job);
    return TRUE;
}

void spf_survey_clear(SpfSurvey *self)
{
    g_clear_pointer(&self->finished, g_ptr_array_unref);
    g_clear_pointer(&self->parts, g_ptr_array_unref);
    g_clear_pointer(&self->notes, g_ptr_array_unref);
}

static gboolean remove_file(const char *path, GError **error)
{
    return unlink(path) == 0 || errno == ENOENT ||
           spf_throw_errno(error, SPF_ERROR_WRITE, "cannot remove '%s'", path);
}

static gboolean prepare_shard(const SpfSurvey *self, const SpfShardedJob *job, guint number,
                              GError **error)
{
    const GArray *part = self->parts->pdata[number];
    g_autofree char *done = spf_job_file(job, number, NULL, "done");
    g_autofree char *keys = spf_job_file(job, number, NULL, "keys");
    g_autofree char *marker = marker_of(job, number, job->digest, part);
    if (!spf_make_folder_for(done, error) || !remove_file(done, error))
        return FALSE;
    if (!self->by_keys)
        return remove_file(keys, error) && g_file_set_contents(marker, "", 0, error);

    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < part->len; i++) {
        const guint entry = g_array_index(part, guint, i);
        g_string_append_printf(lines, "%s\n",
                               spf_catalogue_entry(job->corpus->catalogue, entry)->key);
    }
    return g_file_set_contents(keys, lines->str, (gssize)lines->len, error);
}

gboolean spf_survey_prepare(const SpfSurvey *self, const SpfShardedJob *job, GError **error)
{
    for (guint i = 0; i < job->shards; i++)
        if (self->parts->pdata[i] && !prepare_shard(self, job, i, error))
            return FALSE;
    return TRUE;
}
