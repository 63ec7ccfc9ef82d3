/* FunASR's am.mvn: a network in the text form of Kaldi's nnet1, which adds a shift to each column
 * and then multiplies it by a scale. */
#pragma once

#include "gst/formats/arkread.h"

/* By its first tag. FALSE for a pipe, which can be read only once, unless it is named *.mvn. */
gboolean spf_is_mvn(const char *path);
/* Gives CMVN statistics of one frame that normalise as the network does. */
gboolean spf_mvn_read(const char *path, SpfMatrix *stats, GError **error);
