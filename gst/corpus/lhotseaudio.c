#include "gst/corpus/lhotseaudio.h"

#include "gst/formats/limits.h"
#include "gst/system/names.h"

#include <math.h>

#define MAX_GAIN 1000

/* As lhotse rounds: halves go up, also where they fall just short. */
static double count_samples(double seconds, double rate)
{
    return floor(seconds * rate + 0.5 + 5e-9);
}

/* Shar's cuts.000007.jsonl.gz goes with recording.000007.tar. */
static gboolean set_shar_member(SpfListing *listing, const char *id, GError **error)
{
    g_autofree char *list = g_path_get_basename(listing->draft.list);
    const char *number = g_str_has_prefix(list, "cuts.") ? list + strlen("cuts.") : "";
    const int digits = (int)strspn(number, "0123456789");
    if (!digits)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "its audio is in a Shar, so the file must be called cuts.NUMBER.jsonl.gz "
                         "and lie beside recording.NUMBER.tar");
    g_autofree char *name = g_strdup_printf("recording.%.*s.tar", digits, number);
    g_autofree char *tar = spf_path_beside(listing->draft.list, name);
    static const char *const endings[] = {"flac", "wav", "mp3", "opus", "ogg", "m4a", "sph"};
    g_auto(GStrv) members = g_new0(char *, G_N_ELEMENTS(endings) + 1);
    for (guint i = 0; i < G_N_ELEMENTS(endings); i++)
        members[i] = g_strconcat(id, ".", endings[i], NULL);
    return spf_listing_find_member(listing, tar, (const char *const *)members, error);
}

static gboolean set_source(SpfListing *listing, const SpfNode *source, const char *id,
                           GError **error)
{
    const char *type = spf_node_require(source, "type", error);
    if (!type)
        return FALSE;
    if (g_str_equal(type, "shar"))
        return set_shar_member(listing, id, error);
    if (!g_str_equal(type, "file") && !g_str_equal(type, "command"))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "a source of the type '%.80s' is not read; save the audio to files with "
                         "lhotse's save_audios() or to_shar()",
                         type);
    const char *location = spf_node_require(source, "source", error);
    if (!location)
        return FALSE;
    if (g_str_equal(type, "file"))
        return spf_listing_set_file(listing, location, SPF_FROM_WORKING_OR_LIST, error);
    spf_listing_set_command(listing, location);
    return TRUE;
}

static int count_children(const SpfNode *node)
{
    int count = 0;
    FOR_EACH_CHILD (child, node)
        count++;
    return count;
}

/* A channel's place among those of a source, or -1. */
static int find_channel(const SpfNode *channels, const SpfNode *channel)
{
    int index = 0;
    double wanted, own;
    if (channel->type != SPF_NODE_TEXT || !spf_parse_number(channel->text, &wanted))
        return -1;
    FOR_EACH_CHILD (child, channels) {
        if (child->type == SPF_NODE_TEXT && spf_parse_number(child->text, &own) && own == wanted)
            return index;
        index++;
    }
    return -1;
}

/* Finds the source with the wanted channels: a number, a list, or NULL for all. They must be one of
 * its channels, whose place `channel` is set to, or all of them, which gives -1. */
static const SpfNode *choose_source(const SpfNode *recording, const SpfNode *wanted, int *channel,
                                    GError **error)
{
    const SpfNode *sources = spf_node_find(recording, "sources");
    if (wanted && count_children(wanted) == 1)
        wanted++;
    *channel = -1;
    if (!wanted && count_children(sources) == 1)
        return sources + 1;
    const SpfNode *candidates = wanted ? sources : NULL;
    FOR_EACH_CHILD (source, candidates) {
        const SpfNode *channels = spf_node_find(source, "channels");
        const int count = count_children(channels), place = find_channel(channels, wanted);
        if (count > SPF_MAX_CHANNELS || wanted->span > SPF_MAX_CHANNELS + 1)
            continue;
        if (place >= 0) {
            *channel = count > 1 ? place : -1;
            return source;
        }
        int shared = 0;
        FOR_EACH_CHILD (one, wanted)
            shared += find_channel(channels, one) >= 0;
        if (count > 0 && shared == count && shared == count_children(wanted))
            return source;
    }

    if (!count_children(sources))
        (void)spf_throw(error, SPF_ERROR_FORMAT, "the recording has no 'sources'");
    else if (wanted && wanted->type == SPF_NODE_TEXT)
        (void)spf_throw(error, SPF_ERROR_FORMAT, "the recording has no channel %.80s",
                        wanted->text);
    else
        (void)spf_throw(error, SPF_ERROR_FORMAT,
                        "a MultiCut or recording must take one channel, or all of one file and no "
                        "others; split it with lhotse's to_mono()");
    return NULL;
}

