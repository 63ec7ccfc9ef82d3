#include "gst/corpus/libav/track.h"

#include "gst/corpus/libav/chunks.h"
#include "gst/corpus/libav/codec.h"
#include "gst/corpus/libav/mp3.h"
#include "gst/corpus/libav/pcm.h"

#include <libavcodec/ac3_parser.h>

/* By how much a duration that does not count samples may exceed the packets. */
#define DURATION_SLACK_SECONDS 0.1
/* More bytes than a container puts between two packets. */
#define MAX_FRAMING_BYTES 64
/* Packets of Vorbis vary in length, up to about this. */
#define LONG_PACKET_SECONDS 0.064
/* Some encoders of MP3 count the frame that holds their tag. */
#define MP3_SLACK_FRAMES 1.5
#define MP3_LONGEST_FRAME_SAMPLES 1152
/* A writer to a pipe may state the duration that about this many bytes would have. */
#define PLACEHOLDER_BYTES 0x7f000000

typedef struct {
    SpfInput *input;
    SpfLibavJob *job;
    const AVStream *stream; /* NULL until its first packet */
    SpfCodec codec;
    gboolean is_mp3, is_flac, is_matroska, is_size_checked;
    gint64 frames_before; /* of the job */
    gint64 packets;       /* of our track, so far */
    SpfMp3Tag mp3_tag;
    AVBufferRef *mp3_frames; /* or NULL where the demuxer gives them */
    gint64 mp3_offset;
    gint64 next;
    gboolean has_ended;

    /* A packet that cannot be decoded is damage, unless it turns out to lie after the audio. */
    int pending_error;
    double pending_seconds;

    double last_time;            /* at which a packet of any track has ended, in seconds */
    double own_time;             /* the same for our track */
    double own_start;            /* at which its first packet began */
    gint64 last_pts, last_step;  /* of our track; the step is 0 before there are two packets */
    gint64 last_start, last_end; /* the bytes of the latest packets that were stored together */
    gint64 flac_samples;         /* in the packets so far */
    gboolean skipped_bytes;      /* since the last packet of our track */
} Track;

static gint64 frames_of(const Track *self)
{
    return self->job->shape.frames - self->frames_before;
}

/* The samples that the header of a lossless file states, or 0. */
static gint64 stated_frames(const Track *self)
{
    const AVStream *stream = self->stream;
    if (stream->duration <= 0 || self->input->container->states != SPF_STATES_SAMPLES)
        return 0;
    return av_rescale_q(stream->duration, stream->time_base,
                        (AVRational){1, self->job->shape.rate});
}

static gboolean report_pending(Track *self)
{
    const int code = self->pending_error;
    self->pending_error = 0;
    if (code && self->stream && self->stream->codecpar->codec_id == AV_CODEC_ID_SHORTEN)
        return spf_job_damage(self->job,
                              "it is damaged, or a kind of shorten that libavcodec lacks, "
                              "for which list 'sph2pipe -f wav FILE |'");
    if (code == AVERROR_PATCHWELCOME && self->stream)
        return spf_job_damage(self->job, "at %.2f s it is a kind of %s that libavcodec lacks",
                              self->pending_seconds,
                              avcodec_get_name(self->stream->codecpar->codec_id));
    return !code ||
           spf_job_damage(self->job, SPF_CUT_SHORT " or damaged at %.2f s", self->pending_seconds);
}

static void note_error(Track *self, int code, double seconds)
{
    if (!self->pending_error)
        self->pending_seconds = seconds;
    self->pending_error = code;
}

static void note_place(Track *self, const AVPacket *packet)
{
    const AVStream *stream = self->input->context->streams[packet->stream_index];
    if (packet->pts != AV_NOPTS_VALUE) {
        const double end =
            ((double)packet->pts + (double)packet->duration) * av_q2d(stream->time_base);
        self->last_time = MAX(self->last_time, end);
        if (stream == self->stream && self->packets == 0)
            self->own_start = (double)packet->pts * av_q2d(stream->time_base);
        if (stream == self->stream)
            self->own_time = end;
    }
    if (packet->pos != self->last_start) {
        self->skipped_bytes |= packet->pos > self->last_end + MAX_FRAMING_BYTES;
        self->last_start = self->last_end = packet->pos;
    }
    self->last_end += packet->size;
    for (int i = 0; i < packet->side_data_elems; i++)
        self->last_end += (gint64)packet->side_data[i].size;
}

/* Demuxers pass over what they cannot parse, which shows as a jump of the times. A recording of a
 * call has such jumps too, but no bytes in them. */
