/* Kaldi's conf files: one --name=value a line. */
#pragma once

#include "gst/system/error.h"

/* `name` is in lower case with hyphens. `value` is NULL for a bare --name. */
typedef gboolean (*SpfConfFunc)(const char *name, const char *value, gpointer data, GError **error);

/* Calls `func` for each setting in turn. Its errors get the file and the line in front. */
gboolean spf_conf_read(const char *path, SpfConfFunc func, gpointer data, GError **error);
