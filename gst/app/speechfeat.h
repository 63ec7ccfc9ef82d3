/* speechfeat in your own program. docs/embedding.md has examples.
 *
 * Errors are GErrors in GStreamer's domains. The library prints nothing and never exits.
 *
 * Ownership: what a function called _new, _open, _run, _push or _next returns is yours, and you end
 * it with the _free, _close or _release of its type, which accept NULL. What a function called _get
 * returns belongs to the object it came from. No function takes over its arguments, and objects may
 * be freed in any order: each keeps alive what it needs of the others.
 *
 * Lists of options end with NULL, and may be NULL. Each is "NAME=VALUE", where the value is taken
 * as it stands, without any quoting. */
#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

#define SPEECHFEAT_API __attribute__((visibility("default")))

SPEECHFEAT_API const char *speechfeat_version(void);

/* Initialises GStreamer if need be, and makes the elements available without GST_PLUGIN_PATH. It
 * may be called any number of times, from any thread, and also where the plugin is installed. */
SPEECHFEAT_API gboolean speechfeat_init(GError **error);
/* Registers the elements with a plugin of your own. speechfeat_init() does it with none. */
SPEECHFEAT_API gboolean speechfeat_register(GstPlugin *plugin);

/*
 * Buffers, for those who use the elements in a pipeline.
 */

/* Reads the number of columns and the frames a second from caps; either may be NULL. FALSE for
 * anything but fixed feature caps. */
SPEECHFEAT_API gboolean speechfeat_caps_parse(const GstCaps *caps, int *dim, double *frame_rate);

/* The utterance that a buffer belongs to. Both are NULL for input that has no key. An utterance
 * without a speaker is its own. */
SPEECHFEAT_API const char *speechfeat_buffer_get_key(GstBuffer *buffer);
SPEECHFEAT_API const char *speechfeat_buffer_get_speaker(GstBuffer *buffer);
/* Anything else that is known of the utterance, such as "text" or "skipped"; or NULL. */
SPEECHFEAT_API const GValue *speechfeat_buffer_get_attribute(GstBuffer *buffer, const char *name);
/* What the augmenters drew, or 1. A time t of the original lies at t / (tempo speed). Any may be
 * NULL. */
SPEECHFEAT_API void speechfeat_buffer_get_factors(GstBuffer *buffer, double *tempo, double *speed,
                                                  double *gain);
/* Whether the buffer is known to be the last of its utterance. A new key or EOS also ends one. */
SPEECHFEAT_API gboolean speechfeat_buffer_ends_utterance(GstBuffer *buffer);

/* Marks a writable buffer for an appsrc as a part of an utterance, or with `ends` as its last part
 * or all of it. `speaker` may be NULL. `epoch` changes the random draws. */
SPEECHFEAT_API void speechfeat_buffer_set_utterance(GstBuffer *buffer, const char *key,
                                                    const char *speaker, gint64 epoch,
                                                    gboolean ends);

/*
 * A block is some rows of one utterance: features, or audio as floats from -1 to 1 with a column
 * for each channel. It stays valid until it is released, whatever became of its source.
 */
typedef struct SpeechfeatBlock SpeechfeatBlock;

/* `rows` times `dim` floats, row after row. */
SPEECHFEAT_API const float *speechfeat_block_get_data(const SpeechfeatBlock *block, gint64 *rows,
                                                      int *dim);
/* Rows a second. */
SPEECHFEAT_API double speechfeat_block_get_frame_rate(const SpeechfeatBlock *block);
/* Of its first row, in seconds of the stream; NAN if it has none. */
SPEECHFEAT_API double speechfeat_block_get_time(const SpeechfeatBlock *block);
/* The names of all that is known of its utterance, from index 0 on, and then NULL. */
SPEECHFEAT_API const char *speechfeat_block_get_field_name(const SpeechfeatBlock *block, int index);
/* One of those, such as "key" or "recording"; NULL unless it is text. */
SPEECHFEAT_API const char *speechfeat_block_get_text(const SpeechfeatBlock *block,
                                                     const char *name);
