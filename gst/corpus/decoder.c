#include "gst/corpus/decoder.h"

#include "gst/formats/limits.h"

#include <sndfile.h>

#define BLOCK_SAMPLES 16384
#define SPHERE_HEADER_BYTES 1024
#define MAX_FORMAT_BYTES 1024

struct SpfDecoder {
    SNDFILE *file;
    gint64 next_frame;
    /* What libsndfile sees as its file: `head`, and then the bytes of `fd` from `offset` on. */
    GByteArray *head;
    int fd;
    gint64 offset, size, position;
};

static sf_count_t io_size(void *data)
{
    return ((SpfDecoder *)data)->size;
}

static sf_count_t io_tell(void *data)
{
    return ((SpfDecoder *)data)->position;
}

static sf_count_t io_seek(sf_count_t offset, int whence, void *data)
{
    SpfDecoder *d = data;
    const gint64 base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? d->position : d->size;
    if (offset < -base || offset > G_MAXINT64 / 2 - base)
        return -1;
    return d->position = base + offset;
}

static sf_count_t io_read(void *bytes, sf_count_t count, void *data)
{
    SpfDecoder *d = data;
    count = MAX(MIN(count, d->size - d->position), 0);
    const gint64 held = CLAMP((gint64)d->head->len - d->position, 0, count);
    if (held)
        memcpy(bytes, d->head->data + d->position, held);
    d->position += held;
    count = spf_read_at(d->fd, (char *)bytes + held, count - held,
                        d->offset + d->position - d->head->len);
    d->position += MAX(count, 0);
    return held + MAX(count, 0);
}

void spf_decoder_free(SpfDecoder *decoder)
{
    if (decoder->file)
        sf_close(decoder->file);
    g_byte_array_unref(decoder->head);
    g_free(decoder);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpfDecoder, spf_decoder_free)

/* libsndfile finds no samples in a wave whose size is 0, so it is given the samples alone wherever
 * they need no header. Returns 0 for other codecs. */
static int raw_format(const SpfWav *wav)
{
    static const int integers[] = {0, SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24,
                                   SF_FORMAT_PCM_32};
    int codec = 0;
    if (wav->codec == SPF_WAV_INTEGER && wav->sample_size <= 4)
        codec = integers[wav->sample_size];
    else if (wav->codec == SPF_WAV_FLOAT && (wav->sample_size == 4 || wav->sample_size == 8))
        codec = wav->sample_size == 4 ? SF_FORMAT_FLOAT : SF_FORMAT_DOUBLE;
    else if (wav->codec == SPF_WAV_ALAW || wav->codec == SPF_WAV_ULAW)
        codec = wav->codec == SPF_WAV_ALAW ? SF_FORMAT_ALAW : SF_FORMAT_ULAW;
    return codec ? SF_FORMAT_RAW | codec | (wav->big_endian ? SF_ENDIAN_BIG : SF_ENDIAN_LITTLE) : 0;
}

static void append_chunk(GByteArray *head, const char *tag, gint64 size, const SpfWav *wav)
{
    const guint32 held = (guint32)MIN(size, G_MAXUINT32);
    const guint32 stored = wav->big_endian ? GUINT32_TO_BE(held) : held;
    g_byte_array_append(head, (const guint8 *)tag, 4);
    g_byte_array_append(head, (const guint8 *)&stored, sizeof(stored));
}

/* A codec such as ADPCM needs a header. It gets a new one, with the true size and no other chunks,
 * because libsndfile can loop for ever on a damaged one. */
static void make_head(SpfDecoder *decoder, const SpfWav *wav)
{
    guint8 format[MAX_FORMAT_BYTES] = {0};
    const gint64 size = MIN(wav->format_size + wav->format_size % 2, MAX_FORMAT_BYTES);
    spf_read_at(decoder->fd, format, size, wav->format_offset);
    append_chunk(decoder->head, wav->big_endian ? "RIFX" : "RIFF", 20 + size + wav->data_size, wav);
    g_byte_array_append(decoder->head, (const guint8 *)"WAVE", 4);
    append_chunk(decoder->head, "fmt ", size, wav);
    g_byte_array_append(decoder->head, format, (guint)size);
    append_chunk(decoder->head, "data", wav->data_size, wav);
    decoder->size += decoder->head->len;
}

