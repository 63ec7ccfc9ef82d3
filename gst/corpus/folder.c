#include "gst/corpus/folder.h"

#include "gst/system/log.h"

#include <dirent.h>
#include <sys/stat.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* The folders above the one being read, to notice a link that leads back into them. */
typedef struct Ancestor {
    struct stat status;
    const struct Ancestor *parent;
} Ancestor;

static gboolean is_audio(const char *name)
{
    static const char *const endings[] = {
        "wav",  "wave", "rf64", "w64", "flac", "sph",  "nist", "wv1", "wv2", "aif", "aiff",
        "aifc", "au",   "caf",  "mp3", "ogg",  "oga",  "opus", "spx", "m4a", "aac", "amr",
        "wma",  "wv",   "mka",  "mp4", "mkv",  "webm", "mov",  "avi", "3gp", NULL};
    const char *dot = strrchr(name, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    return g_strv_contains(endings, ending);
}

static gboolean walk(const char *folder, const Ancestor *parent, GPtrArray *paths, GError **error)
{
    g_autoptr(DIR) directory = opendir(folder);
    Ancestor self = {.parent = parent};
    if (!directory || fstat(dirfd(directory), &self.status) != 0)
        return spf_throw_errno(error, SPF_ERROR_READ, "cannot read the folder '%s'", folder);
    for (const Ancestor *a = parent; a; a = a->parent)
        if (a->status.st_dev == self.status.st_dev && a->status.st_ino == self.status.st_ino)
            return TRUE;

    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.')
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        if (entry->d_type != DT_REG && g_file_test(path, G_FILE_TEST_IS_DIR)) {
            if (!walk(path, &self, paths, error))
                return FALSE;
        } else if (is_audio(entry->d_name)) {
            g_ptr_array_add(paths, g_steal_pointer(&path));
        }
    }
    return TRUE;
}

char *spf_key_from_path(const char *path)
{
    char *key = g_path_get_basename(path), *dot = strrchr(key, '.');
    if (dot && dot != key)
        *dot = '\0';
    for (guchar *c = (guchar *)key; *c; c++)
        if (*c <= ' ' || *c == 0x7f || *c == 0xff)
            *c = '_';
    return key;
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static SpfCatalogue *name_files(const char *folder, GPtrArray *paths, gboolean by_path,
                                GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(folder);
    gsize root = strlen(folder);
    while (root > 0 && folder[root - 1] == '/')
        root--;
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        g_autofree char *inside = g_strdup(path + root + strspn(path + root, "/"));
        g_autofree char *key = spf_key_from_path(by_path ? g_strdelimit(inside, "/", '-') : inside);
        const SpfBlob blob = spf_blob_of_file(g_string_chunk_insert(catalogue->strings, path));
        if (!spf_check_key(key, error) ||
            !spf_catalogue_add(catalogue, g_string_chunk_insert(catalogue->strings, key), blob, 0,
                               error))
            return NULL;
    }
    return g_steal_pointer(&catalogue);
}

SpfCatalogue *spf_folder_read(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!walk(folder, NULL, paths, error))
        return NULL;
    if (!paths->len) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_FORMAT,
                    "the folder '%s' holds neither a wav.scp nor any audio file", folder);
        return NULL;
    }
    g_ptr_array_sort(paths, compare_paths);
    SpfCatalogue *catalogue = name_files(folder, paths, FALSE, NULL);
    if (catalogue)
        return catalogue;
    spf_info(SPF_LOG_CORPUS, "the file names in '%s' are not unique, so keys are paths", folder);
    return name_files(folder, paths, TRUE, error);
}