/* `source_rate` is set for a Resample. */
static gboolean parse_transform(const SpfNode *node, double rate, SpfTransform *transform,
                                double *source_rate, GError **error)
{
    const char *name = spf_node_require(node, "name", error);
    const SpfNode *arguments = spf_node_find(node, "kwargs");
    double *value = &transform->value;
    if (!name)
        return spf_rethrow(error, "a transform's ");
    if (g_str_equal(name, "Volume")) {
        transform->kind = SPF_TRANSFORM_VOLUME;
        return spf_node_require_number(arguments, "factor", MAX_GAIN, value, error);
    }
    if (g_str_equal(name, "Speed")) {
        transform->kind = SPF_TRANSFORM_SPEED;
        if (!spf_node_require_number(arguments, "factor", SPF_MAX_SPEED, value, error))
            return FALSE;
        /* lhotse resamples between two whole rates. */
        *value = round(rate * *value) / rate;
        return *value >= SPF_MIN_SPEED ||
               spf_throw(error, SPF_ERROR_FORMAT, "a Speed must be at least %g", SPF_MIN_SPEED);
    }
    if (g_str_equal(name, "Resample")) {
        transform->kind = SPF_TRANSFORM_RESAMPLE;
        if (!spf_node_require_number(arguments, "target_sampling_rate", SPF_MAX_RATE, value,
                                     error) ||
            !spf_node_require_number(arguments, "source_sampling_rate", SPF_MAX_RATE, source_rate,
                                     error))
            return FALSE;
        return (*value >= 1 && *source_rate >= 1) ||
               spf_throw(error, SPF_ERROR_FORMAT, "a Resample's rates must be at least 1");
    }
    return spf_throw(
        error, SPF_ERROR_FORMAT,
        "the transform %.80s is not applied, only Speed, Volume and Resample are; save "
        "the audio with lhotse's save_audios() or to_shar()",
        name);
}

/* Reads the transforms, and takes the times back through them as lhotse does. Afterwards they count
 * samples at `*file_rate`. */
static gboolean undo_transforms(SpfListing *listing, const SpfNode *recording, double rate,
                                double times[2], double *file_rate, GError **error)
{
    const SpfNode *nodes = spf_node_find(recording, "transforms");
    SpfTransform *transforms = listing->transforms;
    double source_rates[SPF_MAX_TRANSFORMS];
    int count = 0;
    FOR_EACH_CHILD (node, nodes) {
        if (count == SPF_MAX_TRANSFORMS)
            return spf_throw(error, SPF_ERROR_FORMAT, "it has more than %d transforms", count);
        source_rates[count] = rate;
        if (!parse_transform(node, rate, &transforms[count], &source_rates[count], error))
            return FALSE;
        count++;
    }
    if (nodes && nodes->type != SPF_NODE_ARRAY)
        return spf_throw(error, SPF_ERROR_FORMAT, "'transforms' must be a list");
    transforms[count].kind = SPF_TRANSFORM_END;
    listing->draft.transforms = transforms;

    *file_rate = rate;
    while (count-- > 0) {
        const SpfTransform *transform = &transforms[count];
        if (transform->kind == SPF_TRANSFORM_RESAMPLE)
            *file_rate = source_rates[count];
        for (int i = 0; i < 2; i++) {
            if (transform->kind == SPF_TRANSFORM_RESAMPLE) {
                times[i] = count_samples(times[i], *file_rate) / *file_rate;
            } else if (transform->kind == SPF_TRANSFORM_SPEED) {
                /* Halves go down where the speed goes up. */
                const double exact = count_samples(times[i], rate) * transform->value;
                times[i] = floor(exact + 0.5 + (transform->value > 1 ? -5e-9 : 5e-9)) / rate;
            }
        }
    }
    for (int i = 0; i < 2; i++)
        times[i] = count_samples(times[i], *file_rate);
    return TRUE;
}

gboolean spf_lhotse_set_audio(SpfListing *listing, const SpfNode *recording, const SpfNode *span,
                              GError **error)
{
    static const SpfNode first_channel = {.text = "0", .span = 1, .type = SPF_NODE_TEXT};
    double rate, whole, times[2] = {0}, file_rate; /* the times are the start and the duration */
    if (!spf_node_require_number(recording, "sampling_rate", SPF_MAX_RATE, &rate, error) ||
        !spf_node_require_number(recording, "duration", SPF_MAX_SECONDS, &whole, error))
        return spf_rethrow(error, "the recording's ");
    if (rate < 1)
        return spf_throw(error, SPF_ERROR_FORMAT, "the recording's 'sampling_rate' is below 1");
    times[1] = whole;
    if (span && (!spf_node_require_number(span, "start", SPF_MAX_SECONDS, &times[0], error) ||
                 !spf_node_require_number(span, "duration", SPF_MAX_SECONDS, &times[1], error)))
        return FALSE;
    const double samples = count_samples(times[1], rate);
    const gboolean is_whole = times[0] == 0 && samples == count_samples(whole, rate);

    const SpfNode *wanted = spf_node_find(span, "channel");
    int channel;
    const SpfNode *source =
        choose_source(recording, span && !wanted ? &first_channel : wanted, &channel, error);
    if (!source ||
        !set_source(listing, source, spf_node_text(span ? span : recording, "id"), error) ||
        !undo_transforms(listing, recording, rate, times, &file_rate, error))
        return FALSE;

    if (!is_whole || channel >= 0)
        spf_listing_set_segment(
            listing, (SpfSegment){.start = times[0] / file_rate,
                                  .end = is_whole ? -1 : (times[0] + times[1]) / file_rate,
                                  .channel = (gint16)channel});
    const int channels = channel >= 0 ? 1 : count_children(spf_node_find(source, "channels"));
    listing->draft.stated = (SpfStated){
        .seconds = samples / rate, .rate = (int)rate, .channels = MIN(channels, SPF_MAX_CHANNELS)};
    return TRUE;
}
