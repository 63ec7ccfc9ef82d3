/* Settings are the values of a table of options for one run: an immutable, counted struct that
 * workers may share. */
#pragma once

#include "gst/engine/options.h"
#include "gst/store/provenance.h"

/* The head of every settings struct. */
typedef struct SpfSettings {
    const SpfOptionSet *set;
    SpfValues *given; /* by anything but the table; it owns the struct's strings */
    GPtrArray *notes; /* name, value, name, value, ... */
    /* Those that these are a revision of, whose files they share; else NULL. */
    struct SpfSettings *original;
} SpfSettings;

/* Each of these beats those before it: the table, `defaults`, the preset, the conf file, `values`.
 * `defaults` may be NULL. */
gpointer spf_settings_new(const SpfOptionSet *set, SpfValues *defaults, SpfValues *values,
                          GError **error);
/* Settings from values that differ from the earlier ones only in live options. */
gpointer spf_settings_revise(gpointer earlier, SpfValues *values, GError **error);
gpointer spf_settings_ref(gpointer settings);
void spf_settings_unref(gpointer settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfSettings, spf_settings_unref)

gboolean spf_settings_given(gconstpointer settings, const char *name);

/* Keeps a fact that can change the output beside the options, such as the digest of a file. This is
 * for the time before the settings are shared. `name` must be static. */
void spf_settings_note(gpointer settings, const char *name, const char *value);
/* Appends the element to a provenance, with its options and notes. */
SpfRecordedElement *spf_settings_record(gconstpointer settings, SpfProvenance *provenance);

/* The paths that its options name to be read, and to be written. */
GPtrArray *spf_settings_inputs(gconstpointer settings);
GPtrArray *spf_settings_outputs(gconstpointer settings);
