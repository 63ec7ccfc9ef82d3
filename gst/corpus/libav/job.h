/* How the parts of the module report on a job. */
#pragma once

#include "gst/corpus/libav/interface.h"

#define SPF_CUT_SHORT "it is cut short"

/* Notes why there is no audio, and gives FALSE. `code` is an AVERROR that is appended, or 0. */
gboolean spf_job_fail(SpfLibavJob *job, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Notes damage, unless there is some already, and says whether to go on. */
gboolean spf_job_damage(SpfLibavJob *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* What has been read so far. */
double spf_job_seconds(const SpfLibavJob *job);

/* Says what the next frames are like. FALSE if that differs from those before, or is too much. */
gboolean spf_job_set_shape(SpfLibavJob *job, SpfSampleFormat format, int channels, int rate);
/* Counts the next frames and gives room for them, or NULL to end the job. */
void *spf_job_append(SpfLibavJob *job, int frames);
