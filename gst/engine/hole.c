#include "gst/engine/hole.h"

const SpfChoices spf_gap_choices =
    SPF_CHOICES("SpfGaps", {SPF_GAPS_CLOSE, "Join the samples on both sides", "close"},
                {SPF_GAPS_FILL, "Fill the gap with silence, up to 10 minutes at once", "fill"});
