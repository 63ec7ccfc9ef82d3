/* GStreamer's decoders, for the containers that libsndfile does not know. */
#pragma once

#include "gst/corpus/audio.h"

/* An SpfAudioFallback. It takes the first audio stream. */
gboolean spf_decode_with_gstreamer(int fd, const SpfCancel *cancel, SpfAudio *audio,
                                   GError **error);
