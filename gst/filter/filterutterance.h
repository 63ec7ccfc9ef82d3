/* The way of each utterance through a computing element. */
#pragma once

#include "gst/filter/filterstate.h"

/* Their owner is the SpfFilterStream. */
extern const SpfTrackerFuncs spf_filter_tracker_funcs;
/* Forgets the open utterance, and sends nothing. */
void spf_filter_drop_utterance(SpfFilterStream *stream);
