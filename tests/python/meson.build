# These tests load the library into Python itself, which then needs the sanitizer's runtime.
python_env = test_env + {'SPEECHFEAT_CUDA_MODULE': cuda_standin_module.full_path()}
if 'SPEECHFEAT_TEST_PRELOAD' in test_env
  python_env += {
    'LD_PRELOAD': test_env['SPEECHFEAT_TEST_PRELOAD'],
    'ASAN_OPTIONS': 'detect_leaks=0:abort_on_error=1',
  }
endif

callline = executable('callline', 'callline.c', dependencies: application_dep)
executable('kerneltime', '../bench/kerneltime.c', dependencies: core_dep)

foreach name : [
  'arrays', 'banks', 'batches', 'binding', 'corpus', 'crop', 'devices', 'doors', 'faults', 'forks',
  'frontends', 'mvn', 'noise', 'pipeline', 'processes', 'ranks', 'reader', 'stated', 'streams',
  'tensors', 'usage', 'voice', 'warp',
]
  test('python-' + name, python, args: pytest_args + files('test_@0@.py'.format(name)),
    env: python_env, depends: [plugin, cuda_standin_module, callline],
    suite: 'python', timeout: 300)
endforeach

# PyGObject comes with the distribution's Python. Without it, these skip.
gi_python = python
system_python = find_program('/usr/bin/python3', required: false)
if system_python.found()
  if run_command(system_python, '-c', 'import gi, numpy, pytest', check: false).returncode() == 0
    gi_python = system_python
  endif
endif
foreach name : ['gst', 'tap']
  test('python-' + name, gi_python, args: pytest_args + files('test_@0@.py'.format(name)),
    env: python_env, depends: [plugin, libav_module], suite: 'python', timeout: 600)
endforeach

# These need torch, a model or the network, which tests/run --models provides.
add_test_setup('default', exclude_suites: 'models', is_default: true)
add_test_setup('models', env: {'SPEECHFEAT_TEST_MODELS': '1'})
foreach name : ['augment_peers', 'install', 'parquet', 'presets', 'torch', 'trainers', 'whisper']
  test('python-' + name, python, args: pytest_args + files('test_@0@.py'.format(name)),
    env: python_env, depends: [plugin, cuda_standin_module], suite: 'models', timeout: 3600)
endforeach

# Only that it runs to its end, on half a minute of speech. The sections in real time are left out.
test('benchmark-runs', python, suite: 'models', timeout: 1200, env: test_env, args: [
  files('../bench/run'), '--hours=0.01', '--rounds=1', 'extraction', 'recipe', 'floor', 'versions',
  'arrays', 'decoding', 'augmentation', 'corpora', 'training', 'noise',
])
