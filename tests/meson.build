subdir('kernels')
subdir('cuda')
if not get_option('gstreamer')
  subdir_done()
endif

test_env = {
  'SPEECHFEAT_BUILD': meson.project_build_root(),
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'GST_PLUGIN_PATH': meson.project_build_root() / 'gst',
  'SPEECHFEAT_CACHE': meson.current_build_dir() / 'cache',
  'PYTHONDONTWRITEBYTECODE': '1',
}

# gst-launch-1.0 is not built with a sanitizer, so the sanitizer's runtime must be preloaded.
if get_option('b_sanitize').contains('address') and cc.get_id() == 'gcc'
  runtimes = []
  foreach name : ['libasan.so', 'libstdc++.so']
    runtimes += run_command(cc.cmd_array(), '-print-file-name=' + name, check: true).stdout().strip()
  endforeach
  test_env += {'SPEECHFEAT_TEST_PRELOAD': ' '.join(runtimes)}
endif

# The distribution's Python has the distribution's numpy and pytest, whichever comes first on PATH.
python = disabler()
foreach name : ['python3', '/usr/bin/python3']
  candidate = find_program(name, required: false)
  if is_disabler(python) and candidate.found()
    if run_command(candidate, '-c', 'import numpy, pytest', check: false).returncode() == 0
      python = candidate
    endif
  endif
endforeach
if is_disabler(python)
  warning('Most tests need Python with numpy and pytest, which tests/run installs')
endif
pytest_args = ['-m', 'pytest', '-q', '-rs']

subdir('elements')
subdir('host')
subdir('launch')
subdir('live')
subdir('corpora')
subdir('recipe')
subdir('python')
subdir('audio')
subdir('released')
subdir('docs')
