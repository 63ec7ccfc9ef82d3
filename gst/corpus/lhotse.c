/* lhotse's manifests: cuts, also those of a Shar, or recordings with or without supervisions. */
#include "gst/corpus/lhotseaudio.h"
#include "gst/system/names.h"

/* By how much a supervision may reach beyond its cut. More may hold a word. */
#define MAX_OVERHANG_SECONDS 0.25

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

static double seconds_of(const SpfNode *record, const char *name)
{
    const char *text = spf_node_text(record, name);
    return text ? g_ascii_strtod(text, NULL) : 0;
}

static int compare_starts(gconstpointer a, gconstpointer b)
{
    const double x = seconds_of(*(SpfNode *const *)a, "start");
    const double y = seconds_of(*(SpfNode *const *)b, "start");
    return (x > y) - (x < y);
}

/* The supervisions that are said within a cut, in the order of time. */
static GPtrArray *find_inner(SpfListing *listing, const SpfNode *cut, const SpfNode *supervisions)
{
    GPtrArray *inner = g_ptr_array_new();
    const double limit = seconds_of(cut, "duration") + MAX_OVERHANG_SECONDS;
    FOR_EACH_CHILD (supervision, supervisions) {
        const double start = seconds_of(supervision, "start");
        if (start >= -MAX_OVERHANG_SECONDS && start + seconds_of(supervision, "duration") <= limit)
            g_ptr_array_add(inner, (gpointer)supervision);
        else
            ++*(guint *)listing->data;
    }
    g_ptr_array_sort(inner, compare_starts);
    return inner;
}

/* Several give their texts, and the speaker if they share one. */
static gboolean join_supervisions(SpfListing *listing, const GPtrArray *inner, GError **error)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    const char *speaker = spf_node_text(inner->pdata[0], "speaker");
    for (guint i = 0; i < inner->len; i++) {
        const char *text = spf_node_text(inner->pdata[i], "text");
        if (text && *text)
            g_string_append_printf(texts, "%s%s", texts->len ? " " : "", text);
        if (g_strcmp0(speaker, spf_node_text(inner->pdata[i], "speaker")) != 0)
            speaker = NULL;
    }
    return (!texts->len || spf_listing_add_field(listing, "text", texts->str, error)) &&
           (!speaker || spf_listing_add_field(listing, "speaker", speaker, error));
}

static gboolean add_supervisions(SpfListing *listing, const SpfNode *cut, GError **error)
{
    const SpfNode *all = spf_node_find(cut, "supervisions");
    if (!all || all->span == 1)
        return TRUE;
    g_autoptr(GPtrArray) inner = find_inner(listing, cut, all);
    if (inner->len == 1 && !add_supervision(listing, inner->pdata[0], error))
        return FALSE;
    if (inner->len > 1 && !join_supervisions(listing, inner, error))
        return FALSE;
    if (inner->len == 1 && all->span == 1 + all[1].span)
        return TRUE;
    g_autofree char *json = g_strndup(all->text, all->length);
    return spf_listing_add_field(listing, "supervisions", json, error);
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
    return spf_lhotse_set_audio(listing, recording, cut, error) &&
           spf_listing_add_fields(listing, custom_of(cut), NULL, error) &&
           add_supervisions(listing, cut, error);
}

static gboolean read_cuts(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    guint overhanging = 0;
    gboolean ok = TRUE;
    listing->data = &overhanging;
    for (guint i = 0; ok && i < paths->len; i++)
        ok = spf_listing_read_json(listing, paths->pdata[i], parse_cut, error);
    listing->data = NULL;
    if (overhanging)
        spf_catalogue_warn(listing->catalogue,
                           "in '%s', %u of the supervisions reach beyond their cut, and give it no "
                           "text; lhotse leaves such out with keep_overlapping=False",
                           listing->catalogue->path, overhanging);
    return ok;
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
    if (!recording ||
        !spf_lhotse_set_audio(listing, spf_document_root(recording), supervision, error))
        return spf_rethrow(error, "with recording %.200s of %s: ", id, recordings->path);
    return add_supervision(listing, supervision, error);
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

/* The file whose name has one word for the other, compressed or not; or NULL. */
static char *find_partner(const char *path, const char *word, const char *other)
{
    g_autofree char *last = g_path_get_basename(path);
    g_autoptr(GString) name = g_string_new(last);
    if (!g_string_replace(name, word, other, 1))
        return NULL;
    for (int i = 0; i < 2; i++) {
        g_autofree char *partner = spf_path_beside(path, name->str);
        if (g_file_test(partner, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&partner);
        if (g_str_has_suffix(name->str, ".gz"))
            g_string_truncate(name, name->len - strlen(".gz"));
        else
            g_string_append(name, ".gz");
    }
    return NULL;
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
    const gboolean has_recordings = spf_glance_has(&glance, "sources");
    if (has_recordings && paths->len > 1 && listing->options.segments)
        return spf_throw(error, SPF_ERROR_SETTINGS, "segments goes with one file of recordings");
    if (!has_recordings && !spf_glance_has(&glance, "recording_id"))
        return read_cuts(listing, paths, error);
    for (guint i = 0; i < paths->len; i++)
        if (!(has_recordings ? read_recordings : read_supervisions)(listing, paths->pdata[i],
                                                                    error))
            return FALSE;
    return TRUE;
}

const SpfKind spf_lhotse_kind = {
    .matches = matches,
    .in_folder =
        (const char *const[]){"cuts.[0-9]*.jsonl.gz", "cuts.[0-9]*.jsonl", "cuts.jsonl.gz",
                              "cuts.jsonl", "recordings.jsonl.gz", "recordings.jsonl", NULL},
    .read = read_manifests,
};
