#include "gst/app/input.h"

#include "gst/app/catalogue.h"
#include "gst/engine/reading.h"
#include "gst/formats/limits.h"

struct SpeechfeatInput {
    enum {
        IN_MEMORY,
        IN_BLOB,
        IN_CORPUS
    } kind;
    char *key, *speaker;
    gint64 epoch;

    const void *data;
    gint64 length;
    SpfMedia media;
    SpfFormat format;

    SpfBlob blob;
    char *path;

    SpfCorpus *corpus;
    guint entry;
};

static SpeechfeatInput *copy_input(SpeechfeatInput input)
{
    return g_memdup2(&input, sizeof(input));
}

SpfFormat spf_samples_format(SpeechfeatSampleFormat format, int channels, int rate)
{
    static const SpfSampleFormat formats[] = {[SPEECHFEAT_S16] = SPF_S16,
                                              [SPEECHFEAT_S24] = SPF_S24,
                                              [SPEECHFEAT_S32] = SPF_S32,
                                              [SPEECHFEAT_F32] = SPF_F32};
    return spf_audio_format(formats[format], channels, rate);
}

gboolean spf_samples_check_format(const SpfFormat *format, GError **error)
{
    const int rate = format->rate_n, channels = format->pcm.channels;
    if (rate < 1 || rate > SPF_MAX_RATE || channels < 1 || channels > SPF_MAX_CHANNELS)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "audio must have 1 to %d Hz and 1 to %d channels, not %d Hz and %d",
                         SPF_MAX_RATE, SPF_MAX_CHANNELS, rate, channels);
    return TRUE;
}

const char *spf_plain_path(const char *path)
{
    return g_str_equal(path, "-") ? "./-" : path;
}

SpeechfeatInput *speechfeat_input_new_samples(const void *samples, gint64 frames,
                                              SpeechfeatSampleFormat format, int channels, int rate)
{
    g_return_val_if_fail((guint)format <= SPEECHFEAT_F32, NULL);
    g_return_val_if_fail(frames == 0 || (frames > 0 && samples), NULL);
    return copy_input((SpeechfeatInput){.kind = IN_MEMORY,
                                        .data = samples,
                                        .length = frames,
                                        .media = SPF_AUDIO,
                                        .format = spf_samples_format(format, channels, rate)});
}

SpeechfeatInput *speechfeat_input_new_features(const float *values, gint64 rows, int dim)
{
    g_return_val_if_fail(rows == 0 || (rows > 0 && values), NULL);
    return copy_input((SpeechfeatInput){.kind = IN_MEMORY,
                                        .data = values,
                                        .length = rows,
                                        .media = SPF_FEATURES,
                                        .format = spf_feature_format(dim, 100, 1, NULL)});
}

SpeechfeatInput *speechfeat_input_new_file(const char *path)
{
    g_return_val_if_fail(path, NULL);
    char *copy = g_strdup(spf_plain_path(path));
    return copy_input(
        (SpeechfeatInput){.kind = IN_BLOB, .blob = spf_blob_of_file(copy), .path = copy});
}

SpeechfeatInput *speechfeat_input_new_encoded(const void *bytes, gsize size)
{
    g_return_val_if_fail(bytes || !size, NULL);
    return copy_input((SpeechfeatInput){.kind = IN_BLOB,
                                        .blob = spf_blob_of_memory("encoded audio", bytes, size)});
}

SpeechfeatInput *speechfeat_input_new_entry(SpeechfeatCatalogue *catalogue, gint64 entry)
{
    g_return_val_if_fail(spf_has_entry(catalogue, entry), NULL);
    return copy_input((SpeechfeatInput){.kind = IN_CORPUS,
                                        .corpus = spf_corpus_ref(spf_corpus_of(catalogue)),
                                        .entry = (guint)entry});
}

static void replace_name(char **name, const char *new_name)
{
    if (!new_name)
        return;
    g_free(*name);
    *name = g_strdup(new_name);
}

void speechfeat_input_set_utterance(SpeechfeatInput *self, const char *key, const char *speaker,
                                    gint64 epoch)
{
    replace_name(&self->key, key);
    replace_name(&self->speaker, speaker);
    self->epoch = epoch;
}

void speechfeat_input_free(SpeechfeatInput *self)
{
    if (!self)
        return;
    if (self->corpus)
        speechfeat_catalogue_free((SpeechfeatCatalogue *)self->corpus);
    g_free(self->key);
    g_free(self->speaker);
    g_free(self->path);
    g_free(self);
}

const void *spf_input_memory(const SpeechfeatInput *self)
{
    return self->kind == IN_MEMORY && self->length > 0 ? self->data : NULL;
}

gboolean spf_input_is_aligned(const SpeechfeatInput *self)
{
    const gsize size = self->media == SPF_FEATURES
                           ? sizeof(float)
                           : (gsize)spf_sample_size(self->format.pcm.format);
    return size == 3 || (guintptr)self->data % size == 0;
}

GstBuffer *spf_buffer_borrow(const void *data, gsize size)
{
    if (!size)
        return NULL;
    return gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, (gpointer)data, size, 0, size,
                                       NULL, NULL);
}

static gboolean check_format(const SpeechfeatInput *self, GError **error)
{
    const SpfFormat *format = &self->format;
    if (self->media == SPF_AUDIO)
        return spf_samples_check_format(format, error);
    if (format->dim < 1 || format->dim > SPF_MAX_COLUMNS)
        return spf_throw(error, SPF_ERROR_FORMAT, "features must have 1 to %d columns, not %d",
                         SPF_MAX_COLUMNS, format->dim);
    return TRUE;
}

static void name_item(const SpeechfeatInput *self, SpfItem *item)
{
    *item = (SpfItem){.utterance = spf_utterance_new(self->key, self->speaker)};
    item->utterance->epoch = self->epoch;
}

gboolean spf_input_describe(const SpeechfeatInput *self, SpfItem *item, GError **error)
{
    name_item(self, item);
    if (self->kind != IN_MEMORY)
        return spf_throw(error, SPF_ERROR_SETTINGS,
                         "a stream takes samples or features, not a file");
    item->format = self->format;
    return check_format(self, error);
}

void spf_input_load(const SpeechfeatInput *self, const SpfLine *line, SpfItem *item)
{
    if (self->kind == IN_CORPUS) {
        spf_corpus_open_entry(self->corpus, self->entry, self->epoch, item);
        replace_name(&item->utterance->key, self->key);
        replace_name(&item->utterance->speaker, self->speaker);
        spf_item_load(item, line);
        return;
    }

    name_item(self, item);
    if (self->kind == IN_BLOB) {
        const SpfClipOptions options = {0};
        SpfClip *clip = spf_clip_open(&self->blob, NULL, &options, &item->error);
        if (clip) {
            spf_item_set_clip(item, clip);
            spf_item_load(item, line);
        }
    } else if (check_format(self, &item->error)) {
        spf_item_set_shape(item, self->format, self->length);
        item->buffer =
            spf_buffer_borrow(self->data, self->length * spf_format_unit_size(&self->format));
    }
}
