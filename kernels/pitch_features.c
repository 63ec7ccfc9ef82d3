#include "kernels/pitch_features.h"

static int64_t length(const SpfPlan *base, int64_t rows)
{
    return rows > 0 ? rows + ((const SpfPitchFeaturePlan *)base)->options.delay : 0;
}

static int64_t ready(const SpfPlan *base, int64_t rows)
{
    return length(base, rows - ((const SpfPitchFeaturePlan *)base)->after);
}

static int64_t needs(const SpfPlan *base, int64_t output)
{
    const SpfPitchFeaturePlan *plan = (const SpfPitchFeaturePlan *)base;
    return output - plan->options.delay - plan->before;
}

static const SpfGeometry geometry = {length, ready, needs};

SpfPlan *spf_pitch_feature_plan(const SpfPitchFeatureOptions *options, SpfKernelError *error)
{
    SpfPitchFeaturePlan draft = {
        .base = {.geometry = &geometry,
                 .kernel = SPF_KERNEL_PITCH_FEATURES,
                 .input_dim = 2,
                 .output_dim = options->add_pov_feature + options->add_normalized_log_pitch +
                               options->add_delta_pitch + options->add_raw_log_pitch,
                 .size = sizeof(draft)},
        .options = *options,
    };
    if (!draft.base.output_dim) {
        spf_fail(error, "one of add-pov-feature, add-normalized-log-pitch, add-delta-pitch and "
                        "add-raw-log-pitch must be true");
        return NULL;
    }
    if (options->add_normalized_log_pitch) {
        draft.before = options->normalization_left_context;
        draft.after = options->normalization_right_context;
    }
    if (options->add_delta_pitch) {
        draft.before = (int)spf_max(draft.before, options->delta_window);
        draft.after = (int)spf_max(draft.after, options->delta_window);
    }
    draft.base.delay = draft.after;
    return spf_plan_allocate(&draft.base, sizeof(draft), error);
}
