#include "gst/corpus/listing.h"

#include "gst/corpus/folder.h"
#include "gst/system/names.h"

/* A tar that a list points into. */
typedef struct {
    SpfTar *tar;
    GHashTable *members; /* by name */
    GError *error;
} OpenTar;

static void close_tar(gpointer data)
{
    g_autofree OpenTar *open = data;
    g_clear_pointer(&open->tar, spf_tar_free);
    g_hash_table_unref(open->members);
    g_clear_error(&open->error);
}

SpfCatalogue *spf_listing_read(const SpfKind *kind, const char *location, const GPtrArray *paths,
                               SpfListOptions *options, GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(location);
    g_autoptr(GString) speaker = g_string_new(NULL);
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) tars = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_tar);
    SpfListing listing = {.catalogue = catalogue,
                          .options = *options,
                          .naming = spf_naming_new(catalogue),
                          .speaker = speaker,
                          .folders = folders,
                          .tars = tars};
    const gboolean ok =
        kind->read(&listing, paths, error) && spf_naming_finish(listing.naming, error);
    spf_naming_free(listing.naming);
    *options = listing.options;
    return ok ? g_steal_pointer(&catalogue) : NULL;
}

void spf_listing_begin(SpfListing *self, const char *list, guint line)
{
    self->draft = (SpfDraft){.blob = spf_blob_of_file(""), .list = list, .line = line};
    self->is_dropped = self->has_made_key = self->has_text = FALSE;
}

/* A record that gave no key gets one from its place, so that it can be listed as skipped. */
static gboolean name_bad_record(SpfListing *self, const GError *fault, GError **error)
{
    const SpfDraft *draft = &self->draft;
    if (++self->keyless > SPF_MAX_KEYLESS_RECORDS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "%s:%u: %s; more than %d records cannot be read, so is the format right?",
                         draft->list, draft->line, fault->message, SPF_MAX_KEYLESS_RECORDS);
    g_autofree char *file = g_path_get_basename(draft->list);
    g_autofree char *name = draft->line ? g_strdup_printf("%.255s:%u", file, draft->line)
                                        : g_strdup_printf("%.255s", file);
    return spf_listing_make_key(self, name, error);
}

gboolean spf_listing_end(SpfListing *self, GError *taken, GError **error)
{
    g_autoptr(GError) fault = taken;
    SpfDraft *draft = &self->draft;
    if (fault && fault->code == SPF_ERROR_SETTINGS) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return FALSE;
    }
    if (self->is_dropped && !fault)
        return TRUE;
    if (fault && !draft->key && !name_bad_record(self, fault, error))
        return FALSE;
    if (fault) {
        draft->fault = fault->message;
        draft->blob = spf_blob_of_file("");
    }
    if (self->has_made_key)
        draft->key = spf_naming_claim(self->naming, draft);
    return spf_catalogue_append(self->catalogue, draft, error);
}

typedef struct {
    SpfListing *listing;
    SpfParseFunc parse;
} Rows;

static gboolean take_row(gpointer data, const SpfRow *row, GError **error)
{
    const Rows *rows = data;
    GError *fault = NULL;
    spf_listing_begin(rows->listing, row->path, row->line);
    if (row->root)
        rows->parse(rows->listing, row->root, &fault);
    else
        fault = g_error_new_literal(SPF_ERROR, SPF_ERROR_FORMAT, row->fault);
    return spf_listing_end(rows->listing, fault, error);
}

static void start_list(SpfListing *self, const char *path)
{
    spf_catalogue_note_file(self->catalogue, path);
    g_hash_table_remove_all(self->folders);
    g_hash_table_remove_all(self->tars);
}

gboolean spf_listing_read_json(SpfListing *self, const char *path, SpfParseFunc parse,
                               GError **error)
{
    start_list(self, path);
    return spf_read_json_lines(path, self->options.threads, take_row,
                               &(Rows){.listing = self, .parse = parse}, error);
}

gboolean spf_listing_read_delimited(SpfListing *self, const char *path, const SpfDialect *dialect,
                                    SpfParseFunc parse, GError **error)
{
    start_list(self, path);
    return spf_read_delimited(path, dialect, take_row, &(Rows){.listing = self, .parse = parse},
                              error);
}

