/* A container that libavformat reads from a range of the job's bytes, and from nothing else. */
#pragma once

#include "gst/corpus/libav/container.h"
#include "gst/corpus/libav/job.h"

#include <libavformat/avformat.h>

/* Bytes that the demuxer is given in place of the file's. */
typedef struct {
    gint64 position;
    int size;
    guint8 bytes[8];
} SpfPatch;

typedef struct {
    SpfLibavJob *job;
    gint64 offset, size, position;
    gboolean read_past_end; /* the demuxer has wanted more than there is */
    SpfPatch patches[2];

    AVIOContext *io;
    const AVInputFormat *demuxer;
    const SpfContainer *container;
    AVFormatContext *context; /* once it is open */
} SpfInput;

/* Finds out which container the range holds, unless `demuxer` says so. Release it even on failure.
 */
gboolean spf_input_init(SpfInput *input, SpfLibavJob *job, gint64 offset, gint64 size,
                        const AVInputFormat *demuxer);
/* Reads the container's header. */
gboolean spf_input_open(SpfInput *input);
void spf_input_clear(SpfInput *input);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfInput, spf_input_clear)

/* Whether the demuxer is one of these, such as "wav,w64". */
gboolean spf_input_is(const SpfInput *input, const char *names);
/* Reads exactly these bytes of the range, without disturbing the demuxer. */
gboolean spf_input_peek(const SpfInput *input, void *data, gint64 size, gint64 position);
