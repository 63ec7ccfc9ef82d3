/* Writes JSON in the layout of released manifests, with any bytes as valid text. */
#pragma once

#include <glib.h>

typedef struct {
    GString *text;        /* its owner may take what is there at any time */
    gboolean in_one_line; /* without spaces, and with 15 digits where those are exact */

    /*< private >*/
    int depth;
    gboolean has_values; /* the open object or array */
} SpfJson;

/* `name` is NULL in an array and at the top. A bracket is one of "{[", or of "}]". */
void spf_json_open(SpfJson *json, const char *name, char bracket);
void spf_json_close(SpfJson *json, char bracket);
/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void spf_json_string(SpfJson *json, const char *name, const char *text);
void spf_json_integer(SpfJson *json, const char *name, gint64 value);
/* NaN and infinity become strings. */
void spf_json_number(SpfJson *json, const char *name, double value);
void spf_json_boolean(SpfJson *json, const char *name, gboolean value);