gboolean spf_listing_set_key(SpfListing *self, const char *key, GError **error)
{
    const char *copy = spf_mend_key(g_string_chunk_insert(self->catalogue->strings, key));
    if (!spf_check_key(copy, error))
        return FALSE;
    self->draft.key = copy;
    return TRUE;
}

gboolean spf_listing_make_key(SpfListing *self, const char *name, GError **error)
{
    self->has_made_key = TRUE;
    return spf_listing_set_key(self, name, error);
}

gboolean spf_listing_make_file_key(SpfListing *self, const char *path, const char *suffix,
                                   GError **error)
{
    g_autofree char *stem = spf_key_from_path(path);
    g_autofree char *joined = *suffix ? g_strconcat(stem, suffix, NULL) : NULL;
    return spf_listing_make_key(self, joined ? joined : stem, error);
}

gboolean spf_refuse_url(const char *path, GError **error)
{
    const char *end = path;
    while (g_ascii_isalnum(*end) || *end == '+')
        end++;
    if (end > path && (g_str_has_prefix(end, "://") || g_str_has_prefix(path, "pipe:")))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%.200s' is a URL, and only files are read; download or mount it", path);
    return TRUE;
}

/* It is settled once for each folder, by the first file that is found. */
static gboolean starts_from_list(SpfListing *self, const char *path, const char *beside,
                                 SpfPathRule rule)
{
    if (rule == SPF_FROM_LIST)
        return TRUE;
    const char *slash = strrchr(path, '/');
    g_autofree char *folder = g_strndup(path, slash ? slash - path : 0);
    gpointer known;
    if (g_hash_table_lookup_extended(self->folders, folder, NULL, &known))
        return GPOINTER_TO_INT(known);

    gboolean from_list = rule == SPF_FROM_LIST_OR_WORKING;
    if (access(from_list ? beside : path, F_OK) != 0) {
        if (access(from_list ? path : beside, F_OK) != 0)
            return from_list;
        from_list = !from_list;
    }
    g_hash_table_insert(self->folders, g_steal_pointer(&folder), GINT_TO_POINTER(from_list));
    return from_list;
}

char *spf_listing_resolve(SpfListing *self, const char *path, SpfPathRule rule, GError **error)
{
    if (strlen(path) > SPF_MAX_LOCATION_BYTES) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT, "the path is longer than %d bytes",
                    SPF_MAX_LOCATION_BYTES);
        return NULL;
    }
    if (!spf_refuse_url(path, error))
        return NULL;
    if (g_str_equal(path, "-"))
        path = "./-"; /* and not standard input */
    g_autofree char *beside = spf_path_beside(self->draft.list, path);
    if (g_str_equal(beside, path) || starts_from_list(self, path, beside, rule))
        return g_steal_pointer(&beside);
    return g_strdup(path);
}

gboolean spf_listing_set_file(SpfListing *self, const char *path, SpfPathRule rule, GError **error)
{
    g_autofree char *resolved = spf_listing_resolve(self, path, rule, error);
    if (resolved)
        self->draft.blob = spf_blob_of_file(spf_catalogue_keep(self->catalogue, resolved));
    return resolved != NULL;
}

void spf_listing_set_command(SpfListing *self, const char *command)
{
    g_autofree char *name = g_strconcat(command, " |", NULL);
    self->draft.blob = (SpfBlob){.kind = SPF_BLOB_COMMAND,
                                 .name = spf_catalogue_keep(self->catalogue, name),
                                 .source = spf_catalogue_keep(self->catalogue, command),
                                 .size = -1};
}

gboolean spf_listing_set_member(SpfListing *self, const char *tar, const SpfMember *member,
                                GError **error)
{
    g_autofree char *name = g_strconcat(tar, ":", member->name, NULL);
    if (member->offset < 0)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' is a link or a sparse file; make the tar with tar -h and without -S",
                         name);
    self->draft.blob =
        (SpfBlob){.kind = SPF_BLOB_FILE,
                  .name = spf_catalogue_keep(self->catalogue, name),
                  .source = g_string_chunk_insert_const(self->catalogue->strings, tar),
                  .offset = member->offset,
                  .size = member->size};
    return TRUE;
}

