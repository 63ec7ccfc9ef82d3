/* corpussrc reads a corpus and sends it as utterances.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! fbank ! arkwriter location=feats.ark
 *
 * It posts progress messages with the codes "corpus" and "resume", and a warning for each utterance
 * that it skips. */
#include "gst/base/decodebin.h"
#include "gst/base/source.h"
#include "gst/corpus/recordings.h"
#include "gst/engine/memory.h"

/* Longer utterances are sent in pieces, and never held whole. */
#define MAX_WHOLE_BYTES (16 << 20)

G_DECLARE_FINAL_TYPE(GstCorpusSrc, spf_corpus_src, SPF, CORPUS_SRC, SpfSource)
struct _GstCorpusSrc {
    SpfSource parent;
    SpfRecordings *recordings; /* where there are segments */
};
G_DEFINE_FINAL_TYPE(GstCorpusSrc, spf_corpus_src, SPF_TYPE_SOURCE)

typedef struct {
    SpfSourceSettings source;
    const char *location, *segments;
    double max_overshoot;
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption options[] = {
    {SPF_STRING("location", location),
     "A Kaldi data directory, a wav.scp, or a folder of audio files", .neutral = TRUE},
    {SPF_STRING("segments", segments), "File of 'utterance recording start end [channel]' lines",
     .neutral = TRUE},
    {SPF_DOUBLE("max-overshoot", max_overshoot, 0.5, 0, 1e9),
     "Seconds by which a segment may end after its recording"},
    {0},
};

/* The part of a recording that is one utterance. */
typedef struct {
    SpfAudio *audio;
    gint64 first;
    int channel; /* or -1 for all */
} Reader;

static const SpfSegment *segment_of(SpfSource *source, guint number)
{
    const SpfList *list = spf_source_list(source);
    return list->segments
               ? &g_array_index(list->segments, SpfSegment, spf_list_entry(list, number)->segment)
               : NULL;
}

static SpfList *start(SpfSource *source, gboolean *streamed, GError **error)
{
    const Settings *settings = spf_source_settings(source);
    if (!settings->location) {
        g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS, "location is not set");
        return NULL;
    }
    g_autoptr(SpfList) list = spf_list_read_corpus(settings->location, settings->source.utt2spk,
                                                   settings->segments, error);
    for (guint i = 0; list && !settings->source.allow_commands && i < list->entries->len; i++) {
        const SpfEntry *entry = spf_list_entry(list, i);
        if (spf_audio_needs_shell(entry->location)) {
            g_set_error(error, SPF_ERROR, SPF_ERROR_SETTINGS,
                        "%s:%u: utterance %s: '%s' is a command; set allow-commands=true if you "
                        "trust this list",
                        list->path, entry->line, entry->key, entry->location);
            return NULL;
        }
    }
    if (list && list->segments)
        SPF_CORPUS_SRC(source)->recordings = spf_recordings_new(
            list->recordings, spf_source_access(source), spf_decode_with_gstreamer);
    return g_steal_pointer(&list);
}

static void stop(SpfSource *source)
{
    g_clear_pointer(&SPF_CORPUS_SRC(source)->recordings, spf_recordings_free);
}

static void expect(SpfSource *source, guint number)
{
    const SpfSegment *segment = segment_of(source, number);
    if (segment)
        spf_recordings_expect(SPF_CORPUS_SRC(source)->recordings, segment->recording);
}

static gboolean cut(const Settings *settings, const SpfSegment *segment, SpfItem *item,
                    GError **error)
{
    Reader *reader = item->reader;
    const SpfAudio *audio = reader->audio;
    const double duration = (double)audio->frames / audio->rate;
    if (segment->start > duration || segment->end > duration + settings->max_overshoot)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "the segment from %g to %g s lies outside its recording of %g s",
                         segment->start, segment->end, duration);
    if (segment->channel >= audio->channels)
        return spf_throw(error, SPF_ERROR_FORMAT, "the recording has no channel %d, only 0 to %d",
                         segment->channel, audio->channels - 1);

    const gint64 end =
        segment->end < 0 ? audio->frames : (gint64)(segment->end * audio->rate + 0.5);
    reader->first = MIN((gint64)(segment->start * audio->rate + 0.5), audio->frames);
    item->length = MIN(end, audio->frames) - reader->first;
    if (segment->channel >= 0 && audio->channels > 1) {
        reader->channel = segment->channel;
        item->format.pcm.channels = 1;
    }
    return TRUE;
}

