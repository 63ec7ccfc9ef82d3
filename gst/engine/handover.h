/* Changes from one pass to another in the middle of a stream of audio. Both get the input for a
 * moment, so that the old one can finish with what truly follows and not with silence. Its output
 * then fades into the new one's, which begins with the sample at the change. */
#pragma once

#include "gst/engine/pass.h"

typedef struct SpfHandover SpfHandover;

/* Takes the old pass, which has `owed` outputs to give before the new one's first. Both give this
 * format. Passes without any delay are not faded. */
SpfHandover *spf_handover_new(SpfPass *old, gint64 owed, const SpfPass *next,
                              const SpfFormat *format);
void spf_handover_free(SpfHandover *handover);

/* In place of spf_pass_feed() for the new pass, until it is done. */
gboolean spf_handover_feed(SpfHandover *handover, SpfFeed *feed, GError **error);
gboolean spf_handover_is_done(const SpfHandover *handover);
