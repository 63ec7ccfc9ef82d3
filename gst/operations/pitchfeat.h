/* What add-pitch, on the front ends, takes from pitchfeat. */
#pragma once

#include "gst/engine/operation.h"

extern const SpfOperation spf_pitchfeat_operation;

/* Adds the stages for one channel of audio at the settings' sample-frequency. */
void spf_pitch_add_stages(gconstpointer settings, SpfRequest *request, SpfPass *pass);
