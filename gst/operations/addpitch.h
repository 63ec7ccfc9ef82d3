/* add-pitch: pitchfeat's columns beside those of a front end, as Kaldi's make_fbank_pitch.sh and
 * its kin paste them. */
#pragma once

#include "gst/engine/operation.h"

typedef struct {
    gboolean enabled;
    const char *config, *postprocess_config;
    int length_tolerance;

    SpfSettings *pitchfeat;  /* if it is enabled */
    int dim;                 /* 0 if it is not */
    double shift, own_shift; /* seconds between the front end's frames, and between its own */
} SpfAddPitch;

/* `settings` are the front end's, which takes audio at `rate` and gives `frames`. */
gboolean spf_add_pitch_finish(SpfAddPitch *self, gpointer settings, int rate,
                              const SpfFormat *frames, GError **error);
void spf_add_pitch_clear(SpfAddPitch *self);

/* For where the front end's audio has one channel at its rate. NULL if it is not enabled. */
SpfPass *spf_add_pitch_branch(const SpfAddPitch *self, SpfRequest *request);
/* For after its last stage. */
gboolean spf_add_pitch_join(const SpfAddPitch *self, SpfRequest *request, SpfPass *branch,
                            GError **error);
