/* What a front end does to its frames after the spectral kernel. In this order, it cuts them,
 * limits their range, scales them, normalises them, pads them and stacks them. */
#pragma once

#include "gst/engine/operation.h"
#include "kernels/cmvn.h"

typedef enum {
    SPF_PAD_SILENCE, /* the audio is extended, and its padding is frames like any other */
    SPF_PAD_ZEROS,   /* the frames of the audio alone are finished first, and then extended */
} SpfPadWith;

typedef struct {
    int num_frames; /* 0 for as many as there are */
    double dynamic_range, output_offset, output_scale;
    SpfCmvnOptions cmvn;
    SpfPadWith pad_with;
    int stack_frames;

    int dim; /* of a frame; it is no option */
} SpfPostprocess;

/* Adds the stages, which pad to `least` frames unless num_frames is set. `self` must outlive the
 * pass. */
gboolean spf_postprocess_prepare(const SpfPostprocess *self, SpfRequest *request, gint64 least,
                                 GError **error);
/* What becomes of a value in a frame that has no say in the statistics, such as one of padding. */
float spf_postprocess_constant(const SpfPostprocess *self, double value);
