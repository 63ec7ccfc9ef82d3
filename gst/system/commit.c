/* A record is a head with an ID, a line "ROLE MODE STEM" for each output, and "end". A stem has C
 * escapes and starts from the record's folder, so a tree that is moved or copied stays consistent.
 * Records count only while every one of them is there: before that no rename has begun, and after
 * it all are done. */
#include "gst/system/commit.h"

#include "gst/system/file.h"
#include "gst/system/log.h"

#include <errno.h>
#include <stdlib.h>

#define MAGIC "speechfeat-commit\t"
#define HEAD MAGIC "1\t"
#define END "end\n"

typedef struct {
    SpfOutputRole role;
    int mode; /* of the file that it replaces, or -1 */
    char *stem, *partial, *record;
    int record_fd; /* holds the lock, or is -1 */
} Step;

typedef struct {
    gpointer holder;
    void (*close)(gpointer holder, SpfCommitState state);
} Adopted;

struct SpfCommit {
    SpfCommitState state;
    GArray *steps, *adopted;
};

#define FOR_EACH_STEP(step, commit)                                                                \
    for (Step *step = (Step *)(commit)->steps->data;                                               \
         step && (step) < (Step *)(commit)->steps->data + (commit)->steps->len; (step)++)

SpfCommit *spf_commit_new(void)
{
    SpfCommit *self = g_new0(SpfCommit, 1);
    self->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    self->adopted = g_array_new(FALSE, FALSE, sizeof(Adopted));
    return self;
}

void spf_commit_free(SpfCommit *self)
{
    FOR_EACH_STEP (step, self) {
        if (step->record_fd >= 0)
            close(step->record_fd);
        g_free(step->stem);
        g_free(step->partial);
        g_free(step->record);
    }
    for (guint i = 0; i < self->adopted->len; i++) {
        const Adopted *adopted = &g_array_index(self->adopted, Adopted, i);
        adopted->close(adopted->holder, self->state);
    }
    g_array_unref(self->steps);
    g_array_unref(self->adopted);
    g_free(self);
}

static void add_step(SpfCommit *self, SpfOutputRole role, int mode, const char *stem)
{
    const Step step = {.role = role,
                       .mode = mode,
                       .stem = g_strdup(stem),
                       .partial = g_strconcat(stem, SPF_PARTIAL_SUFFIX, NULL),
                       .record = g_strconcat(stem, SPF_COMMIT_SUFFIX, NULL),
                       .record_fd = -1};
    g_array_append_val(self->steps, step);
}

void spf_commit_add(SpfCommit *self, SpfOutputRole role, const char *stem)
{
    add_step(self, role, spf_mode_of(stem), stem);
}

void spf_commit_adopt(SpfCommit *self, gpointer holder, void (*close)(gpointer, SpfCommitState))
{
    const Adopted adopted = {.holder = holder, .close = close};
    g_array_append_val(self->adopted, adopted);
}

void spf_commit_merge(SpfCommit *self, SpfCommit *other)
{
    g_array_append_vals(self->steps, other->steps->data, other->steps->len);
    g_array_append_vals(self->adopted, other->adopted->data, other->adopted->len);
    g_array_set_size(other->steps, 0);
    g_array_set_size(other->adopted, 0);
    spf_commit_free(other);
}

/* The renames. Each can be repeated, because a partial that is gone has been renamed. */

static gboolean exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static gboolean remove_old(const char *path, GError **error)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot remove the old '%s'", path);
    return TRUE;
}

static gboolean clear_place(const char *from, const char *to, GError **error)
{
    if (!g_str_has_suffix(to, SPF_GONE_SUFFIX))
        return spf_set_mode(from, spf_mode_of(to), error) && remove_old(to, error);
    g_autofree char *old = g_strndup(to, strlen(to) - strlen(SPF_GONE_SUFFIX));
    return remove_old(old, error) && remove_old(from, error);
}

