/* The format of audio or features, as caps and as a struct. */
#pragma once

#include "gst/formats/limits.h"
#include "kernels/pcm.h"

#include <gst/gst.h>

#define SPF_FEATURES_TYPE "application/x-speech-features"
#define SPF_DEVICE_FEATURE "memory:SpeechCuda"

/* Those that the kernels read. */
#define SPF_SAMPLE_FORMATS "{ S16LE, F32LE, S24LE, S24_32LE, S32LE }"
#define SPF_AUDIO_RANGES                                                                           \
    "rate = (int) [ 1, " G_STRINGIFY(SPF_MAX_RATE) " ], "                                          \
                                                   "channels = (int) [ 1, " G_STRINGIFY(           \
                                                       SPF_MAX_CHANNELS) " ]"
#define SPF_AUDIO_FIELDS(formats)                                                                  \
    ", format = (string) " formats ", layout = (string) interleaved, " SPF_AUDIO_RANGES
#define SPF_FEATURE_FIELDS                                                                         \
    ", format = (string) F32LE, dim = (int) [ 1, 65536 ], "                                        \
    "framerate = (fraction) [ 1/2147483647, MAX ]"
#define SPF_AUDIO_CAPS(formats) "audio/x-raw" SPF_AUDIO_FIELDS(formats)
#define SPF_FEATURE_CAPS SPF_FEATURES_TYPE SPF_FEATURE_FIELDS
#define SPF_ANYWHERE(type, fields) type fields "; " type "(" SPF_DEVICE_FEATURE ")" fields

typedef enum {
    SPF_AUDIO,
    SPF_FEATURES,
} SpfMedia;

/* A unit is a sample frame or a feature row. All zeros is "not known yet". */
typedef struct {
    int dim; /* 0 for audio */
    SpfPcm pcm;
    int rate_n, rate_d; /* units a second */
    char kind[32];      /* of features; may be empty */
} SpfFormat;

SpfFormat spf_audio_format(SpfSampleFormat sample_format, int channels, int rate);
/* Reduces the rate to its lowest terms. */
SpfFormat spf_feature_format(int dim, gint64 rate_n, gint64 rate_d, const char *kind);

/* "audio" or "features". */
const char *spf_media_name(SpfMedia media);
SpfMedia spf_format_media(const SpfFormat *format);
/* The columns of features, or the channels of audio. */
int spf_format_width(const SpfFormat *format);

/* FALSE unless every field that matters is there and fixed. */
gboolean spf_format_from_structure(SpfFormat *format, const GstStructure *structure);
GstCaps *spf_format_to_caps(const SpfFormat *format, gboolean on_device);
gboolean spf_format_equal(const SpfFormat *a, const SpfFormat *b);

gsize spf_format_unit_size(const SpfFormat *format);
GstClockTime spf_format_time(const SpfFormat *format, gint64 units);
/* How many units begin before this time. A few nanoseconds of rounding do not count. */
gint64 spf_format_units_before(const SpfFormat *format, GstClockTime time);
double spf_format_seconds(const SpfFormat *format, gint64 units);

/* Gives a buffer its times and offsets, from counts, so that rounding never adds up. `origin` is
 * the time of unit 0. */
void spf_format_stamp(const SpfFormat *format, GstBuffer *buffer, GstClockTime origin,
                      gint64 first);

gboolean spf_format_check_channel(const SpfFormat *audio, int channel, GError **error);
