/* Runs every kernel of a back end on a short signal, and compares the results with plain C. */
#pragma once

#include "kernels/kernel.h"

typedef enum {
    SPF_AGREES,
    SPF_DISAGREES,
    SPF_COULD_NOT_RUN,
} SpfVerdict;

SpfVerdict spf_self_check(SpfBackend *backend, SpfKernelError *error);
/* The same for the spectral kernel through cuFFT, which the first leaves out. */
SpfVerdict spf_self_check_cufft(SpfBackend *backend, SpfKernelError *error);
