/* Catalogues that no list describes: of a program's own records, of entries of other catalogues,
 * and another catalogue under other options. */
#include "gst/app/call.h"
#include "gst/app/catalogue.h"
#include "gst/app/input.h"
#include "gst/formats/limits.h"
#include "gst/system/bytes.h"

#define WAV_HEADER_BYTES 44

struct SpeechfeatBuilder {
    SpfCorpus *corpus; /* NULL once it is finished, or has failed */
    const char *list;  /* that the next records come from, or NULL */
    guint line;        /* of the last one, in that */
};

/* `inherited` may be NULL. */
static SpfCorpusSettings *make_settings(SpfMedia media, const char *name, SpfValues *inherited,
                                        const char *const *options, GError **error)
{
    static const char *const of_lists[] = {"location",    "format", "segments", "utt2spk",
                                           "text",        "order",  "seed",     "epoch",
                                           "write-order", "shard"};
    const SpfOptionSet *set = spf_corpus_options_for(media);
    g_autoptr(SpfValues) values = spf_values_new();
    if (!spf_parse_options(values, set, options, error))
        return NULL;
    for (guint i = 0; i < G_N_ELEMENTS(of_lists); i++)
        if (g_hash_table_contains(values, spf_option_find(set, of_lists[i]))) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                        "%s is for reading lists, and this corpus has no lists left to read",
                        of_lists[i]);
            return NULL;
        }
    spf_values_parse(values, set, "location", name, NULL);
    return spf_settings_new(set, inherited, values, error);
}

