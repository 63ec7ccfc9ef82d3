/* Opus through libopus, which decodes at the rate in the header. libavcodec always gives 48 kHz. */
#pragma once

#include "gst/corpus/libav/job.h"

#include <libavcodec/avcodec.h>

typedef struct SpfOpus SpfOpus;

/* NULL on failure. */
SpfOpus *spf_opus_new(SpfLibavJob *job, const AVCodecParameters *parameters);
void spf_opus_free(SpfOpus *opus);
/* As spf_codec_feed(). */
int spf_opus_feed(SpfOpus *opus, const AVPacket *packet);
