#include "gst/corpus/warps.h"

#include "gst/corpus/kaldi.h"
#include "gst/system/log.h"

#define MIN_WARP 0.1
#define MAX_WARP 10

static gboolean apply(SpfCatalogue *catalogue, const char *path, gboolean by_speaker,
                      GError **error)
{
    g_autoptr(GHashTable) warps = spf_read_number_table(path, error);
    if (!warps)
        return FALSE;
    spf_catalogue_note_file(catalogue, path);
    spf_info(SPF_LOG_CORPUS, "taking warp factors from '%s'", path);

    for (guint i = 0; i < catalogue->entries->len; i++) {
        const char *speaker = by_speaker ? spf_catalogue_speaker(catalogue, i) : NULL;
        const char *name = speaker ? speaker : spf_catalogue_entry(catalogue, i)->key;
        const double *warp = g_hash_table_lookup(warps, name);
        if (!warp) {
            g_autofree char *reason = g_strdup_printf("%s has no factor for %s", path, name);
            spf_catalogue_set_fault(catalogue, i, reason);
        } else if (*warp < MIN_WARP || *warp > MAX_WARP) {
            return spf_throw(error, SPF_ERROR_FORMAT,
                             "%s: the factor of %s must be %g to %d, not %g", path, name, MIN_WARP,
                             MAX_WARP, *warp);
        } else {
            spf_catalogue_set_warp(catalogue, i, *warp);
        }
    }
    return TRUE;
}

gboolean spf_warps_read(SpfCatalogue *catalogue, const char *directory, SpfWarpPolicy policy,
                        GError **error)
{
    g_autofree char *spk2warp = directory ? spf_kaldi_file(directory, "spk2warp") : NULL;
    g_autofree char *utt2warp = directory ? spf_kaldi_file(directory, "utt2warp") : NULL;
    const char *path = spk2warp ? spk2warp : utt2warp;
    if (policy == SPF_WARPS_WARN && path)
        spf_catalogue_warn(catalogue,
                           "%s is not applied; set warps=apply as Kaldi's scripts would, or "
                           "warps=ignore",
                           path);
    if (policy != SPF_WARPS_APPLY)
        return TRUE;
    if (!path)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "warps=apply needs a data directory with spk2warp or utt2warp");
    return apply(catalogue, path, spk2warp != NULL, error);
}
