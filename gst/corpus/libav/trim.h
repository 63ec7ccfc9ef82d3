/* Leaves out an encoder's delay and padding as libavcodec does, for packets that it does not get.
 */
#pragma once

#include <glib.h>
#include <libavcodec/packet.h>
#include <libavutil/intreadwrite.h>

/* Of a packet's `count` samples, returns how many are kept, and sets `first` to where they begin.
 * `delay` is what is still to be left out at the start. */
static inline int spf_trim(const AVPacket *packet, int count, int padding_scale, gint64 *delay,
                           int *first)
{
    size_t size;
    const guint8 *marks = av_packet_get_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, &size);
    const gint64 start = marks && size >= 8 ? AV_RL32(marks) : 0;
    const gint64 padding = marks && size >= 8 ? (gint64)AV_RL32(marks + 4) * padding_scale : 0;
    if (start > 0)
        *delay = start;
    *first = (int)MIN(*delay, count);
    *delay -= *first;
    count -= *first;
    if (packet->flags & AV_PKT_FLAG_DISCARD)
        return 0;
    return padding <= count ? count - (int)padding : count;
}
