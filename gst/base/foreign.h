/* What can be known of other projects' elements, from their factories and properties. */
#pragma once

#include "gst/engine/utterance.h"
#include "gst/store/provenance.h"

#include <gst/gst.h>

/* Appends those between a pad and the last element of ours, with their changed properties. */
void spf_foreign_record(GstPad *sink_pad, SpfProvenance *provenance);
/* Whether all of those are known to give as many seconds as they take, apart from the rounding
 * of any that `resamples`. */
gboolean spf_foreign_keep_length(GstPad *sink_pad, gboolean *resamples);
/* Whether any of those is set to drop buffers, as a leaky queue is. */
gboolean spf_foreign_may_drop(GstPad *sink_pad);
/* Whether the input cannot be had again: it is live, and no file that is paced by the clock; or it
 * is what a player has played, with its listener's seeks. */
gboolean spf_foreign_is_capture(GstPad *sink_pad);
/* The duration of the stream that they make, if it is exact; else GST_CLOCK_TIME_NONE. */
GstClockTime spf_foreign_duration(GstPad *sink_pad, gboolean *is_decoded);
/* The file that a source reads, or that is played to an element of a tap's line; or NULL. */
char *spf_foreign_file(GstElement *element);
/* For input without a key: `key` unless that is NULL, else the file's name, else "stream". */
char *spf_foreign_name(GstPad *sink_pad, const char *key, const SpfUtterance *utterance);
