#include "gst/corpus/tarsamples.h"

#include "gst/corpus/folder.h"
#include "gst/corpus/passedover.h"
#include "gst/formats/linestream.h"
#include "gst/formats/pattern.h"
#include "gst/system/fork.h"
#include "gst/system/pool.h"

typedef struct {
    SpfListing *listing;
    SpfKeyRule rule;
    SpfQueue *queue;
    GTree *passed_over;
} Reader;

/* A tar that a worker indexes. */
typedef struct {
    SpfJob job;
    char *path;
    SpfTar *tar;
    GError *error;
} Job;

/* What follows a member's key and its dot, or NULL for a member that belongs to no sample. */
static const char *field_of(const char *name, SpfKeyRule rule)
{
    const char *slash = strrchr(name, '/'), *last = slash ? slash + 1 : name;
    const char *dot = rule == SPF_KEY_TO_FIRST_DOT ? strchr(last, '.') : strrchr(last, '.');
    return dot ? dot + 1 : NULL;
}

/* Such as macOS's "._a.wav", and WebDataset's own "__meta__/...". */
static gboolean is_hidden(const char *name)
{
    const char *slash = strrchr(name, '/'), *top_end = strchrnul(name, '/');
    if (*(slash ? slash + 1 : name) == '.')
        return TRUE;
    return top_end - name >= 4 && g_str_has_prefix(name, "__") && !strncmp(top_end - 2, "__", 2);
}

static gboolean add_text(SpfListing *listing, const char *field, const char *text, GError **error)
{
    if (g_str_has_prefix(text, SPF_UTF8_BOM))
        text += strlen(SPF_UTF8_BOM);
    g_autofree char *value = g_strstrip(g_strdup(text));
    if (g_str_has_suffix(field, ".txt"))
        spf_catalogue_warn(listing->catalogue,
                           "in '%s', a key ends at its first dot, so a member such as 'a.b.txt' is "
                           "no transcript; if keys hold dots, set format=wenet",
                           listing->catalogue->path);
    if (*value != '{' || !g_str_has_suffix(field, "json"))
        return spf_listing_add_field(listing, field, value, error);
    g_autoptr(SpfDocument) document = spf_document_parse(value, error);
    if (!document)
        return FALSE;
    spf_listing_guess_duration(listing, spf_document_root(document));
    return spf_listing_add_fields(listing, spf_document_root(document), NULL, error);
}

static gboolean parse_sample(Reader *self, const char *path, const GPtrArray *members,
                             GError **error)
{
    const SpfMember *first = members->pdata[0], *audio = NULL;
    const gsize key_length = field_of(first->name, self->rule) - 1 - first->name;
    g_autofree char *key = g_strndup(first->name, key_length);
    g_autoptr(GHashTable) fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!spf_listing_make_key(self->listing, key, error))
        return spf_rethrow(error, "'%s': ", path);

    for (guint i = 0; i < members->len; i++) {
        const SpfMember *member = members->pdata[i];
        char *field = g_ascii_strdown(member->name + key_length + 1, -1);
        if (!g_hash_table_add(fields, field))
            return spf_throw(error, SPF_ERROR_FORMAT, "'%s' has two members '%s'", path,
                             member->name);
        if (spf_is_audio_name(member->name) && audio)
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "in '%s', both '%s' and '%s' are its audio; if keys hold dots, set "
                             "format=wenet",
                             path, audio->name, member->name);
        if (spf_is_audio_name(member->name))
            audio = member;
        else if (!member->text)
            spf_pass_over(self->passed_over, member->name);
        else if (!add_text(self->listing, field, member->text, error))
            return spf_rethrow(error, "'%s:%s': ", path, member->name);
    }
    if (!audio)
        return spf_throw(error, SPF_ERROR_FORMAT, "in '%s', no audio goes with '%s'", path,
                         first->name);
    return spf_listing_set_member(self->listing, path, audio, error);
}

/* The members of each key, in the order of their first. They need not be neighbours, because tar
 * takes a folder's files in any order. */
static GPtrArray *group_members(Reader *self, const SpfTar *tar)
{
    GPtrArray *samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < tar->members->len; i++) {
        SpfMember *member = &g_array_index(tar->members, SpfMember, i);
        const char *field = field_of(member->name, self->rule);
        if (is_hidden(member->name))
            continue;
        if (!field) {
            spf_pass_over(self->passed_over, member->name);
            continue;
        }
        g_autofree char *key = g_strndup(member->name, field - member->name);
        GPtrArray *sample = g_hash_table_lookup(by_key, key);
        if (!sample) {
            sample = g_ptr_array_new();
            g_ptr_array_add(samples, sample);
            g_hash_table_insert(by_key, g_steal_pointer(&key), sample);
        }
        g_ptr_array_add(sample, member);
    }
    return samples;
}

