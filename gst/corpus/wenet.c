/* The data.list of WeNet and WeSpeaker: one tar's path on each line, or else
 *
 *   {"key": "u1", "wav": "a/r1.wav", "txt": "good day", "start": 0.5, "end": 2.5}
 */
#include "gst/corpus/tarsamples.h"

static gboolean matches(const SpfGlance *glance)
{
    return spf_glance_has(glance, "wav") || spf_glance_lists_tars(glance);
}

static gboolean set_times(SpfListing *listing, const SpfNode *record, GError **error)
{
    SpfSegment segment = {.channel = -1, .truncates = TRUE};
    if (!spf_node_find(record, "start") && !spf_node_find(record, "end")) {
        spf_listing_guess_duration(listing, record);
        return TRUE;
    }
    if (!spf_node_require_number(record, "start", SPF_MAX_SECONDS, &segment.start, error) ||
        !spf_node_require_number(record, "end", SPF_MAX_SECONDS, &segment.end, error))
        return FALSE;
    if (segment.end < segment.start)
        return spf_throw(error, SPF_ERROR_FORMAT, "the end %g lies before the start %g",
                         segment.end, segment.start);
    spf_listing_set_segment(listing, segment);
    listing->draft.stated.seconds = segment.end - segment.start;
    return TRUE;
}

static gboolean set_audio(SpfListing *listing, const char *location, GError **error)
{
    if (!g_str_has_suffix(location, "|"))
        return spf_listing_set_file(listing, location, SPF_FROM_WORKING_OR_LIST, error);
    g_autofree char *command = g_strndup(location, strlen(location) - 1);
    spf_listing_set_command(listing, g_strchomp(command));
    return TRUE;
}

static gboolean parse_line(SpfListing *listing, const SpfNode *record, GError **error)
{
    static const char *const used[] = {"key", "wav", "start", "end", "duration", NULL};
    const char *key = spf_node_require(record, "key", error);
    if (!key || !spf_listing_set_key(listing, key, error))
        return FALSE;
    if (spf_node_find(record, "vad"))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'vad' asks for spans to be joined, which is not offered; list each span "
                         "with 'start' and 'end'");
    const char *location = spf_node_require(record, "wav", error);
    return location && set_audio(listing, location, error) && set_times(listing, record, error) &&
           spf_listing_add_fields(listing, record, used, error);
}

static gboolean read_lists(SpfListing *listing, const GPtrArray *paths, GError **error)
{
    g_auto(SpfGlance) glance;
    spf_glance_init(&glance, paths->pdata[0]);
    if (spf_is_tar_name(glance.path) || (glance.lines->len && !glance.record))
        return spf_read_tar_samples(listing, paths, SPF_KEY_TO_LAST_DOT, error);
    for (guint i = 0; i < paths->len; i++)
        if (!spf_listing_read_json(listing, paths->pdata[i], parse_line, error))
            return FALSE;
    return TRUE;
}

const SpfKind spf_wenet_kind = {
    .matches = matches,
    .in_folder = (const char *const[]){"data.list", NULL},
    .read = read_lists,
};
