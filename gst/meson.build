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
  dependency('json-glib-1.0', include_type: 'system'),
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

subdir('corpus/libav')

# These know nothing of GStreamer.
plain_sources = files(
  'system/bytes.c',
  'system/cancel.c',
  'system/command.c',
  'system/commit.c',
  'system/cores.c',
  'system/error.c',
  'system/fifo.c',
  'system/file.c',
  'system/fork.c',
  'system/log.c',
  'system/names.c',
  'system/output.c',
  'system/pool.c',
  'system/spool.c',
  'system/suggest.c',
  'formats/arkread.c',
  'formats/arkwrite.c',
  'formats/blob.c',
  'formats/compress.c',
  'formats/conf.c',
  'formats/flac.c',
  'formats/json.c',
  'formats/lines.c',
  'formats/longmatrix.c',
  'formats/mend.c',
  'formats/npy.c',
  'formats/scp.c',
  'formats/specifier.c',
  'formats/stats.c',
  'formats/wav.c',
  'corpus/archive.c',
  'corpus/audio.c',
  'corpus/catalogue.c',
  'corpus/clip.c',
  'corpus/decoder.c',
  'corpus/folder.c',
  'corpus/kaldi.c',
  'corpus/kinds.c',
  'corpus/recordings.c',
  'corpus/schedule.c',
  'corpus/stash.c',
  'corpus/wavark.c',
  'store/arkstorage.c',
  'store/frontend.c',
  'store/journal.c',
  'store/ledger.c',
  'store/manifest.c',
  'store/npystorage.c',
  'store/provenance.c',
  'store/statistics.c',
  'store/statssum.c',
  'store/table.c',
)
# Compressed matrices are only Kaldi's, byte for byte, if nothing is fused.
plain = static_library('plain', plain_sources,
  c_args: kernel_args + project_args + libav_args,
  dependencies: [plain_deps, kernels_dep],
  kwargs: internal_library)

core = static_library('core',
  'engine/backends.c',
  'engine/backlog.c',
  'engine/converter.c',
  'engine/corpus.c',
  'engine/coverage.c',
  'engine/dataformat.c',
  'engine/debug.c',
  'engine/deferred.c',
  'engine/devicememory.c',
  'engine/dispatcher.c',
  'engine/gatherer.c',
  'engine/hold.c',
  'engine/item.c',
  'engine/line.c',
  'engine/memory.c',
  'engine/objectrecord.c',
  'engine/operation.c',
  'engine/options.c',
  'engine/packing.c',
  'engine/pass.c',
  'engine/piece.c',
  'engine/plans.c',
  'engine/reading.c',
  'engine/runner.c',
  'engine/settings.c',
  'engine/stage.c',
  'engine/storer.c',
  'engine/timeline.c',
  'engine/utterance.c',
  'engine/words.c',
  'operations/cmvn.c',
  'operations/deltas.c',
  'operations/fbank.c',
  'operations/frontend.c',
  'operations/mfcc.c',
  'operations/operations.c',
  'operations/specaugment.c',
  'operations/speedaugment.c',
  'operations/splice.c',
  'operations/stretch.c',
  'operations/tempoaugment.c',
  'operations/volumeaugment.c',
  'base/eventpacking.c',
  'base/filter.c',
  'base/filterstream.c',
  'base/foreign.c',
  'base/graph.c',
  'base/launcher.c',
  'base/messages.c',
  'base/negotiation.c',
  'base/pads.c',
  'base/properties.c',
  'base/protocol.c',
  'base/queries.c',
  'base/run.c',
  'base/sender.c',
  'base/source.c',
  'base/threads.c',
  'base/tracker.c',
  'base/witness.c',
  'base/writer.c',
  'elements/arkreader.c',
  'elements/arkwriter.c',
  'elements/corpussrc.c',
  'elements/elements.c',
  'elements/featscope.c',
  'elements/heatmap.c',
  'elements/npywriter.c',
  'app/archive.c',
  'app/batch.c',
  'app/block.c',
  'app/bridge.c',
  'app/call.c',
  'app/catalogue.c',
  'app/description.c',
  'app/dlpack.c',
  'app/epoch.c',
  'app/fence.c',
  'app/input.c',
  'app/library.c',
  'app/line.c',
  'app/loader.c',
  'app/padding.c',
  'app/reader.c',
  'app/run.c',
  'app/stream.c',
  'app/survey.c',
  c_args: project_args + ['-DG_DISABLE_CAST_CHECKS'],
  dependencies: [gst_deps, plain_deps, kernels_dep],
  kwargs: internal_library)

# Everything, hidden symbols included, for the tests.
core_dep = declare_dependency(
  link_with: [core, plain],
  compile_args: project_args,
  dependencies: [gst_deps, plain_deps, kernels_dep],
)

# The workers never end, so the library must never be unloaded.
libspeechfeat = shared_library('speechfeat',
  link_whole: core,
  link_with: plain,
  link_args: ['-Wl,-z,nodelete'],
  dependencies: [gst_deps, plain_deps, kernels_dep],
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

alias_target('product', [plugin, libav_module, speechfeat_info] + cuda_modules)

subdir('tools')
