#include "gst/corpus/libav/input.h"

#include <libavutil/avstring.h>

#define BUFFER_BYTES (32 << 10)

/* Those that hold their audio themselves. Playlists and the like name other files or URLs. */
#define CONTAINERS                                                                                 \
    "aac,ac3,aiff,amr,ape,asf,au,avi,avr,caf,dsf,dts,eac3,epaf,flac,flv,gsm,iff,ilbc,ircam,loas,"  \
    "matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,pvf,qcp,rm,sds,shn,sox,tak,"     \
    "truehd,tta,voc,w64,wav,wv,wve,xwma"

static int read_bytes(void *input, uint8_t *data, int size)
{
    SpfInput *self = input;
    const gint64 wanted = MIN(size, self->size - self->position);
    const gssize count =
        wanted > 0 ? self->job->read(self->job->owner, data, wanted, self->offset + self->position)
                   : 0;
    if (count < 0)
        return AVERROR_EXIT;
    for (int i = 0; self->patch_position && i < (int)sizeof(self->patch); i++) {
        const gint64 place = self->patch_position + i - self->position;
        if (place >= 0 && place < count)
            data[place] = self->patch[i];
    }
    self->position += count;
    self->read_past_end |= count == 0;
    return count ? (int)count : AVERROR_EOF;
}

static int64_t seek(void *input, int64_t position, int whence)
{
    SpfInput *self = input;
    if (whence == AVSEEK_SIZE)
        return self->size;
    if (whence == SEEK_END && position <= 0)
        position += self->size;
    else if (whence != SEEK_SET)
        return AVERROR(EINVAL);
    return position < 0 ? AVERROR(EINVAL) : (self->position = position);
}

static int refuse_to_open(AVFormatContext *context, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options)
{
    return AVERROR(EPERM);
}

/* libavformat gives up on a tag with a large picture, and takes all that follows it for MP3. */
static void skip_id3_tags(SpfInput *self)
{
    for (guint8 head[10]; spf_input_peek(self, head, sizeof(head), 0) && !memcmp(head, "ID3", 3);) {
        gint64 size = 0;
        for (int i = 6; i < 10; i++)
            size = size << 7 | (head[i] & 0x7f);
        size += head[5] & 0x10 ? 2 * sizeof(head) : sizeof(head);
        if (size >= self->size)
            return;
        self->offset += size;
        self->size -= size;
    }
}

gboolean spf_input_init(SpfInput *self, SpfLibavJob *job, gint64 offset, gint64 size,
                        const AVInputFormat *demuxer)
{
    *self = (SpfInput){.job = job, .offset = offset, .size = size, .demuxer = demuxer};
    skip_id3_tags(self);
    guint8 *buffer = av_malloc(BUFFER_BYTES);
    if (buffer)
        self->io = avio_alloc_context(buffer, BUFFER_BYTES, FALSE, self, read_bytes, NULL, seek);
    if (!self->io) {
        av_free(buffer);
        return spf_job_fail(job, AVERROR(ENOMEM), "cannot read it");
    }
    if (demuxer)
        return TRUE;
    if (av_probe_input_buffer2(self->io, &self->demuxer, NULL, NULL, 0, 0) < 0)
        return spf_job_fail(job, 0, "cannot read it: it is not audio in any known format");
    if (!spf_input_is(self, CONTAINERS))
        return spf_job_fail(job, 0,
                            "cannot read it: it looks like '%s', which is not audio in a file",
                            self->demuxer->name);
    return TRUE;
}

gboolean spf_input_open(SpfInput *self)
{
    self->context = avformat_alloc_context();
    if (!self->context)
        return spf_job_fail(self->job, AVERROR(ENOMEM), "cannot read it");
    self->context->pb = self->io;
    self->context->io_open = refuse_to_open;

    AVDictionary *options = NULL;
    av_dict_set(&options, "protocol_whitelist", "none", 0);
    av_dict_set(&options, "format_whitelist", CONTAINERS, 0);
    if (self->job->is_bare_wave)
        av_dict_set(&options, "ignore_length", "1", 0);
    const int code = avformat_open_input(&self->context, "", self->demuxer, &options);
    av_dict_free(&options);
    self->read_past_end = FALSE;
    /* A header that claims an absurd size also gives ENOMEM, and that is the file's fault. */
    return code >= 0 || spf_job_fail(self->job, 0, "its header is cut short or damaged (%s: %s)",
                                     self->demuxer->name, av_err2str(code));
}

void spf_input_clear(SpfInput *self)
{
    avformat_close_input(&self->context);
    if (self->io)
        av_freep(&self->io->buffer);
    avio_context_free(&self->io);
}

gboolean spf_input_is(const SpfInput *self, const char *names)
{
    return av_match_list(self->demuxer->name, names, ',') > 0;
}

gboolean spf_input_peek(const SpfInput *self, void *data, gint64 size, gint64 position)
{
    return position >= 0 && size <= self->size - position &&
           self->job->read(self->job->owner, data, size, self->offset + position) == size;
}
