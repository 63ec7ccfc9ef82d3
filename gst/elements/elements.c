#include "gst/elements/elements.h"

#include "gst/base/protocol.h"
#include "gst/filter/filter.h"
#include "gst/operations/operations.h"

GType spf_ark_reader_get_type(void);
GType spf_ark_writer_get_type(void);
GType spf_corpus_src_get_type(void);
GType spf_feat_scope_get_type(void);
GType spf_npy_writer_get_type(void);

/* Those that are more than an operation. */
static const struct {
    const char *name;
    GType (*get_type)(void);
} others[] = {
    {"arkreader", spf_ark_reader_get_type}, {"arkwriter", spf_ark_writer_get_type},
    {"corpussrc", spf_corpus_src_get_type}, {"featscope", spf_feat_scope_get_type},
    {"npywriter", spf_npy_writer_get_type},
};

gboolean spf_register_elements(GstPlugin *plugin)
{
    spf_debug_init();
    spf_meta_register();
    for (const SpfOperation *const *operation = spf_operations; *operation; operation++)
        if (!gst_element_register(plugin, (*operation)->options.name, GST_RANK_NONE,
                                  spf_filter_type_for(*operation)))
            return FALSE;
    for (guint i = 0; i < G_N_ELEMENTS(others); i++)
        if (!gst_element_register(plugin, others[i].name, GST_RANK_NONE, others[i].get_type()))
            return FALSE;
    return TRUE;
}
