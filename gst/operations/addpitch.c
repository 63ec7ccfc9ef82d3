#include "gst/operations/addpitch.h"

#include "gst/operations/pitchfeat.h"

static const SpfOperation *const pitchfeat = &spf_pitchfeat_operation;

/* The conf files beat the front end's rate, so that one that contradicts it can be refused. */
static SpfSettings *make_settings(const SpfAddPitch *self, int rate, GError **error)
{
    const SpfOptionSet *set = &pitchfeat->options;
    g_autoptr(SpfValues) defaults = spf_values_new();
    g_autoptr(SpfValues) values = spf_values_new();
    g_autofree char *frequency = g_strdup_printf("%d", rate);
    if (!spf_values_parse(defaults, set, "sample-frequency", frequency, error))
        return NULL;
    if (self->config && !spf_values_parse(values, set, "config", self->config, error))
        return NULL;
    if (self->postprocess_config &&
        !spf_values_parse(values, set, "postprocess-config", self->postprocess_config, error))
        return NULL;
    return spf_settings_new(set, defaults, values, error);
}

/* Options of pitchfeat that would have no effect here. */
static gboolean refuse_front_end_options(const SpfAddPitch *self, GError **error)
{
    static const char *const names[] = {"channel", "downmix", "seed", NULL};
    for (const char *const *name = names; *name; name++)
        if (spf_settings_given(self->pitchfeat, *name))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "set %s on the element, and not in a conf file for the pitch", *name);
    return TRUE;
}

/* So that the journal and the manifest have what the conf files said. */
static void note_settings(const SpfAddPitch *self, gpointer settings)
{
    g_autoptr(GArray) provenance = spf_provenance_new();
    const GArray *record = spf_settings_record(self->pitchfeat, provenance)->settings;
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < record->len; i++) {
        const SpfRecordedSetting *setting = &g_array_index(record, SpfRecordedSetting, i);
        if (setting->text && spf_settings_given(self->pitchfeat, setting->name))
            g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", setting->name,
                                   setting->text);
    }
    spf_settings_note(settings, "pitch-settings", text->str);
}

gboolean spf_add_pitch_finish(SpfAddPitch *self, gpointer settings, int rate,
                              const SpfFormat *frames, GError **error)
{
    if (!self->enabled && (self->config || self->postprocess_config))
        return spf_throw(error, SPF_ERROR_SETTINGS, "%s needs add-pitch=true",
                         self->config ? "pitch-config" : "pitch-postprocess-config");
    if (!self->enabled)
        return TRUE;
    self->pitchfeat = make_settings(self, rate, error);
    SpfFormat own;
    if (!self->pitchfeat || !refuse_front_end_options(self, error) ||
        !pitchfeat->output_format(self->pitchfeat, NULL, &own, error))
        return spf_rethrow(error, "add-pitch: ");

    if (pitchfeat->preferred_rate(self->pitchfeat) != rate)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "pitch-config has a sample-frequency of %d, and the features one of %d",
                         pitchfeat->preferred_rate(self->pitchfeat), rate);
    /* Kaldi truncates both shifts to samples, as with 220 at 22050 Hz and 40 at 4000 Hz. */
    const double shift = spf_format_seconds(frames, 1), own_shift = spf_format_seconds(&own, 1);
    if (fabs(shift - own_shift) * rate >= 1)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "add-pitch has a frame every %g ms, and the features one every %g ms; set "
                         "frame-shift in pitch-config",
                         own_shift * 1000, shift * 1000);
    self->dim = own.dim;
    self->shift = shift;
    self->own_shift = own_shift;
    note_settings(self, settings);
    return TRUE;
}

void spf_add_pitch_clear(SpfAddPitch *self)
{
    g_clear_pointer(&self->pitchfeat, spf_settings_unref);
}

SpfPass *spf_add_pitch_branch(const SpfAddPitch *self, SpfRequest *request)
{
    if (!self->enabled)
        return NULL;
    SpfPass *branch = spf_pass_branch(request->pass);
    spf_pitch_add_stages(self->pitchfeat, request, branch);
    return branch;
}

gboolean spf_add_pitch_join(const SpfAddPitch *self, SpfRequest *request, SpfPass *branch,
                            GError **error)
{
    if (!branch)
        return TRUE;
    const gint64 frames = spf_pass_length(request->pass), own = spf_pass_length(branch);
    if (MIN(frames, own) > 0 && ABS(frames - own) > self->length_tolerance)
        return spf_throw(
            error, SPF_ERROR_FORMAT,
            "it has %" G_GINT64_FORMAT " frames of features, every %g ms, and %" G_GINT64_FORMAT
            " of pitch, every %g ms; give pitch-config the same framing, or raise length-tolerance",
            frames, self->shift * 1000, own, self->own_shift * 1000);
    spf_pass_join(request->pass, branch, self->length_tolerance);
    return TRUE;
}
