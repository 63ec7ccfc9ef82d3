/* What leaves a computing element. Events go through the runner as markers, so that they leave in
 * order with the data. */
#pragma once

#include "gst/filter/filterstate.h"

/* The runner's outlet. */
gboolean spf_filter_push_piece(gpointer stream, SpfPiece *piece, GError **error);
/* The result of a call of the runner that has failed: by its own error, or by a push. */
GstFlowReturn spf_filter_failure(SpfFilterStream *stream, GError *error);

/* These take the piece's contents, and the event. */
GstFlowReturn spf_filter_send_piece(SpfFilterStream *stream, SpfPiece *piece);
GstFlowReturn spf_filter_send_event(SpfFilterStream *stream, GstEvent *event);
GstFlowReturn spf_filter_announce(SpfFilterStream *stream, SpfUtterance *utterance);

/* A segment: for the open utterance, for what follows the last one, or the present one again. */
GstFlowReturn spf_filter_send_segment(SpfFilterStream *stream, double time_scale);
GstFlowReturn spf_filter_send_closing_segment(SpfFilterStream *stream);
GstFlowReturn spf_filter_send_output_segment(SpfFilterStream *stream);

GstFlowReturn spf_filter_let_preroll(SpfFilterStream *stream);
/* Sets what queries are told, from a pass that is about to be fed. */
void spf_filter_set_timing(SpfFilterStream *stream, const SpfPrepared *prepared);
