/* An MP3 file is only frames in a row, with tags around them, so files are joined with `cat` and
 * cut anywhere. libavformat hands all of it over as packets, and this tells what they are. */
#pragma once

#include "gst/corpus/libav/input.h"

typedef enum {
    SPF_MP3_FRAME,
    SPF_MP3_CUT_FRAME,
    SPF_MP3_END, /* a tag, padding, or the beginning of another file */
    SPF_MP3_JUNK,
} SpfMp3Packet;

/* For SPF_MP3_END, `next` is set to where more audio may begin in the input. */
SpfMp3Packet spf_mp3_examine(const SpfInput *input, const AVPacket *packet, gint64 *next);

/* What an encoder has stated in the frame before the first. All zeros if there is no such tag. */
typedef struct {
    gint64 frames;
    int frame_size, delay, padding; /* samples */
    gboolean is_unknown;            /* there is a tag, but of another encoder */
    gboolean has_true_size;         /* nothing was cut off the file, or joined to it */
} SpfMp3Tag;

SpfMp3Tag spf_mp3_read_tag(const SpfInput *input, const AVPacket *first);
gint64 spf_mp3_stated_length(const SpfMp3Tag *tag);
/* Marks the padding in packet `number`, which libavformat does only if little follows the audio. */
void spf_mp3_mark_padding(const SpfMp3Tag *tag, AVPacket *packet, gint64 number);

/* Most files are only whole frames and then tags. Cutting those apart here costs far less than in
 * libavformat. This gives the bytes of all the frames after the first, or NULL for another file. */
AVBufferRef *spf_mp3_load_plain(const SpfInput *input, const AVPacket *first);
/* The frame at `*offset` of those, and moves that on. Gives 0 or an AVERROR. */
int spf_mp3_next_plain(AVBufferRef *frames, gint64 *offset, AVPacket *packet);
