kernel_check_dep = declare_dependency(
  dependencies: kernels_dep,
  link_with: static_library('kernelcheck', 'augmentcases.c', 'cases.c', 'check.c', 'voicecases.c',
    dependencies: kernels_dep),
)

wide_level = []
if host_machine.cpu_family() == 'x86_64'
  wide_level = static_library('wide', vector_sources, spectral_source,
    c_args: kernel_args + vector_levels['avx2'][1] + ['-DSPF_LEVEL=wide', '-DSPF_LANES=16'],
    override_options: ['optimization=1'],
    kwargs: internal_library)
endif

test('checkkernels',
  executable('checkkernels', 'checkkernels.c', 'checkflac.c', dependencies: kernel_check_dep, link_with: wide_level),
  suite: 'kernels', timeout: 600)
test('exactsum', executable('test_exactsum', 'test_exactsum.c', dependencies: kernel_check_dep),
  suite: 'kernels')
