/* Checks a level's FLAC functions on random frames, which hold what no encoder would choose. */
#pragma once

#include "kernels/cpu/functions.h"

/* Returns the number of failures, and prints each. */
int check_flac(const SpfCpu *cpu, uint64_t seed, int rounds);
/* Prints the time for ten seconds of speech-like frames. */
void time_flac(const SpfCpu *cpu);
