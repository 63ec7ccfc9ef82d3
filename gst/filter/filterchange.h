/* Settings that change while a computing element plays. A line never changes, so the element gets a
 * new one. A change that cannot be made is a warning, and the old line stays. */
#pragma once

#include "gst/filter/filterstate.h"

/* Before an utterance is prepared. */
GstFlowReturn spf_filter_change(SpfFilterStream *stream);
/* Before a later buffer of the open one. It does nothing unless that is an endless stream of audio,
 * which has no next utterance to wait for. */
void spf_filter_change_at_once(SpfFilterStream *stream);
