describe = executable('describe', 'describe.c', include_directories: root, dependencies: application_dep)
typeoptions = executable('typeoptions', 'typeoptions.c', include_directories: root,
  dependencies: application_dep)

test('docs', python,
  args: pytest_args + files('test_docs.py', 'test_reference.py') + ['-k', 'not with-models'],
  depends: [plugin, speechfeat_info, describe, typeoptions],
  env: test_env, suite: 'docs', timeout: 300)

test('docs-models', python,
  args: pytest_args + files('test_docs.py') + ['-k', 'with-models'],
  depends: plugin, env: test_env, suite: 'models', timeout: 1200)

test('layout', python, args: pytest_args + files('test_layout.py'), env: test_env, suite: 'docs')