/* One of those, such as "start" or "end"; NAN unless it is a number or a boolean. */
SPEECHFEAT_API double speechfeat_block_get_number(const SpeechfeatBlock *block, const char *name);
/* For its times, and for the speechfeat_buffer functions. */
SPEECHFEAT_API GstBuffer *speechfeat_block_get_buffer(const SpeechfeatBlock *block);
/* The warnings of the call that made it, from index 0 on, and then NULL. */
SPEECHFEAT_API const char *speechfeat_block_get_warning(const SpeechfeatBlock *block, int index);
/* From any thread. */
SPEECHFEAT_API void speechfeat_block_release(SpeechfeatBlock *block);

/*
 * A line is elements in a row, without a source or a sink, that is called like a function. It gives
 * the bytes that a pipeline gives for the same key and epoch. Any number of threads may use one at
 * once, and on the CPU so may a forked child.
 */
typedef struct SpeechfeatLine SpeechfeatLine;

typedef enum {
    SPEECHFEAT_MEDIA_ANY = 0,
    SPEECHFEAT_MEDIA_AUDIO = 1,
    SPEECHFEAT_MEDIA_FEATURES = 2,
} SpeechfeatMedia;

/* `description` is as for gst-launch-1.0, such as "fbank num-mel-bins=80 ! deltas"; an empty one
 * only decodes. An option "ELEMENT.NAME=VALUE" sets a property of the elements with that name or of
 * that kind. "NAME=VALUE" is a default for every element of ours that has such a property. Files
 * that the properties name are read now. It calls speechfeat_init(). */
SPEECHFEAT_API SpeechfeatLine *speechfeat_line_new(const char *description,
                                                   const char *const *options, GError **error);
SPEECHFEAT_API void speechfeat_line_free(SpeechfeatLine *line);

/* What our first element takes, and what our last one gives; ANY if the line has none of ours. */
SPEECHFEAT_API SpeechfeatMedia speechfeat_line_get_input(const SpeechfeatLine *line);
SPEECHFEAT_API SpeechfeatMedia speechfeat_line_get_output(const SpeechfeatLine *line);
/* The first element of another project that may change the data, or NULL. Such a line runs in a
 * real pipeline. It takes no stream, and its lengths cannot be predicted. */
SPEECHFEAT_API const char *speechfeat_line_get_foreign(const SpeechfeatLine *line);
/* An element whose lengths cannot be predicted, or NULL: that one, or select-voiced. */
SPEECHFEAT_API const char *speechfeat_line_get_unpredictable(const SpeechfeatLine *line);
/* What makes an utterance's output depend on others, such as "cmvn mode=speaker", and how to avoid
 * that; or NULL. Only a loader runs such a line. */
SPEECHFEAT_API const char *speechfeat_line_get_dependence(const SpeechfeatLine *line);
SPEECHFEAT_API const char *speechfeat_line_get_remedy(const SpeechfeatLine *line);
/* How many utterances expand=true makes of each, or 1; and what goes before the key and the speaker
 * of each, which may be "". Only a survey and a numbered loader take a line with several. */
SPEECHFEAT_API int speechfeat_line_get_variants(const SpeechfeatLine *line);
SPEECHFEAT_API const char *speechfeat_line_get_prefix(const SpeechfeatLine *line, int variant);
/* A value to pad its output with: what a filter bank gives for digital silence, and 0 for audio,
 * cepstra and normalised features. */
SPEECHFEAT_API float speechfeat_line_get_silence(const SpeechfeatLine *line);
/* The rows a second that it gives, or 0 if that depends on its input. */
SPEECHFEAT_API double speechfeat_line_get_frame_rate(const SpeechfeatLine *line);

/*
 * A catalogue lists the utterances of a corpus, as entries from 0 on. Any number of threads may use
 * one at once.
 */
typedef struct SpeechfeatCatalogue SpeechfeatCatalogue;

/* Reads the lists at a location that corpussrc takes, or for FEATURES one that arkreader takes. The
 * options are that element's, such as "format=nemo" or "text=FILE", without those that choose an
 * order or a part. It calls speechfeat_init(). */
