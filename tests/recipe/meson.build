foreach name : ['jobs', 'kaldi_scripts', 'perturbation', 'scripts']
  test('recipe-' + name, python,
    args: [pytest_args, files('test_@0@.py'.format(name))],
    env: test_env,
    depends: [plugin, libav_module, speechfeat_info] + cuda_modules,
    suite: 'recipe',
    timeout: 900)
endforeach