static gboolean open_file(SpfDecoder *decoder, SF_INFO *info, GError **error)
{
    static SF_VIRTUAL_IO io = {io_size, io_seek, io_read, NULL, io_tell};
    /* The reason for a failure to open is one variable for the whole process. */
    static GMutex lock;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    decoder->file = sf_open_virtual(&io, SFM_READ, info, decoder);
    if (!decoder->file)
        return spf_throw(error, SPF_ERROR_CODEC, "libsndfile cannot read it (%s)",
                         sf_strerror(NULL));
    if (info->channels > SPF_MAX_CHANNELS || info->samplerate > SPF_MAX_RATE)
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it claims %d channels at %d Hz; the limits are %d and %d", info->channels,
                         info->samplerate, SPF_MAX_CHANNELS, SPF_MAX_RATE);
    return TRUE;
}

/* libsndfile logs "LABEL CLAIMED (should be HELD)". A huge claim is the placeholder of a pipe. */
static gboolean log_shows_lack(SpfDecoder *decoder, const char *label)
{
    static const char correction[] = " (should be ";
    char log[2048] = "";
    sf_command(decoder->file, SFC_GET_LOG_INFO, log, sizeof(log) - 1);
    char *next = strstr(log, label);
    if (!next)
        return FALSE;
    const gint64 claimed = g_ascii_strtoll(next + strlen(label), &next, 10);
    return g_str_has_prefix(next, correction) && claimed < 0x7f000000 &&
           claimed > g_ascii_strtoll(next + strlen(correction), NULL, 10);
}

/* Most encoders put the stream's size in a Xing or Info tag in the first frame. Editors of tags are
 * not exact about it, so like mpg123 this allows for 1%. */
static gboolean mp3_tag_shows_lack(const SpfDecoder *decoder)
{
    guint8 bytes[64] = {0};
    gint64 start = 0;
    spf_read_at(decoder->fd, bytes, 10, decoder->offset);
    if (memcmp(bytes, "ID3", 3) == 0)
        start = 10 + (bytes[6] << 21 | bytes[7] << 14 | bytes[8] << 7 | bytes[9]);
    spf_read_at(decoder->fd, bytes, sizeof(bytes), decoder->offset + start);

    const gsize room = sizeof(bytes) - 12;
    const guint8 *tag = memmem(bytes, room, "Xing", 4);
    tag = tag ? tag : memmem(bytes, room, "Info", 4);
    if (!tag || !(tag[7] & 2))
        return FALSE;
    guint32 claimed;
    memcpy(&claimed, tag + (tag[7] & 1 ? 12 : 8), sizeof(claimed));
    return 0.99 * GUINT32_FROM_BE(claimed) > (double)(decoder->size - start);
}

/* A page is a header of 27 bytes, whose last counts the one-byte sizes that follow, and the data.
 */
static gboolean last_ogg_page_is_cut(const SpfDecoder *decoder)
{
    enum {
        HEADER = 27,
        LONGEST = HEADER + 255 + 255 * 255
    };
    const gint64 size = MIN(decoder->size, LONGEST);
    g_autofree guint8 *tail = g_malloc0(size + HEADER + 255);
    spf_read_at(decoder->fd, tail, size, decoder->offset + decoder->size - size);
    for (gint64 start = size - 4; start >= 0; start--) {
        if (memcmp(tail + start, "OggS", sizeof("OggS")) != 0)
            continue;
        const int segments = tail[start + HEADER - 1];
        gint64 end = start + HEADER + segments;
        for (int i = 0; i < segments; i++)
            end += tail[start + HEADER + i];
        return end > size;
    }
    return FALSE;
}

static gboolean is_shorten(const SpfDecoder *decoder)
{
    char text[SPHERE_HEADER_BYTES + 1] = "";
    spf_read_at(decoder->fd, text, SPHERE_HEADER_BYTES, decoder->offset);
    return g_str_has_prefix(text, "NIST_1A") && strstr(text, "embedded-shorten");
}

/* libsndfile takes a file that is cut short for a short recording. */
static gboolean is_cut_short(SpfDecoder *decoder, const SF_INFO *info)
{
    char text[SPHERE_HEADER_BYTES + 1] = "";
    const char *field;
    switch (info->format & SF_FORMAT_TYPEMASK) {
    case SF_FORMAT_NIST:
        spf_read_at(decoder->fd, text, SPHERE_HEADER_BYTES, decoder->offset);
        field = strstr(text, "sample_count -i ");
        /* Some writers count the samples of all channels together. */
        return field && g_ascii_strtoll(field + strlen("sample_count -i "), NULL, 10) >
                            info->frames * info->channels;
    case SF_FORMAT_AIFF:
        return log_shows_lack(decoder, "SSND : ");
    case SF_FORMAT_W64:
        return log_shows_lack(decoder, "riff : ");
    case SF_FORMAT_AU:
        return log_shows_lack(decoder, "Data Size   : ");
    case SF_FORMAT_MPEG:
        return mp3_tag_shows_lack(decoder);
    case SF_FORMAT_OGG:
        return info->frames == SF_COUNT_MAX || last_ogg_page_is_cut(decoder);
    default:
        return FALSE;
    }
}

