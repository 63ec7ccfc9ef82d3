#include "gst/engine/operation.h"

#include "kernels/random.h"

gboolean spf_keep_format(gconstpointer settings, const SpfFormat *input, SpfFormat *output,
                         GError **error)
{
    *output = *input;
    if (!input->dim)
        output->pcm.format = SPF_F32;
    return TRUE;
}

gboolean spf_augment_applies(const SpfRequest *request, double probability)
{
    const gboolean applies = spf_random_uniform(request->seed, 0) < probability;
    if (!applies)
        spf_request_log(request, "left as it is, under probability=%g", probability);
    return applies;
}
