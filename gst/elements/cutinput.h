/* The way of each input through endpointer, and the utterances that are cut from it. */
#pragma once

#include "gst/elements/cutstate.h"

/* Their owner is the SpfCutStream. */
extern const SpfTrackerFuncs spf_cut_tracker_funcs;
/* Forgets the open input, and sends nothing. */
void spf_cut_forget_input(SpfCutStream *stream);
/* Tells the application that any speech in the open input has ended, for a flush. */
void spf_cut_end_speech(SpfCutStream *stream);
/* Does nothing before caps. */
void spf_cut_send_segment(SpfCutStream *stream, GstClockTime position);
