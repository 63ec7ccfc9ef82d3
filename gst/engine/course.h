/* The course of an utterance that is computed in pieces: where each moment of its input lies in its
 * output, and the jumps in time that the output has yet to reach. An output has the time of the
 * first input of its own frame, however long it has waited for later ones. It begins as zeros. */
#pragma once

#include "gst/engine/dataformat.h"
#include "gst/engine/hole.h"

/* Something is lost before a unit, and the times move by `shift`, which may be 0. */
typedef struct {
    GstClockTime offset; /* how much of the utterance's data comes before it */
    GstClockTimeDiff shift;
} SpfJump;

typedef struct {
    double time_scale; /* the output plays this many times as fast */

    /*< private >*/
    SpfFormat output;
    GstClockTime input_start, output_start; /* two offsets that are the same moment */
    GstClockTime input_end;                 /* of a window; else GST_CLOCK_TIME_NONE */
    GArray *kept;                           /* gint64: for each input row, those kept before it */
    GQueue jumps;
} SpfCourse;

void spf_course_begin(SpfCourse *course, const SpfFormat *output, double time_scale);
void spf_course_clear(SpfCourse *course);
/* Only this part of the input gives output. */
void spf_course_set_window(SpfCourse *course, GstClockTime start, GstClockTime duration);
/* Only the rows whose byte is set give output. */
void spf_course_set_selection(SpfCourse *course, GBytes *marks);
/* From this offset in the input, which is that unit of the output, it plays at another pace. */
void spf_course_rescale(SpfCourse *course, GstClockTime offset, gint64 unit, double time_scale);

/* How long a duration of the input lasts in the output. */
GstClockTimeDiff spf_course_scale(const SpfCourse *course, GstClockTimeDiff duration);
/* Brings a hole from the input to the output. FALSE if it lies outside the window. */
gboolean spf_course_map_hole(const SpfCourse *course, SpfHole *hole);
/* Takes a jump of the input. */
void spf_course_add_jump(SpfCourse *course, SpfJump jump);
/* Makes the jumps that lie before this unit of the output, by moving the time of unit 0. Returns
 * whether there were any. */
gboolean spf_course_reach(SpfCourse *course, gint64 unit, GstClockTime *origin);
/* The unit of the output that the next jump lies before, or G_MAXINT64. */
gint64 spf_course_next_jump(const SpfCourse *course);
/* The time in the output of this offset in the input, once all jumps are made. */
GstClockTime spf_course_time(const SpfCourse *course, GstClockTime offset, GstClockTime origin);
