#include "gst/operations/clips.h"

#include "gst/engine/memory.h"
#include "gst/operations/audio.h"
#include "kernels/random.h"

#define SPF_SETTINGS SpfClipSettings
const SpfOption spf_clip_options[] = {
    {SPF_STRING("location", options.location),
     "The clips to draw from: any corpus that corpussrc reads, or one audio file",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_ENUM("format", options.format, SPF_LIST_AUTO), "What kind of corpus the location is",
     .choices = &spf_list_formats, .free_on_resume = TRUE},
    {SPF_BOOL("allow-commands", options.allow_commands, FALSE),
     "Run the list's 'command |' entries in the shell", .free_on_resume = TRUE},
    {SPF_INT64("max-memory", options.max_memory, 128 << 20), "Bytes of clips to keep in memory",
     .free_on_resume = TRUE},
    {SPF_DOUBLE("probability", probability, 0.5, 0, 1),
     "Probability that an utterance is augmented", .live = TRUE},
    {SPF_STRING("one-of", one_of), "Name of a group of noise-augment and reverb-augment elements, "
                                   "of which at most one changes any utterance"},
    {SPF_INT64("seed", seed, 0),
     "Seed of the random choices, which also depend on the utterance's key and the epoch",
     .live = TRUE},
    {0},
};

gboolean spf_clips_finish(gpointer data, GError **error)
{
    SpfClipSettings *settings = data;
    if (!settings->options.location || !*settings->options.location)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "location is not set; give it a folder or a list of clips");
    if (settings->one_of && !g_regex_match_simple("^[A-Za-z0-9_-]{1,64}$", settings->one_of,
                                                  G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "one-of must be a name of 1 to 64 letters, digits, - and _");
    const SpfClipSettings *original = (const SpfClipSettings *)settings->compute.head.original;
    settings->bank = original ? original->bank : spf_bank_open(&settings->options, error);
    if (!settings->bank)
        return spf_rethrow(error, "location: ");
    settings->digest = original ? g_strdup(original->digest) : spf_bank_digest(settings->bank);
    spf_settings_note(settings, SPF_BANK_DIGEST, settings->digest);
    return TRUE;
}

void spf_clips_clear(gpointer data)
{
    SpfClipSettings *settings = data;
    if (!settings->compute.head.original)
        g_clear_pointer(&settings->bank, spf_bank_free);
    g_free(settings->digest);
}

/* Whatever is drawn, so that live input is always refused. */
void spf_clips_get_traits(gconstpointer settings, SpfTraits *traits)
{
    traits->needs_length = ((const SpfClipSettings *)settings)->probability > 0;
    traits->is_slow_to_prepare = traits->needs_length;
}

/* The members of a group work on different utterances at any moment, so they cannot change as one.
 */
gboolean spf_clips_check_change(gconstpointer data, gconstpointer next, GError **error)
{
    const SpfClipSettings *settings = data;
    if (settings->one_of && settings->probability != ((const SpfClipSettings *)next)->probability)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the probabilities of one-of=%s depend on each other, and cannot change",
                         settings->one_of);
    return TRUE;
}

/* The first of a group draws a number from 0 to 1, and each has the next `probability` of that
 * range. The number and the range that is taken travel with the utterance. */
static gboolean choose_in_group(SpfRequest *request, gboolean *acts, GError **error)
{
    const SpfClipSettings *settings = request->settings;
    g_autofree char *draw_name = g_strconcat("one-of-draw-", settings->one_of, NULL);
    g_autofree char *taken_name = g_strconcat("one-of-taken-", settings->one_of, NULL);
    GstStructure *attributes = spf_utterance_edit_attributes(request->utterance);
    double draw = spf_random_uniform(request->seed, 0), before = 0;
    gst_structure_get_double(attributes, draw_name, &draw);
    gst_structure_get_double(attributes, taken_name, &before);

    const double taken = before + settings->probability;
    if (taken > 1 + 1e-9)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "the probabilities of one-of=%s add up to %g; each is the share of all "
                         "utterances that its augmenter gets, so they must not exceed 1",
                         settings->one_of, taken);
    gst_structure_set(attributes, draw_name, G_TYPE_DOUBLE, draw, taken_name, G_TYPE_DOUBLE, taken,
                      NULL);
    *acts = draw >= before && draw < taken;
    spf_request_log(request, "%s by one-of=%s", *acts ? "chosen" : "left as it is",
                    settings->one_of);
    return TRUE;
}

gboolean spf_clips_prepare(SpfRequest *request, SpfAddStagesFunc add_stages, GError **error)
{
    const SpfClipSettings *settings = request->settings;
    gboolean acts = FALSE;
    if (!settings->one_of)
        acts = spf_augment_applies(request, settings->probability);
    else if (!choose_in_group(request, &acts, error))
        return FALSE;
    if (acts && !request->length_only && spf_pass_length(request->pass) > 0)
        return add_stages(request, error);
    return spf_pass_add_floats(request->pass, error);
}

GBytes *spf_clips_allocate(gsize size, gpointer *samples, GError **error)
{
    GstBuffer *buffer = spf_buffer_new(size, samples, error);
    if (!buffer)
        return NULL;
    return g_bytes_new_with_free_func(*samples, size, (GDestroyNotify)gst_mini_object_unref,
                                      buffer);
}
