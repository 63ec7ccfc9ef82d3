/* Checks any back end against the plain C kernels, on random options, sizes and cuts. */
#pragma once

#include "kernels/kernel.h"

SPF_BEGIN_DECLS

/* Runs `rounds` ragged batches of every kernel, printing each failure. Returns their number. */
int check_backend(SpfBackend *backend, uint64_t seed, int rounds);

double microseconds(void);

/* Prints the time that each kernel takes for ten seconds of speech-like input. */
void time_backend(SpfBackend *backend);

SPF_END_DECLS
