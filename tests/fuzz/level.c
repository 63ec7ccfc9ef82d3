/* The one vector level that the fuzzers are built with. */
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/functions.h"

/* Only compression asks for it, and does without. */
SpfBackend *spf_cpu_backend(SpfKernelError *error)
{
    return NULL;
}

const SpfFlacFunctions *spf_flac_functions(void)
{
    static SpfCpu cpu;
    SPF_LEVELLED(spf_init_flac)(&cpu);
    SPF_LEVELLED(spf_init_flac_scan)(&cpu);
    return &cpu.flac;
}
