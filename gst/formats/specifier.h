/* Kaldi's write specifiers, such as "ark,t:FILE" and "ark,scp:ARCHIVE,LIST". */
#pragma once

#include "gst/system/error.h"

typedef struct {
    char *path;
    char *scp; /* or NULL */
    enum {
        SPF_PLAIN_PATH,
        SPF_BINARY_TABLE,
        SPF_TEXT_TABLE,
    } form;
} SpfTarget;

/* Takes a specifier or a plain path apart. A pipe is refused. */
gboolean spf_target_parse(SpfTarget *target, const char *location, GError **error);
void spf_target_clear(SpfTarget *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfTarget, spf_target_clear)
