/* A run is all the elements that are linked with each other. Those that write files are its
 * members, and their outputs get their names in one commit. No member waits for another: the last
 * one that becomes ready commits for all, before it passes EOS on.
 *
 *   writing    From its start.
 *   ready      It has offered its finished files.
 *   committed  They have been taken, by itself or by another member.
 *   failed     It stopped before that. No other member commits until it starts again. */
#pragma once

#include "gst/system/output.h"

#include <gst/gst.h>

/* At the start. `location` names its output in messages. */
void spf_run_join(gpointer element, const char *location, gboolean is_writer);
/* At the start of an element that writes nothing this time. */
void spf_run_forget(gpointer element);
/* At the stop. Files that it has offered in vain are discarded, with a message. */
void spf_run_leave(gpointer element);

gboolean spf_run_has_members(gpointer element);
/* The writers that lie downstream, as references; and whether there is any. */
GPtrArray *spf_run_writers_after(gpointer element);
gboolean spf_run_feeds_writer(gpointer element);
/* Fails if one of a member's outputs is an input of the run, or a temporary name of it. */
gboolean spf_run_check_outputs(gpointer element, GError **error);
/* Fails if the run reads the statistics of a member's data directory, or writes one of its files.
 */
gboolean spf_run_check_data_dir(gpointer element, const char *folder, GError **error);

/* Takes the files. `summary` is posted once they have their names, and may be NULL. A capture
 * cannot be made again, so a member that is `live` waits for no other. */
gboolean spf_run_offer(gpointer element, SpfCommit *files, const char *summary, gboolean live,
                       GError **error);
