host_environment = test_env + {
  'GST_PLUGIN_PATH': '',
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'G_SLICE': 'always-malloc',
}
foreach name : ['finishing', 'guest']
  program = executable('test_' + name, 'test_@0@.c'.format(name), 'host.c',
    link_with: element_test_common,
    dependencies: [core_dep, check_dep])
  test('host-' + name, program, env: host_environment, suite: 'host', timeout: 300)
endforeach
