#include "gst/corpus/libav/input.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>

#define BUFFER_BYTES (32 << 10)

static void apply_patch(const SpfPatch *patch, guint8 *data, gint64 position, gint64 size)
{
    for (int i = 0; i < patch->size; i++) {
        const gint64 place = patch->position + i - position;
        if (place >= 0 && place < size)
            data[place] = patch->bytes[i];
    }
}

static int read_bytes(void *input, uint8_t *data, int size)
{
    SpfInput *self = input;
    const gint64 wanted = MIN(size, self->size - self->position);
    const gssize count =
        wanted > 0 ? self->job->read(self->job->owner, data, wanted, self->offset + self->position)
                   : 0;
    if (count < 0)
        return AVERROR_EXIT;
    for (guint i = 0; i < G_N_ELEMENTS(self->patches); i++)
        apply_patch(&self->patches[i], data, self->position, count);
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

/* The demuxers refuse the sizes that writers to a pipe leave in W64 and AIFF. */
static void mend_w64(SpfInput *self)
{
    /* A chunk begins with a GUID and with its size, which counts both. */
    guint8 head[24];
    for (gint64 position = 40; spf_input_peek(self, head, sizeof(head), position);) {
        const guint64 size = AV_RL64(head + 16), left = self->size - position;
        if (!memcmp(head, "data", 4) && (size <= sizeof(head) || size > G_MAXINT64 / 2)) {
            self->patches[0] = (SpfPatch){.position = position + 16, .size = 8};
            AV_WL64(self->patches[0].bytes, left);
        }
        if (size < sizeof(head) || size > left)
            return;
        position += spf_round_up((gint64)size, 8);
    }
}

static void mend_aiff(SpfInput *self)
{
    guint8 head[8];
    gint64 position = 12;
    while (spf_input_peek(self, head, sizeof(head), position) && memcmp(head, "SSND", 4) != 0)
        position += (gint64)sizeof(head) + spf_round_up(AV_RB32(head + 4), 2);
    if (!spf_input_peek(self, head, sizeof(head), position) || self->size > G_MAXINT32)
        return;
    self->patches[0] = (SpfPatch){.position = 4, .size = 4};
    self->patches[1] = (SpfPatch){.position = position + 4, .size = 4};
    AV_WB32(self->patches[0].bytes, self->size - 8);
    AV_WB32(self->patches[1].bytes, self->size - position - 8);
}

static void mend_sizes(SpfInput *self)
{
    guint8 head[8];
    if (!spf_input_peek(self, head, sizeof(head), 0))
        return;
    if (!memcmp(head, "riff", 4))
        mend_w64(self);
    else if (!memcmp(head, "FORM\0\0\0\0", sizeof(head)))
        mend_aiff(self);
}

gboolean spf_input_init(SpfInput *self, SpfLibavJob *job, gint64 offset, gint64 size,
                        const AVInputFormat *demuxer)
{
    *self = (SpfInput){.job = job, .offset = offset, .size = size, .demuxer = demuxer};
    skip_id3_tags(self);
    mend_sizes(self);
    guint8 *buffer = av_malloc(BUFFER_BYTES);
    if (buffer)
        self->io = avio_alloc_context(buffer, BUFFER_BYTES, FALSE, self, read_bytes, NULL, seek);
    if (!self->io) {
        av_free(buffer);
        return spf_job_fail(job, AVERROR(ENOMEM), "cannot read it");
    }
    if (!demuxer && av_probe_input_buffer2(self->io, &self->demuxer, NULL, NULL, 0, 0) < 0)
        return spf_job_fail(job, 0, "cannot read it: it is not audio in any known format");
    self->container = spf_container_find(self->demuxer->name);
    if (!self->container)
        return spf_job_fail(job, 0, "cannot read it: it looks like '%s', which is not read",
                            self->demuxer->name);
    if (job->is_open_ended && !self->container->ends_itself)
        return spf_job_fail(job, 0, "'%s' does not say where it ends, so an archive cannot hold it",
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
    av_dict_set(&options, "format_whitelist", self->demuxer->name, 0);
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
