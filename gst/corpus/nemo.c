/* NeMo's manifests, of files or of the members of a tarred set.
 *
 *   {"audio_filepath": "a/r1.wav", "offset": 0.5, "duration": 2.0, "text": "good day"}
 */
#include "gst/corpus/listing.h"
#include "gst/formats/linestream.h"
#include "gst/system/names.h"

#include <math.h>

typedef struct {
    guint left_out;   /* by _skipme */
    char *tar_folder; /* of this manifest, once it is needed */
} Manifest;

static gboolean matches(const SpfGlance *glance)
{
    return spf_glance_has(glance, "audio_filepath") || spf_glance_has(glance, "audio_filename");
}

/* "r1-sub2.wav" is a further segment of the member "r1.wav". NULL for any other name. */
static char *without_sub(const char *name)
{
    const char *sub = g_strrstr(name, "-sub");
    const gsize digits = sub ? strspn(sub + 4, "0123456789") : 0;
    if (!digits || (sub[4 + digits] && sub[4 + digits] != '.'))
        return NULL;
    return g_strdup_printf("%.*s%s", (int)(sub - name), name, sub + 4 + digits);
}

/* The tars lie beside the manifest, or beside the folder of sharded manifests. */
static gboolean set_member(SpfListing *listing, const char *shard, const char *name, GError **error)
{
    Manifest *manifest = listing->data;
    if (!*shard || shard[strspn(shard, "0123456789")])
        return spf_throw(error, SPF_ERROR_FORMAT, "'shard_id' must be a whole number, not '%.80s'",
                         shard);
    if (!manifest->tar_folder) {
        g_autofree char *folder = g_path_get_dirname(listing->draft.list);
        g_autofree char *whole = g_canonicalize_filename(folder, NULL);
        const gboolean is_sharded = g_str_has_suffix(whole, "/sharded_manifests");
        manifest->tar_folder = spf_path_beside(listing->draft.list, is_sharded ? "../" : "");
    }
    g_autofree char *tar = g_strconcat(manifest->tar_folder, "audio_", shard, ".tar", NULL);
    g_autofree char *whole_member = without_sub(name);
    return spf_listing_find_member(listing, tar, (const char *[]){name, whole_member, NULL}, error);
}

static gboolean append_line(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    GString *text = data;
    g_string_append_printf(text, "%s%s", text->len ? " " : "", line);
    if (text->len > SPF_MAX_MEMBER_TEXT_BYTES)
        return spf_lines_throw(lines, error, "the transcript is longer than %d MiB",
                               SPF_MAX_MEMBER_TEXT_BYTES >> 20);
    return TRUE;
}

static gboolean read_text_file(SpfListing *listing, const char *name, GError **error)
{
    g_autofree char *path = spf_listing_resolve(listing, name, SPF_FROM_LIST_OR_WORKING, error);
    if (!path)
        return FALSE;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return spf_throw(error, SPF_ERROR_READ, "there is no text file '%s'", path);
    spf_catalogue_note_file(listing->catalogue, path);
    g_autoptr(GString) text = g_string_new(NULL);
    return spf_read_each_line(path, append_line, text, error) &&
           spf_listing_add_field(listing, "text", text->str, error);
}

static gboolean is_true(const char *text)
{
    return text && *text && !g_str_equal(text, "false") && !g_str_equal(text, "0");
}

static gboolean parse_line(SpfListing *listing, const SpfNode *record, GError **error)
{
    static const char *const used[] = {"audio_filepath", "audio_filename", "offset",  "duration",
                                       "shard_id",       "text_filepath",  "_skipme", NULL};
    if (is_true(spf_node_text(record, "_skipme"))) {
        ((Manifest *)listing->data)->left_out++;
        listing->is_dropped = TRUE;
        return TRUE;
    }
    const char *path = spf_node_require(
        record, spf_node_find(record, "audio_filename") ? "audio_filename" : "audio_filepath",
        error);
    double offset = -1, duration = 0;
    if (!path || !spf_node_number(record, "offset", SPF_MAX_SECONDS, &offset, error))
        return FALSE;
    char suffix[32] = "";
    if (offset > 0)
        g_snprintf(suffix, sizeof(suffix), "-%07lld", llround(offset * 1000));
    if (!spf_listing_make_file_key(listing, path, suffix, error) ||
        !spf_node_number(record, "duration", SPF_MAX_SECONDS, &duration, error))
        return FALSE;

    listing->draft.stated.seconds = duration;
    if (offset >= 0)
        spf_listing_set_segment(listing, (SpfSegment){.start = offset,
                                                      .end = duration > 0 ? offset + duration : -1,
                                                      .channel = -1});
    const char *shard = spf_node_text(record, "shard_id");
    if (shard ? !set_member(listing, shard, path, error)
              : !spf_listing_set_file(listing, path, SPF_FROM_LIST_OR_WORKING, error))
        return FALSE;
    const char *text_file = spf_node_text(record, "text_filepath");
    if (text_file && !spf_node_find(record, "text") && !read_text_file(listing, text_file, error))
        return FALSE;
    return spf_listing_add_fields(listing, record, used, error);
}

/* A line without an offset is a whole file, however its duration is rounded. But where other lines
 * cut that file, it is the first segment. */
static void cut_first_segments(SpfCatalogue *catalogue)
{
    g_autoptr(GHashTable) cut = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; catalogue->recordings && i < catalogue->entries->len; i++) {
        const SpfSegment *segment = spf_catalogue_segment(catalogue, i);
        if (segment && segment->start > 0)
            g_hash_table_add(cut, (gpointer)spf_catalogue_entry(catalogue, i)->blob.name);
    }
    for (guint i = 0; g_hash_table_size(cut) && i < catalogue->entries->len; i++) {
        const double seconds = spf_catalogue_stated(catalogue, i).seconds;
        if (seconds > 0 && !spf_catalogue_segment(catalogue, i) &&
            g_hash_table_contains(cut, spf_catalogue_entry(catalogue, i)->blob.name))
            spf_catalogue_set_segment(catalogue, i, (SpfSegment){.end = seconds, .channel = -1});
    }
}

static gboolean read_manifests(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    Manifest manifest = {0};
    gboolean ok = TRUE;
    listing->data = &manifest;
    for (guint i = 0; ok && i < paths->len; i++) {
        ok = spf_listing_read_json(listing, paths->pdata[i], parse_line, error);
        g_clear_pointer(&manifest.tar_folder, g_free);
    }
    listing->data = NULL;
    if (manifest.left_out)
        spf_catalogue_warn(listing->catalogue, "in '%s', _skipme leaves out %u of the lines",
                           listing->catalogue->path, manifest.left_out);
    if (ok)
        cut_first_segments(listing->catalogue);
    return ok;
}

const SpfKind spf_nemo_kind = {
    .matches = matches,
    .in_folder = (const char *const[]){"tarred_audio_manifest.json",
                                       "sharded_manifests/manifest_*.json", "manifest.json", NULL},
    .read = read_manifests,
};