/* What cannot be read of a tar is one entry, with the tar's name for a key. */
static gboolean add_samples(Reader *self, Job *job, GError **error)
{
    g_autoptr(GPtrArray) samples = job->tar ? group_members(self, job->tar) : NULL;
    for (guint i = 0; samples && i < samples->len; i++) {
        GError *fault = NULL;
        spf_listing_begin(self->listing, job->path, 0);
        parse_sample(self, job->path, samples->pdata[i], &fault);
        if (!spf_listing_end(self->listing, fault, error))
            return FALSE;
    }
    if (job->tar && job->tar->damage)
        job->error = g_error_new_literal(SPF_ERROR, SPF_ERROR_FORMAT, job->tar->damage);
    spf_listing_begin(self->listing, job->path, 0);
    return !job->error || spf_listing_end(self->listing, g_steal_pointer(&job->error), error);
}

static void index_tar(SpfJob *head)
{
    Job *job = (Job *)head;
    if (!job->error)
        job->tar = spf_tar_open(job->path, &job->error);
}

static void free_job(gpointer data)
{
    g_autofree Job *job = data;
    g_clear_pointer(&job->tar, spf_tar_free);
    g_clear_error(&job->error);
    g_free(job->path);
}

static gboolean pop_tar(Reader *self, GError **error)
{
    Job *job = spf_queue_pop(self->queue, TRUE);
    const gboolean ok = add_samples(self, job, error);
    free_job(job);
    spf_fork_yield();
    return ok;
}

/* Takes the fault, which may be NULL. */
static gboolean push_tar(Reader *self, const char *path, GError *fault, GError **error)
{
    Job *job = g_new(Job, 1);
    *job = (Job){.job = {.run = index_tar}, .path = g_strdup(path), .error = fault};
    spf_queue_push(self->queue, &job->job);
    return !spf_queue_is_full(self->queue) || pop_tar(self, error);
}

static gboolean take_line(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    Reader *self = data;
    g_autoptr(GPtrArray) names = spf_expand_pattern(line, error);
    if (!names)
        return spf_rethrow(error, "%s:%u: ", lines->path, lines->number);
    for (guint i = 0; i < names->len; i++) {
        GError *fault = NULL;
        spf_listing_begin(self->listing, lines->path, lines->number);
        g_autofree char *path =
            spf_listing_resolve(self->listing, names->pdata[i], SPF_FROM_WORKING_OR_LIST, &fault);
        if (path && access(path, F_OK) != 0)
            spf_set_errno_error(&fault, SPF_ERROR_READ, "cannot open '%s'", path);
        g_prefix_error(&fault, "%s:%u: ", lines->path, lines->number);
        if (!push_tar(self, path ? path : names->pdata[i], fault, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean read_path(Reader *self, const char *path, GError **error)
{
    if (spf_is_tar_name(path))
        return push_tar(self, path, NULL, error);
    g_auto(SpfGlance) glance;
    spf_glance_init(&glance, path);
    if (glance.error)
        return push_tar(self, path, NULL, error);
    spf_catalogue_note_file(self->listing->catalogue, path);
    return spf_read_each_line(path, take_line, self, error);
}

gboolean spf_read_tar_samples(SpfListing *listing, const GPtrArray *paths, SpfKeyRule rule,
                              GError **error)
{
    g_autoptr(GTree) passed_over = spf_passed_over_new();
    Reader reader = {.listing = listing,
                     .rule = rule,
                     .queue = spf_queue_new(listing->options.threads, free_job),
                     .passed_over = passed_over};
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < paths->len; i++)
        ok = read_path(&reader, paths->pdata[i], error);
    while (ok && !spf_queue_is_empty(reader.queue))
        ok = pop_tar(&reader, error);
    spf_queue_free(reader.queue);

    g_autofree char *others = spf_describe_passed_over(passed_over, "neither audio nor short text");
    if (others)
        spf_catalogue_warn(listing->catalogue, "in '%s', passed over %s", listing->catalogue->path,
                           others);
    return ok;
}
