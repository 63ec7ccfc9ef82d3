/* Turns the packets of one stream into the job's frames or, if it only measures, into their count.
 */
#pragma once

#include "gst/corpus/libav/opus.h"

#include <libavcodec/vorbis_parser.h>
#include <libavformat/avformat.h>

typedef struct {
    SpfLibavJob *job;
    const AVStream *stream;
    SpfOpus *opus; /* or else: */
    AVCodecContext *context;
    AVFrame *frame;

    /* For measuring. Only the first packets are decoded, because a header can be wrong about the
     * rate and the channels. */
    int frame_size; /* of the first frame; 0 until there is one */
    gint64 delay;
    AVVorbisParseContext *vorbis;
    gboolean cannot_count; /* the packets of this codec do not tell their length */
} SpfCodec;

/* Release it even on failure. */
gboolean spf_codec_open(SpfCodec *codec, SpfLibavJob *job, const AVStream *stream);
void spf_codec_clear(SpfCodec *codec);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpfCodec, spf_codec_clear)

/* Takes a packet, or NULL after the last. Returns 0, AVERROR_EXIT if the job has ended, or another
 * AVERROR for a damaged packet. */
int spf_codec_feed(SpfCodec *codec, const AVPacket *packet);

/* The format in which samples of this kind are handed over. */
SpfSampleFormat spf_codec_format(enum AVSampleFormat format);
