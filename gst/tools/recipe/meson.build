# The package is private to the command, so it goes on no Python's path.
install_data(
  '__main__.py',
  'archives.py',
  'arguments.py',
  'cmvn.py',
  'console.py',
  'copies.py',
  'datadir.py',
  'features.py',
  'jobs.py',
  'launch.py',
  'perturb.py',
  'speedperturb.py',
  'staging.py',
  'tables.py',
  'twochannel.py',
  'vad.py',
  install_dir: script_dir / 'recipe',
  install_tag: 'runtime')
install_data('launcher',
  install_dir: script_dir / 'recipe',
  install_mode: 'rwxr-xr-x',
  install_tag: 'runtime')

if get_option('wheel')
  subdir_done()
endif

# The links are relative, so that an installation can be moved as a whole.
launcher_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / script_dir / 'recipe' / 'launcher', check: true).stdout().strip()
install_symlink('speechfeat-recipe',
  pointing_to: launcher_from_bindir,
  install_dir: get_option('bindir'),
  install_tag: 'runtime')
foreach script : [
  'compute_cmvn_stats.sh',
  'compute_vad_decision.sh',
  'make_fbank.sh',
  'make_fbank_pitch.sh',
  'make_mfcc.sh',
  'make_mfcc_pitch.sh',
  'make_plp.sh',
  'make_plp_pitch.sh',
  'perturb_data_dir_speed_3way.sh',
]
  install_symlink(script,
    pointing_to: '../recipe/launcher',
    install_dir: script_dir / 'steps',
    install_tag: 'runtime')
endforeach
