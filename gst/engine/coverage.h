/* How much of its segment a stream has covered. It begins as zeros. */
#pragma once

#include "gst/engine/dataformat.h"

typedef struct {
    double seconds; /* the owner adds those of each buffer */

    /*< private >*/
    GstSegment segment;
    guint32 seqnum;
    gboolean was_resent;
    GstClockTime first_time, last_time;
} SpfCoverage;

/* Returns whether the stream goes on, because it `may_go_on` and this only repeats the last
 * segment.
 */
gboolean spf_coverage_set_segment(SpfCoverage *coverage, const GstSegment *segment, guint32 seqnum,
                                  gboolean may_go_on);
/* Takes each buffer's time. TRUE if that shows the last segment to be a new one after all. */
gboolean spf_coverage_starts_over(SpfCoverage *coverage, GstClockTime time);
/* The stream time of a timestamp, or 0 if that would be negative. */
GstClockTime spf_coverage_stream_time(const SpfCoverage *coverage, GstClockTime time);
/* The first timestamp within the segment. */
GstClockTime spf_coverage_start(const SpfCoverage *coverage);
/* Takes a buffer of audio, and returns its part within the segment, or NULL. One that ends within a
 * sample stays whole. */
GstBuffer *spf_coverage_clip(const SpfCoverage *coverage, const SpfFormat *format,
                             GstBuffer *buffer);
/* At the end of audio with this duration, which may be unknown: says what is missing, or NULL.
 * Audio that `is_decoded`, from a codec or a container of tracks, may lack a little. */
char *spf_coverage_check(const SpfCoverage *coverage, const SpfFormat *format,
                         GstClockTime duration, gboolean is_decoded);
