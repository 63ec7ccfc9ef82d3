/* pitchfeat turns audio into pitch features, with the options and the numbers of Kaldi's
 * compute-kaldi-pitch-feats followed by process-kaldi-pitch-feats.
 *
 *   gst-launch-1.0 corpussrc location=data/train ! pitchfeat ! arkwriter location=pitch.ark
 *
 * The best path is only known at the utterance's end. Live input takes Kaldi's online settings:
 *
 *   gst-launch-1.0 pulsesrc ! pitchfeat simulate-first-pass-online=true frames-per-chunk=10 \
 *     normalization-right-context=10 ! fakesink
 */
#include "gst/operations/pitchfeat.h"

#include "gst/formats/limits.h"
#include "gst/operations/audio.h"
#include "kernels/pitch.h"
#include "kernels/pitch_features.h"

typedef struct {
    SpfComputeSettings compute;
    const char *config, *postprocess_config;
    SpfMonoOptions mono;
    SpfPitchOptions pitch;
    gboolean postprocess;
    SpfPitchFeatureOptions features;
    gint64 seed;

    SpfSharedPlan *resampler, *tracker;
    SpfSharedPlan *processor; /* NULL without postprocess */
} Settings;

#define SPF_SETTINGS Settings
static const SpfOption tracker_options[] = {
    {SPF_STRING("config", config), "Kaldi conf file to read options from. Properties override it",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_DOUBLE("sample-frequency", pitch.sample_frequency, 16000, 1, SPF_MAX_RATE),
     "Sample rate that the audio is first converted to, in Hz"},
    SPF_MONO_OPTIONS(mono),
    {SPF_DOUBLE("resample-frequency", pitch.resample_frequency, 4000, 1, SPF_MAX_RATE),
     "Sample rate that the audio is reduced to for tracking pitch, in Hz"},
    {SPF_DOUBLE("lowpass-cutoff", pitch.lowpass_cutoff, 1000, 10, SPF_MAX_RATE),
     "Cutoff of the low-pass filter that is applied before tracking, in Hz"},
    {SPF_INT("lowpass-filter-width", pitch.lowpass_filter_width, 1, 1, 64),
     "Zero crossings on each side of the low-pass filter; more is sharper"},
    {SPF_DOUBLE("frame-length", pitch.frame_length, 25, 0, 1e6), "Frame length in milliseconds"},
    {SPF_DOUBLE("frame-shift", pitch.frame_shift, 10, 0, 1e6), "Frame shift in milliseconds"},
    {SPF_BOOL("snip-edges", pitch.snip_edges, TRUE),
     "Give only frames that lie wholly within the audio. If false, give one for each frame shift"},
    {SPF_DOUBLE("preemphasis-coefficient", pitch.preemphasis_coefficient, 0, 0, 1),
     "Pre-emphasis: the share of the previous sample to subtract from each sample"},
    {SPF_DOUBLE("min-f0", pitch.min_f0, 50, 1, SPF_MAX_RATE), "Lowest pitch, in Hz"},
    {SPF_DOUBLE("max-f0", pitch.max_f0, 400, 1, SPF_MAX_RATE), "Highest pitch, in Hz"},
    {SPF_DOUBLE("soft-min-f0", pitch.soft_min_f0, 10, 0, SPF_MAX_RATE),
     "Soft lower limit of the pitch, in Hz. A greater value makes low pitches less likely"},
    {SPF_DOUBLE("delta-pitch", pitch.delta_pitch, 0.005, 1e-4, 1),
     "Relative step between the pitches that are tried"},
    {SPF_INT("upsample-filter-width", pitch.upsample_filter_width, 5, 1, 64),
     "Zero crossings on each side of the filter that interpolates between lags"},
    {SPF_DOUBLE("penalty-factor", pitch.penalty_factor, 0.1, 0, 1e6),
     "Cost of a change of pitch between frames. A greater value gives a smoother track"},
    {SPF_DOUBLE("nccf-ballast", pitch.nccf_ballast, 7000, 0, 1e9),
     "Damps the correlation (NCCF) of quiet frames, so that the pitch runs on smoothly through "
     "them"},
    {SPF_BOOL("nccf-ballast-online", pitch.nccf_ballast_online, FALSE),
     "Scale nccf-ballast by the audio's energy up to each frame, not up to its chunk's end"},
    {SPF_INT("recompute-frame", pitch.recompute_frame, 500, 0, 100000),
     "After this many frames, track them again if the estimate of the audio's energy has changed"},
    {SPF_INT("frames-per-chunk", pitch.frames_per_chunk, 0, 0, 1000),
     "Track in chunks of this many frames, whatever the size of the buffers; 0 for the whole "
     "utterance at once"},
    {SPF_BOOL("simulate-first-pass-online", pitch.simulate_first_pass_online, FALSE),
     "With frames-per-chunk, output the pitch after each chunk and never revise it, for live use"},
    {SPF_INT("max-frames-latency", pitch.max_frames_latency, 0, 0, 1000),
     "With simulate-first-pass-online, how many frames the output may lag while the best track is "
     "still uncertain"},
    {0},
};

