# These programs see the library as an application does.
application_dep = declare_dependency(
  link_with: libspeechfeat,
  include_directories: include_directories('../../gst/app'),
  dependencies: [gst_deps, cc.find_library('m', required: false)],
)
checkembedding = executable('checkembedding', 'checkembedding.c', dependencies: application_dep)
checklines = executable('checklines', 'checklines.c', dependencies: application_dep)
playscript = executable('playscript', 'playscript.c', dependencies: gst_deps)
benchlive = executable('benchlive', '../bench/live.c', dependencies: application_dep)
executable('benchendpoint', '../bench/endpoint.c', dependencies: application_dep)
executable('benchstreams', '../bench/streams.c', dependencies: application_dep)

foreach name : [
  'calls', 'capture', 'changes', 'embedding', 'endpointer', 'endpointer_corpus', 'featscope',
  'holes', 'microphone', 'pipelines',
]
  test('live-' + name, python,
    args: pytest_args + [files('test_@0@.py'.format(name))],
    depends: [plugin, speechfeat_info, checkembedding, checklines, playscript],
    env: test_env, suite: 'live', timeout: 600)
endforeach
