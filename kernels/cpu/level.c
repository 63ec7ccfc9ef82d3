/* Puts the functions of one level into the table. Compiled once for each level. */
#include "kernels/cpu/functions.h"

void SPF_LEVELLED(spf_init_level)(SpfCpu *cpu)
{
    SPF_LEVELLED(spf_init_affine)(cpu);
    SPF_LEVELLED(spf_init_crop)(cpu);
    SPF_LEVELLED(spf_init_gain)(cpu);
    SPF_LEVELLED(spf_init_mask)(cpu);
    SPF_LEVELLED(spf_init_mix)(cpu);
    SPF_LEVELLED(spf_init_moments)(cpu);
    SPF_LEVELLED(spf_init_pitch)(cpu);
    SPF_LEVELLED(spf_init_pitch_features)(cpu);
    SPF_LEVELLED(spf_init_samples)(cpu);
    SPF_LEVELLED(spf_init_sliding)(cpu);
    SPF_LEVELLED(spf_init_splice)(cpu);
    SPF_LEVELLED(spf_init_tempo)(cpu);
    SPF_LEVELLED(spf_init_voice)(cpu);
    SPF_LEVELLED(spf_init_warp)(cpu);
#ifdef SPF_LANES
    SPF_LEVELLED(spf_init_convolve)(cpu);
    SPF_LEVELLED(spf_init_deltas)(cpu);
    SPF_LEVELLED(spf_init_flac)(cpu);
    SPF_LEVELLED(spf_init_flac_scan)(cpu);
    SPF_LEVELLED(spf_init_pitch_search)(cpu);
    SPF_LEVELLED(spf_init_resample)(cpu);
    SPF_LEVELLED(spf_init_search)(cpu);
    SPF_LEVELLED(spf_init_spectral)(cpu);
    SPF_LEVELLED(spf_init_stats)(cpu);
#endif
}
