#include "gst/app/catalogue.h"

#include "gst/app/call.h"

SpfMedia spf_corpus_media(SpeechfeatMedia media)
{
    return media == SPEECHFEAT_MEDIA_FEATURES ? SPF_FEATURES : SPF_AUDIO;
}

const SpfOptionSet *spf_corpus_options_for(SpfMedia media)
{
    return media == SPF_AUDIO ? &spf_audio_corpus_options : &spf_feature_corpus_options;
}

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
    spf_values_parse(values, set, "location", location, NULL);
    if (!spf_parse_options(values, set, options, error))
        return NULL;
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
    return g_steal_pointer(&corpus);
}

SpeechfeatCatalogue *speechfeat_catalogue_open(const char *location, SpeechfeatMedia media,
                                               const char *const *options, GError **error)
{
    g_return_val_if_fail(location, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (!speechfeat_init(error))
        return NULL;
    const SpfOptionSet *set = spf_corpus_options_for(spf_corpus_media(media));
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

const char *speechfeat_catalogue_get_format(const SpeechfeatCatalogue *self)
{
    return spf_corpus_of(self)->catalogue->format;
}

gint64 speechfeat_catalogue_find(const SpeechfeatCatalogue *self, const char *key)
{
    g_return_val_if_fail(self && key, -1);
    return spf_catalogue_find(spf_corpus_of(self)->catalogue, key);
}

const char *speechfeat_catalogue_get_field_name(const SpeechfeatCatalogue *self, int index)
{
    const SpfCatalogue *catalogue = spf_corpus_of(self)->catalogue;
    if ((guint)index < catalogue->fields->len)
        return g_array_index(catalogue->fields, SpfField, index).name;
    return (guint)index == catalogue->fields->len && catalogue->speakers ? "speaker" : NULL;
}

gsize speechfeat_catalogue_copy_texts(const SpeechfeatCatalogue *self, const char *name,
                                      const gint64 *entries, gint64 count, char *texts, gsize size)
{
    gsize needed = 0;
    for (gint64 i = 0; i < count; i++) {
        const gint64 entry = entries ? entries[i] : i;
        g_return_val_if_fail(spf_has_entry(self, entry), 0);
        const char *text = name ? speechfeat_catalogue_get_field(self, entry, name)
                                : speechfeat_catalogue_get_key(self, entry);
        if (!text)
            text = SPEECHFEAT_NO_TEXT;
        const gsize length = strlen(text) + 1;
        if (needed + length <= size)
            memcpy(texts + needed, text, length);
        needed += length;
    }
    return needed;
}

void speechfeat_catalogue_mark_field(const SpeechfeatCatalogue *self, const char *name,
                                     guint8 *marks)
{
    for (gint64 i = 0; i < speechfeat_catalogue_get_count(self); i++)
        marks[i] = speechfeat_catalogue_get_field(self, i, name) != NULL;
}

void speechfeat_catalogue_copy_durations(const SpeechfeatCatalogue *self, double *seconds)
{
    const SpfCatalogue *catalogue = spf_corpus_of(self)->catalogue;
    for (guint i = 0; i < catalogue->entries->len; i++)
        seconds[i] = spf_catalogue_stated(catalogue, i).seconds;
}

const char *speechfeat_catalogue_get_warning(const SpeechfeatCatalogue *self, int index)
{
    return spf_nth_warning(spf_corpus_of(self)->catalogue->warnings, index);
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
