#include "gst/corpus/libav/chunks.h"

#include "gst/formats/placeholder.h"

#include <libavutil/intreadwrite.h>

#define MATROSKA_SEGMENT 0x08538067

/* Moves past one of EBML's numbers, whose leading zeros tell its length. -1 stands for "unknown".
 */
static gboolean read_ebml_number(const SpfInput *input, gint64 *position, gint64 *value)
{
    guint8 bytes[8];
    if (!spf_input_peek(input, bytes, 1, *position) || !*bytes)
        return FALSE;
    int length = 1;
    while (length < 8 && !(*bytes & 0x100 >> length))
        length++;
    *position += length;
    if (!spf_input_peek(input, bytes, length, *position - length))
        return FALSE;
    *value = *bytes & (0xff >> length);
    for (int i = 1; i < length; i++)
        *value = *value << 8 | bytes[i];
    if (*value == ((gint64)1 << 7 * length) - 1)
        *value = -1;
    return TRUE;
}

/* A writer to a pipe leaves the sizes of the segment and perhaps of the clusters unknown. Those of
 * the elements within them are checked then. */
static gboolean is_matroska_cut(const SpfInput *input)
{
    gint64 position = 0, id, size;
    while (read_ebml_number(input, &position, &id)) {
        if (!read_ebml_number(input, &position, &size))
            return position >= input->size;
        position += MAX(size, 0);
        if (id == MATROSKA_SEGMENT && size > 0)
            break;
    }
    return position > input->size;
}

static gboolean is_matroska_finished(const SpfInput *input)
{
    gint64 position = 0, id, size;
    while (read_ebml_number(input, &position, &id) && read_ebml_number(input, &position, &size)) {
        if (id == MATROSKA_SEGMENT)
            return size > 0;
        position += MAX(size, 0);
    }
    return FALSE;
}

/* A long file is several RIFF chunks. */
static gboolean is_avi_cut(const SpfInput *input)
{
    gint64 position = 0;
    for (guint8 head[8]; spf_input_peek(input, head, sizeof(head), position);) {
        const guint32 size = AV_RL32(head + 4);
        if (memcmp(head, "RIFF", 4) != 0 || spf_is_placeholder_size(size))
            break;
        position += (gint64)sizeof(head) + size;
    }
    return position > input->size;
}

/* The header holds objects, which begin with a GUID and their size. */
static gboolean is_asf_cut(const SpfInput *input)
{
    enum {
        FIRST_OBJECT = 30,
        OBJECT_SIZE = 16,
        FILE_SIZE = 40,
        FLAGS = 88,
        IS_BROADCAST = 1
    };
    guint8 object[FLAGS + 1];
    for (gint64 position = FIRST_OBJECT; spf_input_peek(input, object, sizeof(object), position);) {
        if (!memcmp(object, "\xa1\xdc\xab\x8c", 4))
            return !(object[FLAGS] & IS_BROADCAST) &&
                   AV_RL64(object + FILE_SIZE) > (guint64)input->size;
        if (!AV_RL32(object + OBJECT_SIZE))
            break;
        position += AV_RL32(object + OBJECT_SIZE);
    }
    return FALSE;
}

/* Each tag has its size both in its header and after its data. */
static gboolean is_flv_cut(const SpfInput *input)
{
    enum {
        TAG_HEADER = 11
    };
    guint8 after[4], head[4];
    if (!spf_input_peek(input, after, sizeof(after), input->size - 4) || !AV_RB32(after))
        return FALSE;
    return !spf_input_peek(input, head, sizeof(head), input->size - 4 - AV_RB32(after)) ||
           (guint32)AV_RB24(head + 1) + TAG_HEADER != AV_RB32(after);
}

static gboolean is_wavpack_cut(const SpfInput *input)
{
    gint64 position = 0;
    guint8 head[8];
    while (spf_input_peek(input, head, sizeof(head), position) && !memcmp(head, "wvpk", 4))
        position += (gint64)sizeof(head) + AV_RL32(head + 4);
    return position > input->size;
}

static gboolean ends_with_zeros(const SpfInput *input)
{
    guint8 end[8];
    return spf_input_peek(input, end, sizeof(end), input->size - 8) && !AV_RB64(end);
}

/* Zeros in the place of a box hide all the fragments after it. */
static gboolean has_mov_hole(const SpfInput *input)
{
    gboolean has_fragments = FALSE;
    guint8 head[8];
    for (gint64 position = 0; spf_input_peek(input, head, sizeof(head), position);
         position += AV_RB32(head)) {
        has_fragments |= !memcmp(head + 4, "moof", 4);
        if (has_fragments && !AV_RB64(head))
            return !ends_with_zeros(input);
        if (AV_RB32(head) < sizeof(head))
            break;
    }
    return FALSE;
}

void spf_chunks_check(const SpfInput *input)
{
    static const struct {
        const char *demuxer;
        gboolean (*is_cut)(const SpfInput *input);
    } checks[] = {
        {"asf", is_asf_cut},           {"avi", is_avi_cut},    {"flv", is_flv_cut},
        {"matroska", is_matroska_cut}, {"wv", is_wavpack_cut},
    };
    if (spf_input_is(input, "mov") && has_mov_hole(input))
        spf_job_damage(input->job, "it is damaged: a fragment is missing");
    if (input->job->is_piped || input->job->is_open_ended)
        return;
    for (guint i = 0; i < G_N_ELEMENTS(checks); i++)
        if (spf_input_is(input, checks[i].demuxer) && checks[i].is_cut(input))
            spf_job_damage(input->job, SPF_CUT_SHORT ": it has fewer bytes than its chunks state");
}

gboolean spf_chunks_need_duration(const SpfInput *input)
{
    if (spf_input_is(input, "matroska"))
        return is_matroska_finished(input);
    /* An unfinished download has all its bytes. */
    return spf_input_is(input, "avi,flv") ? ends_with_zeros(input) : spf_input_is(input, "asf");
}

gint64 spf_size_without_tags(const SpfInput *input)
{
    enum {
        ID3V1_BYTES = 128,
        APE_FOOTER_BYTES = 32
    };
    gint64 size = input->size;
    guint8 bytes[APE_FOOTER_BYTES];
    if (spf_input_peek(input, bytes, 3, size - ID3V1_BYTES) && !memcmp(bytes, "TAG", 3))
        size -= ID3V1_BYTES;
    if (spf_input_peek(input, bytes, sizeof(bytes), size - APE_FOOTER_BYTES) &&
        !memcmp(bytes, "APETAGEX", 8)) {
        const gboolean has_header = bytes[23] >> 7;
        size -= (gint64)AV_RL32(bytes + 12) + (has_header ? APE_FOOTER_BYTES : 0);
    }
    return size > 0 ? size : input->size;
}
