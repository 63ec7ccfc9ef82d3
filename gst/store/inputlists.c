#include "gst/store/inputlists.h"

SpfInputLists *spf_input_lists_new(void)
{
    SpfInputLists *self = g_new0(SpfInputLists, 1);
    self->texts = spf_keyed_new();
    return self;
}

void spf_input_lists_free(SpfInputLists *self)
{
    g_free(self->directory);
    g_hash_table_unref(self->texts);
    g_clear_pointer(&self->recordings, g_hash_table_unref);
    g_clear_pointer(&self->segments, g_hash_table_unref);
    g_free(self->why_no_audio);
    g_free(self);
}

const char *spf_skip_copy_prefix(const char *key)
{
    if (!g_str_has_prefix(key, "sp") && !g_str_has_prefix(key, "tp"))
        return NULL;
    const char *factor = key + 2, *end = factor + strspn(factor, "0123456789.");
    return *end == '-' && memchr(factor, '.', end - factor) ? end + 1 : NULL;
}

const char *spf_input_lists_original(const SpfInputLists *self, const char *key)
{
    while (self->expands && !g_hash_table_contains(self->texts, key) && spf_skip_copy_prefix(key))
        key = spf_skip_copy_prefix(key);
    return key;
}
