/* deltas appends time derivatives to features, as Kaldi's add-deltas does.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! deltas ! arkwriter location=feats.ark
 */
#include "gst/base/filter.h"
#include "kernels/context.h"

G_DECLARE_FINAL_TYPE(GstDeltas, spf_deltas, SPF, DELTAS, SpfFilter)
struct _GstDeltas {
    SpfFilter parent;
};
G_DEFINE_FINAL_TYPE(GstDeltas, spf_deltas, SPF_TYPE_FILTER)

static void spf_deltas_init(GstDeltas *self)
{
}

typedef struct {
    SpfComputeSettings compute;
    int order, window, truncate;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_INT("delta-order", order, 2, 0, 999), "Number of derivatives to append"},
    {SPF_INT("delta-window", window, 2, 1, 999),
     "Frames on each side that a first derivative spans"},
    {SPF_INT("truncate", truncate, 0, 0, SPF_MAX_DIM),
     "Keep only this many leading columns; 0 for all"},
    {0},
};

static SpfPlan *make_plan(const Settings *settings, int dim, SpfKernelError *error)
{
    return spf_deltas_plan(dim, settings->order, settings->window, settings->truncate, error);
}

static gboolean transform(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                          GError **error)
{
    SpfKernelError cause;
    g_autoptr(GBytes) plan = spf_plan_share(make_plan(settings, input->dim, &cause), &cause, error);
    if (plan)
        *output = spf_feature_format(spf_plan_of(plan)->output_dim, input->rate_n, input->rate_d,
                                     input->kind);
    return plan != NULL;
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    SpfKernelError cause;
    return spf_chain_take(request->chain, make_plan(request->settings, request->input->dim, &cause),
                          &cause, error);
}

static void spf_deltas_class_init(GstDeltasClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings), {options, spf_compute_options}};
    SPF_FILTER_CLASS(class)->transform = transform;
    SPF_FILTER_CLASS(class)->prepare = prepare;
    spf_filter_class_describe(class, SPF_FEATURES_TO_FEATURES, &set, "Deltas",
                              "Appends time derivatives to features");
}
