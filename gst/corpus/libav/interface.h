/* The interface of the module that decodes with FFmpeg's libraries. They take long to load and have
 * another licence, so libspeechfeat does not link them, and opens this when it first needs it. */
#pragma once

#include "kernels/kernel.h"

#include <glib.h>

#define SPF_LIBAV_FILE "libspeechfeat-libav.so"
#define SPF_LIBAV_SYMBOL "spf_libav_module"

typedef struct {
    SpfSampleFormat format; /* S16, S32 or F32 */
    int channels, rate;
    gint64 frames;
    gboolean is_pcm; /* any part of it can be decoded alone */
} SpfLibavShape;

typedef enum {
    /* Reads headers, and where they do not tell the length, packets without decoding them. */
    SPF_LIBAV_MEASURE,
    /* Decodes everything; but PCM is only measured. */
    SPF_LIBAV_DECODE,
    /* Decodes `count` frames of PCM, from `first` on. */
    SPF_LIBAV_DECODE_PART,
} SpfLibavTask;

typedef struct {
    SpfLibavTask task;
    gint64 first, count;
    gboolean passes_damage; /* go on after a damaged place, instead of stopping there */

    gint64 size;
    gboolean is_open_ended, is_piped; /* as in SpfExtent */
    gboolean is_bare_wave;            /* a WAV file in which all after the header is audio */

    /* The module opens nothing: these are its only input and output. They return -1 and NULL to end
     * the job. `append` gives the room for the next interleaved frames, of the job's `shape`. */
    gssize (*read)(gpointer owner, void *data, gint64 size, gint64 position);
    void *(*append)(gpointer owner, int frames);
    gpointer owner;

    /* The results. Without a `failure`, the shape counts the frames that could be read. */
    SpfLibavShape shape;
    char failure[200]; /* why there is no audio at all, or "" */
    char damage[200];  /* the first thing that is wrong with it, or "" */
    gboolean is_out_of_memory;
} SpfLibavJob;

typedef struct {
    const char *version;
    /* The libraries have one log for the whole process. This keeps our jobs out of it. */
    void (*take_over_log)(void);
    /* Whether a container that is read begins like this. The input may be only its first part. */
    gboolean (*recognises)(SpfLibavJob *job);
    void (*run)(SpfLibavJob *job);
} SpfLibavModule;
