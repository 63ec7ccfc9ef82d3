/* Hugging Face's audiofolder: a metadata.csv or metadata.jsonl beside the audio.
 *
 *   file_name,transcription
 *   clips/u1.wav,"good day, all"
 */
#include "gst/corpus/listing.h"

static const char *const path_names[] = {"file_name", "audio_file_name", NULL};
static const SpfDialect dialect = {.required = path_names};

static gboolean matches(const SpfGlance *glance)
{
    return spf_glance_has(glance, path_names[0]) || spf_glance_has(glance, path_names[1]) ||
           spf_glance_has_header(glance, &dialect);
}

static gboolean parse_row(SpfListing *listing, const SpfNode *record, GError **error)
{
    const char *name = spf_node_find(record, path_names[1]) ? path_names[1] : path_names[0];
    g_autofree char *path = g_strdup(spf_node_require(record, name, error));
    if (!path)
        return FALSE;
    g_strdelimit(path, "\\", '/');
    spf_listing_guess_duration(listing, record);
    if (!spf_listing_make_file_key(listing, path, "", error))
        return FALSE;
    if ((spf_node_find(record, "start") || spf_node_find(record, "offset")) &&
        spf_catalogue_find(listing->catalogue, listing->draft.key) >= 0)
        spf_catalogue_warn(listing->catalogue,
                           "in '%s', a file has several rows with times, but each row is the whole "
                           "file; to cut it, list it in a NeMo manifest or in records",
                           listing->draft.list);
    return spf_listing_set_file(listing, path, SPF_FROM_LIST, error) &&
           spf_listing_add_fields(listing, record, (const char *[]){name, NULL}, error);
}

static gboolean read_metadata(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    for (guint i = 0; i < paths->len; i++) {
        g_auto(SpfGlance) glance;
        spf_glance_init(&glance, paths->pdata[i]);
        if (glance.record
                ? !spf_listing_read_json(listing, glance.path, parse_row, error)
                : !spf_listing_read_delimited(listing, glance.path, &dialect, parse_row, error))
            return FALSE;
    }
    return TRUE;
}

const SpfKind spf_audiofolder_kind = {
    .matches = matches,
    .in_folder = (const char *const[]){"metadata.csv", "metadata.jsonl", "*/metadata.csv",
                                       "*/metadata.jsonl", NULL},
    .read = read_metadata,
};
