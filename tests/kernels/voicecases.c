#include "tests/kernels/voicecases.h"

#include "kernels/pitch.h"
#include "kernels/pitch_features.h"
#include "kernels/voice.h"

#include <math.h>
#include <stdlib.h>

static const SpfPitchOptions usual_pitch = {.sample_frequency = 16000,
                                            .resample_frequency = 4000,
                                            .lowpass_cutoff = 1000,
                                            .lowpass_filter_width = 1,
                                            .upsample_filter_width = 5,
                                            .frame_length = 25,
                                            .frame_shift = 10,
                                            .snip_edges = true,
                                            .min_f0 = 50,
                                            .max_f0 = 400,
                                            .soft_min_f0 = 10,
                                            .penalty_factor = 0.1,
                                            .delta_pitch = 0.005,
                                            .nccf_ballast = 7000,
                                            .recompute_frame = 500};

static const SpfPitchFeatureOptions usual_features = {.add_pov_feature = true,
                                                      .add_normalized_log_pitch = true,
                                                      .add_delta_pitch = true,
                                                      .pov_scale = 2,
                                                      .pitch_scale = 2,
                                                      .delta_pitch_scale = 10,
                                                      .delta_pitch_noise_stddev = 0.005,
                                                      .normalization_left_context = 75,
                                                      .normalization_right_context = 75,
                                                      .delta_window = 2};

static int up_to(Random *random, int most)
{
    return (int)random_between(random, 0, most);
}

/* Mostly with few states, because plain C tries every pair of them. */
static SpfPlan *random_pitch(Random *random)
{
    SpfPitchOptions options = usual_pitch;
    options.delta_pitch = up_to(random, 19) ? 0.02 + up_to(random, 100) / 500.0 : 0.005;
    options.min_f0 = 30 + up_to(random, 70);
    options.upsample_filter_width = 1 + up_to(random, 7);
    options.frame_length = 8 + up_to(random, 32);
    options.frame_shift = up_to(random, 9) ? 7 + up_to(random, 12) / 4.0 : 80;
    options.snip_edges = up_to(random, 1);
    options.preemphasis_coefficient = up_to(random, 1) * 0.5;
    options.nccf_ballast_online = !up_to(random, 3);
    options.recompute_frame = up_to(random, 350);
    options.frames_per_chunk = up_to(random, 2) ? 1 + up_to(random, 30) : 0;
    options.simulate_first_pass_online = options.frames_per_chunk && up_to(random, 3);
    options.max_frames_latency = up_to(random, 1) * up_to(random, 40);
    return spf_pitch_plan(&options, &(SpfKernelError){0});
}

static SpfPlan *random_features(Random *random)
{
    SpfPitchFeatureOptions options = usual_features;
    options.add_normalized_log_pitch = up_to(random, 1);
    options.add_delta_pitch = up_to(random, 1);
    options.add_raw_log_pitch = up_to(random, 1);
    options.normalization_left_context = up_to(random, 80);
    options.normalization_right_context = up_to(random, 80);
    options.delta_window = 1 + up_to(random, 4);
    options.delay = up_to(random, 1) * up_to(random, 20);
    return spf_pitch_feature_plan(&options, &(SpfKernelError){0});
}

static SpfPlan *selection(Random *random, int dim, int64_t length)
{
    uint8_t *marks = malloc(length + 1);
    const int share = up_to(random, 4);
    for (int64_t t = 0; t < length; t++)
        marks[t] = up_to(random, 3) < share;
    SpfPlan *plan = spf_select_plan(dim, marks, length, &(SpfKernelError){0});
    free(marks);
    return plan;
}

SpfPlan *random_voice_plan(Random *random, SpfKernel kernel, int64_t length)
{
    const int dim = 1 + up_to(random, 40);
    if (kernel == SPF_KERNEL_PITCH)
        return random_pitch(random);
    if (kernel == SPF_KERNEL_PITCH_FEATURES)
        return random_features(random);
    if (kernel == SPF_KERNEL_SELECT)
        return selection(random, dim, length);
    const int64_t true_rows = spf_max(length - up_to(random, 1) * 20, 0);
    return spf_vad_plan(dim, length, true_rows, 10, up_to(random, 5), 0.5f, &(SpfKernelError){0});
}

SpfPlan *typical_voice_plan(SpfKernel kernel)
{
    SpfKernelError error;
    if (kernel == SPF_KERNEL_PITCH)
        return spf_pitch_plan(&usual_pitch, &error);
    if (kernel == SPF_KERNEL_PITCH_FEATURES)
        return spf_pitch_feature_plan(&usual_features, &error);
    if (kernel == SPF_KERNEL_SELECT)
        return selection(&(Random){3, 0}, 30, 1000);
    return spf_vad_plan(30, 1000, 1000, 10, 2, 0.12f, &error);
}

void make_pitch_rows(float *rows, int64_t count)
{
    for (int64_t t = 0; t < count; t++) {
        rows[2 * t] = 1.05f * sinf(rows[2 * t]);
        rows[2 * t + 1] = 225 + 175 * sinf(rows[2 * t + 1]);
    }
}

bool same_pitch(const SpfSpan *expected, const SpfSpan *got, SpfKernelError *error)
{
    const float *periods = SPF_TABLE(float, (const SpfPitchPlan *)expected->plan, periods);
    const double step = log((double)periods[1] / periods[0]);
    int64_t moved = 0, stretches = 0;
    for (int64_t t = 0; t < expected->output_count; t++) {
        const float *a = expected->output + 2 * t, *b = got->output + 2 * t;
        moved += a[1] != b[1];
        stretches += a[1] != b[1] && (t == 0 || a[-1] == b[-1]);
        if (a[1] == b[1] ? !(fabsf(a[0] - b[0]) <= 1e-5f)
                         : !(fabs(log((double)a[1] / b[1])) < 2.5 * step))
            return spf_fail(error, "frame %lld is %.9g at %g Hz, not %.9g at %g Hz", (long long)t,
                            b[0], b[1], a[0], a[1]);
    }
    return stretches <= 1 || 5 * moved <= expected->output_count ||
           spf_fail(error, "%lld frames have another pitch", (long long)moved);
}
