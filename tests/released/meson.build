test('released', python, args: pytest_args + files('test_released.py'), env: python_env,
  depends: [plugin, speechfeat_merge], suite: 'corpora', timeout: 300)