static gboolean for_each_file(const Step *step,
                              gboolean (*func)(const char *from, const char *to, GError **error),
                              GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(step->partial, 0, NULL);
    if (!folder)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot read '%s'", step->partial);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *from = g_build_filename(step->partial, name, NULL);
        g_autofree char *to = g_build_filename(step->stem, name, NULL);
        if (!func(from, to, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean make_way(const Step *step, GError **error)
{
    if (step->role == SPF_ROLE_FOLDER)
        return !exists(step->stem) || for_each_file(step, clear_place, error);
    return spf_set_mode(step->partial, step->mode, error) &&
           (step->role == SPF_ROLE_DATA || remove_old(step->stem, error));
}

static gboolean move(const Step *step, GError **error)
{
    if (step->role == SPF_ROLE_GONE)
        return remove_old(step->partial, error);
    if (step->role != SPF_ROLE_FOLDER || !exists(step->stem))
        return spf_rename(step->partial, step->stem, error);
    if (!for_each_file(step, spf_rename, error) || !spf_sync_folder(step->stem, error))
        return FALSE;
    if (rmdir(step->partial) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot remove '%s'", step->partial);
    return TRUE;
}

static gboolean sync_folders(const SpfCommit *self, GError **error)
{
    g_autoptr(GHashTable) synced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_STEP (step, self) {
        char *folder = g_path_get_dirname(step->record);
        if (g_hash_table_add(synced, folder) && !spf_sync_folder(folder, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean rename_all(const SpfCommit *self, GError **error)
{
    /* A manifest is the last list, so it goes before anything that it vouches for. */
    static const SpfOutputRole clearing[] = {SPF_ROLE_LIST, SPF_ROLE_GONE, SPF_ROLE_FOLDER,
                                             SPF_ROLE_DATA};
    for (guint r = 0; r < G_N_ELEMENTS(clearing); r++)
        for (guint i = self->steps->len; i-- > 0;) {
            const Step *step = &g_array_index(self->steps, Step, i);
            if (step->role == clearing[r] && exists(step->partial) && !make_way(step, error))
                return FALSE;
        }
    for (int role = SPF_ROLE_DATA; role <= SPF_ROLE_GONE; role++)
        FOR_EACH_STEP (step, self)
            if ((int)step->role == role && exists(step->partial) && !move(step, error))
                return FALSE;
    return sync_folders(self, error);
}

/* The records. */

/* The folder of a record, past any links and with a '/' at its end. */
static char *real_folder(const char *record)
{
    g_autofree char *folder = g_path_get_dirname(record);
    g_autofree char *real = realpath(folder, NULL);
    return g_build_filename(real ? real : folder, "/", NULL);
}

static char *stem_seen_from(const Step *viewer, const Step *step)
{
    g_autofree char *from = real_folder(viewer->record);
    g_autofree char *to = real_folder(step->record);
    gsize shared = 0;
    for (gsize i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    GString *path = g_string_new("./");
    for (const char *rest = from + shared; (rest = strchr(rest, '/')); rest++)
        g_string_append(path, "../");
    const char *slash = strrchr(step->stem, '/');
    g_string_append_printf(path, "%s%s", to + shared, slash ? slash + 1 : step->stem);
    return g_string_free(path, FALSE);
}

static gboolean write_record(const SpfCommit *self, Step *own, const char *id, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, HEAD "%s\n", id);
    FOR_EACH_STEP (step, self) {
        g_autofree char *stem = stem_seen_from(own, step);
        g_autofree char *escaped = g_strescape(stem, NULL);
        g_string_append_printf(text, "%d\t%d\t%s\n", step->role, step->mode, escaped);
    }
    g_string_append(text, END);

    own->record_fd = spf_open_locked(own->record, error);
    if (own->record_fd < 0)
        return FALSE;
    if (!spf_write_at(own->record_fd, text->str, text->len, 0) || fdatasync(own->record_fd) != 0)
        return spf_throw_errno(error, SPF_ERROR_WRITE, "cannot write '%s'", own->record);
    return TRUE;
}

static void remove_records(const SpfCommit *self)
{
    FOR_EACH_STEP (step, self)
        if (step->record_fd >= 0)
            unlink(step->record);
}

static gboolean decide(SpfCommit *self, GError **error)
{
    g_autofree char *id = g_uuid_string_random();
    gboolean ok = TRUE;
    FOR_EACH_STEP (step, self)
        ok = ok && write_record(self, step, id, error);
    if (ok && sync_folders(self, error))
        return TRUE;
    remove_records(self);
    return FALSE;
}

static gboolean check_partials(const SpfCommit *self, GError **error)
{
    FOR_EACH_STEP (step, self)
        if (!exists(step->partial))
            return spf_throw(error, SPF_ERROR_WRITE, "'%s' was removed while it was being written",
                             step->partial);
    return TRUE;
}

gboolean spf_commit_run(SpfCommit *self, GError **error)
{
    const Step *first = (const Step *)self->steps->data;
    const gboolean needs_records =
        self->steps->len > 1 || (self->steps->len == 1 && first->role != SPF_ROLE_DATA);
    spf_info(SPF_LOG_SYSTEM, "committing %u outputs", self->steps->len);
    if (!check_partials(self, error) || (needs_records && !decide(self, error)))
        return FALSE;
    self->state = SPF_COMMIT_DECIDED;
    if (!rename_all(self, error)) {
        if (needs_records)
            return spf_rethrow(error, "the next run will give the outputs their names: ");
        if (exists(first->partial))
            self->state = SPF_COMMIT_OPEN;
        return FALSE;
    }
    remove_records(self);
    self->state = SPF_COMMIT_DONE;
    return TRUE;
}

/* The lines of a record, or NULL if it is not whole. */
static char **read_record(const char *path)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !g_str_has_prefix(text, MAGIC) ||
        !g_str_has_suffix(text, "\n" END))
        return NULL;
    text[strlen(text) - strlen("\n" END)] = '\0';
    return g_strsplit(text, "\n", -1);
}

/* FALSE unless every output has its copy of the record. */
static gboolean load(SpfCommit *self, const char *path, char **lines)
{
    g_autofree char *folder = g_path_get_dirname(path);
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 3);
        if (g_strv_length(fields) != 3)
            return FALSE;
        g_autofree char *relative = g_strcompress(fields[2]);
        g_autofree char *stem = g_strconcat(folder, "/", relative, NULL);
        add_step(self, (SpfOutputRole)g_ascii_strtoll(fields[0], NULL, 10),
                 (int)g_ascii_strtoll(fields[1], NULL, 10), stem);
    }
    FOR_EACH_STEP (step, self) {
        g_auto(GStrv) copy = read_record(step->record);
        if (!copy || !g_str_equal(copy[0], lines[0]))
            return FALSE;
    }
    return self->steps->len > 0;
}

gboolean spf_commit_recover(const char *stem, gboolean *completed, GError **error)
{
    g_autofree char *path = g_strconcat(stem, SPF_COMMIT_SUFFIX, NULL);
    if (!exists(path))
        return TRUE;
    g_auto(SpfFd) fd = spf_open_locked(path, error);
    if (fd < 0)
        return FALSE;
    g_auto(GStrv) lines = read_record(path);
    if (lines && !g_str_has_prefix(lines[0], HEAD))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "'%s' was written by a later speechfeat; go on with that one", path);
    g_autoptr(SpfCommit) self = spf_commit_new();
    if (!lines || !load(self, path, lines))
        return remove_old(path, error);

    spf_info(SPF_LOG_SYSTEM, "completing the commit that '%s' records", path);
    close(g_steal_fd(&fd));
    FOR_EACH_STEP (step, self) {
        step->record_fd = spf_open_locked(step->record, error);
        if (step->record_fd < 0)
            return FALSE;
    }
    /* Another job may have completed it while no lock was held. */
    g_autoptr(SpfCommit) again = spf_commit_new();
    if (load(again, path, lines) && !rename_all(self, error))
        return spf_rethrow(error, "cannot complete an earlier run: ");
    remove_records(self);
    if (completed)
        *completed = TRUE;
    return TRUE;
}
