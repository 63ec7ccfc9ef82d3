/* For the test programs that only run on the stand-in. */
#pragma once

#include "tests/cuda/standin/standin.h"
#include "tests/cuda/support.h"

#include <string.h>

#define CAP SPF_CUDA_DEFAULT_MEMORY

/* These set SPEECHFEAT_STANDIN_CARDS, _MISSING and _FAIL. */
void pretend(const char *cards);
void pretend_missing(const char *part);
void fail_from_now(const char *failure);

void *standin_function(const char *name);
StandinCounts counts(int card);

void expect_refusal(const char *device, size_t cap, const char *reason);
void expect_failed_run(SpfBackend *backend, SpfSpan span, const char *reason);
void expect_good_run(SpfBackend *backend, SpfSpan span);

/* 6 MB of input and output together. */
SpfSpan long_gain(void);
/* Half a second for a filter bank whose FFT has this many points, at least 400. */
SpfSpan fbank_of_size(int fft_size);