SPEECHFEAT_API SpeechfeatCatalogue *speechfeat_catalogue_open(const char *location,
                                                              SpeechfeatMedia media,
                                                              const char *const *options,
                                                              GError **error);
SPEECHFEAT_API void speechfeat_catalogue_free(SpeechfeatCatalogue *catalogue);
SPEECHFEAT_API gint64 speechfeat_catalogue_get_count(const SpeechfeatCatalogue *catalogue);
SPEECHFEAT_API const char *speechfeat_catalogue_get_key(const SpeechfeatCatalogue *catalogue,
                                                        gint64 entry);
/* The entry with this key, or -1. */
SPEECHFEAT_API gint64 speechfeat_catalogue_find(const SpeechfeatCatalogue *catalogue,
                                                const char *key);
/* What it was read as, such as "lhotse"; NULL for features. */
SPEECHFEAT_API const char *speechfeat_catalogue_get_format(const SpeechfeatCatalogue *catalogue);
/* The fields that any entry has, from index 0 on, and then NULL. */
SPEECHFEAT_API const char *speechfeat_catalogue_get_field_name(const SpeechfeatCatalogue *catalogue,
                                                               int index);
/* Such as "speaker" or "text"; NULL if the entry has none. */
SPEECHFEAT_API const char *speechfeat_catalogue_get_field(const SpeechfeatCatalogue *catalogue,
                                                          gint64 entry, const char *name);
/* Copies a field of `count` entries, or their keys if `name` is NULL, each with its NUL. Without
 * `entries` they are the first ones. Returns the bytes that this takes, and writes at most `size`.
 * An entry without the field gives SPEECHFEAT_NO_TEXT, which no key or field can be. */
#define SPEECHFEAT_NO_TEXT "\xff"
SPEECHFEAT_API gsize speechfeat_catalogue_copy_texts(const SpeechfeatCatalogue *catalogue,
                                                     const char *name, const gint64 *entries,
                                                     gint64 count, char *texts, gsize size);
/* Fills in the seconds that the lists state for each entry, or 0. */
SPEECHFEAT_API void speechfeat_catalogue_copy_durations(const SpeechfeatCatalogue *catalogue,
                                                        double *seconds);
/* What the user should know about its lists, from index 0 on, and then NULL. */
SPEECHFEAT_API const char *speechfeat_catalogue_get_warning(const SpeechfeatCatalogue *catalogue,
                                                            int index);
/* Fills in all the entries, in the order that order=shuffle gives. */
SPEECHFEAT_API void speechfeat_catalogue_shuffle(const SpeechfeatCatalogue *catalogue, gint64 seed,
                                                 gint64 epoch, gint64 *entries);

/* Fills in a byte for each entry: 1 if it has this field, else 0. */
SPEECHFEAT_API void speechfeat_catalogue_mark_field(const SpeechfeatCatalogue *catalogue,
                                                    const char *name, guint8 *marks);
/* The same entries, without a copy, and with other options for reading them, such as on-error or
 * max-duration. */
SPEECHFEAT_API SpeechfeatCatalogue *speechfeat_catalogue_new_view(SpeechfeatCatalogue *catalogue,
                                                                  const char *const *options,
                                                                  GError **error);

/*
 * An input says where one utterance is. Nothing is read or checked until it is run. It does not
 * copy your memory, which must stay as it is while a call uses the input, and is never written to.
 */
typedef struct SpeechfeatInput SpeechfeatInput;

/* Little-endian and interleaved. S24 takes three bytes, and F32 runs from -1 to 1. */
typedef enum {
    SPEECHFEAT_S16 = 0,
    SPEECHFEAT_S24 = 1,
    SPEECHFEAT_S32 = 2,
    SPEECHFEAT_F32 = 3,
} SpeechfeatSampleFormat;

/* A frame is one sample of each channel. */
SPEECHFEAT_API SpeechfeatInput *speechfeat_input_new_samples(const void *samples, gint64 frames,
                                                             SpeechfeatSampleFormat format,
                                                             int channels, int rate);
