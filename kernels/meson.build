# Contraction is off so that a result depends on the source alone, not on what a compiler fuses.
kernel_args = cc.get_supported_arguments(
  '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fcx-limited-range', '-Wno-psabi',
)

# Compiled once, for every level, and for every vector level. cpu/functions.h explains the names.
reference_sources = files(
  'cpu/cmvn_stats_c.c', 'cpu/convolve_c.c', 'cpu/deltas_c.c', 'cpu/flac_c.c',
  'cpu/pitch_search_c.c', 'cpu/resample_c.c', 'cpu/spectral_c.c', 'cpu/tempo_search_c.c',
)
simple_sources = files(
  'cpu/cmvn_affine.c', 'cpu/cmvn_sliding.c', 'cpu/crop.c', 'cpu/gain.c', 'cpu/level.c',
  'cpu/mask.c', 'cpu/mix.c', 'cpu/moments.c', 'cpu/pitch.c', 'cpu/pitch_features.c',
  'cpu/samples.c', 'cpu/splice.c', 'cpu/tempo.c', 'cpu/voice.c', 'cpu/warp.c',
)
vector_sources = simple_sources + files(
  'cpu/cmvn_stats_vector.c', 'cpu/convolve_vector.c', 'cpu/deltas_vector.c', 'cpu/flac_scan.c',
  'cpu/flac_vector.c', 'cpu/pitch_search_vector.c', 'cpu/resample_vector.c',
  'cpu/tempo_search_vector.c',
)
# Its butterflies need every register, and gcc spills fewer if it orders them with that in mind.
spectral_source = files('cpu/spectral_vector.c')
spectral_args = cc.get_id() == 'gcc' ? ['-fschedule-insns', '-fsched-pressure'] : []

# Under a sanitizer, the unrolled code would take minutes to compile.
vector_options = get_option('b_sanitize') == 'none' ? ['optimization=3'] : []

# Level: [lanes, flags]
if host_machine.cpu_family() == 'x86_64'
  vector_levels = {
    'sse2': [4, []],
    'avx2': [8, ['-mavx2', '-mfma']],
    'avx512': [16, ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mavx512cd', '-mfma',
                    '-mprefer-vector-width=512']],
  }
elif host_machine.cpu_family() == 'aarch64'
  vector_levels = {'neon': [4, []]}
else
  vector_levels = {'baseline': [4, []]}
endif

level_libraries = [
  static_library('scalar', simple_sources,
    c_args: kernel_args + ['-DSPF_LEVEL=scalar', '-fno-tree-vectorize'],
    kwargs: internal_library),
]
foreach level, settings : vector_levels
  level_args = kernel_args + settings[1] + ['-DSPF_LEVEL=' + level, '-DSPF_LANES=@0@'.format(settings[0])]
  level_libraries += static_library(level, vector_sources,
    c_args: level_args,
    override_options: vector_options,
    kwargs: internal_library)
  level_libraries += static_library(level + '-spectral', spectral_source,
    c_args: level_args + spectral_args,
    override_options: vector_options,
    kwargs: internal_library)
endforeach

if 'avx2' in vector_levels
  level_libraries += static_library('narrow', spectral_source,
    c_args: kernel_args + vector_levels['avx2'][1] + ['-DSPF_LEVEL=narrow', '-DSPF_LANES=4'],
    override_options: vector_options,
    kwargs: internal_library)
endif

subdir('cuda')

kernels_dep = declare_dependency(
  include_directories: root,
  dependencies: [cc.find_library('m', required: false), dependency('threads'), dependency('dl')],
  link_with: static_library('kernels',
    'cmvn.c', 'context.c', 'convolve.c', 'crop.c', 'exactsum.c', 'gain.c', 'kernel.c', 'mask.c',
    'endpoint.c', 'noisefloor.c',
    'mel.c', 'mix.c', 'moments.c', 'pitch.c', 'pitch_features.c', 'resample.c', 'spectral.c',
    'tempo.c', 'voice.c', 'warp.c', 'cpu/cpu.c',
    reference_sources,
    c_args: kernel_args,
    link_whole: level_libraries + cuda_loader,
    kwargs: internal_library),
)
