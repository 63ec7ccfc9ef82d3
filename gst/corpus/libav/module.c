#include "gst/corpus/libav/interface.h"

#include "gst/corpus/libav/chunks.h"
#include "gst/corpus/libav/codec.h"
#include "gst/corpus/libav/ogg.h"
#include "gst/corpus/libav/track.h"

static _Thread_local gboolean is_in_job;

static void log_for_others(void *context, int level, const char *format, va_list arguments)
{
    if (!is_in_job)
        av_log_default_callback(context, level, format, arguments);
}

static void take_over_log(void)
{
    av_log_set_callback(log_for_others);
}

/* Places count from the start of `file`, and so does `next`. */
static gboolean read_range(const SpfInput *file, gint64 start, gint64 end, gint64 *next)
{
    g_auto(SpfInput) part = {0};
    if (!spf_input_init(&part, file->job, file->offset + start, end - start, file->demuxer))
        return FALSE;
    const gboolean goes_on = spf_input_open(&part) && spf_track_read(&part, next);
    if (*next > 0)
        *next += part.offset - file->offset;
    return goes_on;
}

/* A later part that cannot be opened is damage, because there is audio before it. */
static void demote_failure(SpfLibavJob *job)
{
    if (!*job->failure || job->shape.frames == 0 || job->is_out_of_memory)
        return;
    spf_job_damage(job, "after %.2f s, %s", spf_job_seconds(job), job->failure);
    *job->failure = '\0';
}

static void read_ogg(const SpfInput *file)
{
    SpfOggLink link = {0};
    gboolean goes_on;
    do {
        link = spf_ogg_find_link(file, link.next);
        goes_on = !*link.damage || spf_job_damage(file->job, "%s", link.damage);
        goes_on &= read_range(file, link.start, link.end, &(gint64){0});
    } while (goes_on && link.next);
}

/* Of the other containers, only MP3 has parts. */
static void read_parts(SpfInput *file)
{
    gint64 next = 0;
    gboolean goes_on = spf_input_open(file) && spf_track_read(file, &next);
    while (goes_on && next > 0 && next < file->size && !file->job->is_open_ended) {
        goes_on = read_range(file, next, file->size, &next);
        /* An ID3v2 tag may be the last thing in a file. */
        if (!file->job->is_out_of_memory)
            *file->job->failure = '\0';
    }
}

/* A track without packets is an empty recording, unless its header says otherwise. */
static void explain_emptiness(const SpfInput *file)
{
    SpfLibavJob *job = file->job;
    for (guint i = 0; file->context && i < file->context->nb_streams; i++) {
        const AVCodecParameters *codec = file->context->streams[i]->codecpar;
        if (codec->codec_type == AVMEDIA_TYPE_AUDIO && codec->sample_rate > 0) {
            if (file->context->streams[i]->duration > 0)
                spf_job_damage(job, SPF_CUT_SHORT " before its first packet ends");
            spf_job_set_shape(job, SPF_F32, codec->ch_layout.nb_channels, codec->sample_rate);
            return;
        }
    }
    if (spf_input_is(file, "flac"))
        spf_job_fail(job, 0, "it holds no frame of FLAC that this FFmpeg can read");
    else
        spf_job_fail(job, 0, "it holds no audio (%s)", file->demuxer->name);
}

static void read_file(SpfLibavJob *job)
{
    g_auto(SpfInput) file = {0};
    if (!spf_input_init(&file, job, 0, job->size, NULL))
        return;
    spf_chunks_check(&file);
    if (spf_input_is(&file, "ogg"))
        read_ogg(&file);
    else if (file.container->is_bare)
        read_range(&file, 0, spf_size_without_tags(&file), &(gint64){0});
    else
        read_parts(&file);
    demote_failure(job);
    if (!job->shape.rate && !*job->failure && !*job->damage)
        explain_emptiness(&file);
}

static void run(SpfLibavJob *job)
{
    is_in_job = TRUE;
    read_file(job);
    is_in_job = FALSE;
}

static gboolean recognises(SpfLibavJob *job)
{
    g_auto(SpfInput) file = {0};
    is_in_job = TRUE;
    const gboolean is_known = spf_input_init(&file, job, 0, job->size, NULL);
    is_in_job = FALSE;
    return is_known;
}

__attribute__((visibility("default"))) const SpfLibavModule spf_libav_module = {
    .version = SPF_VERSION, .take_over_log = take_over_log, .recognises = recognises, .run = run};
