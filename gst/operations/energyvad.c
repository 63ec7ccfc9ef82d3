/* energy-vad marks the frames that are voiced, as Kaldi's compute-vad does, and passes the features
 * on. It takes column 0 as the log energy. select-voiced, anywhere downstream, drops the others.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! energy-vad write-vad=vad.ark \
 *     ! cmvn mode=sliding center=true cmn-window=300 ! select-voiced ! arkwriter location=feats.ark
 */
#include "gst/engine/marks.h"
#include "gst/engine/operation.h"
#include "kernels/cmvn.h"
#include "kernels/voice.h"

typedef struct {
    SpfComputeSettings compute;
    const char *config, *write_vad;
    double threshold, mean_scale, proportion;
    int context;
    gboolean omit_unvoiced;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("config", config), "Kaldi conf file to read options from. Properties override it",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("vad-energy-threshold", threshold, 5, -1e30, 1e30),
     "Constant part of the threshold that a frame's log energy is compared with"},
    {SPF_DOUBLE("vad-energy-mean-scale", mean_scale, 0.5, 0, 1e6),
     "This share of the utterance's mean log energy is added to the threshold"},
    {SPF_INT("vad-frames-context", context, 0, 0, 10000),
     "Frames on each side that also count in deciding whether a frame is voiced"},
    {SPF_DOUBLE("vad-proportion-threshold", proportion, 0.6, 0, 1),
     "Share of a frame and its context that must exceed the threshold for it to be voiced"},
    {SPF_STRING("write-vad", write_vad),
     "File or Kaldi write specifier to store the decisions in, as vectors of 0 and 1",
     .free_on_resume = TRUE, .file = SPF_WRITES_TABLE},
    {SPF_BOOL("omit-unvoiced-utts", omit_unvoiced, FALSE),
     "Leave an utterance without a voiced frame out of write-vad"},
    {0},
};

static const char *const ignored[] = {"config", "print-args", "verbose", NULL};

static void get_traits(gconstpointer data, SpfTraits *traits)
{
    const Settings *settings = data;
    traits->cpu_only = "energy-vad";
    traits->byproduct_location = settings->write_vad;
    traits->byproduct = settings->omit_unvoiced ? SPF_BYPRODUCT_VOICED_MARKS : SPF_BYPRODUCT_MARKS;
}

static SpfPlan *derive(SpfWholeInput *input, SpfKernelError *error)
{
    const Settings *settings = input->settings;
    const double mean = input->stats[0] / MAX(input->stats[input->dim], 1);
    return spf_vad_plan(input->dim, input->rows, input->true_rows,
                        (float)(settings->threshold + settings->mean_scale * mean),
                        settings->context, (float)settings->proportion, error);
}

static void conclude(gpointer marks, gconstpointer state, gsize size)
{
    spf_marks_fill(marks, state, size);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    SpfPass *pass = request->pass;
    SpfKernelError cause;
    if (!spf_pass_take(pass, spf_stats_plan(request->input->dim, SPF_STATS_SUMS, &cause), &cause,
                       error))
        return FALSE;
    spf_pass_leave_out_padding(pass);
    spf_pass_add_derived(pass, derive, request->settings, SPF_DEFAULT_BACKLOG_BYTES);
    spf_pass_set_derive_data(pass, spf_marks_attach(request->utterance, request->input),
                             spf_marks_unref);
    spf_pass_set_conclusion(pass, conclude);
    return TRUE;
}

const SpfOperation spf_energy_vad_operation = {
    .options = {.name = "energy-vad",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options},
                .ignored = ignored},
    .title = "Voice activity by energy",
    .description = "Marks frames as voiced by their energy, as Kaldi's compute-vad does",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .observes = TRUE,
    .output_format = spf_keep_format,
    .prepare = prepare,
    .get_traits = get_traits,
};
