/* checkkernels [--bench] [SEED [ROUNDS]]: checks or times every CPU level of this machine. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/functions.h"
#include "tests/kernels/check.h"
#include "tests/kernels/checkflac.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
SPF_DECLARE_LEVEL(wide);

/* The AVX-512 source in AVX2 instructions, so that its 16-lane logic is checked on more machines.
 */
static int check_sixteen_lanes(uint64_t seed, int rounds)
{
    if (!spf_cpu_level(2))
        return 0;
    SpfCpu wide = *(SpfCpu *)spf_cpu_level(0);
    wide.backend.name = "cpu (16 lanes in avx2)";
    spf_init_level_wide(&wide);
    return check_backend(&wide.backend, seed, rounds) + check_flac(&wide, seed, rounds);
}
#endif

int main(int argc, char **argv)
{
    const bool bench = argc > 1 && !strcmp(argv[1], "--bench");
    const uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const int rounds = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 25;
    int failures = 0;

    for (int level = 0; spf_cpu_level(level); level++) {
        SpfCpu *cpu = (SpfCpu *)spf_cpu_level(level);
        if (bench) {
            time_backend(&cpu->backend);
            time_flac(cpu);
        } else {
            failures += check_backend(&cpu->backend, seed, rounds) + check_flac(cpu, seed, rounds);
        }
    }
#ifdef __x86_64__
    if (!bench)
        failures += check_sixteen_lanes(seed, rounds);
#endif
    return failures != 0;
}
