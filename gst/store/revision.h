/* Changes to the files of a folder that may hold the user's own. They take effect with a commit.
 * Each file that changes or goes is first copied to FOLDER/.backup/speechfeat-N, where N is new.
 * Kaldi's scripts overwrite what lies directly in .backup. */
#pragma once

#include "gst/system/output.h"

typedef struct {
    const char *folder;
    SpfCommit *commit;
    char *backup; /* the folder, once a file has been copied */
} SpfRevision;

void spf_revision_clear(SpfRevision *revision);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfRevision, spf_revision_clear)

/* Gives a file this content, or removes it for NULL. One that has it already is left alone. A link
 * is replaced, and not what it points to. `changed` is set if an old file was copied. */
gboolean spf_revision_put(SpfRevision *revision, const char *name, const GString *content,
                          gboolean *changed, GError **error);
/* The same for a file that is open already, which is taken. It is always written. */
gboolean spf_revision_rewrite(SpfRevision *revision, SpfOutput *output, const GString *content,
                              GError **error);
