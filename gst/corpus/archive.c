#include "gst/corpus/archive.h"

#include "gst/corpus/kaldi.h"
#include "gst/system/log.h"

/* Reads the next key and matrix. Damage that leaves no key gets a name, so that it can be listed.
 */
static gboolean read_entry(SpfArchive *self, guint number, SpfMatrixType type, GString *key,
                           gint64 *offset, SpfMatrix *matrix)
{
    if (!spf_ark_read_key(&self->input, key, &self->damage)) {
        g_string_printf(key, "damaged-entry-%u", number + 1);
        *offset = self->is_pipe ? 0 : ftello(self->input.stream);
        return FALSE;
    }
    *offset = self->is_pipe ? 0 : ftello(self->input.stream);
    return !key->len || spf_ark_read_matrix(&self->input, type, matrix, &self->damage);
}

static gboolean list_entries(SpfArchive *self, SpfCatalogue *catalogue, gboolean list_damage,
                             GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    while (!self->damage) {
        g_auto(SpfMatrix) matrix = {0};
        SpfBlob blob = spf_blob_of_file(catalogue->path);
        if (!read_entry(self, catalogue->entries->len, SPF_MATRIX_SHAPE, key, &blob.offset,
                        &matrix) &&
            !list_damage)
            return spf_throw(error, self->damage->code, "%s: utterance %s: %s", catalogue->path,
                             key->str, self->damage->message);
        if (!key->len)
            break;
        g_autofree char *name = g_strdup_printf("%s:%" G_GINT64_FORMAT, blob.source, blob.offset);
        blob.name = g_string_chunk_insert(catalogue->strings, name);
        if (!spf_catalogue_add(catalogue, g_string_chunk_insert(catalogue->strings, key->str), blob,
                               0, error))
            return FALSE;
    }
    spf_ark_close(&self->input);
    return TRUE;
}

static SpfCatalogue *open_archive(SpfArchive *self, const char *path, gboolean list_damage,
                                  const SpfCancel *cancel, GError **error)
{
    g_autoptr(SpfCatalogue) catalogue = spf_catalogue_new(path);
    if (!spf_ark_open(&self->input, path, cancel, error))
        return NULL;
    self->is_pipe = self->input.size < 0;
    spf_info(SPF_LOG_CORPUS, "reading '%s' as an archive in a %s", path,
             self->is_pipe ? "pipe" : "file");
    if (self->is_pipe)
        self->seen = g_hash_table_new(NULL, NULL);
    else if (!list_entries(self, catalogue, list_damage, error))
        return NULL;
    return g_steal_pointer(&catalogue);
}

/* utt2dur has the durations of the audio. They are moved out of the catalogue, where they would be
 * taken for those of the features. */
static void read_durations(SpfArchive *self, SpfCatalogue *catalogue, const char *directory)
{
    spf_kaldi_read_durations(catalogue, directory, "utt2dur");
    self->audio_seconds = g_new(double, catalogue->entries->len + 1);
    for (guint i = 0; i < catalogue->entries->len; i++) {
        self->audio_seconds[i] = spf_catalogue_stated(catalogue, i).seconds;
        spf_catalogue_set_stated(catalogue, i, (SpfStated){0});
    }
}

/* The lists beside feats.scp may name utterances that got no features. */
static SpfCatalogue *read_directory(SpfArchive *self, const char *directory, const char *utt2spk,
                                    GError **error)
{
    g_autofree char *scp = spf_kaldi_file(directory, "feats.scp");
    if (!scp) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_READ,
                    "the folder '%s' has no feats.scp; name an archive or an scp file", directory);
        return NULL;
    }
    g_autoptr(SpfCatalogue) catalogue = spf_kaldi_read_scp(scp, error);
    if (!catalogue)
        return NULL;
    const gboolean ok =
        utt2spk ? spf_kaldi_read_utt2spk(catalogue, utt2spk, SPF_SPEAKERS_SUBSET, error)
                : spf_kaldi_read_speakers(catalogue, directory, SPF_SPEAKERS_SUBSET, error);
    if (!ok)
        return NULL;
    spf_kaldi_read_own_text(catalogue, directory);
    read_durations(self, catalogue, directory);
    return g_steal_pointer(&catalogue);
}

