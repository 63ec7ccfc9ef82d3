foreach name : ['augment', 'cuda', 'errors', 'kaldi', 'pitch', 'recipe']
  test(name, python,
    args: [pytest_args, files('test_@0@.py'.format(name))],
    env: test_env,
    depends: [plugin, speechfeat_info, cuda_standin_module],
    suite: name == 'errors' ? ['launch', 'faults'] : 'launch',
    timeout: 900)
endforeach
