/* Containers whose samples lie in one piece after the header: WAV, W64, CAF, AIFF, AU and SPHERE.
 */
#pragma once

#include "gst/corpus/libav/input.h"

/* For an input that has just been opened. If it is such a container and its header states the size
 * of the audio, notes whether that is all there, and returns TRUE. */
gboolean spf_pcm_check_size(const SpfInput *input);
/* If the input holds plain PCM in such a container, does the whole job and returns TRUE. */
gboolean spf_pcm_run(const SpfInput *input);
