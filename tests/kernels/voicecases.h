/* Plans for the kernels of pitch and voice activity. */
#pragma once

#include "tests/kernels/cases.h"

SpfPlan *random_voice_plan(Random *random, SpfKernel kernel, int64_t length);
SpfPlan *typical_voice_plan(SpfKernel kernel);
/* Turns any rows of two columns into ones that the tracker could have given. */
void make_pitch_rows(float *rows, int64_t count);
/* Rounding decides between paths that nearly tie, so a fifth of the frames, or one stretch
 * of them, may be a state or two apart. */
bool same_pitch(const SpfSpan *expected, const SpfSpan *got, SpfKernelError *error);
