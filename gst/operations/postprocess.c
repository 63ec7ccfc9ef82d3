#include "gst/operations/postprocess.h"

#include "gst/operations/derive.h"
#include "kernels/context.h"

float spf_postprocess_constant(const SpfPostprocess *self, double value)
{
    return self->cmvn.norm_means ? 0 : (float)((value + self->output_offset) * self->output_scale);
}

/* The frames so far that are not padding, or -1 if the length is not known. */
static gint64 true_frames(const SpfPass *pass)
{
    const gint64 unpadded = spf_pass_true_length(pass);
    return unpadded >= 0 ? unpadded : spf_pass_length(pass);
}

static gboolean add_cut(const SpfPostprocess *self, SpfPass *pass, GError **error)
{
    const gint64 frames = spf_pass_length(pass), most = self->num_frames;
    if (!most || (frames >= 0 && frames <= most))
        return TRUE;
    SpfKernelError cause;
    return spf_pass_take(pass, spf_resize_plan(self->dim, 0, most, 0, &cause), &cause, error);
}

static SpfPlan *derive_range(SpfWholeInput *input, SpfKernelError *error)
{
    const SpfPostprocess *self = input->settings;
    SpfPlan *plan = spf_affine_plan(input->dim, -INFINITY, (float)self->output_offset,
                                    (float)self->output_scale, error);
    return spf_derive_numbers(
        input, plan, (SpfDerivation){.rule = SPF_DERIVE_FLOOR, .amount = self->dynamic_range});
}

static gboolean add_scaling(const SpfPostprocess *self, SpfRequest *request, GError **error)
{
    SpfKernelError cause;
    if (self->dynamic_range > 0) {
        if (!spf_pass_take(request->pass, spf_stats_plan(self->dim, SPF_STATS_PEAK, &cause), &cause,
                           error))
            return FALSE;
        spf_pass_add_derived(request->pass, derive_range, self, SPF_DEFAULT_BACKLOG_BYTES);
        request->needs_whole = "dynamic-range, as in the speechbrain or whisper preset,";
        return TRUE;
    }
    if (self->output_offset == 0 && self->output_scale == 1)
        return TRUE;
    SpfPlan *affine = spf_affine_plan(self->dim, -INFINITY, (float)self->output_offset,
                                      (float)self->output_scale, &cause);
    return spf_pass_take(request->pass, affine, &cause, error);
}

static SpfPlan *derive_normalisation(SpfWholeInput *input, SpfKernelError *error)
{
    const SpfPostprocess *self = input->settings;
    int constant = -1;
    SpfPlan *plan = spf_derive_cmvn(input, &self->cmvn, &constant, error);
    if (constant >= 0)
        input->warning = g_strdup_printf(
            "column %d of an utterance is constant, so norm-vars leaves it unscaled", constant);
    return plan;
}

static gboolean add_normalisation(const SpfPostprocess *self, SpfRequest *request, GError **error)
{
    if (!self->cmvn.norm_means)
        return TRUE;
    SpfKernelError cause;
    if (!spf_pass_take(request->pass, spf_cmvn_stats_plan(&self->cmvn, self->dim, &cause), &cause,
                       error))
        return FALSE;
    spf_pass_add_derived(request->pass, derive_normalisation, self, SPF_DEFAULT_BACKLOG_BYTES);
    request->needs_whole = spf_settings_given(request->settings, "preset")
                               ? "subtract-mean, as in the nemo, wespeaker or w2v-bert preset,"
                               : "subtract-mean";
    return TRUE;
}

static gboolean add_padding(const SpfPostprocess *self, SpfPass *pass, gint64 least, GError **error)
{
    const gint64 unpadded = true_frames(pass);
    if (!least || spf_pass_length(pass) >= least)
        return TRUE;
    SpfKernelError cause;
    SpfPlan *plan = spf_resize_plan(self->dim, least, SPF_OPEN_ENDED,
                                    spf_postprocess_constant(self, 0), &cause);
    if (!spf_pass_take(pass, plan, &cause, error))
        return FALSE;
    spf_pass_set_true_length(pass, unpadded);
    return TRUE;
}

/* A row that is partly padding counts as padding, as in w2v-BERT's attention mask. */
static gboolean add_stacking(const SpfPostprocess *self, SpfPass *pass, GError **error)
{
    const int count = self->stack_frames;
    const gint64 unpadded = true_frames(pass);
    if (count == 1)
        return TRUE;
    SpfKernelError cause;
    SpfPlan *plan = spf_zero_splice_plan(self->dim, 0, count - 1, count, &cause);
    if (!spf_pass_take(pass, plan, &cause, error))
        return FALSE;
    if (unpadded > 0 && unpadded % count)
        spf_pass_set_true_length(pass, MAX(unpadded / count, 1));
    return TRUE;
}

gboolean spf_postprocess_prepare(const SpfPostprocess *self, SpfRequest *request, gint64 least,
                                 GError **error)
{
    SpfPass *pass = request->pass;
    if (self->num_frames)
        least = self->num_frames;
    return add_cut(self, pass, error) && add_scaling(self, request, error) &&
           add_normalisation(self, request, error) && add_padding(self, pass, least, error) &&
           add_stacking(self, pass, error);
}
