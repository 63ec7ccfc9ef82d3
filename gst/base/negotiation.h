/* The caps of a computing element. */
#pragma once

#include "gst/engine/operation.h"

typedef struct {
    const SpfOperation *operation;
    const SpfComputeSettings *settings; /* NULL if they are invalid */
    GstPad *sink_pad, *source_pad;
} SpfNegotiation;

void spf_negotiation_add_templates(gpointer element_class, const SpfOperation *operation);
/* Answers a caps query on either pad. */
void spf_negotiation_answer(const SpfNegotiation *negotiation, GstPad *pad, GstQuery *query);

/* Whether what follows a source pad names device memory. One that takes anything does not count,
 * because it would download it. */
gboolean spf_peer_wants_device(GstPad *source_pad);
/* The caps for an output format, with the channel mask of the input's if that is audio too. */
GstCaps *spf_output_caps(const SpfFormat *output, gboolean on_device, const GstCaps *input_caps);
/* Fails, and names both sides, if what follows does not take the caps. If the pad is flushing, it
 * fails without an error. */
gboolean spf_check_peer_accepts(GstPad *source_pad, GstCaps *caps, GError **error);
