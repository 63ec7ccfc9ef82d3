/* A file of "key value" lines, as a table that owns both strings. */
#pragma once

#include "gst/system/error.h"

typedef GHashTable SpfKeyed;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfKeyed, g_hash_table_unref)

SpfKeyed *spf_keyed_new(void);
/* Copies both. `value` may be NULL. */
void spf_keyed_set(SpfKeyed *table, const char *key, const char *value);
/* Of two lines with one key, the first counts. */
SpfKeyed *spf_keyed_read(const char *path, GError **error);
/* The same for a file of a folder, which may be NULL. Leaves `table` if there is no such file. */
gboolean spf_keyed_read_if_there(const char *folder, const char *name, SpfKeyed **table,
                                 GError **error);
/* The lines, in the order of the C locale. */
GString *spf_keyed_print(SpfKeyed *table);
