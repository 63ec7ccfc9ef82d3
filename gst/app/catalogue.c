#include "gst/app/catalogue.h"

#include "gst/app/call.h"
#include "gst/corpus/kaldi.h"

#define TEXT_OPTION "text="

static gboolean check_options(const SpfSettings *settings, GError **error)
{
    static const char *const names[] = {"order", "seed", "epoch", "shard", "write-order"};
    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (spf_settings_given(settings, names[i]))
            return spf_throw(error, SPF_ERROR_SETTINGS,
                             "%s is for one run of a source; a catalogue lists every utterance",
                             names[i]);
    return TRUE;
}

static SpfCorpus *open_corpus(const SpfOptionSet *set, const char *location,
                              const char *const *options, GError **error)
{
    g_autoptr(SpfValues) values = spf_values_new();
    const char *text = NULL;
    spf_values_parse(values, set, "location", location, NULL);
    for (; options && *options; options++) {
        if (g_str_has_prefix(*options, TEXT_OPTION))
            text = *options + strlen(TEXT_OPTION);
        else if (!spf_parse_options(values, set, (const char *[]){*options, NULL}, error))
            return NULL;
    }
    g_autoptr(SpfSettings) settings = spf_settings_new(set, NULL, values, error);
    if (!settings || !check_options(settings, error))
        return NULL;

    g_autoptr(SpfCorpus) corpus = spf_corpus_open((SpfCorpusSettings *)settings, NULL, error);
    if (!corpus)
        return NULL;
    if (corpus->archive.is_pipe) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                    "'%s' is a pipe, whose utterances cannot be known ahead", location);
        return NULL;
    }
    if (text && !spf_kaldi_read_text(corpus->catalogue, text, error))
        return NULL;
    return g_steal_pointer(&corpus);
}

SpeechfeatCatalogue *speechfeat_catalogue_open(const char *location, SpeechfeatMedia media,
                                               const char *const *options, GError **error)
{
    g_return_val_if_fail(location, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (!speechfeat_init(error))
        return NULL;
    const SpfOptionSet *set = media == SPEECHFEAT_MEDIA_FEATURES ? &spf_feature_corpus_options
                                                                 : &spf_audio_corpus_options;
    GError *cause = NULL;
    SpfCorpus *corpus = open_corpus(set, location, options, &cause);
    return corpus ? (SpeechfeatCatalogue *)corpus : spf_return_error(error, cause);
}

void speechfeat_catalogue_free(SpeechfeatCatalogue *self)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (self)
        spf_corpus_unref(spf_corpus_of(self));
}

gint64 speechfeat_catalogue_get_count(const SpeechfeatCatalogue *self)
{
    return spf_corpus_of(self)->catalogue->entries->len;
}

gboolean spf_has_entry(const SpeechfeatCatalogue *self, gint64 entry)
{
    return entry >= 0 && entry < speechfeat_catalogue_get_count(self);
}

const char *speechfeat_catalogue_get_key(const SpeechfeatCatalogue *self, gint64 entry)
{
    g_return_val_if_fail(spf_has_entry(self, entry), NULL);
    return spf_catalogue_entry(spf_corpus_of(self)->catalogue, entry)->key;
}

const char *speechfeat_catalogue_get_field(const SpeechfeatCatalogue *self, gint64 entry,
                                           const char *name)
{
    g_return_val_if_fail(spf_has_entry(self, entry), NULL);
    const SpfCatalogue *catalogue = spf_corpus_of(self)->catalogue;
    if (g_str_equal(name, "speaker"))
        return spf_catalogue_speaker(catalogue, (guint)entry);
    return spf_catalogue_field(catalogue, (guint)entry, name);
}

const char *speechfeat_catalogue_get_warning(const SpeechfeatCatalogue *self, int index)
{
    const GPtrArray *warnings = spf_corpus_of(self)->catalogue->warnings;
    return (guint)index < warnings->len ? warnings->pdata[index] : NULL;
}

void speechfeat_catalogue_shuffle(const SpeechfeatCatalogue *self, gint64 seed, gint64 epoch,
                                  gint64 *entries)
{
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    const SpfCatalogue *catalogue = spf_corpus_of(self)->catalogue;
    g_autoptr(GArray) schedule = spf_schedule_shard(catalogue, 0, 1);
    g_free(spf_schedule_shuffle(schedule, catalogue, seed, epoch));
    for (guint i = 0; i < schedule->len; i++)
        entries[i] = g_array_index(schedule, guint, i);
}
