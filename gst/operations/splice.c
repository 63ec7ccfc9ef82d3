/* splice puts each frame beside its neighbours and keeps every stride-th result, as Kaldi's
 * splice-feats | subsample-feats does.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! splice left-context=9 right-context=9 \
 *     ! fakesink
 */
#include "gst/engine/operation.h"
#include "kernels/context.h"

typedef enum {
    REPEAT,
    ZERO,
} Edge;

typedef struct {
    SpfComputeSettings compute;
    int left, right, stride;
    Edge edge;
} Settings;

static const SpfChoices edges =
    SPF_CHOICES("SpfSpliceEdge", {REPEAT, "The first or the last frame", "repeat"},
                {ZERO, "Frames of zeros", "zero"});

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_INT("left-context", left, 4, 0, 10000), "Earlier frames to put beside each frame"},
    {SPF_INT("right-context", right, 4, 0, 10000), "Later frames to put beside each frame"},
    {SPF_INT("stride", stride, 1, 1, 10000),
     "Keep one frame in this many, beginning with the first"},
    {SPF_ENUM("edge", edge, REPEAT), "What to use as context beyond the ends of the utterance",
     .choices = &edges, .added_later = TRUE},
    {0},
};

static SpfPlan *make_plan(const Settings *settings, int dim, SpfKernelError *error)
{
    if (settings->edge == ZERO)
        return spf_zero_splice_plan(dim, settings->left, settings->right, settings->stride, error);
    return spf_splice_plan(dim, settings->left, settings->right, settings->stride, error);
}

static gboolean output_format(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                              GError **error)
{
    const Settings *settings = data;
    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) plan =
        spf_plan_share(make_plan(settings, input->dim, &cause), &cause, error);
    if (plan)
        *output = spf_feature_format(spf_plan_of(plan)->output_dim, input->rate_n,
                                     (gint64)input->rate_d * settings->stride, input->kind);
    return plan != NULL;
}

static void describe_columns(gconstpointer data, SpfColumns *columns)
{
    const Settings *settings = data;
    spf_columns_repeat(columns, settings->left + 1 + settings->right, FALSE);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    SpfKernelError cause;
    return spf_pass_take(request->pass, make_plan(request->settings, request->input->dim, &cause),
                         &cause, error);
}

const SpfOperation spf_splice_operation = {
    .options = {.name = "splice",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options}},
    .title = "Splice",
    .description = "Puts each frame beside its neighbours, and can lower the frame rate",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .output_format = output_format,
    .prepare = prepare,
    .describe_columns = describe_columns,
};
