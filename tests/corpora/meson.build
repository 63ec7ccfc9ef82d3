# It is preloaded after a sanitizer's runtime, and must need none of its own.
faults = shared_module('faults', 'faults.c',
  dependencies: cc.find_library('dl', required: false),
  override_options: ['b_sanitize=none'])

test('long matrices compress alike',
  executable('checkcompress', 'checkcompress.c', dependencies: core_dep),
  suite: 'corpora',
  timeout: 300)

foreach name : ['archives', 'audio', 'cluster', 'lists', 'manifest', 'memory', 'resume']
  test(name, python,
    args: pytest_args + files('test_@0@.py'.format(name)),
    depends: [plugin, faults],
    env: test_env,
    suite: 'corpora',
    timeout: 900)
endforeach
