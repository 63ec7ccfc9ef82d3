/* lhotse's manifests: cuts, also those of a Shar, or recordings with or without supervisions. */
#include "gst/corpus/lhotseaudio.h"

/* Supervisions point to these. */
typedef struct {
    const char *path;
    GHashTable *lines; /* from an id to the recording's JSON */
} Recordings;

static gboolean matches(const SpfGlance *glance)
{
    const char *type = spf_node_text(glance->record, "type");
    return spf_glance_has(glance, "sources") || spf_glance_has(glance, "recording_id") ||
           spf_glance_has(glance, "supervisions") || (type && g_str_has_suffix(type, "Cut"));
}

static gboolean set_id(SpfListing *listing, const SpfNode *record, GError **error)
{
    const char *id = spf_node_require(record, "id", error);
    return id && spf_listing_set_key(listing, id, error);
}

static const SpfNode *custom_of(const SpfNode *record)
{
    const SpfNode *custom = spf_node_find(record, "custom");
    return custom && custom->type == SPF_NODE_OBJECT ? custom : NULL;
}

static gboolean add_supervision(SpfListing *listing, const SpfNode *supervision, GError **error)
{
    static const char *const used[] = {"id",      "recording_id", "start", "duration",
                                       "channel", "custom",       NULL};
    return spf_listing_add_fields(listing, custom_of(supervision), NULL, error) &&
           spf_listing_add_fields(listing, supervision, used, error);
}

static double start_of(const SpfNode *supervision)
{
    const char *text = spf_node_text(supervision, "start");
    return text ? g_ascii_strtod(text, NULL) : 0;
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    const double x = start_of(*(SpfNode *const *)a), y = start_of(*(SpfNode *const *)b);
    return (x > y) - (x < y);
}

/* Several give their texts in the order of time, the speaker if they share one, and their JSON. */
static gboolean join_supervisions(SpfListing *listing, const SpfNode *supervisions, GError **error)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    FOR_EACH_CHILD (supervision, supervisions)
        g_ptr_array_add(sorted, (gpointer)supervision);
    g_ptr_array_sort(sorted, compare_starts);

    g_autoptr(GString) texts = g_string_new(NULL);
    const char *speaker = spf_node_text(supervisions + 1, "speaker");
    for (guint i = 0; i < sorted->len; i++) {
        const char *text = spf_node_text(sorted->pdata[i], "text");
        if (text && *text)
            g_string_append_printf(texts, "%s%s", texts->len ? " " : "", text);
        if (g_strcmp0(speaker, spf_node_text(sorted->pdata[i], "speaker")) != 0)
            speaker = NULL;
    }
    g_autofree char *json = g_strndup(supervisions->text, supervisions->length);
    return (!texts->len || spf_listing_add_field(listing, "text", texts->str, error)) &&
           (!speaker || spf_listing_add_field(listing, "speaker", speaker, error)) &&
           spf_listing_add_field(listing, "supervisions", json, error);
}

static gboolean parse_cut(SpfListing *listing, const SpfNode *cut, GError **error)
{
    static const char *const types[] = {"MonoCut", "MultiCut", "Cut", NULL};
    const char *type = spf_node_text(cut, "type");
    const SpfNode *recording = spf_node_find(cut, "recording");
    if (!set_id(listing, cut, error))
        return FALSE;
    if (type && !g_strv_contains(types, type))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "a %.80s is not read; save its audio with lhotse's save_audios() or "
                         "to_shar()",
                         type);
    if (!recording)
        return spf_throw(error, SPF_ERROR_FORMAT, "the cut has no 'recording', and so no audio");
    if (!spf_lhotse_set_audio(listing, recording, cut, error) ||
        !spf_listing_add_fields(listing, custom_of(cut), NULL, error))
        return FALSE;

    const SpfNode *supervisions = spf_node_find(cut, "supervisions");
    if (!supervisions || supervisions->span == 1)
        return TRUE;
    if (supervisions->span == 1 + supervisions[1].span)
        return add_supervision(listing, supervisions + 1, error);
    return join_supervisions(listing, supervisions, error);
}

static gboolean parse_recording(SpfListing *listing, const SpfNode *recording, GError **error)
{
    return set_id(listing, recording, error) &&
           spf_lhotse_set_audio(listing, recording, NULL, error);
}

