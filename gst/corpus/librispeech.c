#include "gst/corpus/librispeech.h"

#include "gst/corpus/folder.h"
#include "gst/formats/linestream.h"
#include "gst/system/names.h"

static gboolean take_transcript(gpointer data, const SpfLines *lines, char *line, GError **error)
{
    SpfCatalogue *catalogue = data;
    const char *key = spf_lines_key(lines, &line, "key", error);
    if (!key)
        return FALSE;
    const gint64 number = spf_catalogue_find(catalogue, key);
    g_autoptr(GError) fault = NULL;
    if (number < 0) {
        fault = g_error_new(SPF_ERROR, SPF_ERROR_FORMAT, "it has a transcript, but no audio file");
        spf_blame_false_space(key, strlen(key), &fault);
        const SpfDraft draft = {.key = g_string_chunk_insert(catalogue->strings, key),
                                .blob = spf_blob_of_file(""),
                                .list = lines->path,
                                .line = lines->number,
                                .fault = fault->message};
        return spf_catalogue_append(catalogue, &draft, error);
    }
    if (spf_catalogue_field(catalogue, (guint)number, "text"))
        return spf_lines_throw(lines, error, "duplicate key %s", key);
    if (g_utf8_validate(line, -1, NULL)) {
        spf_catalogue_set_field(catalogue, (guint)number, "text",
                                spf_catalogue_keep(catalogue, line));
    } else {
        spf_lines_set_error(lines, &fault, "the transcript is not UTF-8");
        spf_catalogue_set_fault(catalogue, (guint)number, fault->message);
    }
    return TRUE;
}

/* The transcripts of a file's chapter, or NULL if it is not named as LibriSpeech's are. */
static char *transcripts_of(const SpfEntry *entry)
{
    const char *dash = strrchr(entry->key, '-');
    if (!dash)
        return NULL;
    g_autofree char *name = g_strdup_printf("%.*s.trans.txt", (int)(dash - entry->key), entry->key);
    return spf_path_beside(entry->blob.source, name);
}

static gboolean add_transcripts(SpfCatalogue *catalogue, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const guint count = catalogue->entries->len;
    guint missing = 0;
    for (guint i = 0; i < count; i++) {
        char *path = transcripts_of(spf_catalogue_entry(catalogue, i));
        if (path && g_hash_table_add(seen, path) && g_file_test(path, G_FILE_TEST_EXISTS)) {
            spf_catalogue_note_file(catalogue, path);
            if (!spf_read_each_line(path, take_transcript, catalogue, error))
                return FALSE;
        }
        missing += !spf_catalogue_field(catalogue, i, "text") && !spf_catalogue_fault(catalogue, i);
    }
    if (missing == count)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "'%s' is not laid out as LibriSpeech: no SPEAKER-CHAPTER.trans.txt names "
                         "its files",
                         catalogue->path);
    if (missing)
        spf_catalogue_warn(catalogue, "in '%s', no transcript goes with %u of the files",
                           catalogue->path, missing);
    return TRUE;
}

SpfCatalogue *spf_librispeech_read(const char *folder, GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_folder_read(folder, error);
    if (!catalogue || !add_transcripts(catalogue, error))
        return NULL;
    g_autoptr(GPtrArray) none = spf_catalogue_restart_speakers(catalogue);
    for (guint i = 0; i < catalogue->entries->len; i++) {
        SpfEntry *entry = spf_catalogue_entry(catalogue, i);
        g_autofree char *speaker = g_strndup(entry->key, strcspn(entry->key, "-"));
        entry->speaker = spf_catalogue_add_speaker(catalogue, *speaker ? speaker : NULL);
    }
    return g_steal_pointer(&catalogue);
}
