foreach name : ['damage', 'flac', 'whole']
  test('audio-' + name, python, args: pytest_args + files('test_@0@.py'.format(name)),
    env: python_env, depends: [plugin, libav_module], timeout: 600,
    suite: name == 'damage' ? ['audio', 'faults'] : 'audio')
endforeach