SpfCatalogue *spf_archive_open(SpfArchive *self, const char *location, const char *utt2spk,
                               gboolean list_damage, const SpfCancel *cancel, GError **error)
{
    if (g_file_test(location, G_FILE_TEST_IS_DIR))
        return read_directory(self, location, utt2spk, error);
    const char *path;
    g_autoptr(SpfCatalogue) catalogue = spf_ark_names_scp(location, &path)
                                            ? spf_kaldi_read_scp(path, error)
                                            : open_archive(self, path, list_damage, cancel, error);
    const SpfSpeakerMatch match = self->is_pipe ? SPF_SPEAKERS_ADD : SPF_SPEAKERS_SUBSET;
    if (!catalogue || (utt2spk && !spf_kaldi_read_utt2spk(catalogue, utt2spk, match, error)))
        return NULL;
    return g_steal_pointer(&catalogue);
}

void spf_archive_clear(SpfArchive *self)
{
    spf_ark_close(&self->input);
    g_clear_error(&self->damage);
    g_clear_pointer(&self->audio_seconds, g_free);
    g_clear_pointer(&self->seen, g_hash_table_unref);
}

gboolean spf_archive_read(const SpfArchive *self, const SpfCatalogue *catalogue, guint number,
                          const SpfAccess *access, SpfMatrixType type, SpfMatrix *matrix,
                          GError **error)
{
    if (self->damage && number == catalogue->entries->len - 1)
        return spf_throw(error, self->damage->code, "'%s': %s; nothing after it is read",
                         catalogue->path, self->damage->message);
    return spf_ark_read_blob(&spf_catalogue_entry(catalogue, number)->blob, access, type, matrix,
                             error);
}

/* With utt2spk the catalogue holds every key already. Without, a new one is added. */
static gboolean find_or_add(const SpfArchive *self, SpfCatalogue *catalogue, const char *key,
                            guint *number, GError **error)
{
    const gint64 found = spf_catalogue_find(catalogue, key);
    *number = found >= 0 ? (guint)found : catalogue->entries->len;
    if (found >= 0)
        return TRUE;
    if (catalogue->speakers && self->damage)
        return spf_throw(error, SPF_ERROR_FORMAT, "%s", self->damage->message);
    if (catalogue->speakers)
        return spf_throw(error, SPF_ERROR_FORMAT, "utterance %s is missing from utt2spk", key);
    return spf_catalogue_add(catalogue, g_string_chunk_insert(catalogue->strings, key),
                             spf_blob_of_file(""), 0, error);
}

gboolean spf_archive_next(SpfArchive *self, SpfCatalogue *catalogue, guint *number,
                          SpfMatrix *matrix, GError **fault, GError **error)
{
    const guint count = g_hash_table_size(self->seen);
    g_autoptr(GString) key = g_string_new(NULL);
    if (self->damage)
        return FALSE;
    if (!read_entry(self, count, SPF_MATRIX_FLOAT_OR_LONG, key, &(gint64){0}, matrix)) {
        g_prefix_error(&self->damage, "'%s': ", catalogue->path);
        *fault = g_error_copy(self->damage);
    }
    /* When the program that feeds the pipe fails, all that shows here is that it is empty. */
    if (!key->len && count == 0)
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s' holds no utterances", catalogue->path);
    if (!key->len || !find_or_add(self, catalogue, key->str, number, error))
        return FALSE;
    if (!g_hash_table_add(self->seen, GUINT_TO_POINTER(*number + 1)))
        return spf_throw(error, SPF_ERROR_FORMAT, "'%s': duplicate key %s", catalogue->path,
                         key->str);
    return TRUE;
}
