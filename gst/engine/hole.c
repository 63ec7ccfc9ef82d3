#include "gst/engine/hole.h"

const SpfChoices spf_gap_choices =
    SPF_CHOICES("SpfGaps", {SPF_GAPS_CLOSE, "Join the samples on both sides", "close"},
                {SPF_GAPS_FILL, "Fill the gap with silence, up to 10 minutes at once", "fill"});

gboolean spf_hole_extend(SpfHole *hole, const SpfHole *next)
{
    if (next->filled != hole->filled || next->stream_time != hole->stream_time + hole->lost)
        return FALSE;
    hole->duration = MIN(hole->duration + next->duration, SPF_MAX_TIME);
    hole->lost = MIN(hole->lost + next->lost, SPF_MAX_TIME);
    return TRUE;
}