static gboolean follows_on(Track *self, const AVPacket *packet)
{
    if (!(self->is_flac || self->is_matroska) || packet->pts == AV_NOPTS_VALUE)
        return TRUE;
    const gint64 step = packet->pts - self->last_pts, usual = self->last_step;
    gboolean jumps;
    if (self->is_flac) {
        /* Early encoders numbered blocks of varying size by their first sample without saying so,
         * and the demuxer multiplies that number by the block's size. */
        jumps = usual > 0 && step > usual && packet->pts != self->flac_samples * packet->duration;
        self->last_step = packet->duration;
        self->flac_samples += packet->duration;
    } else {
        jumps = usual > 0 && step > usual * 3 / 2 + 1 && self->skipped_bytes;
        if (self->stream->codecpar->codec_id == AV_CODEC_ID_VORBIS)
            jumps &= (double)step * av_q2d(self->stream->time_base) > LONG_PACKET_SECONDS;
        self->last_step = self->packets > 0 && step > 0 ? step : usual;
    }
    self->last_pts = packet->pts;
    self->skipped_bytes = FALSE;
    return !jumps || spf_job_damage(self->job, "it is damaged: audio is missing at %.2f s",
                                    spf_job_seconds(self->job));
}

static gboolean choose_stream(Track *self, const AVStream *stream)
{
    const AVFormatContext *context = self->input->context;
    for (int i = 0; i < stream->index; i++)
        if (context->streams[i]->codecpar->codec_type == AVMEDIA_TYPE_AUDIO &&
            !(context->ctx_flags & AVFMTCTX_NOHEADER))
            return TRUE;
    self->stream = stream;
    return spf_codec_open(&self->codec, self->job, stream);
}

static gboolean feed(Track *self, const AVPacket *packet)
{
    const int code = spf_codec_feed(&self->codec, packet);
    self->packets++;
    if (code == AVERROR_EXIT)
        return FALSE;
    if (code < 0)
        note_error(self, code, spf_job_seconds(self->job));
    return TRUE;
}

static gboolean take_mp3_packet(Track *self, AVPacket *packet)
{
    switch (spf_mp3_examine(self->input, packet, &self->next)) {
    case SPF_MP3_END:
        self->has_ended = TRUE;
        return TRUE;
    case SPF_MP3_JUNK:
        note_error(self, AVERROR_INVALIDDATA, spf_job_seconds(self->job));
        self->next = 0;
        return TRUE;
    case SPF_MP3_CUT_FRAME:
        /* After junk, what looks like the start of a frame is more of it. */
        return self->pending_error ||
               spf_job_damage(self->job, SPF_CUT_SHORT " within its last frame");
    default:
        break;
    }
    const SpfMp3Tag *tag = &self->mp3_tag;
    if (self->packets == 0)
        self->mp3_tag = spf_mp3_read_tag(self->input, packet);
    spf_mp3_mark_padding(tag, packet, self->packets);
    if (!report_pending(self) || !feed(self, packet))
        return FALSE;
    self->has_ended = self->job->is_open_ended && self->packets == tag->frames;
    if (self->job->task == SPF_LIBAV_MEASURE && tag->has_true_size) {
        self->job->shape.frames = self->frames_before + spf_mp3_stated_length(tag);
        return FALSE;
    }
    if (self->packets == 1 && !tag->is_unknown)
        self->mp3_frames = spf_mp3_load_plain(self->input, packet);
    return TRUE;
}

static gboolean is_cut(const Track *self, const AVPacket *packet)
{
    guint8 version;
    guint16 size;
    /* The decoder of AC-3 conceals it. */
    if (spf_input_is(self->input, "ac3,eac3") &&
        av_ac3_parse_header(packet->data, packet->size, &version, &size) == 0)
        return packet->size < size;
    return (packet->flags & AV_PKT_FLAG_CORRUPT) && !self->input->container->has_short_packet;
}

static gboolean take_packet(Track *self, AVPacket *packet)
{
    const AVStream *stream = self->input->context->streams[packet->stream_index];
    if (!self->stream && stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO &&
        !choose_stream(self, stream))
        return FALSE;
    note_place(self, packet);
    if (stream != self->stream || packet->size == 0)
        return TRUE;
    if (self->is_mp3)
        return take_mp3_packet(self, packet);

    if (is_cut(self, packet))
        return spf_job_damage(self->job, SPF_CUT_SHORT " or damaged at %.2f s",
                              spf_job_seconds(self->job));
    if (!report_pending(self) || !follows_on(self, packet) || !feed(self, packet))
        return FALSE;
    /* In an archive, the next entry follows. */
    self->has_ended = self->job->is_open_ended && stated_frames(self) > 0 &&
                      frames_of(self) >= stated_frames(self);
    return TRUE;
}

static gboolean index_passes_end(const Track *self)
{
    AVStream *stream = (AVStream *)self->stream;
    for (int i = avformat_index_get_entries_count(stream); i-- > 0;) {
        const AVIndexEntry *entry = avformat_index_get_entry(stream, i);
        if (entry->pos + entry->size > self->input->size)
            return TRUE;
    }
    return FALSE;
}

