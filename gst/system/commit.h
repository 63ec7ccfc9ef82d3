/* Gives several outputs their names, all or none.
 *
 *   OPEN     Each output is complete and synced as STEM.partial. Nothing old has changed.
 *   DECIDED  A record of the renames lies beside every output. If they are interrupted, the next
 *            job that opens any of these outputs completes them.
 *   DONE     Every output has its name, and the records are gone.
 *
 * docs/resuming.md says what can be seen meanwhile. */
#pragma once

#include "gst/system/names.h"

/* In a partial folder, an empty NAME.gone asks for the old NAME to be removed. */
#define SPF_GONE_SUFFIX ".gone"

typedef enum {
    SPF_COMMIT_OPEN,
    SPF_COMMIT_DECIDED,
    SPF_COMMIT_DONE,
} SpfCommitState;

typedef enum {
    SPF_ROLE_DATA,   /* replaces the old file in one step */
    SPF_ROLE_FOLDER, /* its files join any that are there. A stem may end in '/' */
    SPF_ROLE_LIST,   /* describes data, so the old one goes first and the new one comes last */
    SPF_ROLE_GONE,   /* the old file goes, and nothing replaces it. Its partial is empty */
} SpfOutputRole;

typedef struct SpfCommit SpfCommit;

SpfCommit *spf_commit_new(void);
/* Closes all that it has adopted. */
void spf_commit_free(SpfCommit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfCommit, spf_commit_free)

void spf_commit_add(SpfCommit *commit, SpfOutputRole role, const char *stem);
/* Keeps whatever holds the files and their locks, until the commit is freed. */
void spf_commit_adopt(SpfCommit *commit, gpointer holder,
                      void (*close)(gpointer holder, SpfCommitState state));
/* Moves everything of another open commit into this one, and frees the other. */
void spf_commit_merge(SpfCommit *commit, SpfCommit *other);

gboolean spf_commit_run(SpfCommit *commit, GError **error);

/* Completes a commit that was interrupted and had this output, before that is opened. `completed`
 * may be NULL. */
gboolean spf_commit_recover(const char *stem, gboolean *completed, GError **error);