/* For a line that takes features. They count as 100 rows a second. */
SPEECHFEAT_API SpeechfeatInput *speechfeat_input_new_features(const float *values, gint64 rows,
                                                              int dim);
/* An audio file in any format that corpussrc reads, and the bytes of one. A path is never a
 * command. */
SPEECHFEAT_API SpeechfeatInput *speechfeat_input_new_file(const char *path);
SPEECHFEAT_API SpeechfeatInput *speechfeat_input_new_encoded(const void *bytes, gsize size);
/* It has the entry's key, speaker and text. */
SPEECHFEAT_API SpeechfeatInput *speechfeat_input_new_entry(SpeechfeatCatalogue *catalogue,
                                                           gint64 entry);
/* Every random draw follows from the key and the epoch, so without them each call draws the same.
 * The speaker finds stored statistics and warp factors. A name of NULL stays as it is. */
SPEECHFEAT_API void speechfeat_input_set_utterance(SpeechfeatInput *input, const char *key,
                                                   const char *speaker, gint64 epoch);
SPEECHFEAT_API void speechfeat_input_free(SpeechfeatInput *input);

/* Takes one input through the line, on this thread. One that is too short for a frame, or that a
 * limit on durations leaves out, gives no rows, and its buffer has the attribute "skipped". */
SPEECHFEAT_API SpeechfeatBlock *speechfeat_line_run(SpeechfeatLine *line,
                                                    const SpeechfeatInput *input, GError **error);

/*
 * A builder makes a catalogue of your own records, or of entries of other catalogues. It copies
 * what it is given. One thread may use it at a time, and after an error it can only be freed.
 */
typedef struct SpeechfeatBuilder SpeechfeatBuilder;

/* `name` is for messages. The options are a catalogue's, without those that are about lists. */
SPEECHFEAT_API SpeechfeatBuilder *speechfeat_builder_new(const char *name, SpeechfeatMedia media,
                                                         const char *const *options,
                                                         GError **error);
/* Says that the next records come from this file. Messages name it, and count them from 1. */
SPEECHFEAT_API void speechfeat_builder_begin_list(SpeechfeatBuilder *builder, const char *name);
/* Each adds a record of audio: a file, or `size` bytes of one unless that is -1; the bytes of a
 * file; or samples. `fields` is a list like that of options, such as "text=good day". Among them,
 * "speaker" names the speaker, "duration" is believed for planning, and "start" and "end" choose a
 * segment. A bad or repeated key is an error, and any other fault follows on-error. */
SPEECHFEAT_API gboolean speechfeat_builder_add_file(SpeechfeatBuilder *builder, const char *key,
                                                    const char *path, gint64 offset, gint64 size,
                                                    const char *const *fields, GError **error);
SPEECHFEAT_API gboolean speechfeat_builder_add_encoded(SpeechfeatBuilder *builder, const char *key,
                                                       const void *bytes, gsize size,
                                                       const char *const *fields, GError **error);
SPEECHFEAT_API gboolean speechfeat_builder_add_samples(SpeechfeatBuilder *builder, const char *key,
                                                       const void *samples, gint64 frames,
                                                       SpeechfeatSampleFormat format, int channels,
                                                       int rate, const char *const *fields,
                                                       GError **error);
/* Adds a record that you have found to be bad, so that it follows on-error too. */
SPEECHFEAT_API gboolean speechfeat_builder_add_fault(SpeechfeatBuilder *builder, const char *key,
                                                     const char *reason, GError **error);
/* Adds `count` entries of a catalogue, or without `entries` its first ones. The prefixes, which may
 * be "", go before their keys and their speakers. */
SPEECHFEAT_API gboolean speechfeat_builder_add_entries(SpeechfeatBuilder *builder,
                                                       SpeechfeatCatalogue *catalogue,
                                                       const gint64 *entries, gint64 count,
                                                       const char *key_prefix,
                                                       const char *speaker_prefix, GError **error);
