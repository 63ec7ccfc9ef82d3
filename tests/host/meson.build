host_environment = test_env + {
  'GST_PLUGIN_PATH': '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'G_SLICE': 'always-malloc',
  'TSAN_OPTIONS': 'suppressions=' + meson.project_source_root() / 'tests/elements/thread-suppressions',
}
foreach name : ['finishing', 'guest']
  program = executable('test_' + name, 'test_@0@.c'.format(name), 'host.c', annotations,
    export_dynamic: thread_sanitizer,
    link_with: element_test_common,
    dependencies: [core_dep, check_dep])
  test('host-' + name, program, env: host_environment, suite: ['host', 'threaded'], timeout: 300)
endforeach
