#include "gst/formats/scp.h"

#include "gst/formats/limits.h"

gboolean spf_scp_next(SpfLines *lines, const char **key, const char **location, GError **error)
{
    char *line = spf_lines_next(lines);
    *key = NULL;
    if (!line)
        return TRUE;
    *key = spf_lines_key(lines, &line, "key", error);
    if (!*key)
        return FALSE;
    if (!*line)
        return spf_lines_throw(lines, error, "%s has no location; expected 'KEY LOCATION'", *key);
    if (strlen(line) > SPF_MAX_LOCATION_BYTES)
        return spf_lines_throw(lines, error, "the location is longer than %d bytes",
                               SPF_MAX_LOCATION_BYTES);
    *location = line;
    return TRUE;
}