/* The catalogue, which is yours. The builder takes nothing more. */
SPEECHFEAT_API SpeechfeatCatalogue *speechfeat_builder_finish(SpeechfeatBuilder *builder,
                                                              GError **error);
SPEECHFEAT_API void speechfeat_builder_free(SpeechfeatBuilder *builder);

/*
 * A stream takes one utterance through a line in pieces. Any cutting gives the same rows. One
 * thread may use it at a time. If its line waits for the end, a forked child must make its own.
 */
typedef struct SpeechfeatStream SpeechfeatStream;

/* `like` is an input of samples or features. It gives the format, key, speaker and epoch, and its
 * data is not used. With `live`, a line that would hold everything until the end is refused. */
SPEECHFEAT_API SpeechfeatStream *speechfeat_stream_new(SpeechfeatLine *line,
                                                       const SpeechfeatInput *like, gboolean live,
                                                       GError **error);
/* Takes `count` more frames or rows, which may be 0, and returns the rows that they complete. After
 * `ends` or an error, the stream takes nothing more. */
SPEECHFEAT_API SpeechfeatBlock *speechfeat_stream_push(SpeechfeatStream *stream, const void *data,
                                                       gint64 count, gboolean ends, GError **error);
SPEECHFEAT_API void speechfeat_stream_free(SpeechfeatStream *stream);

/*
 * Streams are many live streams on one line, which are computed together. Each gives the rows that
 * it would give alone. One thread may use them at a time.
 */
typedef struct SpeechfeatStreams SpeechfeatStreams;

#define SPEECHFEAT_MAX_STREAMS (1 << 20)

SPEECHFEAT_API SpeechfeatStreams *speechfeat_streams_new(SpeechfeatLine *line);
/* Begins a stream, in place of any that has this number. Choose low numbers, from 0 on. `like` is
 * as for speechfeat_stream_new(), and each stream may have another format. An error changes
 * nothing. */
SPEECHFEAT_API gboolean speechfeat_streams_join(SpeechfeatStreams *streams, gint64 number,
                                                const SpeechfeatInput *like, GError **error);
/* Forgets a stream, with any rows that still wait for more input. */
SPEECHFEAT_API void speechfeat_streams_leave(SpeechfeatStreams *streams, gint64 number);
/* Each array has `count` entries. Stream numbers[i], or without `numbers` stream i, gets lengths[i]
 * more frames or rows from data[i]. A length may be 0, even for a number that no stream has. Where
 * there are `ends` and ends[i] is set, the stream then gives its last rows and begins again.
 *
 * The block has the rows of each entry in turn, and rows[i] is set to how many. A wrong argument is
 * an error that changes nothing. After any other error, the streams can only be freed. */
SPEECHFEAT_API SpeechfeatBlock *speechfeat_streams_push(SpeechfeatStreams *streams, gint64 count,
                                                        const gint64 *numbers,
                                                        const void *const *data,
                                                        const gint64 *lengths, const guint8 *ends,
                                                        gint64 *rows, GError **error);
SPEECHFEAT_API void speechfeat_streams_free(SpeechfeatStreams *streams);

/*
 * A batch is utterances side by side, padded to the longest. It stays valid until it is freed.
 */
typedef struct SpeechfeatBatch SpeechfeatBatch;

/* Takes one or more inputs through the line, on as many threads as its first element's `threads`
 * says. Each gets a place in the batch, even if it has no rows. A fault of any is an error. */
SPEECHFEAT_API SpeechfeatBatch *speechfeat_line_run_batch(SpeechfeatLine *line,
                                                          SpeechfeatInput *const *inputs,
                                                          gint64 count, float pad_value,
                                                          GError **error);
/* Fills in three sizes: utterances, rows and columns. NULL if there are no values. The batch of a
 * loader with a device is in that card's memory. */
SPEECHFEAT_API const float *speechfeat_batch_get_data(const SpeechfeatBatch *batch, gint64 *shape);
/* The rows of each input or key, and for one that has none, the reason or NULL. */
SPEECHFEAT_API const gint64 *speechfeat_batch_get_lengths(const SpeechfeatBatch *batch,
                                                          gint64 *count);
