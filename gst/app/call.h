/* What the functions of speechfeat.h have in common. */
#pragma once

#include "gst/app/speechfeat.h"
#include "gst/engine/options.h"
#include "gst/system/fork.h"

/* Hands an internal error to the caller, in GStreamer's domains. Returns NULL. */
gpointer spf_return_error(GError **error, GError *cause);
/* The same for a function that returns a boolean: TRUE if `cause` is NULL, and else FALSE. */
gboolean spf_return_status(GError **error, GError *cause);

/* Splits "NAME=VALUE". Returns the name, or NULL. */
char *spf_split_option(const char *option, const char **value, GError **error);
/* Adds "NAME=VALUE" strings to some values. `options` may be NULL. */
gboolean spf_parse_options(SpfValues *values, const SpfOptionSet *set, const char *const *options,
                           GError **error);

/* An SpfWarnings function whose owner points to a GPtrArray of strings, which it makes if need be.
 */
void spf_collect_warning(gpointer warnings, const char *warning);
/* One of such an array, which may be NULL; or NULL past its end. */
const char *spf_nth_warning(const GPtrArray *warnings, int index);
