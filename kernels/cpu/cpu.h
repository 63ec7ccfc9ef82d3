/* The CPU back end. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* The best level that this processor has and that SPEECHFEAT_CPU allows. */
SpfBackend *spf_cpu_backend(SpfKernelError *error);

/* The levels that this processor has, from plain C at 0 upwards, and then NULL. */
SpfBackend *spf_cpu_level(int index);

SPF_END_DECLS