SPEECHFEAT_API const char *speechfeat_batch_get_skipped(const SpeechfeatBatch *batch, gint64 index);
/* The same lengths without the padding that the line has added, as pad-duration does. */
SPEECHFEAT_API const gint64 *speechfeat_batch_get_true_lengths(const SpeechfeatBatch *batch);
/* As for a block. */
SPEECHFEAT_API double speechfeat_batch_get_frame_rate(const SpeechfeatBatch *batch);
SPEECHFEAT_API const char *speechfeat_batch_get_warning(const SpeechfeatBatch *batch, int index);
SPEECHFEAT_API gboolean speechfeat_batch_copy_to_host(const SpeechfeatBatch *batch, float *values,
                                                      GError **error);
/* A DLManagedTensor that shares the values until its deleter is called; NULL if there are none. On
 * a card, the memory then rests until every stream has done its work so far, so `stream` is
 * ignored. */
SPEECHFEAT_API gpointer speechfeat_batch_to_dlpack(const SpeechfeatBatch *batch, gintptr stream);
/* For a binding to Python: the destructor of a PyCapsule called "dltensor" with such a tensor. A
 * capsule may be destroyed while an exception is pending, when no Python code may run. */
SPEECHFEAT_API void speechfeat_dlpack_capsule_free(gpointer capsule);
SPEECHFEAT_API void speechfeat_batch_free(SpeechfeatBatch *batch);

/*
 * A planned batch has its shape and its lengths, but no values. You have those computed on a card,
 * on a stream and into memory of your own, and nothing waits for the card. Its draws are the CPU's.
 * The line's `backend` and `device` do not matter, but it must not have pitch, voice activity or
 * another project's element. One thread may use such a batch at a time. docs/embedding.md has an
 * example.
 */

/* As speechfeat_line_run_batch(), for the card with this number. Samples or features may be in its
 * memory, and are then read by the work that you enqueue. Any other input is read now. */
SPEECHFEAT_API SpeechfeatBatch *speechfeat_line_plan_batch(SpeechfeatLine *line,
                                                           SpeechfeatInput *const *inputs,
                                                           gint64 count, int device,
                                                           float pad_value, GError **error);
/* The same for the items of a DLTensor, on its card: [B, T] or [B, T, channels] of int16, int32 or
 * float32 at this rate, or [B, T, dim] of float32 for a line that takes features. The first
 * dimension may have any stride, and the others are compact. `lengths` is B numbers on the host, or
 * NULL if all are T. `keys` and `speakers` are NULL, or B texts as
 * speechfeat_catalogue_copy_texts() gives them. An item without a key has the epoch plus its index,
 * so that each draws differently. */
SPEECHFEAT_API SpeechfeatBatch *
speechfeat_line_plan_tensor(SpeechfeatLine *line, const void *dltensor, const gint64 *lengths,
                            int rate, const char *keys, const char *speakers, gint64 epoch,
                            float pad_value, GError **error);
/* The bytes of device memory that its work needs; 0 for a batch that is not a planned one. */
SPEECHFEAT_API gsize speechfeat_batch_get_workspace_size(const SpeechfeatBatch *batch);
/* Gives its work to a cudaStream_t of that card's primary context, once. `values` has the batch's
 * shape, and each of the two lengths is NULL or has a number for each of its utterances. These, the
 * workspace and the inputs are device memory that stays yours: only later work on that stream may
 * change or reuse it until the batch is done. The batch itself may be freed at once. It is an error
 * if a CUDA graph is being captured on the stream, and the capture stays valid. */
SPEECHFEAT_API gboolean speechfeat_batch_enqueue(SpeechfeatBatch *batch, float *values,
                                                 gint64 *lengths, gint64 *true_lengths,
                                                 gpointer workspace, gintptr stream,
                                                 GError **error);
