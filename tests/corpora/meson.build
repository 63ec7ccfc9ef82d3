# It is preloaded after a sanitizer's runtime, and must need none of its own.
faults = shared_module('faults', 'faults.c',
  dependencies: cc.find_library('dl', required: false),
  override_options: ['b_sanitize=none'])

test('long matrices compress alike',
  executable('checkcompress', 'checkcompress.c', dependencies: core_dep),
  suite: 'corpora',
  timeout: 300)

# It has the CUDA loader of a build with CUDA, whichever this one is.
machine = executable('machine', 'machine.c', '../../kernels/cuda/loader.c',
  c_args: [cuda_loader_args, '-DSPF_CUDA_BUILT=1'],
  include_directories: root,
  link_with: plain,
  dependencies: [plain_deps, kernels_dep])

foreach name : [
  'archives', 'audio', 'cluster', 'cuts', 'datadir', 'lists', 'machine', 'manifest', 'memory',
  'outputs', 'resume', 'stress', 'vectors',
]
  test(name, python,
    args: pytest_args + files('test_@0@.py'.format(name)),
    depends: [plugin, libav_module, speechfeat_merge, faults, machine, cuda_standin_module],
    env: test_env,
    suite: name in ['outputs', 'stress'] ? ['corpora', 'faults'] : 'corpora',
    timeout: 900)
endforeach

survey = executable('survey', 'survey.c', dependencies: core_dep)
foreach name, suite : {
  'durations': 'corpora', 'formats': 'corpora', 'tars': 'corpora', 'peers': 'models',
}
  test(name, python,
    args: pytest_args + files('test_@0@.py'.format(name)),
    depends: [plugin, survey],
    env: test_env,
    suite: suite,
    timeout: 900)
endforeach
