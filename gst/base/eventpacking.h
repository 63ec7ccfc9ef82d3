/* Lets the events between utterances wait in a file, as markers of pieces. */
#pragma once

#include "gst/engine/packing.h"

extern const SpfMarkerPacking spf_event_packing;
