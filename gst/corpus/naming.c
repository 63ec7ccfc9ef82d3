#include "gst/corpus/naming.h"

#include "gst/corpus/folder.h"
#include "gst/system/log.h"

struct SpfNaming {
    SpfCatalogue *catalogue;
    GHashTable *counts; /* from a key that came again to its last number */
    GArray *lengths;    /* guint16, by entry: of its key without an added number, or 0 if none is */
    gboolean has_clash; /* between different files */
};

SpfNaming *spf_naming_new(SpfCatalogue *catalogue)
{
    SpfNaming *self = g_new(SpfNaming, 1);
    *self = (SpfNaming){.catalogue = catalogue,
                        .counts = g_hash_table_new(g_str_hash, g_str_equal),
                        .lengths = g_array_new(FALSE, TRUE, sizeof(guint16))};
    return self;
}

void spf_naming_free(SpfNaming *self)
{
    g_hash_table_unref(self->counts);
    g_array_unref(self->lengths);
    g_free(self);
}

/* `key` is taken, and lies in the catalogue's strings. */
static const char *add_number(SpfNaming *self, const char *key)
{
    guint count = MAX(GPOINTER_TO_UINT(g_hash_table_lookup(self->counts, key)), 1);
    for (;;) {
        g_autofree char *numbered = g_strdup_printf("%s-%u", key, ++count);
        if (spf_catalogue_find(self->catalogue, numbered) < 0) {
            g_hash_table_insert(self->counts, (gpointer)key, GUINT_TO_POINTER(count));
            return g_string_chunk_insert(self->catalogue->strings, numbered);
        }
    }
}

const char *spf_naming_claim(SpfNaming *self, const SpfDraft *draft)
{
    const gint64 holder = spf_catalogue_find(self->catalogue, draft->key);
    if (holder < 0)
        return draft->key;
    const char *mine = draft->blob.source;
    const char *theirs = spf_catalogue_entry(self->catalogue, holder)->blob.source;
    self->has_clash |= *mine && *theirs && !g_str_equal(mine, theirs);
    const guint16 length = (guint16)strlen(draft->key);
    g_array_append_val(g_array_set_size(self->lengths, self->catalogue->entries->len), length);
    return add_number(self, draft->key);
}

/* The length of the folders that all paths begin with. */
static gsize shared_folders(const SpfCatalogue *catalogue)
{
    const char *first = NULL;
    gsize length = G_MAXSIZE;
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const char *path = spf_catalogue_entry(catalogue, i)->blob.source;
        if (!*path)
            continue;
        first = first ? first : path;
        gsize shared = 0;
        for (gsize j = 0; j < length && path[j] && path[j] == first[j]; j++)
            if (path[j] == '/')
                shared = j + 1;
        length = shared;
    }
    return length;
}

static char *prefix_key(const SpfBlob *blob, gsize shared, const char *key)
{
    g_autofree char *place = g_strdup(*blob->source ? blob->source + shared : "");
    char *end = strrchr(place, blob->size >= 0 ? '.' : '/');
    if (end)
        *end = '\0';
    if (!end && blob->size < 0)
        return g_strdup(key);
    const char *start = place + strspn(place, "./");
    g_strdelimit(place, "/", '-');
    return spf_mend_key(g_strconcat(start, *start ? "-" : "", key, NULL));
}

static void prefix_all_keys(SpfNaming *self)
{
    SpfCatalogue *catalogue = self->catalogue;
    const gsize shared = shared_folders(catalogue);
    spf_info(SPF_LOG_CORPUS, "the names in '%s' are not unique, so keys are paths",
             catalogue->path);
    spf_catalogue_forget_keys(catalogue);
    g_hash_table_remove_all(self->counts);
    g_array_set_size(self->lengths, catalogue->entries->len);
    for (guint i = 0; i < catalogue->entries->len; i++) {
        const SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        const guint16 length = g_array_index(self->lengths, guint16, i);
        g_autofree char *own = length ? g_strndup(entry->key, length) : NULL;
        g_autofree char *prefixed = prefix_key(&entry->blob, shared, own ? own : entry->key);
        const char *key = g_string_chunk_insert(catalogue->strings, prefixed);
        if (spf_catalogue_find(catalogue, key) >= 0)
            key = add_number(self, key);
        spf_catalogue_set_key(catalogue, i, key);
    }
}

gboolean spf_naming_finish(SpfNaming *self, GError **error)
{
    const SpfCatalogue *catalogue = self->catalogue;
    if (self->has_clash)
        prefix_all_keys(self);
    for (guint i = 0; i < self->lengths->len; i++)
        if (!spf_check_key(spf_catalogue_entry(catalogue, i)->key, error))
            return spf_rethrow(error, "'%s' needs longer keys to tell its files apart, but ",
                               catalogue->path);
    return TRUE;
}
