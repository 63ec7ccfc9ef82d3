/* Runs a line that names another project's element: as a real pipeline, which is fed from the
 * caller's thread with the events of a corpus, and gives whole utterances back in order. */
#pragma once

#include "gst/app/line.h"
#include "gst/engine/item.h"

typedef struct {
    /* Gets an utterance that is either skipped or has all its data, and may take its contents.
     * FALSE stops the flow. Both may be called on any thread, but `take` on one at a time. */
    gboolean (*take)(gpointer owner, SpfItem *item);
    void (*warn)(gpointer owner, const char *warning);
    gpointer owner;
    gboolean skip_faults;
    /* Only one utterance is sent. It then ends at EOS, where any element lets go of its tail. */
    gboolean alone;
    const SpfCancel *cancel; /* may be NULL */
} SpfBridgeOptions;

typedef struct SpfBridge SpfBridge;

SpfBridge *spf_bridge_new(const SpeechfeatLine *line, const SpfBridgeOptions *options,
                          GError **error);
/* `take` must not be blocked. */
void spf_bridge_free(SpfBridge *bridge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfBridge, spf_bridge_free)

/* Both return FALSE without an error if the flow was stopped or cancelled. */

/* Takes the item's data or error. */
gboolean spf_bridge_send(SpfBridge *bridge, SpfItem *item, GError **error);
/* Waits until everything has come out. */
gboolean spf_bridge_finish(SpfBridge *bridge, GError **error);
