foreach name : ['damage', 'flac', 'whole']
  test('audio-' + name, python, args: pytest_args + files('test_@0@.py'.format(name)),
    env: python_env, depends: [plugin, libav_module], suite: 'audio', timeout: 600)
endforeach