/* Whether the card has done that work; with `wait`, it waits for it. The batch then has further
 * warnings for what the card has met, such as NaN, and has given back its pinned memory. */
SPEECHFEAT_API gboolean speechfeat_batch_poll(SpeechfeatBatch *batch, gboolean wait,
                                              GError **error);

/*
 * A survey learns the durations of a catalogue once, and then tells what lengths a line will give
 * in any epoch. It believes those that the lists state. The others it reads from the headers, and
 * caches. Faults follow the catalogue's on-error. One thread may use it at a time.
 */
typedef struct SpeechfeatSurvey SpeechfeatSurvey;

SPEECHFEAT_API SpeechfeatSurvey *speechfeat_survey_new(SpeechfeatCatalogue *catalogue);
/* Before the reading: makes it read every header, whatever the lists and the cache say. */
SPEECHFEAT_API void speechfeat_survey_set_exact(SpeechfeatSurvey *survey, gboolean exact);
/* Call it once, first. It fills in each entry's seconds, or 0 where that is skipped, unless
 * `seconds` is NULL. */
SPEECHFEAT_API gboolean speechfeat_survey_read(SpeechfeatSurvey *survey, double *seconds,
                                               GError **error);
/* From any thread: the headers that have been read. `total`, which may be NULL, is set to those
 * that have to be, or to 0 until that is known. */
SPEECHFEAT_API gint64 speechfeat_survey_get_progress(const SpeechfeatSurvey *survey, gint64 *total);
/* How many durations the reading has believed. If any, a predicted length may prove wrong. */
SPEECHFEAT_API gint64 speechfeat_survey_get_stated_count(const SpeechfeatSurvey *survey);
/* Fills in the rows that each entry will have, or 0 where it will be skipped. */
SPEECHFEAT_API gboolean speechfeat_survey_predict(SpeechfeatSurvey *survey, SpeechfeatLine *line,
                                                  gint64 epoch, gint64 *lengths, GError **error);
/* The same for one of the variants of a line that has several. */
SPEECHFEAT_API gboolean speechfeat_survey_predict_variant(SpeechfeatSurvey *survey,
                                                          SpeechfeatLine *line, gint64 epoch,
                                                          int variant, gint64 *lengths,
                                                          GError **error);
/* Why the reading or the last prediction has skipped an entry, or NULL. */
SPEECHFEAT_API const char *speechfeat_survey_get_skipped(const SpeechfeatSurvey *survey,
                                                         gint64 entry);
/* From any thread: makes the running call and every later one fail. */
SPEECHFEAT_API void speechfeat_survey_cancel(SpeechfeatSurvey *survey);
SPEECHFEAT_API void speechfeat_survey_free(SpeechfeatSurvey *survey);

/*
 * A loader computes planned batches of a catalogue on its own threads, ahead of their use. Faults
 * follow the catalogue's on-error, and a key without rows gets no place in its batch. A forked
 * child must make its own.
 */
typedef struct SpeechfeatLoader SpeechfeatLoader;

/* `keys` ends with NULL. Each of the `count` sizes takes that many of them into a batch. A size of
 * -N computes N, and gives a batch with only their lengths. The options are epoch; prefetch, the
 * batches that wait ready (2); device, the number of a card to hold the batches;
 * max-device-memory; max-frames, the most rows of a padded batch; and max-length, the most of an
 * utterance. An utterance that breaks one of those two limits loses its end if that takes at most
 * max-cut seconds (0). Otherwise it is an error, or with skip-overlong=true it is skipped.
 *
 * With a device and plan=true, it only decodes, and gives planned batches for that card. It
 * computes them as usual if the line cannot be planned, depends on other utterances, or has an
 * element that is to compute elsewhere. */
SPEECHFEAT_API SpeechfeatLoader *speechfeat_loader_new(SpeechfeatLine *line,
                                                       SpeechfeatCatalogue *catalogue,
                                                       const char *const *keys, const gint64 *sizes,
                                                       gint64 count, float pad_value,
                                                       const char *const *options, GError **error);
/* The same with numbers in the place of keys: an entry times the line's variants, plus a variant.
 */