/* The seconds that the container states, or 0. */
static double stated_seconds(const Track *self)
{
    if (self->mp3_tag.frames)
        return (double)spf_mp3_stated_length(&self->mp3_tag) / self->job->shape.rate;
    if (self->stream->duration > 0)
        return (double)self->stream->duration * av_q2d(self->stream->time_base);
    return (double)MAX(self->input->context->duration, 0) / AV_TIME_BASE;
}

static gboolean ends_early(const Track *self)
{
    const double stated = stated_seconds(self);
    const double reached = MAX(self->last_time, (double)frames_of(self) / self->job->shape.rate);
    return self->input->read_past_end && stated > reached + DURATION_SLACK_SECONDS &&
           stated * (double)self->stream->codecpar->bit_rate / 8 < PLACEHOLDER_BYTES;
}

static gboolean is_shorter_than_stated(const Track *self)
{
    const SpfLibavShape *shape = &self->job->shape;
    if (self->job->is_piped || self->is_size_checked)
        return FALSE;
    switch (self->input->container->states) {
    case SPF_STATES_BYTES:
        return spf_chunks_need_duration(self->input) && ends_early(self);
    case SPF_STATES_SAMPLES:
        /* Some writers of SPHERE count the samples of all channels together. */
        return !self->codec.cannot_count && frames_of(self) < stated_frames(self) &&
               frames_of(self) * shape->channels != stated_frames(self);
    case SPF_STATES_INDEX:
        return index_passes_end(self);
    case SPF_STATES_FRAMES:
        return MAX(stated_seconds(self) * shape->rate / MP3_LONGEST_FRAME_SAMPLES,
                   (double)self->mp3_tag.frames) > (double)self->packets + MP3_SLACK_FRAMES;
    default:
        return ends_early(self);
    }
}

static gboolean finish(Track *self)
{
    SpfLibavJob *job = self->job;
    if (!self->stream)
        return TRUE;
    if (!feed(self, NULL))
        return FALSE;
    /* What follows the last frame of MP3, or all that a header states, is a tag or padding. */
    const gboolean has_trailer = self->is_mp3 ? frames_of(self) > 0 || self->frames_before > 0
                                              : frames_of(self) == stated_frames(self);
    if ((!has_trailer || job->shape.frames == 0) && !report_pending(self))
        return FALSE;
    if (job->shape.rate && is_shorter_than_stated(self))
        return spf_job_damage(job, SPF_CUT_SHORT ": it holds %.2f s, but its header states %.2f s",
                              (double)frames_of(self) / job->shape.rate, stated_seconds(self));
    if (self->codec.cannot_count) {
        const gboolean is_stated =
            self->input->context->nb_streams == 1 && stated_seconds(self) > 0;
        const double seconds =
            (is_stated ? stated_seconds(self) : self->own_time) - self->own_start;
        job->shape.frames = self->frames_before + llround(CLAMP(seconds, 0, 1e9) * job->shape.rate);
    }
    return TRUE;
}

static gboolean read_packets(Track *self, AVPacket *packet)
{
    while (!self->has_ended) {
        const int code = self->mp3_frames
                             ? spf_mp3_next_plain(self->mp3_frames, &self->mp3_offset, packet)
                             : av_read_frame(self->input->context, packet);
        if (code == AVERROR_EXIT)
            return FALSE;
        if (code < 0 && code != AVERROR_EOF && !self->input->read_past_end)
            note_error(self, code, spf_job_seconds(self->job));
        if (code < 0)
            break;
        const gboolean ok = take_packet(self, packet);
        av_packet_unref(packet);
        if (!ok)
            return FALSE;
    }
    return finish(self);
}

gboolean spf_track_read(SpfInput *input, gint64 *next)
{
    Track track = {.input = input,
                   .job = input->job,
                   .is_mp3 = spf_input_is(input, "mp3"),
                   .is_flac = spf_input_is(input, "flac"),
                   .is_matroska = spf_input_is(input, "matroska"),
                   .is_size_checked = spf_pcm_check_size(input),
                   .frames_before = input->job->shape.frames};
    *next = 0;
    if (spf_pcm_run(input))
        return FALSE;
    /* Only this container can leave its pictures unread. */
    for (guint i = 0; spf_input_is(input, "mov") && i < input->context->nb_streams; i++)
        if (input->context->streams[i]->codecpar->codec_type != AVMEDIA_TYPE_AUDIO)
            input->context->streams[i]->discard = AVDISCARD_ALL;

    AVPacket *packet = av_packet_alloc();
    const gboolean ok = packet ? read_packets(&track, packet)
                               : spf_job_fail(input->job, AVERROR(ENOMEM), "cannot read it");
    av_packet_free(&packet);
    av_buffer_unref(&track.mp3_frames);
    spf_codec_clear(&track.codec);
    *next = track.next;
    return ok;
}
