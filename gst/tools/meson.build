# The package is private to the command, so it goes on no Python's path.
sharding_dir = script_dir / 'sharding'
install_data(
  'sharding/__main__.py',
  'sharding/line.py',
  'sharding/merger.py',
  'sharding/plan.py',
  'sharding/progress.py',
  'sharding/runners.py',
  'sharding/task.py',
  install_dir: sharding_dir,
  install_tag: 'runtime')

subdir('merge')
subdir('recipe')

if get_option('wheel')
  subdir_done()
endif

configure_file(input: 'cluster', output: 'speechfeat-cluster',
  configuration: {
    'BINDIR': get_option('prefix') / get_option('bindir'),
    'PACKAGE': get_option('prefix') / sharding_dir,
  },
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
  install_tag: 'runtime')
