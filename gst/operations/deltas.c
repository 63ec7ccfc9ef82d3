/* deltas appends time derivatives to features, as Kaldi's add-deltas does.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! deltas ! arkwriter location=feats.ark
 */
#include "gst/engine/operation.h"
#include "kernels/context.h"

typedef struct {
    SpfComputeSettings compute;
    int order, window, truncate;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_INT("delta-order", order, 2, 0, 999), "Number of derivatives to append"},
    {SPF_INT("delta-window", window, 2, 1, 999),
     "Frames on each side from which the first derivative is computed"},
    {SPF_INT("truncate", truncate, 0, 0, SPF_MAX_DIM),
     "Use only this many of the input's first columns; 0 for all"},
    {0},
};

static SpfPlan *make_plan(const Settings *settings, int dim, SpfKernelError *error)
{
    return spf_deltas_plan(dim, settings->order, settings->window, settings->truncate, error);
}

static gboolean output_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                              GError **error)
{
    SpfKernelError cause;
    g_autoptr(SpfSharedPlan) plan =
        spf_plan_share(make_plan(settings, input->dim, &cause), &cause, error);
    if (plan)
        *output = spf_feature_format(spf_plan_of(plan)->output_dim, input->rate_n, input->rate_d,
                                     input->kind);
    return plan != NULL;
}

static void describe_columns(gconstpointer data, SpfColumns *columns)
{
    const Settings *settings = data;
    if (settings->truncate)
        g_array_set_size(columns, settings->truncate);
    spf_columns_repeat(columns, settings->order + 1, TRUE);
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    SpfKernelError cause;
    return spf_pass_take(request->pass, make_plan(request->settings, request->input->dim, &cause),
                         &cause, error);
}

const SpfOperation spf_deltas_operation = {
    .options = {.name = "deltas",
                .size = sizeof(Settings),
                .tables = {options, spf_compute_options}},
    .title = "Deltas",
    .description = "Appends time derivatives to features",
    .input = SPF_FEATURES,
    .output = SPF_FEATURES,
    .output_format = output_format,
    .prepare = prepare,
    .describe_columns = describe_columns,
};
