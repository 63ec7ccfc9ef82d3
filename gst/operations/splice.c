/* splice puts each frame beside its neighbours and keeps every stride-th result, as Kaldi's
 * splice-feats | subsample-feats does.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! mfcc ! splice left-context=9 right-context=9 \
 *     ! fakesink
 */
#include "gst/base/filter.h"
#include "kernels/context.h"

G_DECLARE_FINAL_TYPE(GstSplice, spf_splice, SPF, SPLICE, SpfFilter)
struct _GstSplice {
    SpfFilter parent;
};
G_DEFINE_FINAL_TYPE(GstSplice, spf_splice, SPF_TYPE_FILTER)

static void spf_splice_init(GstSplice *self)
{
}

typedef struct {
    SpfComputeSettings compute;
    int left, right, stride;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_INT("left-context", left, 4, 0, 10000), "Frames before each frame"},
    {SPF_INT("right-context", right, 4, 0, 10000), "Frames after each frame"},
    {SPF_INT("stride", stride, 1, 1, 10000), "Keep frames 0, stride, 2 stride and so on"},
    {0},
};

static SpfPlan *make_plan(const Settings *settings, int dim, SpfKernelError *error)
{
    return spf_splice_plan(dim, settings->left, settings->right, settings->stride, error);
}

static gboolean transform(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                          GError **error)
{
    const Settings *settings = data;
    SpfKernelError cause;
    g_autoptr(GBytes) plan = spf_plan_share(make_plan(settings, input->dim, &cause), &cause, error);
    if (plan)
        *output = spf_feature_format(spf_plan_of(plan)->output_dim, input->rate_n,
                                     (gint64)input->rate_d * settings->stride, input->kind);
    return plan != NULL;
}

static gboolean prepare(SpfFilter *filter, SpfRequest *request, GError **error)
{
    SpfKernelError cause;
    return spf_chain_take(request->chain, make_plan(request->settings, request->input->dim, &cause),
                          &cause, error);
}

static void spf_splice_class_init(GstSpliceClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings), {options, spf_compute_options}};
    SPF_FILTER_CLASS(class)->transform = transform;
    SPF_FILTER_CLASS(class)->prepare = prepare;
    spf_filter_class_describe(class, SPF_FEATURES_TO_FEATURES, &set, "Splice",
                              "Stacks context frames, and lowers the frame rate");
}