static const OpenTar *open_tar(SpfListing *self, const char *path)
{
    OpenTar *open = g_hash_table_lookup(self->tars, path);
    if (open)
        return open;
    open = g_new0(OpenTar, 1);
    open->tar = spf_tar_open(path, &open->error);
    open->members = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; open->tar && i < open->tar->members->len; i++) {
        SpfMember *member = &g_array_index(open->tar->members, SpfMember, i);
        g_hash_table_insert(open->members, (gpointer)member->name, member);
    }
    g_hash_table_insert(self->tars, g_strdup(path), open);
    return open;
}

gboolean spf_listing_find_member(SpfListing *self, const char *tar, const char *const *names,
                                 GError **error)
{
    const OpenTar *open = open_tar(self, tar);
    if (!open->tar) {
        g_propagate_error(error, g_error_copy(open->error));
        return FALSE;
    }
    for (const char *const *name = names; *name; name++) {
        const SpfMember *member = g_hash_table_lookup(open->members, *name);
        if (member)
            return spf_listing_set_member(self, tar, member, error);
    }
    if (open->tar->damage)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s", open->tar->damage);
    return spf_throw(error, SPF_ERROR_FORMAT, "'%s' has no member '%.200s'", tar, names[0]);
}

void spf_listing_set_segment(SpfListing *self, SpfSegment segment)
{
    self->segment = segment;
    self->draft.segment = &self->segment;
}

/* The first letter settles most comparisons, of which a long list needs many millions. */
static gboolean is_among(const char *name, const char *const *names)
{
    for (; names && *names; names++)
        if (**names == *name && strcmp(*names, name) == 0)
            return TRUE;
    return FALSE;
}

static gboolean set_speaker(SpfListing *self, const char *name, GError **error)
{
    if (strlen(name) > SPF_MAX_KEY_BYTES)
        return spf_throw(error, SPF_ERROR_FORMAT, "the speaker is longer than %d bytes",
                         SPF_MAX_KEY_BYTES);
    if (*name)
        self->draft.speaker = spf_mend_key(g_string_assign(self->speaker, name)->str);
    return TRUE;
}

gboolean spf_listing_add_field(SpfListing *self, const char *name, const char *value,
                               GError **error)
{
    static const char *const texts[] = {"txt",      "transcription",   "transcript",
                                        "sentence", "normalized_text", NULL};
    static const char *const speakers[] = {"speaker_id", "spk", "client_id", NULL};
    if (!g_utf8_validate(name, -1, NULL) || !g_utf8_validate(value, -1, NULL))
        return spf_throw(error, SPF_ERROR_FORMAT, "'%.80s' is not UTF-8; save the file as UTF-8",
                         name);
    if (strcmp(name, "speaker") == 0)
        return set_speaker(self, value, error);
    if (!self->draft.speaker && is_among(name, speakers) && !set_speaker(self, value, error))
        return FALSE;
    if (!*name)
        return TRUE;

    const guint number = self->catalogue->entries->len;
    const char *kept = spf_catalogue_keep(self->catalogue, value);
    const gboolean stands_for_text = !self->has_text && is_among(name, texts);
    if (stands_for_text)
        spf_catalogue_set_field(self->catalogue, number, "text", kept);
    spf_catalogue_set_field(self->catalogue, number, name, kept);
    self->has_text |= stands_for_text || strcmp(name, "text") == 0;
    return TRUE;
}

gboolean spf_listing_add_fields(SpfListing *self, const SpfNode *object, const char *const *used,
                                GError **error)
{
    FOR_EACH_CHILD (node, object) {
        if (node->type == SPF_NODE_NULL || is_among(node->name, used))
            continue;
        g_autofree char *json =
            node->type == SPF_NODE_TEXT ? NULL : g_strndup(node->text, node->length);
        if (!spf_listing_add_field(self, node->name, json ? json : node->text, error))
            return FALSE;
    }
    return TRUE;
}

void spf_listing_guess_duration(SpfListing *self, const SpfNode *object)
{
    double seconds = 0;
    if (spf_node_number(object, "duration", SPF_MAX_SECONDS, &seconds, NULL) && seconds > 0)
        self->draft.stated.seconds = seconds;
}
