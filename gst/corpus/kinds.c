#include "gst/corpus/kinds.h"

#include "gst/corpus/folder.h"
#include "gst/corpus/kaldi.h"
#include "gst/corpus/wavark.h"
#include "gst/system/log.h"

typedef struct {
    const char *name;
    gboolean (*matches)(const char *location);
    SpfCatalogue *(*read)(const char *location, GError **error);
} Kind;

static gboolean is_folder(const char *location)
{
    return g_file_test(location, G_FILE_TEST_IS_DIR);
}

static gboolean is_data_directory(const char *location)
{
    g_autofree char *scp = is_folder(location) ? spf_kaldi_file(location, "wav.scp") : NULL;
    return scp != NULL;
}

static SpfCatalogue *read_data_directory(const char *location, GError **error)
{
    g_autofree char *scp = g_build_filename(location, "wav.scp", NULL);
    return spf_kaldi_read_scp(scp, error);
}

/* The first that matches is taken, and the last takes what is left. */
static const Kind kinds[] = {
    {"a Kaldi data directory", is_data_directory, read_data_directory},
    {"a folder of audio files", is_folder, spf_folder_read},
    {"an archive of WAV files", spf_wavark_matches, spf_wavark_read},
    {"an scp file", NULL, spf_kaldi_read_scp},
};

SpfCatalogue *spf_catalogue_read(const char *location, const char *utt2spk, const char *segments,
                                 GError **error)
{
    location = spf_skip_specifier(location, NULL);
    const Kind *kind = kinds;
    while (kind->matches && !kind->matches(location))
        kind++;
    spf_info(SPF_LOG_CORPUS, "reading '%s' as %s", location, kind->name);
    g_autoptr(SpfCatalogue) catalogue = kind->read(location, error);
    if (!catalogue)
        return NULL;

    const gboolean directory = is_folder(location);
    g_autofree char *own_segments = directory ? spf_kaldi_file(location, "segments") : NULL;
    if (segments || own_segments) {
        g_autoptr(SpfCatalogue) recordings = catalogue;
        catalogue = spf_kaldi_read_segments(segments ? segments : own_segments, recordings, error);
        if (!catalogue)
            return NULL;
    }

    /* The user's own segments may be only a part of what the directory lists. */
    const SpfSpeakerMatch match = segments ? SPF_SPEAKERS_SUBSET : SPF_SPEAKERS_EXACT;
    if (utt2spk && !spf_kaldi_read_utt2spk(catalogue, utt2spk, SPF_SPEAKERS_SUBSET, error))
        return NULL;
    if (!utt2spk && directory && !spf_kaldi_read_speakers(catalogue, location, match, error))
        return NULL;
    return g_steal_pointer(&catalogue);
}
