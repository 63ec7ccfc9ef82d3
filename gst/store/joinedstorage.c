#include "gst/store/joinedstorage.h"

#include <unistd.h>

typedef struct {
    SpfStorage storage;
    guint shards;
    GPtrArray *sources;  /* by shard; NULL for one that has not run */
    GPtrArray *partials; /* that have been made */
} JoinedStorage;

/* speechfeat-cluster gives the shards these names, in tools/sharding/line.py and plan.py. */
static char *archive_name(const char *location, guint shard)
{
    const char *slash = strrchr(location, '/'), *name = slash ? slash + 1 : location;
    const char *dot = strrchr(name, '.');
    const char *ending = dot && dot > name && dot[1] ? dot : name + strlen(name);
    return g_strdup_printf("%.*s.%u%s", (int)(ending - location), location, shard + 1, ending);
}

/* Past any link, as Kaldi's recipes spread archives over disks that way. */
char *spf_merged_archive(const char *location, guint shard)
{
    g_autofree char *name = archive_name(location, shard);
    char *path = spf_output_resolve(name);
    return path ? path : g_steal_pointer(&name);
}

char *spf_unmerged_archive(const char *location, guint shard)
{
    g_autofree char *path = spf_merged_archive(location, shard);
    return g_strconcat(path, ".unmerged", NULL);
}

static gboolean open_joined(SpfStorage *storage, SpfPatience patience, GError **error)
{
    for (guint i = 0; i < ((JoinedStorage *)storage)->shards; i++) {
        g_autofree char *name = archive_name(storage->location, i);
        g_autofree char *path = spf_output_resolve(name);
        if (!path)
            return spf_throw(error, SPF_ERROR_SETTINGS, "'%s' must be a regular file", name);
    }
    return spf_make_folder_for(storage->location, error);
}

static void close_joined(SpfStorage *storage, gboolean keep_partial)
{
    JoinedStorage *self = (JoinedStorage *)storage;
    for (guint i = 0; !keep_partial && i < self->partials->len; i++)
        unlink(self->partials->pdata[i]);
    g_ptr_array_unref(self->partials);
    g_ptr_array_unref(self->sources);
}

static gboolean rewind_joined(SpfStorage *storage, GHashTable *keys, gint64 end, GError **error)
{
    return TRUE;
}

static gboolean flush(SpfStorage *storage, gboolean sync, GError **error)
{
    return TRUE;
}

gint64 spf_joined_offset(const SpfStorage *storage, guint shard, gint64 offset)
{
    return offset * ((const JoinedStorage *)storage)->shards + shard;
}

static char *address(SpfStorage *storage, const SpfRecord *record, const char *location)
{
    const guint shards = ((JoinedStorage *)storage)->shards;
    g_autofree char *name = archive_name(location, (guint)(record->offset % shards));
    return g_strdup_printf("%s:%" G_GINT64_FORMAT, name, record->offset / shards);
}

static const char *find(SpfStorage *storage, gint64 *offset)
{
    const JoinedStorage *self = (JoinedStorage *)storage;
    const char *source = self->sources->pdata[*offset % self->shards];
    *offset /= self->shards;
    return source;
}

/* The shard's own file stays, so that a merge that fails can be repeated. */
static gboolean stage_archive(JoinedStorage *self, guint shard, SpfCommit *commit, GError **error)
{
    g_autofree char *path = spf_merged_archive(self->storage.location, shard);
    const char *source = self->sources->pdata[shard];
    /* Opening it finds out whether another job writes it. */
    SpfOutput *output = spf_output_open(path, (SpfPatience){0}, error);
    if (!output)
        return FALSE;
    char *partial = g_strdup(output->partial);
    g_ptr_array_add(self->partials, partial);
    spf_output_close(output, TRUE);
    spf_commit_add(commit, SPF_ROLE_DATA, path);
    return spf_link_or_copy(source, partial, error);
}

static gboolean stage(SpfStorage *storage, SpfCommit *commit, GError **error)
{
    JoinedStorage *self = (JoinedStorage *)storage;
    for (guint i = 0; i < self->shards; i++)
        if (!stage_archive(self, i, commit, error))
            return FALSE;
    return TRUE;
}

SpfStorage *spf_joined_storage_new(const char *location, const char *stem, const gboolean *has_run,
                                   guint shards)
{
    static const SpfStorageFuncs funcs = {
        .open = open_joined,
        .close = close_joined,
        .rewind = rewind_joined,
        .flush = flush,
        .address = address,
        .find = find,
        .stage = stage,
    };
    JoinedStorage *self = g_new(JoinedStorage, 1);
    *self = (JoinedStorage){.storage = {.funcs = &funcs,
                                        .location = g_strdup(location),
                                        .stem = g_strdup(stem),
                                        .role = SPF_ROLE_DATA},
                            .shards = shards,
                            .sources = g_ptr_array_new_with_free_func(g_free),
                            .partials = g_ptr_array_new_with_free_func(g_free)};
    for (guint i = 0; i < shards; i++)
        g_ptr_array_add(self->sources, has_run[i] ? spf_unmerged_archive(location, i) : NULL);
    return &self->storage;
}
