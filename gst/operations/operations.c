#include "gst/operations/operations.h"

#include "gst/operations/pitchfeat.h"

extern const SpfOperation spf_cmvn_operation, spf_crop_augment_operation, spf_deltas_operation,
    spf_energy_vad_operation, spf_fbank_operation, spf_mfcc_operation, spf_noise_augment_operation,
    spf_plp_operation, spf_reverb_augment_operation, spf_select_voiced_operation,
    spf_spec_augment_operation, spf_spectrogram_operation, spf_speed_augment_operation,
    spf_splice_operation, spf_tempo_augment_operation, spf_volume_augment_operation,
    spf_waveform_operation;

const SpfOperation *const spf_operations[] = {
    &spf_cmvn_operation,
    &spf_crop_augment_operation,
    &spf_deltas_operation,
    &spf_energy_vad_operation,
    &spf_fbank_operation,
    &spf_mfcc_operation,
    &spf_noise_augment_operation,
    &spf_pitchfeat_operation,
    &spf_plp_operation,
    &spf_reverb_augment_operation,
    &spf_select_voiced_operation,
    &spf_spec_augment_operation,
    &spf_spectrogram_operation,
    &spf_speed_augment_operation,
    &spf_splice_operation,
    &spf_tempo_augment_operation,
    &spf_volume_augment_operation,
    &spf_waveform_operation,
    NULL,
};

const SpfOperation *spf_operation_find(const char *name)
{
    const SpfOperation *const *operation = spf_operations;
    while (*operation && !g_str_equal((*operation)->options.name, name))
        operation++;
    return *operation;
}
