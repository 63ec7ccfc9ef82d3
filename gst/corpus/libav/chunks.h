/* Containers whose chunks state their sizes in bytes. Their demuxers take a file that is cut short
 * for a shorter one, and the duration in their headers may be a guess, so the sizes are checked. */
#pragma once

#include "gst/corpus/libav/input.h"

/* Notes damage if the input is such a container and lacks some of its bytes. */
void spf_chunks_check(const SpfInput *input);
/* Whether the duration that it states is checked too, which shows bytes that were passed over. */
gboolean spf_chunks_need_duration(const SpfInput *input);
/* The size of an input without any ID3v1 and APE tags at its end. */
gint64 spf_size_without_tags(const SpfInput *input);
