gst_version = '>= 1.22'
gst_deps = [
  dependency('gstreamer-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-app-1.0', version: gst_version, include_type: 'system'),
]
format_deps = [
  dependency('glib-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('json-glib-1.0', include_type: 'system'),
  dependency('sndfile', include_type: 'system'),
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

format_sources = files(
  'formats/arkread.c',
  'formats/arkwrite.c',
  'corpus/audio.c',
  'system/command.c',
  'formats/compress.c',
  'formats/conf.c',
  'corpus/decoder.c',
  'system/error.c',
  'system/file.c',
  'corpus/folder.c',
  'formats/lines.c',
  'corpus/catalogue.c',
  'formats/mend.c',
  'formats/npy.c',
  'corpus/recordings.c',
  'formats/stats.c',
  'formats/wav.c',
)
# Compressed matrices are only Kaldi's, byte for byte, if nothing is fused.
formats = static_library('formats', format_sources,
  c_args: kernel_args,
  dependencies: format_deps,
  kwargs: internal_library)

core = static_library('core',
  'app/batcher.c',
  'app/dlpack.c',
  'app/fence.c',
  'app/line.c',
  'app/padding.c',
  'app/reader.c',
  'app/speechfeat.c',
  'app/stream.c',
  'app/survey.c',
  'app/tables.c',
  'engine/backends.c',
  'engine/pass.c',
  'base/decodebin.c',
  'engine/devicememory.c',
  'base/filter.c',
  'base/filterquery.c',
  'base/filterstream.c',
  'engine/dataformat.c',
  'operations/frontend.c',
  'engine/gatherer.c',
  'elements/heatmap.c',
  'engine/hold.c',
  'store/journal.c',
  'store/manifest.c',
  'engine/memory.c',
  'base/messages.c',
  'engine/options.c',
  'system/output.c',
  'base/pads.c',
  'system/pool.c',
  'base/queries.c',
  'engine/runner.c',
  'corpus/schedule.c',
  'base/source.c',
  'base/sourcestream.c',
  'store/statistics.c',
  'operations/stretch.c',
  'base/tracker.c',
  'engine/utterance.c',
  'base/writer.c',
  'store/ledger.c',
  'elements/arkreader.c',
  'elements/arkwriter.c',
  'operations/cmvn.c',
  'elements/corpussrc.c',
  'operations/deltas.c',
  'elements/elements.c',
  'operations/fbank.c',
  'elements/featscope.c',
  'operations/mfcc.c',
  'elements/npywriter.c',
  'operations/specaugment.c',
  'operations/speedaugment.c',
  'operations/splice.c',
  'operations/tempoaugment.c',
  'operations/volumeaugment.c',
  c_args: project_args + ['-DG_DISABLE_CAST_CHECKS'],
  dependencies: [gst_deps, format_deps, kernels_dep],
  kwargs: internal_library)

# Everything, hidden symbols included, for the tests.
core_dep = declare_dependency(
  link_with: [core, formats],
  compile_args: project_args,
  dependencies: [gst_deps, format_deps, kernels_dep],
)

# The workers never end, so the library must never be unloaded.
libspeechfeat = shared_library('speechfeat',
  link_whole: core,
  link_with: formats,
  link_args: ['-Wl,-z,nodelete'],
  dependencies: [gst_deps, format_deps, kernels_dep],
  version: get_option('wheel') ? '0' : meson.project_version(),
  soversion: 0,
  install: true)

# A wheel holds no links, so its library is named by its soname. It registers the elements itself.
if get_option('wheel')
  subdir('python')
  subdir_done()
endif

install_headers('app/speechfeat.h')
import('pkgconfig').generate(
  name: 'speechfeat',
  description: 'Speech features and augmentation as GStreamer elements',
  libraries: ['-L${libdir}', '-lspeechfeat'],
  requires: ['gstreamer-1.0'],
)

plugin = shared_module('gstspeechfeat', 'app/plugin.c',
  c_args: project_args,
  include_directories: root,
  link_with: libspeechfeat,
  dependencies: gst_deps[0],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')

speechfeat_info = executable('speechfeat-info', 'tools/info.c',
  c_args: project_args + ['-DSPF_PLUGIN_DIR="@0@"'.format(plugin_dir)],
  dependencies: [gst_deps[0], kernels_dep],
  install: true)

alias_target('product', [plugin, speechfeat_info] + cuda_modules)
