check_dep = dependency('gstreamer-check-1.0', include_type: 'system')
element_test_common = static_library('common', 'common.c', dependencies: [core_dep, check_dep])

thread_sanitizer = get_option('b_sanitize') == 'thread'
annotations = thread_sanitizer ? files('annotations.c') : []

foreach name : ['endpointer', 'engine', 'filters', 'streams', 'threads']
  suite = executable('test_' + name, 'test_@0@.c'.format(name), annotations,
    export_dynamic: thread_sanitizer,
    link_with: element_test_common,
    dependencies: [core_dep, check_dep])
  # These link the library's code themselves, so they must not find the plugin too.
  env = test_env + {
    'GST_PLUGIN_PATH': '',
    'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
    'G_SLICE': 'always-malloc',
    'TSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'thread-suppressions',
  }
  suites = name == 'threads' ? ['elements', 'threaded'] : ['elements']
  test(name, suite, env: env, suite: suites, timeout: 600)
  if name in ['endpointer', 'engine']
    continue
  endif
  test(name + ' on the CUDA stand-in', suite,
    env: env + {
      'SPEECHFEAT_TEST_BACKEND': 'cuda',
      'SPEECHFEAT_CUDA_MODULE': cuda_standin_module.full_path(),
    },
    depends: cuda_standin_module,
    suite: suites + ['standin'],
    timeout: 600)
endforeach
