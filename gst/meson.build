gst_version = '>= 1.22'
gst_deps = [
  dependency('gstreamer-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-audio-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-app-1.0', version: gst_version, include_type: 'system'),
]
glib_dep = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
plain_deps = [
  glib_dep,
  cc.find_library('csv', has_headers: 'csv.h'),
  dependency('gobject-2.0', include_type: 'system'),
  dependency('libarchive', include_type: 'system'),
  dependency('yajl', version: '>= 2', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
  cc.find_library('m', required: false),
]

libdir = get_option('prefix') / get_option('libdir')
plugin_dir = libdir / 'gstreamer-1.0'
gst_plugin_dir = gst_deps[0].get_variable('pluginsdir')
if gst_deps[0].get_variable('prefix') == get_option('prefix') and gst_plugin_dir != plugin_dir
  warning('GStreamer looks in', gst_plugin_dir, 'and not in', plugin_dir, '- set --libdir')
endif
project_args = [
  '-DSPF_VERSION="@0@"'.format(meson.project_version()),
  '-DSPF_AUTHORS="The speechfeat authors"',
]

subdir('system')
subdir('formats')
subdir('corpus')
subdir('store')
subdir('engine')
subdir('operations')
subdir('base')
subdir('filter')
subdir('elements')
subdir('app')
subdir('corpus/libav')

# These know nothing of GStreamer.
plain_sources = system_sources + formats_sources + corpus_sources + store_sources
# Compressed matrices are only Kaldi's, byte for byte, if nothing is fused.
plain = static_library('plain', plain_sources,
  c_args: kernel_args + project_args + libav_args,
  dependencies: [plain_deps, kernels_dep],
  kwargs: internal_library)

core = static_library('core',
  engine_sources + operations_sources + base_sources + filter_sources + elements_sources
    + app_sources,
  c_args: project_args + ['-DG_DISABLE_CAST_CHECKS'],
  dependencies: [gst_deps, plain_deps, kernels_dep],
  kwargs: internal_library)

# Everything, hidden symbols included, for the tests.
core_dep = declare_dependency(
  link_with: [core, plain],
  compile_args: project_args,
  dependencies: [gst_deps, plain_deps, kernels_dep],
)

# The workers never end, so the library must never be unloaded. A wheel holds no links, so there it
# is named by its soname.
libspeechfeat = shared_library('speechfeat',
  link_whole: core,
  link_with: plain,
  link_args: ['-Wl,-z,nodelete'],
  dependencies: [gst_deps, plain_deps, kernels_dep],
  version: get_option('wheel') ? '0' : meson.project_version(),
  soversion: 0,
  install: true)

# A wheel has all that is not Python in one folder, and speechfeat/_commands.py starts the programs.
if get_option('wheel')
  subdir('python')
  program_dir = get_option('libdir')
  script_dir = get_option('libdir')
else
  program_dir = get_option('bindir')
  script_dir = get_option('datadir') / 'speechfeat'
  install_headers('app/speechfeat.h')
  import('pkgconfig').generate(
    name: 'speechfeat',
    description: 'Speech features and augmentation as GStreamer elements',
    libraries: ['-L${libdir}', '-lspeechfeat'],
    requires: ['gstreamer-1.0'],
  )
endif

plugin = shared_module('gstspeechfeat', 'app/plugin.c',
  c_args: project_args,
  include_directories: root,
  link_with: libspeechfeat,
  dependencies: gst_deps[0],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..')

speechfeat_info = executable('speechfeat-info', 'tools/info.c',
  c_args: project_args + ['-DSPF_PLUGIN_DIR="@0@"'.format(plugin_dir)],
  dependencies: [gst_deps[0], kernels_dep],
  install: true,
  install_dir: program_dir)

subdir('tools')

alias_target('product', [plugin, libav_module, speechfeat_info, speechfeat_merge] + cuda_modules)