static GstBuffer *read_frames(SpfSource *source, SpfItem *item, gint64 first, gint64 count,
                              GError **error)
{
    const Reader *reader = item->reader;
    const gsize size = spf_audio_sample_size(reader->audio), channels = reader->audio->channels;
    gpointer data;
    g_autoptr(GstBuffer) buffer = spf_buffer_new(count * size * channels, &data);
    if (!spf_audio_read(reader->audio, reader->first + first, count, data, error)) {
        g_prefix_error(error,
                       "'%s': ", spf_list_entry(spf_source_list(source), item->number)->location);
        return NULL;
    }
    if (reader->channel >= 0) {
        for (gint64 i = 0; i < count; i++)
            memmove((char *)data + i * size, (char *)data + (i * channels + reader->channel) * size,
                    size);
        gst_buffer_set_size(buffer, (gssize)(count * size));
    }
    return g_steal_pointer(&buffer);
}

static void free_reader(SpfSource *source, SpfItem *item)
{
    g_autofree Reader *reader = g_steal_pointer(&item->reader);
    const SpfSegment *segment = segment_of(source, item->number);
    g_clear_pointer(&reader->audio, spf_audio_free);
    if (segment)
        spf_recordings_release(SPF_CORPUS_SRC(source)->recordings, segment->recording);
}

static gboolean open_reader(SpfSource *source, SpfItem *item, GError **error)
{
    static const SpfSampleFormat formats[] = {[SPF_AUDIO_S16] = SPF_S16,
                                              [SPF_AUDIO_S24] = SPF_S24,
                                              [SPF_AUDIO_S32] = SPF_S32,
                                              [SPF_AUDIO_F32] = SPF_F32};
    const char *location = spf_list_entry(spf_source_list(source), item->number)->location;
    const SpfSegment *segment = segment_of(source, item->number);
    SpfAudio *audio = segment ? spf_recordings_open(SPF_CORPUS_SRC(source)->recordings,
                                                    segment->recording, location, error)
                              : spf_audio_open(location, spf_source_access(source),
                                               spf_decode_with_gstreamer, error);
    item->reader = g_memdup2(&(Reader){audio, 0, -1}, sizeof(Reader));
    if (!audio)
        return FALSE;
    item->format = spf_audio_format(formats[audio->format], audio->channels, audio->rate);
    item->length = audio->frames;
    return (!segment || cut(spf_source_settings(source), segment, item, error)) &&
           spf_source_admits(source, item, error);
}

static void load(SpfSource *source, SpfItem *item)
{
    if (open_reader(source, item, &item->error) && !item->shape_only) {
        const SpfAudio *audio = ((Reader *)item->reader)->audio;
        if (item->length > MAX_WHOLE_BYTES / (spf_audio_sample_size(audio) * audio->channels))
            return;
        item->buffer = read_frames(source, item, 0, item->length, &item->error);
    }
    free_reader(source, item);
}

static void spf_corpus_src_init(GstCorpusSrc *self)
{
}

static void spf_corpus_src_class_init(GstCorpusSrcClass *class)
{
    static const SpfOptionSet set = {sizeof(Settings), {options, spf_source_options}};
    SpfSourceClass *source_class = SPF_SOURCE_CLASS(class);
    source_class->start = start;
    source_class->stop = stop;
    source_class->expect = expect;
    source_class->load = load;
    source_class->read = read_frames;
    source_class->free_reader = free_reader;
    spf_options_install(class, &set);
    spf_add_pad_template(class, GST_PAD_SRC, SPF_AUDIO_CAPS("{ S16LE, F32LE, S24LE, S32LE }"));
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(class), "Corpus source",
                                          "Source/File/Audio",
                                          "Reads a speech corpus as utterances", SPF_AUTHORS);
}
