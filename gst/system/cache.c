#include "gst/system/cache.h"

#include "gst/system/log.h"
#include "kernels/random.h"

guint64 spf_mix_bytes(guint64 digest, const void *data, gsize size)
{
    for (gsize done = 0; done < size; done += sizeof(guint64)) {
        guint64 word = 0;
        memcpy(&word, (const char *)data + done, MIN(sizeof(word), size - done));
        digest = spf_random_mix(digest, word);
    }
    return spf_random_mix(digest, size);
}

/* The device is left out, because the nodes of a cluster number it differently. */
guint64 spf_mix_file_status(guint64 digest, const struct stat *status)
{
    const gint64 facts[] = {(gint64)status->st_ino, status->st_size,
                            status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                            status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    return spf_mix_bytes(digest, facts, sizeof(facts));
}

/* NULL if the cache is turned off. */
static char *path_for(const char *kind, const char *subject)
{
    const char *chosen = g_getenv("SPEECHFEAT_CACHE");
    if (chosen && !*chosen)
        return NULL;
    g_autofree char *whole = g_canonicalize_filename(subject, NULL);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    if (chosen)
        return g_build_filename(chosen, kind, name, NULL);
    return g_build_filename(g_get_user_cache_dir(), "speechfeat", kind, name, NULL);
}

/* A file is its bytes, and then their digest. */
GBytes *spf_cache_load(const char *kind, const char *subject)
{
    g_autofree char *path = path_for(kind, subject), *data = NULL;
    gsize size;
    guint64 digest;
    if (!path || !g_file_get_contents(path, &data, &size, NULL) || size < sizeof(digest))
        return NULL;
    size -= sizeof(digest);
    memcpy(&digest, data + size, sizeof(digest));
    if (digest == spf_mix_bytes(0, data, size))
        return g_bytes_new_take(g_steal_pointer(&data), size);
    spf_info(SPF_LOG_SYSTEM, "ignoring the damaged cache '%s'", path);
    return NULL;
}

void spf_cache_save(const char *kind, const char *subject, const void *data, gsize size)
{
    g_autofree char *path = path_for(kind, subject);
    const guint64 digest = spf_mix_bytes(0, data, size);
    g_autofree char *whole = path ? g_try_malloc(size + sizeof(digest)) : NULL;
    if (!whole)
        return;
    memcpy(mempcpy(whole, data, size), &digest, sizeof(digest));

    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(folder, 0700);
    if (!g_file_set_contents_full(path, whole, (gssize)(size + sizeof(digest)),
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0666, &error))
        spf_info(SPF_LOG_SYSTEM, "nothing is cached for '%s': %s", subject, error->message);
}
