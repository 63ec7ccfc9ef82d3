#include "gst/elements/elements.h"

#include "gst/base/protocol.h"
#include "gst/filter/filter.h"
#include "gst/operations/operations.h"

GType spf_ark_reader_get_type(void);
GType spf_ark_writer_get_type(void);
GType spf_corpus_src_get_type(void);
GType spf_endpointer_get_type(void);
GType spf_feat_scope_get_type(void);
GType spf_feat_tap_get_type(void);
GType spf_npy_writer_get_type(void);

/* Those that are more than an operation. */
static const struct {
    const char *name;
    GType (*get_type)(void);
} others[] = {
    {"arkreader", spf_ark_reader_get_type},  {"arkwriter", spf_ark_writer_get_type},
    {"corpussrc", spf_corpus_src_get_type},  {"featscope", spf_feat_scope_get_type},
    {"feattap", spf_feat_tap_get_type},      {"npywriter", spf_npy_writer_get_type},
    {"endpointer", spf_endpointer_get_type},
};

/* A class remembers its first factory without a reference, and the registry frees a factory when
 * another takes its name. That happens where a plugin and speechfeat_init() meet, in either order.
 * So every factory is kept, and without a plugin one that works already is left in its place. */
static gboolean register_element(GstPlugin *plugin, const char *name, GType type)
{
    static GMutex lock;
    static GSList *kept;
    g_autoptr(GstElementFactory) present = gst_element_factory_find(name);
    if (!plugin && present && gst_element_factory_get_element_type(present) == type)
        return TRUE;
    if (!gst_element_register(plugin, name, GST_RANK_NONE, type))
        return FALSE;
    GstElementFactory *factory = gst_element_factory_find(name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    kept = g_slist_prepend(kept, factory);
    return TRUE;
}

gboolean spf_register_elements(GstPlugin *plugin)
{
    spf_debug_init();
    spf_meta_register();
    for (const SpfOperation *const *operation = spf_operations; *operation; operation++)
        if (!register_element(plugin, (*operation)->options.name, spf_filter_type_for(*operation)))
            return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(others); i++)
        if (!register_element(plugin, others[i].name, others[i].get_type()))
            return FALSE;
    return TRUE;
}
