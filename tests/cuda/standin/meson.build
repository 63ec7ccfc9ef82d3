add_languages('cpp', native: false)
cpp = meson.get_compiler('cpp')

# The programs that open the module are C, and lack the sanitizers' support for C++ types.
standin_args = [
  cuda_version_define, '-U_FORTIFY_SOURCE',
  '-Ddlopen=standin_dlopen', '-Ddlsym=standin_dlsym', '-Ddlerror=standin_dlerror',
] + cpp.get_supported_arguments(
  '-ffp-contract=off', '-fno-math-errno', '-fno-exceptions', '-fcf-protection=none',
  '-fno-sanitize=vptr', '-fno-sanitize=function',
  '-Wshadow', '-Wno-unknown-pragmas', '-Wno-pass-failed', '-Wno-missing-field-initializers',
)
standin_settings = {
  'include_directories': [root, include_directories('include')],
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': ['cpp_std=c++17', 'optimization=1', 'b_lto=false'],
}

standin_device_sources = files('fiber.cpp', 'grid.cpp')
foreach name : cuda_kernel_names
  standin_device_sources += configure_file(input: 'kernel.cpp.in', output: name + '.cu.cpp',
    configuration: {'NAME': name})
endforeach

# ThreadSanitizer cannot follow a change of stacks, and fibers only ever run under one lock.
standin_device = static_library('standindevice', standin_device_sources,
  cpp_args: standin_args + cpp.get_supported_arguments('-fno-sanitize=thread'),
  pic: true,
  kwargs: standin_settings)

cuda_standin_module = shared_module('speechfeat-cuda-standin',
  cuda_host_sources, 'cards.cpp', 'cufft.cpp', 'libraries.cpp', 'memory.cpp', 'program.cpp',
  'streams.cpp', 'work.cpp',
  cpp_args: standin_args,
  dependencies: kernels_dep,
  link_with: standin_device,
  kwargs: standin_settings)
