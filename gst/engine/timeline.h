/* Maps the times of an element's input to those of its output. Within an utterance, times follow
 * from counts. Once an operation has changed the tempo, the output has running times of its own. */
#pragma once

#include "gst/engine/course.h"

typedef struct {
    GstSegment output; /* the last one that was begun; without a format before the first */
    gint64 consumed;   /* units of the open utterance */

    /*< private >*/
    GstSegment input;
    GstClockTime origin;     /* of the open utterance, in the input */
    GstClockTimeDiff jumped; /* since then */
    gboolean after_gap;
    GstClockTime gap_end;   /* if `after_gap`; may be unknown */
    GstClockTime next_time; /* where the last one ended */
    GstClockTime last_time; /* of the last buffer */
    GstClockTime retimed;   /* the output's running time, once it has parted from the input's */
} SpfTimeline;

void spf_timeline_reset(SpfTimeline *timeline);
/* Bytes have no time, so they are timed by count. */
void spf_timeline_set_segment(SpfTimeline *timeline, const GstSegment *segment);
/* Takes the same segment with another offset, and moves the output segment alike. */
void spf_timeline_shift(SpfTimeline *timeline, const GstSegment *segment);

/* An utterance begins with this buffer, or for NULL where the last one ended. */
void spf_timeline_open(SpfTimeline *timeline, GstBuffer *first);
/* Takes a gap event that is not filled. */
void spf_timeline_add_gap(SpfTimeline *timeline, GstClockTime time, GstClockTime duration);
/* Counts its next buffer, which may be NULL. Returns whether there is a jump before that. */
gboolean spf_timeline_add(SpfTimeline *timeline, const SpfFormat *format, GstBuffer *buffer,
                          gboolean ends, SpfJump *jump);
/* The time of its next unit, unless the times jump. */
GstClockTime spf_timeline_expected(const SpfTimeline *timeline, const SpfFormat *format);

/* From now on, outputs follow each other, whatever the input's times. */
void spf_timeline_retime(SpfTimeline *timeline);
/* Sets the segment for an output that plays `time_scale` times as fast. Its position is the time of
 * the first unit. */
void spf_timeline_begin_output(SpfTimeline *timeline, double time_scale);
/* The duration includes the jumps. */
void spf_timeline_end_output(SpfTimeline *timeline, GstClockTime duration);
