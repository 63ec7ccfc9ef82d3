#include "gst/corpus/folder.h"

#include "gst/corpus/passedover.h"
#include "gst/system/log.h"

#include <dirent.h>
#include <sys/stat.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* The folders above the one being read, to notice a link that leads back into them. */
typedef struct Ancestor {
    struct stat status;
    const struct Ancestor *parent;
} Ancestor;

typedef struct {
    GPtrArray *paths;   /* of the audio files */
    GTree *passed_over; /* the others */
} Scan;

static const char *const common_endings[] = {
    "wav",  "wave", "rf64", "w64", "flac", "sph",  "nist", "wv1", "wv2", "aif", "aiff",
    "aifc", "au",   "caf",  "mp3", "ogg",  "oga",  "opus", "spx", "m4a", "aac", "amr",
    "wma",  "wv",   "mka",  "mp4", "mkv",  "webm", "mov",  "avi", "3gp", NULL};
/* Files with these get their keys last, and so never change those of the others. Stored features
 * depend on that: a new ending belongs here. */
static const char *const rare_endings[] = {
    "weba", "m4b", "m4v", "mp2", "mpga", "mpg", "mpeg", "ac3", "eac3", "ape", "tta", "shn", "gsm",
    "voc",  "ogv", "flv", "ts",  "m2ts", "mts", "wmv",  "asf", "3g2",  "awb", "snd", "bwf", NULL};

static gboolean has_ending(const char *name, const char *const *endings)
{
    const char *dot = strrchr(name, '.');
    for (; dot && *endings; endings++)
        if (g_ascii_strcasecmp(dot + 1, *endings) == 0)
            return TRUE;
    return FALSE;
}

gboolean spf_is_audio_name(const char *name)
{
    return has_ending(name, common_endings) || has_ending(name, rare_endings);
}

/* Whether it is a file of a data directory or of LibriSpeech, which nobody takes for audio. */
static gboolean describes_corpus(const char *name)
{
    static const char *const names[] = {"segments",    "text",       "utt2spk",      "spk2utt",
                                        "utt2dur",     "reco2dur",   "BOOKS.TXT",    "CHAPTERS.TXT",
                                        "LICENSE.TXT", "README.TXT", "SPEAKERS.TXT", "spk2gender",
                                        NULL};
    return g_strv_contains(names, name) || g_str_has_suffix(name, ".trans.txt");
}

static gboolean walk(const char *folder, const Ancestor *parent, Scan *scan, GError **error)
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
            if (!walk(path, &self, scan, error))
                return FALSE;
        } else if (spf_is_audio_name(entry->d_name)) {
            g_ptr_array_add(scan->paths, g_steal_pointer(&path));
        } else if (!describes_corpus(entry->d_name)) {
            spf_pass_over(scan->passed_over, entry->d_name);
        }
    }
    return TRUE;
}

char *spf_mend_key(char *key)
{
    for (guchar *c = (guchar *)key; *c; c++)
        if (*c <= ' ' || *c == 0x7f || *c == 0xff)
            *c = '_';
    return key;
}

char *spf_key_from_path(const char *path)
{
    char *key = g_path_get_basename(path), *dot = strrchr(key, '.');
    if (dot && dot != key)
        *dot = '\0';
    return spf_mend_key(key);
}

static int compare_paths(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The keys that the files of a folder would get. */
typedef struct {
    const GPtrArray *paths;
    gsize root;       /* the length of the folder's own path */
    GPtrArray *keys;  /* by file */
    GHashTable *uses; /* from a key to the number of files that want it */
} Naming;

static guint count_uses(GHashTable *uses, const char *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(uses, key));
}

/* Proposes keys for the files with these endings. Returns whether all are free and differ. */
static gboolean propose_keys(Naming *naming, const char *const *endings, gboolean by_path)
{
    gboolean unique = TRUE;
    g_hash_table_remove_all(naming->uses);
    for (guint i = 0; i < naming->paths->len; i++) {
        const char *path = naming->paths->pdata[i];
        char **key = (char **)&naming->keys->pdata[i];
        if (has_ending(path, endings)) {
            g_autofree char *inside =
                g_strdup(path + naming->root + strspn(path + naming->root, "/"));
            g_free(*key);
            *key = spf_key_from_path(by_path ? g_strdelimit(inside, "/", '-') : inside);
        }
        if (*key)
            unique &= g_hash_table_insert(naming->uses, *key,
                                          GUINT_TO_POINTER(count_uses(naming->uses, *key) + 1));
    }
    return unique;
}

/* Returns whether the keys are paths. */
static gboolean choose_keys(Naming *naming, const char *const *endings, gboolean by_path)
{
    if (!by_path && propose_keys(naming, endings, FALSE))
        return FALSE;
    if (propose_keys(naming, endings, TRUE))
        return TRUE;

    g_autoptr(GPtrArray) replaced = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < naming->paths->len; i++) {
        const char *path = naming->paths->pdata[i];
        char *key = naming->keys->pdata[i];
        if (has_ending(path, endings) && count_uses(naming->uses, key) > 1) {
            naming->keys->pdata[i] = g_strconcat(key, strrchr(path, '.'), NULL);
            g_ptr_array_add(replaced, key);
        }
    }
    return TRUE;
}

static gboolean add_files(SpfCatalogue *catalogue, const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    Naming naming = {.paths = paths, .root = strlen(catalogue->path), .keys = keys, .uses = uses};
    while (naming.root > 0 && catalogue->path[naming.root - 1] == '/')
        naming.root--;
    g_ptr_array_set_size(keys, (int)paths->len);
    const gboolean by_path = choose_keys(&naming, common_endings, FALSE);
    if (choose_keys(&naming, rare_endings, by_path))
        spf_info(SPF_LOG_CORPUS, "the file names in '%s' are not unique, so keys are paths",
                 catalogue->path);

    for (guint i = 0; i < paths->len; i++) {
        const char *key = g_string_chunk_insert(catalogue->strings, keys->pdata[i]);
        const char *path = g_string_chunk_insert(catalogue->strings, paths->pdata[i]);
        if (!spf_check_key(key, error) ||
            !spf_catalogue_add(catalogue, key, spf_blob_of_file(path), 0, error))
            return FALSE;
    }
    return TRUE;
}

SpfCatalogue *spf_folder_read(const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GTree) passed_over = spf_passed_over_new();
    if (!walk(folder, NULL, &(Scan){.paths = paths, .passed_over = passed_over}, error))
        return NULL;
    g_autofree char *others = spf_describe_passed_over(passed_over, "not named as audio");
    if (!paths->len) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_CODEC,
                    "the folder '%s' holds neither a wav.scp nor any audio file%s%s", folder,
                    others ? ", only " : "", others ? others : "");
        return NULL;
    }
    g_ptr_array_sort(paths, compare_paths);
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(folder);
    if (others)
        spf_catalogue_warn(catalogue, "in the folder '%s', passed over %s", folder, others);
    return add_files(catalogue, paths, error) ? g_steal_pointer(&catalogue) : NULL;
}
