/* Notices a failure upstream of a pad. After one, a source sends EOS just as after success.
 *
 * An element that fails has returned an error on its sink pad, which a probe sees as EOS passes. A
 * source has no such pad, so its failure shows only on the bus, and only if the host has turned on
 * sync-message emission there. */
#pragma once

#include <gst/gst.h>

typedef struct SpfWitness SpfWitness;

SpfWitness *spf_witness_new(GstPad *sink_pad);
void spf_witness_free(SpfWitness *witness);
/* Also watches the elements that have been linked since. */
void spf_witness_update(SpfWitness *witness);
gboolean spf_witness_saw_failure(SpfWitness *witness);