static gboolean note_recording(SpfListing *listing, const SpfNode *recording, GError **error)
{
    const Recordings *recordings = listing->data;
    const char *id = spf_node_require(recording, "id", error);
    if (!id)
        return FALSE;
    g_autofree char *json = g_strndup(recording->text, recording->length);
    listing->is_dropped = TRUE;
    if (!g_hash_table_insert(recordings->lines, g_strdup(id),
                             (gpointer)spf_catalogue_keep(listing->catalogue, json)))
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s:%u: duplicate recording %.200s",
                         listing->draft.list, listing->draft.line, id);
    return TRUE;
}

static gboolean parse_supervision(SpfListing *listing, const SpfNode *supervision, GError **error)
{
    const Recordings *recordings = listing->data;
    if (!set_id(listing, supervision, error))
        return FALSE;
    const char *id = spf_node_require(supervision, "recording_id", error);
    if (!id)
        return FALSE;
    const char *json = g_hash_table_lookup(recordings->lines, id);
    if (!json)
        return spf_throw(error, SPF_ERROR_FORMAT, "recording %.200s is not in %s", id,
                         recordings->path);
    g_autoptr(SpfDocument) recording = spf_document_parse(json, error);
    return recording &&
           spf_lhotse_set_audio(listing, spf_document_root(recording), supervision, error) &&
           add_supervision(listing, supervision, error);
}

static gboolean read_pair(SpfListing *listing, const char *recordings, const char *supervisions,
                          GError **error)
{
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    listing->data = &(Recordings){.path = recordings, .lines = lines};
    const gboolean ok = spf_listing_read_json(listing, recordings, note_recording, error) &&
                        spf_listing_read_json(listing, supervisions, parse_supervision, error);
    listing->data = NULL;
    return ok;
}

/* The file whose name has one word for the other, or NULL if there is none. */
static char *find_partner(const char *path, const char *word, const char *other)
{
    g_autofree char *last = g_path_get_basename(path);
    g_autoptr(GString) name = g_string_new(last);
    if (!g_string_replace(name, word, other, 1))
        return NULL;
    g_autofree char *partner = spf_path_beside(path, name->str);
    return g_file_test(partner, G_FILE_TEST_EXISTS) ? g_steal_pointer(&partner) : NULL;
}

static gboolean read_recordings(SpfListing *listing, const char *path, GError **error)
{
    g_autofree char *partner = find_partner(path, "recordings", "supervisions");
    const char *named = g_steal_pointer(&listing->options.segments);
    if (named || partner)
        return read_pair(listing, path, named ? named : partner, error);
    return spf_listing_read_json(listing, path, parse_recording, error);
}

static gboolean read_supervisions(SpfListing *listing, const char *path, GError **error)
{
    g_autofree char *partner = find_partner(path, "supervisions", "recordings");
    if (!partner)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "'%s' holds supervisions, and no file of their recordings lies beside it; "
                         "give that as the location, and this as segments",
                         path);
    return read_pair(listing, partner, path, error);
}

static gboolean read_manifests(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    g_auto(SpfGlance) glance;
    spf_glance_init(&glance, paths->pdata[0]);
    if (paths->len > 1 && listing->options.segments && spf_glance_has(&glance, "sources"))
        return spf_throw(error, SPF_ERROR_SETTINGS, "segments goes with one file of recordings");
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < paths->len; i++) {
        if (spf_glance_has(&glance, "sources"))
            ok = read_recordings(listing, paths->pdata[i], error);
        else if (spf_glance_has(&glance, "recording_id"))
            ok = read_supervisions(listing, paths->pdata[i], error);
        else
            ok = spf_listing_read_json(listing, paths->pdata[i], parse_cut, error);
    }
    return ok;
}

const SpfKind spf_lhotse_kind = {
    .matches = matches,
    .in_folder =
        (const char *const[]){"cuts.[0-9]*.jsonl.gz", "cuts.[0-9]*.jsonl", "cuts.jsonl.gz",
                              "cuts.jsonl", "recordings.jsonl.gz", "recordings.jsonl", NULL},
    .read = read_manifests,
};
