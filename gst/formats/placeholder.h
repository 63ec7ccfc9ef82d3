/* A program that writes audio to a pipe cannot know the size that the header asks for. */
#pragma once

#include <glib.h>

/* Whether a size in bytes is what such programs put: none, or the most that they dare, less a
 * header or rounded to whole frames. */
static inline gboolean spf_is_placeholder_size(guint64 size)
{
    static const struct {
        guint64 value, below, above;
    } marks[] = {
        {0, 0, 0},
        {(guint64)1 << 30, 64, 64},
        {2000000000, 64, 64},
        {0x7f000000, 4096, 64},
        {(guint64)1 << 31, 1 << 17, 64},
        {(guint64)1 << 32, 1 << 17, 64},
    };
    for (guint i = 0; i < G_N_ELEMENTS(marks); i++)
        if (size >= marks[i].value - marks[i].below && size <= marks[i].value + marks[i].above)
            return TRUE;
    return size >= (guint64)1 << 48;
}
