#include "gst/store/provenance.h"

static void clear_setting(gpointer data)
{
    SpfRecordedSetting *setting = data;
    g_value_unset(&setting->value);
    g_free(setting->text);
}

static void clear_element(gpointer element)
{
    g_array_unref(((SpfRecordedElement *)element)->settings);
}

SpfProvenance *spf_provenance_new(void)
{
    GArray *self = g_array_new(FALSE, FALSE, sizeof(SpfRecordedElement));
    g_array_set_clear_func(self, clear_element);
    return self;
}

SpfRecordedElement *spf_provenance_add(SpfProvenance *self, const char *element)
{
    const SpfRecordedElement record = {
        .element = element, .settings = g_array_new(FALSE, FALSE, sizeof(SpfRecordedSetting))};
    g_array_set_clear_func(record.settings, clear_setting);
    g_array_append_val(self, record);
    return &g_array_index(self, SpfRecordedElement, self->len - 1);
}

guint spf_provenance_count(const SpfProvenance *self, const char *element)
{
    guint count = 0;
    for (guint i = 0; i < self->len; i++)
        count += g_str_equal(g_array_index(self, SpfRecordedElement, i).element, element);
    return count;
}

gint64 spf_provenance_find(const SpfProvenance *self, const char *element, guint first)
{
    for (guint i = first; i < self->len; i++)
        if (g_str_equal(g_array_index(self, SpfRecordedElement, i).element, element))
            return i;
    return -1;
}

const GValue *spf_recorded_value(const SpfRecordedElement *element, const char *name)
{
    for (guint i = 0; i < element->settings->len; i++) {
        const SpfRecordedSetting *setting =
            &g_array_index(element->settings, SpfRecordedSetting, i);
        if (g_str_equal(setting->name, name))
            return &setting->value;
    }
    return NULL;
}

char *spf_provenance_to_lines(const SpfProvenance *self, gboolean with_foreign)
{
    GString *lines = g_string_new(NULL);
    for (guint i = 0; i < self->len; i++) {
        const SpfRecordedElement *record = &g_array_index(self, SpfRecordedElement, i);
        if (record->is_foreign && !with_foreign)
            continue;
        if (record->is_foreign)
            g_string_append_printf(lines, "%s\n", record->element);
        for (guint s = 0; s < record->settings->len; s++) {
            const SpfRecordedSetting *setting =
                &g_array_index(record->settings, SpfRecordedSetting, s);
            if (setting->text && !setting->implied)
                g_string_append_printf(lines, "%s.%s=%s\n", record->element, setting->name,
                                       setting->text);
        }
        /* A cluster may hand a rerun another card. Any gives the same bytes, except through cuFFT.
         */
        if (record->backend)
            g_string_append_printf(lines, "%s.backend=%s\n", record->element,
                                   record->on_gpu ? "cuda" : record->backend);
        if (record->cufft)
            g_string_append_printf(lines, "%s." SPF_CUFFT_SETTING "=%s\n", record->element,
                                   record->cufft);
    }
    return g_string_free(lines, FALSE);
}
