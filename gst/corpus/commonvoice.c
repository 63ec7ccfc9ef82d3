/* A TSV file of Common Voice, beside the folder clips and perhaps clip_durations.tsv. */
#include "gst/corpus/folder.h"
#include "gst/corpus/listing.h"
#include "gst/system/names.h"

#define MILLISECONDS "duration[ms]"

static const SpfDialect clips = {.required = (const char *const[]){"path", NULL},
                                 .is_unquoted = TRUE};
static const SpfDialect durations = {.required = (const char *const[]){MILLISECONDS, NULL}};

static gboolean matches(const SpfGlance *glance)
{
    const SpfDialect sentences = {.required = (const char *const[]){"sentence", "client_id", NULL}};
    return spf_glance_has_header(glance, &clips) && spf_glance_has_header(glance, &sentences);
}

static gboolean parse_row(SpfListing *listing, const SpfNode *record, GError **error)
{
    const char *name = spf_node_require(record, "path", error);
    if (!name || !spf_listing_make_file_key(listing, name, "", error) ||
        !spf_refuse_url(name, error))
        return FALSE;
    /* The first releases leave out the ending. */
    g_autofree char *path = g_strconcat(g_path_is_absolute(name) ? "" : "clips/", name,
                                        strchr(name, '.') ? "" : ".mp3", NULL);
    return spf_listing_set_file(listing, path, SPF_FROM_LIST, error) &&
           spf_listing_add_fields(listing, record, clips.required, error);
}

/* A clip without a whole number, as in "1.250", is probed instead. */
static gboolean take_duration(gpointer catalogue, const SpfRow *row, GError **error)
{
    const char *name = spf_node_text(row->root, "clip");
    g_autofree char *key = name ? spf_key_from_path(name) : NULL;
    const gint64 number = key ? spf_catalogue_find(catalogue, key) : -1;
    const char *text = spf_node_text(row->root, MILLISECONDS);
    guint64 value;
    if (number >= 0 && text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXUINT, &value, NULL))
        spf_catalogue_set_stated(catalogue, (guint)number,
                                 (SpfStated){.seconds = (double)value / 1000});
    return TRUE;
}

static gboolean read_tables(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    g_autofree char *last = NULL;
    for (guint i = 0; i < paths->len; i++)
        if (!spf_listing_read_delimited(listing, paths->pdata[i], &clips, parse_row, error))
            return FALSE;
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *path = spf_path_beside(paths->pdata[i], "clip_durations.tsv");
        g_autoptr(GError) cause = NULL;
        if (g_strcmp0(path, last) != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
            spf_catalogue_note_file(listing->catalogue, path);
            if (!spf_read_delimited(path, &durations, take_duration, listing->catalogue, &cause))
                spf_catalogue_warn(listing->catalogue, "%s; its durations are not used",
                                   cause->message);
        }
        g_free(last);
        last = g_steal_pointer(&path);
    }
    return TRUE;
}

/* A folder has several sets, and none stands for it. */
const SpfKind spf_commonvoice_kind = {.matches = matches, .read = read_tables};
