/* crop-augment takes a window of a fixed length from a random place in each utterance. Straight
 * after corpussrc, and first in a line, only that window is read.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! crop-augment duration=2 ! fbank ! fakesink
 */
#include "gst/engine/operation.h"
#include "kernels/crop.h"
#include "kernels/random.h"

typedef struct {
    SpfComputeSettings compute;
    double duration;
    SpfCropShort when_short;
    gint64 seed;
} Settings;

static const SpfChoices remedies = SPF_CHOICES(
    "SpfCropShort", {SPF_CROP_REPEAT, "Repeat it from its start", "repeat"},
    {SPF_CROP_PAD, "Add silence after it", "pad"}, {SPF_CROP_KEEP, "Leave it shorter", "keep"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_DOUBLE("duration", duration, 2, 0.001, 3600), "Length of the window, in seconds",
     .live = TRUE},
    {SPF_ENUM("short", when_short, SPF_CROP_REPEAT),
     "What to do with an utterance that is shorter than duration", .choices = &remedies,
     .live = TRUE},
    {SPF_INT64("seed", seed, 0),
     "Seed of the random choices, which also depend on the utterance's key and the epoch",
     .live = TRUE},
    {0},
};

/* It reaches beyond an input that is short. */
static SpfRange draw_window(gconstpointer data, guint64 seed, int rate, gint64 length)
{
    const gint64 count = MAX(llround(((const Settings *)data)->duration * rate), 1);
    const gint64 places = MAX(length - count, 0) + 1;
    return (SpfRange){(gint64)(spf_random_uniform(seed, 1) * (double)places), count};
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *settings = request->settings;
    const SpfFormat *format = request->input;
    SpfPass *pass = request->pass;
    const gint64 length = spf_pass_length(pass);
    if (length < 0)
        return TRUE;

    const gint64 unpadded = spf_pass_true_length(pass);
    const SpfRange window =
        draw_window(settings, request->seed, format->rate_n, unpadded < 0 ? length : unpadded);
    if (!request->length_only) {
        const double start = spf_utterance_note_window(request->utterance, format, window.first);
        spf_request_log(request, "a window from %g s", start);
    }
    SpfKernelError cause;
    SpfPlan *plan = spf_crop_plan(window.first, window.count, settings->when_short,
                                  format->pcm.channels, &cause);
    if (!spf_pass_take(pass, plan, &cause, error))
        return FALSE;

    const gboolean is_short = length < window.count;
    if (unpadded >= 0 && !(is_short && settings->when_short == SPF_CROP_REPEAT))
        spf_pass_set_true_length(pass, CLAMP(unpadded - window.first, 0, window.count));
    else if (is_short && settings->when_short == SPF_CROP_PAD)
        spf_pass_set_true_length(pass, length);
    return TRUE;
}

static void get_traits(gconstpointer settings, SpfTraits *traits)
{
    traits->needs_length = TRUE;
}

const SpfOperation spf_crop_augment_operation = {
    .options = {.name = "crop-augment",
                .size = sizeof(Settings),
                .tables = {options, spf_gap_options, spf_compute_options}},
    .title = "Random crop",
    .description = "Takes a window of a fixed length from a random place in each utterance",
    .input = SPF_AUDIO,
    .output = SPF_AUDIO,
    .augments = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
    .get_traits = get_traits,
    .window = draw_window,
};