static gint64 decode(const SpfAudio *audio, SpfDecoder *decoder, gint64 count, void *frames)
{
    count = audio->format == SPF_S16   ? sf_readf_short(decoder->file, frames, count)
            : audio->format == SPF_S32 ? sf_readf_int(decoder->file, frames, count)
                                       : sf_readf_float(decoder->file, frames, count);
    decoder->next_frame += count;
    return count;
}

static gboolean throw_damaged(SpfDecoder *decoder, GError **error)
{
    return spf_throw(error, SPF_ERROR_FORMAT,
                     "it is cut short or damaged near sample %" G_GINT64_FORMAT " (%s)",
                     decoder->next_frame,
                     sf_error(decoder->file) ? sf_strerror(decoder->file) : "the data ends there");
}

static gboolean decode_to_file(SpfAudio *audio, SpfDecoder *decoder, const SpfCancel *cancel,
                               GError **error)
{
    g_auto(SpfFd) file = spf_open_temporary(error);
    const gint64 frame_size = (gint64)audio->channels * spf_audio_sample_size(audio);
    gint32 block[BLOCK_SAMPLES];
    if (file < 0)
        return FALSE;

    audio->frames = 0;
    for (gint64 count = 1; count; audio->frames += count) {
        count = decode(audio, decoder, BLOCK_SAMPLES / audio->channels, block);
        if (sf_error(decoder->file))
            return throw_damaged(decoder, error);
        if (spf_is_cancelled(cancel))
            return spf_throw(error, SPF_ERROR_FAILED, "reading was cancelled");
        if (!spf_write_temporary(file, block, count * frame_size, audio->frames * frame_size,
                                 error))
            return FALSE;
    }
    close(audio->fd);
    audio->fd = g_steal_fd(&file);
    audio->costly = TRUE;
    return TRUE;
}

gboolean spf_decoder_open(SpfAudio *audio, gint64 offset, gint64 size, const SpfWav *wav,
                          const SpfCancel *cancel, GError **error)
{
    g_autoptr(SpfDecoder) decoder = g_new0(SpfDecoder, 1);
    SF_INFO info = {0};
    *decoder = (SpfDecoder){.head = g_byte_array_new(),
                            .fd = audio->fd,
                            .offset = wav ? wav->data_offset : offset,
                            .size = wav ? wav->data_size : size - offset};
    if (wav && raw_format(wav))
        info = (SF_INFO){
            .samplerate = wav->rate, .channels = wav->channels, .format = raw_format(wav)};
    else if (wav)
        make_head(decoder, wav);
    else if (is_shorten(decoder))
        return spf_throw(error, SPF_ERROR_FORMAT,
                         "it is SPHERE compressed with shorten; list it as "
                         "'sph2pipe -f wav FILE |' and set allow-commands=true");
    if (!open_file(decoder, &info, error))
        return FALSE;
    if (is_cut_short(decoder, &info))
        return spf_throw(error, SPF_ERROR_FORMAT, "it is cut short");

    const int codec = info.format & SF_FORMAT_SUBMASK;
    const gboolean wide = codec == SF_FORMAT_PCM_24 || codec == SF_FORMAT_PCM_32;
    const gboolean narrow = codec == SF_FORMAT_PCM_S8 || codec == SF_FORMAT_PCM_U8 ||
                            codec == SF_FORMAT_PCM_16 || codec == SF_FORMAT_ULAW ||
                            codec == SF_FORMAT_ALAW;
    const gboolean exact = wide || narrow || codec == SF_FORMAT_FLOAT || codec == SF_FORMAT_DOUBLE;
    audio->format = narrow ? SPF_S16 : wide ? SPF_S32 : SPF_F32;
    audio->channels = info.channels;
    audio->rate = info.samplerate;
    audio->frames = info.frames;
    if (!exact || info.frames == SF_COUNT_MAX || info.frames == 0)
        return decode_to_file(audio, decoder, cancel, error);
    audio->decoder = g_steal_pointer(&decoder);
    return TRUE;
}

gboolean spf_decoder_read(SpfAudio *audio, gint64 first, gint64 count, void *frames, GError **error)
{
    SpfDecoder *decoder = audio->decoder;
    if (count && first != decoder->next_frame) {
        decoder->next_frame = first;
        if (sf_seek(decoder->file, first, SEEK_SET) != first)
            return throw_damaged(decoder, error);
    }
    return (decode(audio, decoder, count, frames) == count && !sf_error(decoder->file)) ||
           throw_damaged(decoder, error);
}
