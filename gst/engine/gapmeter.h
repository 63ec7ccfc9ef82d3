/* Tells lost time from what else moves the timestamps of audio: jitter, a clock that drifts, and
 * times that go back. It begins as zeros. */
#pragma once

#include "gst/engine/dataformat.h"

typedef struct {
    GstClockTime start, duration; /* nothing is lost if the duration is 0 */
} SpfLoss;

typedef struct {
    /*< private >*/
    gboolean has_time, after_gap;
    /* The next sample is expected at origin + elapsed. The origin follows a drifting clock. */
    GstClockTimeDiff origin, elapsed;
    gint64 samples;
    GstClockTimeDiff wobble; /* how far recent timestamps were off */
    GstClockTime last_time;  /* of the last buffer that had one */
    GstClockTimeDiff last_duration;
    int steady; /* buffers in a row that began where the one before ended, up to a few */
    GstClockTimeDiff gap_end;   /* of the last gap event, if `after_gap` */
    GstClockTimeDiff went_back; /* by so much; until `return_by`, making up for that is no loss */
    GstClockTimeDiff return_by;
} SpfGapMeter;

/* Takes a gap event. The duration may be unknown. */
SpfLoss spf_gap_meter_add_gap(SpfGapMeter *meter, GstClockTime time, GstClockTime duration);
/* Returns what is lost before a buffer of whole samples. */
SpfLoss spf_gap_meter_add_buffer(SpfGapMeter *meter, const SpfFormat *format, GstBuffer *buffer);
