project('speechfeat', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'],
)

if host_machine.endian() != 'little'
  error('speechfeat needs a little-endian machine')
endif

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wshadow', '-Wvla',
    '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wformat=2', '-Wno-format-nonliteral',
  ),
  language: 'c',
)

# Older releases take a variable that is there for its cleanup, such as a lock's, for unused.
if cc.get_id() == 'clang'
  add_project_arguments('-Wno-unused-variable', language: 'c')
endif

root = include_directories('.')
internal_library = {'include_directories': root, 'gnu_symbol_visibility': 'hidden', 'pic': true}

subdir('kernels')
if get_option('gstreamer')
  subdir('gst')
endif
if get_option('tests') and not get_option('wheel')
  subdir('tests')
endif
