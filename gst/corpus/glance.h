/* The start of a file, from which its kind is told. */
#pragma once

#include "gst/formats/delimited.h"
#include "gst/formats/jsonlines.h"
#include "gst/formats/lines.h"

typedef struct {
    const char *path;
    GPtrArray *lines;      /* the first that are not blank; none unless it is a regular file */
    const SpfNode *record; /* the first of those that is a JSON object, or NULL */
    GError *error;         /* why it could not be read as text, or NULL */

    /*< private >*/
    SpfDocument *document;
} SpfGlance;

void spf_glance_init(SpfGlance *glance, const char *path);
void spf_glance_clear(SpfGlance *glance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfGlance, spf_glance_clear)

/* Whether its record has this member. */
gboolean spf_glance_has(const SpfGlance *glance, const char *name);
gboolean spf_glance_has_header(const SpfGlance *glance, const SpfDialect *dialect);
/* Whether its first line names a tar. */
gboolean spf_glance_lists_tars(const SpfGlance *glance);