SpeechfeatCatalogue *speechfeat_catalogue_new_view(SpeechfeatCatalogue *catalogue,
                                                   const char *const *options, GError **error)
{
    g_return_val_if_fail(catalogue, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpfCorpus *source = spf_corpus_of(catalogue);
    GError *cause = NULL;
    SpfCorpusSettings *settings = make_settings(source->media, source->settings->location,
                                                source->settings->head.given, options, &cause);
    if (!settings)
        return spf_return_error(error, cause);
    SpfCorpus *view = spf_corpus_new(source->media);
    view->settings = settings;
    view->catalogue = source->catalogue;
    view->archive = source->archive;
    view->is_view = TRUE;
    g_ptr_array_add(view->sources, spf_corpus_ref(source));
    return (SpeechfeatCatalogue *)view;
}

SpeechfeatBuilder *speechfeat_builder_new(const char *name, SpeechfeatMedia media,
                                          const char *const *options, GError **error)
{
    g_return_val_if_fail(name, NULL);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    if (!speechfeat_init(error))
        return NULL;
    g_autoptr(SpfCorpus) corpus = spf_corpus_new(spf_corpus_media(media));
    GError *cause = NULL;
    corpus->catalogue = spf_catalogue_new(name);
    corpus->settings = make_settings(corpus->media, name, NULL, options, &cause);
    if (!corpus->settings)
        return spf_return_error(error, cause);
    SpeechfeatBuilder *self = g_new0(SpeechfeatBuilder, 1);
    self->corpus = g_steal_pointer(&corpus);
    return self;
}

void speechfeat_builder_free(SpeechfeatBuilder *self)
{
    if (!self)
        return;
    speechfeat_catalogue_free((SpeechfeatCatalogue *)self->corpus);
    g_free(self);
}

/* Ends a public call. A failure may have left an entry half made, so nothing may follow it. */
static gboolean conclude(SpeechfeatBuilder *self, GError *cause, GError **error)
{
    if (cause)
        g_clear_pointer(&self->corpus, spf_corpus_unref);
    return spf_return_status(error, cause);
}

static const char *find_field(const char *const *fields, const char *name)
{
    const gsize length = strlen(name);
    for (; fields && *fields; fields++)
        if (strncmp(*fields, name, length) == 0 && (*fields)[length] == '=')
            return *fields + length + 1;
    return NULL;
}

/* Leaves `seconds` alone if there is no such field. */
static gboolean read_seconds(const char *const *fields, const char *name, double *seconds,
                             GError **error)
{
    const char *text = find_field(fields, name);
    if (text && !(spf_parse_number(text, seconds) && *seconds >= 0 && *seconds <= SPF_MAX_SECONDS))
        return spf_throw(error, SPF_ERROR_FORMAT, "%s must be seconds from 0 on, not '%.40s'", name,
                         text);
    return TRUE;
}

/* `segment` is the room for the draft's. */
static gboolean read_times(const char *const *fields, SpfDraft *draft, SpfSegment *segment,
                           GError **error)
{
    *segment = (SpfSegment){.end = -1, .channel = -1};
    if (!read_seconds(fields, "duration", &draft->stated.seconds, error) ||
        !read_seconds(fields, "start", &segment->start, error) ||
        !read_seconds(fields, "end", &segment->end, error))
        return FALSE;
    if (segment->end < 0 && !find_field(fields, "start"))
        return TRUE;
    if (segment->end < 0 && draft->stated.seconds > 0)
        segment->end = segment->start + draft->stated.seconds;
    if (segment->end >= 0 && segment->end <= segment->start)
        return spf_throw(error, SPF_ERROR_FORMAT, "it ends at %g s, but starts at %g s",
                         segment->end, segment->start);
    draft->stated.seconds = segment->end < 0 ? 0 : segment->end - segment->start;
    draft->segment = segment;
    return TRUE;
}

static gboolean check_fields(const char *const *fields, GError **error)
{
    for (; fields && *fields; fields++) {
        if (!strchr(*fields, '='))
            return spf_throw(error, SPF_ERROR_FORMAT, "expected NAME=VALUE, not '%.80s'", *fields);
        if (!g_utf8_validate(*fields, -1, NULL))
            return spf_throw(error, SPF_ERROR_FORMAT, "its field %.*s is not UTF-8",
                             (int)strcspn(*fields, "="), *fields);
    }
    return TRUE;
}

/* As in a list, a field without a name is dropped. That is how pandas writes its index. */
static void set_fields(SpfCatalogue *catalogue, guint number, const char *const *fields)
{
    static const char *const kept_elsewhere[] = {"speaker", "duration", "start", "end", NULL};
    for (; fields && *fields; fields++) {
        const char *value;
        g_autofree char *name = spf_split_option(*fields, &value, NULL);
        if (*name && !g_strv_contains(kept_elsewhere, name))
            spf_catalogue_set_field(catalogue, number, name, spf_catalogue_keep(catalogue, value));
    }
}

/* The draft has its blob, or a fault. Bad fields become its fault, which follows on-error. */
static gboolean add_record(SpeechfeatBuilder *self, const char *key, SpfDraft draft,
                           const char *const *fields, GError **error)
{
    SpfCatalogue *catalogue = self->corpus->catalogue;
    const guint number = catalogue->entries->len;
    if (self->corpus->media != SPF_AUDIO)
        return spf_throw(error, SPF_ERROR_SETTINGS, "records hold audio, not features");
    draft.list = self->list ? self->list : catalogue->path;
    draft.line = ++self->line;
    if (!spf_check_key(key, error))
        return spf_rethrow(error, "%s:%u: ", draft.list, draft.line);

    g_autoptr(GError) fault = NULL;
    SpfSegment segment;
    const gboolean is_valid =
        check_fields(fields, &fault) && read_times(fields, &draft, &segment, &fault);
    const char *speaker = is_valid ? find_field(fields, "speaker") : NULL;
    draft.key = g_string_chunk_insert(catalogue->strings, key);
    draft.speaker = speaker && *speaker ? speaker : NULL;
    if (!is_valid)
        draft.fault = fault->message;
    if (!spf_catalogue_append(catalogue, &draft, error))
        return FALSE;
    if (is_valid)
        set_fields(catalogue, number, fields);
    return TRUE;
}

void speechfeat_builder_begin_list(SpeechfeatBuilder *self, const char *name)
{
    g_return_if_fail(self && self->corpus && name);
    self->list = g_string_chunk_insert(self->corpus->catalogue->strings, name);
    self->line = 0;
}

gboolean speechfeat_builder_add_file(SpeechfeatBuilder *self, const char *key, const char *path,
                                     gint64 offset, gint64 size, const char *const *fields,
                                     GError **error)
{
    g_return_val_if_fail(self && self->corpus && key && path && offset >= 0 && size >= -1, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    SpfCatalogue *catalogue = self->corpus->catalogue;
    path = spf_plain_path(path);
    SpfBlob blob =
        spf_blob_of_file(size < 0 ? spf_catalogue_keep(catalogue, path)
                                  : g_string_chunk_insert_const(catalogue->strings, path));
    blob.offset = offset;
    blob.size = size;
    GError *cause = NULL;
    add_record(self, key, (SpfDraft){.blob = blob}, fields, &cause);
    return conclude(self, cause, error);
}

/* Adds a record whose file is a copy of a head and a body. */
static gboolean add_copy(SpeechfeatBuilder *self, const char *key, const void *head,
                         gsize head_size, const void *body, gsize body_size,
                         const char *const *fields, GError **error)
{
    guint8 *copy = spf_allocate(head_size + body_size + 1, "a record's audio", error);
    if (!copy)
        return FALSE;
    g_ptr_array_add(self->corpus->memory, copy);
    if (head_size)
        memcpy(copy, head, head_size);
    if (body_size)
        memcpy(copy + head_size, body, body_size);
    const SpfBlob blob = spf_blob_of_memory("its audio", copy, head_size + body_size);
    return add_record(self, key, (SpfDraft){.blob = blob}, fields, error);
}

gboolean speechfeat_builder_add_encoded(SpeechfeatBuilder *self, const char *key, const void *bytes,
                                        gsize size, const char *const *fields, GError **error)
{
    g_return_val_if_fail(self && self->corpus && key && (bytes || !size), FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    add_copy(self, key, NULL, 0, bytes, size, fields, &cause);
    return conclude(self, cause, error);
}

static void write_wav_header(guint8 *header, const SpfFormat *format, gsize size)
{
    const int sample_size = spf_sample_size(format->pcm.format);
    const int channels = format->pcm.channels, rate = format->rate_n;
    memcpy(header, "RIFF____WAVEfmt ____________________data____", WAV_HEADER_BYTES); /* NOLINT */
    GST_WRITE_UINT32_LE(header + 4, size + WAV_HEADER_BYTES - 8);
    GST_WRITE_UINT32_LE(header + 16, 16);
    GST_WRITE_UINT16_LE(header + 20, format->pcm.format == SPF_F32 ? 3 : 1);
    GST_WRITE_UINT16_LE(header + 22, channels);
    GST_WRITE_UINT32_LE(header + 24, rate);
    GST_WRITE_UINT32_LE(header + 28, (guint32)rate * channels * sample_size);
    GST_WRITE_UINT16_LE(header + 32, channels * sample_size);
    GST_WRITE_UINT16_LE(header + 34, 8 * sample_size);
    GST_WRITE_UINT32_LE(header + 40, size);
}

static gboolean add_fault(SpeechfeatBuilder *self, const char *key, const char *reason,
                          GError **error)
{
    return add_record(self, key, (SpfDraft){.blob = spf_blob_of_file(""), .fault = reason}, NULL,
                      error);
}

/* Samples become a WAV file in memory, which is read like any other. */
gboolean speechfeat_builder_add_samples(SpeechfeatBuilder *self, const char *key,
                                        const void *samples, gint64 frames,
                                        SpeechfeatSampleFormat format, int channels, int rate,
                                        const char *const *fields, GError **error)
{
    g_return_val_if_fail(self && self->corpus && key && (guint)format <= SPEECHFEAT_F32, FALSE);
    g_return_val_if_fail(frames == 0 || (frames > 0 && samples), FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    g_autoptr(GError) fault = NULL;
    const SpfFormat audio = spf_samples_format(format, channels, rate);
    if (!spf_samples_check_format(&audio, &fault)) {
        add_fault(self, key, fault->message, &cause);
    } else if ((gsize)frames > G_MAXINT32 / spf_format_unit_size(&audio)) {
        add_fault(self, key, "its samples take more than 2 GiB; put them in a file", &cause);
    } else {
        guint8 header[WAV_HEADER_BYTES];
        const gsize size = frames * spf_format_unit_size(&audio);
        write_wav_header(header, &audio, size);
        add_copy(self, key, header, sizeof(header), samples, size, fields, &cause);
    }
    return conclude(self, cause, error);
}

gboolean speechfeat_builder_add_fault(SpeechfeatBuilder *self, const char *key, const char *reason,
                                      GError **error)
{
    g_return_val_if_fail(self && self->corpus && key && reason, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    add_fault(self, key, reason, &cause);
    return conclude(self, cause, error);
}

static gboolean copy_entry(SpfCatalogue *catalogue, const SpfCatalogue *source, guint number,
                           const char *key_prefix, const char *speaker_prefix, GError **error)
{
    const char *key = spf_catalogue_entry(source, number)->key;
    if (*key_prefix) {
        g_autofree char *longer = g_strconcat(key_prefix, key, NULL);
        if (!spf_check_key(longer, error))
            return FALSE;
        key = g_string_chunk_insert(catalogue->strings, longer);
    }
    if (!spf_catalogue_copy_entry(catalogue, source, number, key, error))
        return FALSE;
    const char *speaker = spf_catalogue_speaker(source, number);
    if (speaker && *speaker_prefix) {
        g_autofree char *longer = g_strconcat(speaker_prefix, speaker, NULL);
        const guint index = spf_catalogue_add_speaker(catalogue, longer);
        spf_catalogue_entry(catalogue, catalogue->entries->len - 1)->speaker = index;
    }
    return TRUE;
}

static gboolean copy_entries(SpfCorpus *corpus, SpfCorpus *source, const gint64 *entries,
                             gint64 count, const char *key_prefix, const char *speaker_prefix,
                             GError **error)
{
    if (source->media != corpus->media)
        return spf_throw(error, SPF_ERROR_SETTINGS, "audio and features cannot be in one corpus");
    g_ptr_array_add(corpus->sources, spf_corpus_ref(source));
    for (gint64 i = 0; i < count; i++) {
        const gint64 entry = entries ? entries[i] : i;
        if (!spf_has_entry((SpeechfeatCatalogue *)source, entry))
            return spf_throw(error, SPF_ERROR_SETTINGS, "%s has no entry %" G_GINT64_FORMAT,
                             source->catalogue->path, entry);
        if (!copy_entry(corpus->catalogue, source->catalogue, (guint)entry, key_prefix,
                        speaker_prefix, error))
            return FALSE;
    }
    return TRUE;
}

gboolean speechfeat_builder_add_entries(SpeechfeatBuilder *self, SpeechfeatCatalogue *catalogue,
                                        const gint64 *entries, gint64 count, const char *key_prefix,
                                        const char *speaker_prefix, GError **error)
{
    g_return_val_if_fail(self && self->corpus && catalogue && key_prefix && speaker_prefix, FALSE);
    g_auto(SpfForkGuard) guard = spf_fork_guard();
    GError *cause = NULL;
    copy_entries(self->corpus, spf_corpus_of(catalogue), entries, count, key_prefix, speaker_prefix,
                 &cause);
    return conclude(self, cause, error);
}

SpeechfeatCatalogue *speechfeat_builder_finish(SpeechfeatBuilder *self, GError **error)
{
    g_return_val_if_fail(self && self->corpus, NULL);
    SpfCatalogue *catalogue = self->corpus->catalogue;
    spf_catalogue_pin_files(catalogue);
    if (!catalogue->entries->len)
        return spf_return_error(error, g_error_new(SPF_ERROR, SPF_ERROR_FORMAT,
                                                   "%s lists no utterances", catalogue->path));
    return (SpeechfeatCatalogue *)g_steal_pointer(&self->corpus);
}
