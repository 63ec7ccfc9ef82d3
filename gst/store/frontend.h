/* The front end that statistics were made with. Kaldi's files have no room for it, so it lies
 * beside them as NAME.frontend, with a digest that tells whether it still belongs to them. */
#pragma once

#include "gst/store/provenance.h"
#include "gst/system/commit.h"

/* What gives the features at the end of a line their meaning: a line with the elements, and one for
 * each setting. NULL if the line has no front end. */
char *spf_front_end_describe(const SpfProvenance *line);
/* The first thing that differs, as "A, but these features with B"; or NULL. */
char *spf_front_end_compare(const char *stored, const char *current);

#define SPF_FRONT_END_SUFFIX ".frontend"

/* Writes the file for the statistics at `path`, whose bytes have this SHA-256. */
gboolean spf_front_end_stage(const char *path, const char *digest, const char *description,
                             SpfCommit *commit, GError **error);
/* The description that belongs to these statistics, or NULL. */
char *spf_front_end_read(const char *path);
