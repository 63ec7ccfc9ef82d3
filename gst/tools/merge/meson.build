# It needs the writers' own code, which libspeechfeat does not export.
speechfeat_merge = executable('speechfeat-merge',
  'job.c',
  'line.c',
  'main.c',
  'released.c',
  'shard.c',
  'stats.c',
  'survey.c',
  'writers.c',
  dependencies: core_dep,
  install: true,
  install_dir: program_dir,
  install_tag: 'runtime')
