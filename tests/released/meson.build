test('released', python, args: pytest_args + files('test_released.py'), env: python_env,
  depends: plugin, suite: 'corpora', timeout: 300)
