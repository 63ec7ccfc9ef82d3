cuda_kernel_names = [
  'audio', 'augment', 'convolve', 'derive', 'fused', 'pad', 'rows', 'spectral', 'sums', 'tempo',
]
cuda_host_sources = files(
  'backend.cpp', 'batches.cpp', 'driver.cpp', 'fft.cpp', 'launch.cpp', 'layout.cpp', 'memory.cpp',
  'nvml.cpp', 'pieces.cpp', 'plancache.cpp', 'programs.cpp', 'round.cpp', 'run.cpp', 'search.cpp',
  'slots.cpp', 'staging.cpp',
)
cuda_version_define = '-DSPF_CUDA_VERSION="@0@"'.format(meson.project_version())

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_built = nvcc.found()
if cuda_built
  # An nvcc that is too old, lacks cuFFT's header or rejects the host compiler counts as none.
  probe = run_command(nvcc, '-std=c++17', '-arch=sm_90', '-M', files('fft.cpp'),
    '-I' + meson.project_source_root(), check: false)
  cuda_built = get_option('cuda').require(probe.returncode() == 0,
    error_message: 'nvcc does not work: ' + probe.stderr()).allowed()
endif
summary('CUDA back end', cuda_built, bool_yn: true)

cuda_loader_args = [
  cuda_version_define,
  '-DSPF_BINDIR="@0@"'.format(get_option('bindir')),
  '-DSPF_LIBDIR="@0@"'.format(get_option('libdir')),
]
cuda_loader = static_library('cudaloader', 'cards.c', 'loader.c', 'selfcheck.c',
  c_args: kernel_args + [cuda_loader_args, '-DSPF_CUDA_BUILT=@0@'.format(cuda_built.to_int())],
  kwargs: internal_library)

cuda_modules = []
if not cuda_built
  subdir_done()
endif

# Code for sm_86 also runs on sm_89. Any card that is newer than nvcc compiles the PTX.
cuda_targets = ['compute_75']
nvcc_knows = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
foreach target : ['sm_75', 'sm_80', 'sm_86', 'sm_90', 'sm_100', 'sm_120']
  if target in nvcc_knows
    cuda_targets += target
  endif
endforeach

# nvcc is called directly, so that the C compiler's flags and sanitizers do not reach it.
nvcc_args = [
  '-O2', '-I' + meson.project_source_root(), '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall',
  '-gencode=arch=compute_75,code=[@0@]'.format(','.join(cuda_targets)),
]
if get_option('werror')
  nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif
nvcc_compile = nvcc_args + ['-c', '@INPUT@', '-o', '@OUTPUT0@', '-MD', '-MF', '@DEPFILE@']

cuda_objects = [
  custom_target(input: '../kernel.c', output: 'kernel.o', depfile: 'kernel.d',
    command: [nvcc, nvcc_compile]),
]
foreach source : cuda_host_sources
  cuda_objects += custom_target(input: source, output: '@BASENAME@.o', depfile: '@BASENAME@.d',
    command: [nvcc, '-std=c++17', cuda_version_define, nvcc_compile])
endforeach
cuda_reports = []
foreach name : cuda_kernel_names
  compiled = custom_target(input: name + '.cu', output: [name + '.o', name + '.resources'],
    depfile: name + '.d',
    command: [find_program('compile'), '@OUTPUT1@', nvcc, '-std=c++17', '--fmad=false', nvcc_compile])
  cuda_objects += compiled[0]
  cuda_reports += compiled[1]
endforeach

cuda_module = custom_target(input: cuda_objects, output: 'libspeechfeat-cuda.so',
  command: [nvcc, '-shared', '-arch=sm_75', '-cudart=static', '--no-device-link',
            '-Xlinker=--no-undefined,--version-script=' + meson.current_source_dir() / 'exports.map',
            '@INPUT@', '-o', '@OUTPUT@'],
  depend_files: 'exports.map',
  build_by_default: true,
  install: true,
  install_dir: get_option('libdir') / 'speechfeat',
  install_tag: 'runtime')
cuda_modules += cuda_module