SPEECHFEAT_API SpeechfeatLoader *
speechfeat_loader_new_numbered(SpeechfeatLine *line, SpeechfeatCatalogue *catalogue,
                               const gint64 *numbers, gint64 number_count, const gint64 *sizes,
                               gint64 count, float pad_value, const char *const *options,
                               GError **error);
/* Waits for the next batch, for at most `timeout` microseconds unless that is -1. NULL when the
 * time is up, after `count` batches, or with `error` set. For batches on a card, do not call it
 * while a CUDA graph is being captured there. */
SPEECHFEAT_API SpeechfeatBatch *speechfeat_loader_next(SpeechfeatLoader *loader, gint64 timeout,
                                                       GError **error);
/* Stops its threads, wherever they are. */
SPEECHFEAT_API void speechfeat_loader_free(SpeechfeatLoader *loader);

/*
 * An archive gives the matrices of a Kaldi archive or scp file in turn, also from a pipe. One
 * thread may use it at a time.
 */
typedef struct SpeechfeatArchive SpeechfeatArchive;

SPEECHFEAT_API SpeechfeatArchive *speechfeat_archive_open(const char *location, gboolean doubles,
                                                          gboolean allow_commands, GError **error);
/* Reads the next matrix and returns its key. Both belong to the archive, and last until the next
 * call. NULL at the end, or with `error` set. */
SPEECHFEAT_API const char *speechfeat_archive_next(SpeechfeatArchive *archive, GError **error);
/* Floats, or doubles if it was opened for them. A vector has `rows` values, and a `dim` of 0. */
SPEECHFEAT_API const void *speechfeat_archive_get_data(const SpeechfeatArchive *archive,
                                                       gint64 *rows, int *dim);
SPEECHFEAT_API void speechfeat_archive_free(SpeechfeatArchive *archive);

/*
 * A reader is a running pipeline that features are pulled from. A block from a corpus is a whole
 * utterance, unless that is very long. One thread may use it at a time.
 */
typedef struct SpeechfeatReader SpeechfeatReader;

/* Builds a launch line that ends in features and has no sink. It starts with the first call of
 * speechfeat_reader_next(), so properties can be set until then. */
SPEECHFEAT_API SpeechfeatReader *speechfeat_reader_open(const char *launch_line, GError **error);
/* The pipeline, which belongs to the reader. */
SPEECHFEAT_API GstElement *speechfeat_reader_get_pipeline(SpeechfeatReader *reader);
/* Waits for the next block. NULL at the end, or with `error` set after a failure, and the same from
 * then on. Another thread can end the wait by sending the pipeline an EOS event. */
SPEECHFEAT_API SpeechfeatBlock *speechfeat_reader_next(SpeechfeatReader *reader, GError **error);
/* Waits at most that long. TRUE if speechfeat_reader_next() would then return at once. */
SPEECHFEAT_API gboolean speechfeat_reader_wait(SpeechfeatReader *reader, double seconds);
/* Ends the input, and returns at once. The blocks that are under way still come. */
SPEECHFEAT_API void speechfeat_reader_finish(SpeechfeatReader *reader);
/* The oldest warning that has not been taken yet, such as of a skipped utterance, or NULL. Free it
 * with g_free(). The last 1000 are kept. */
SPEECHFEAT_API char *speechfeat_reader_take_warning(SpeechfeatReader *reader);
/* Stops the pipeline, wherever it is, and frees the reader, which may be NULL. */
SPEECHFEAT_API void speechfeat_reader_close(SpeechfeatReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatBlock, speechfeat_block_release)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatLine, speechfeat_line_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatInput, speechfeat_input_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatStream, speechfeat_stream_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatStreams, speechfeat_streams_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatBatch, speechfeat_batch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatCatalogue, speechfeat_catalogue_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatBuilder, speechfeat_builder_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatSurvey, speechfeat_survey_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatLoader, speechfeat_loader_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatArchive, speechfeat_archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeechfeatReader, speechfeat_reader_close)

G_END_DECLS
