libav_deps = [
  dependency('libavformat', version: '>= 59.27', include_type: 'system'),
  dependency('libavcodec', include_type: 'system'),
  dependency('libavutil', include_type: 'system'),
  dependency('opus', include_type: 'system'),
]
libav_args = ['-DSPF_AVUTIL_FILE="libavutil@0@.so.@1@"'.format(
  get_option('library_suffix'), libav_deps[2].version().split('.')[0])]

libav_module = shared_module('speechfeat-libav',
  'chunks.c', 'codec.c', 'container.c', 'input.c', 'job.c', 'module.c', 'mp3.c', 'ogg.c', 'opus.c',
  'pcm.c', 'track.c',
  c_args: project_args,
  include_directories: root,
  dependencies: [libav_deps, glib_dep, cc.find_library('m', required: false)],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'speechfeat')