static const SpfOption feature_options[] = {
    {SPF_BOOL("postprocess", postprocess, TRUE),
     "Turn the track into features for a model. If false, give the raw correlation (NCCF) and the "
     "pitch in Hz"},
    {SPF_STRING("postprocess-config", postprocess_config),
     "A second Kaldi conf file, as for process-kaldi-pitch-feats. It overrides config",
     .free_on_resume = TRUE, .file = SPF_READS_FILE},
    {SPF_BOOL("add-pov-feature", features.add_pov_feature, TRUE),
     "Output a column that is derived from the probability of voicing (POV)"},
    {SPF_DOUBLE("pov-scale", features.pov_scale, 2, -1e6, 1e6),
     "Factor to multiply the voicing column by"},
    {SPF_DOUBLE("pov-offset", features.pov_offset, 0, -1e6, 1e6),
     "Constant to add to the voicing column, after pov-scale"},
    {SPF_BOOL("add-normalized-log-pitch", features.add_normalized_log_pitch, TRUE),
     "Output a column with the log pitch minus its local mean, which is weighted by voicing"},
    {SPF_DOUBLE("pitch-scale", features.pitch_scale, 2, -1e6, 1e6),
     "Factor to multiply the normalised log pitch by"},
    {SPF_INT("normalization-left-context", features.normalization_left_context, 75, 0, 100000),
     "Earlier frames in the mean that normalises the log pitch"},
    {SPF_INT("normalization-right-context", features.normalization_right_context, 75, 0, 100000),
     "Later frames in the mean that normalises the log pitch. Live output waits for them"},
    {SPF_BOOL("add-delta-pitch", features.add_delta_pitch, TRUE),
     "Output a column with the time derivative of the log pitch"},
    {SPF_INT("delta-window", features.delta_window, 2, 1, 999),
     "Frames on each side from which the derivative of the log pitch is computed"},
    {SPF_DOUBLE("delta-pitch-noise-stddev", features.delta_pitch_noise_stddev, 0.005, 0, 1e6),
     "Standard deviation of the noise that is added to the derivative of the log pitch",
     .incidental = TRUE},
    {SPF_DOUBLE("delta-pitch-scale", features.delta_pitch_scale, 10, -1e6, 1e6),
     "Factor to multiply the derivative of the log pitch by, after the noise"},
    {SPF_INT64("seed", seed, 0), "Seed of the noise of delta-pitch-noise-stddev",
     .incidental = TRUE},
    {SPF_BOOL("add-raw-log-pitch", features.add_raw_log_pitch, FALSE),
     "Output a column with the log pitch, not normalised"},
    {SPF_INT("delay", features.delay, 0, 0, 100000),
     "Delay the output by this many frames, by repeating the first"},
    {0},
};

static const char *const ignored[] = {"config", "print-args", "srand", "verbose", NULL};

static gboolean finish_settings(gpointer data, GError **error)
{
    Settings *self = data;
    SpfKernelError cause;
    if (!spf_mono_finish(&self->mono, error))
        return FALSE;
    self->resampler = spf_plan_share(spf_pitch_resample_plan(&self->pitch, &cause), &cause, error);
    if (!self->resampler)
        return FALSE;
    self->tracker = spf_plan_share(spf_pitch_plan(&self->pitch, &cause), &cause, error);
    if (!self->tracker || !self->postprocess)
        return self->tracker != NULL;
    self->processor =
        spf_plan_share(spf_pitch_feature_plan(&self->features, &cause), &cause, error);
    return self->processor != NULL;
}

static void clear_settings(gpointer data)
{
    Settings *self = data;
    spf_mono_clear(&self->mono);
    g_clear_pointer(&self->resampler, g_bytes_unref);
    g_clear_pointer(&self->tracker, g_bytes_unref);
    g_clear_pointer(&self->processor, g_bytes_unref);
}

static int preferred_rate(gconstpointer data)
{
    return (int)((const Settings *)data)->pitch.sample_frequency;
}

static gboolean output_format(gconstpointer data, const SpfFormat *input, SpfFormat *output,
                              GError **error)
{
    const Settings *self = data;
    const SpfPitchPlan *tracker = (const SpfPitchPlan *)spf_plan_of(self->tracker);
    const SpfPlan *last = self->processor ? spf_plan_of(self->processor) : &tracker->base;
    *output = spf_feature_format(last->output_dim, (gint64)self->pitch.resample_frequency,
                                 tracker->shift, "pitch");
    return TRUE;
}

static void describe_columns(gconstpointer data, SpfColumns *columns)
{
    SpfFormat output;
    output_format(data, NULL, &output, NULL);
    spf_columns_add_pitch(columns, output.dim);
}

void spf_pitch_add_stages(gconstpointer data, SpfRequest *request, SpfPass *pass)
{
    const Settings *self = data;
    spf_pass_add(pass, self->resampler);
    spf_pass_add(pass, self->tracker);
    if (self->processor)
        spf_pass_add(pass, self->processor);
    if (!self->pitch.simulate_first_pass_online)
        request->needs_whole = "pitch, without simulate-first-pass-online and frames-per-chunk "
                               "(which add-pitch reads from pitch-config),";
    if (spf_pass_declines(request->pass, self->tracker))
        spf_pass_warn(request->pass, g_strdup("pitch is tracked on the CPU, and not on the GPU"));
}

static gboolean prepare(SpfRequest *request, GError **error)
{
    const Settings *self = request->settings;
    if (!spf_audio_add_mono(request, &self->mono, preferred_rate(self), error))
        return FALSE;
    spf_pitch_add_stages(self, request, request->pass);
    return TRUE;
}

static void get_traits(gconstpointer settings, SpfTraits *traits)
{
    traits->cpu_only = "pitchfeat";
}

const SpfOperation spf_pitchfeat_operation = {
    .options = {.name = "pitchfeat",
                .size = sizeof(Settings),
                .tables = {tracker_options, feature_options, spf_gap_options, spf_compute_options},
                .ignored = ignored,
                .finish = finish_settings,
                .clear = clear_settings},
    .title = "Pitch features",
    .description = "Tracks pitch and voicing as Kaldi does",
    .input = SPF_AUDIO,
    .output = SPF_FEATURES,
    .output_format = output_format,
    .prepare = prepare,
    .describe_columns = describe_columns,
    .get_traits = get_traits,
    .preferred_rate = preferred_rate,
};
