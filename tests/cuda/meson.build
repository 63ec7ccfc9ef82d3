subdir('standin')

cuda_support = static_library('cudasupport', 'pretend.c', 'programs.c', 'support.c',
  dependencies: kernels_dep)
cuda_programs = {}
foreach name : ['benchcuda', 'checkcuda', 'checkcufft', 'checkmachines', 'checksharing']
  cuda_programs += {
    name: executable(name, name + '.c', dependencies: kernel_check_dep, link_with: cuda_support),
  }
endforeach

executable('dumpcase', 'dumpcase.c', dependencies: kernels_dep)

standin_environment = environment({'SPEECHFEAT_CUDA_MODULE': cuda_standin_module.full_path()})
standin_environment.set('CUDA_VISIBLE_DEVICES', '0,1,2,3,4,5,6,7')
on_standin = {
  'suite': 'cuda', 'env': standin_environment, 'depends': cuda_standin_module, 'timeout': 300,
}

foreach name : ['kernels', 'shapes', 'placement', 'programs', 'pieces', 'threads', 'blocks']
  test(name, cuda_programs['checkcuda'], args: name,
    kwargs: on_standin + (name == 'threads' ? {'suite': ['cuda', 'threaded']} : {}))
endforeach
foreach name : [
  'no-module', 'other-module', 'no-driver', 'old-driver', 'no-card', 'no-nvml', 'choice', 'visible',
  'all', 'all-busy', 'self-check', 'self-check-of-programs', 'batching', 'cap', 'small-card',
  'tiny-card', 'failures',
]
  test(name, cuda_programs['checkmachines'], args: name, kwargs: on_standin)
endforeach
foreach name : ['on-demand', 'absent', 'incomplete', 'wrong', 'plans', 'work-area']
  test('cufft-' + name, cuda_programs['checkcufft'], args: name, kwargs: on_standin)
endforeach
foreach name : [
  'legacy-stream', 'waits', 'capture', 'readers', 'readers-old-driver', 'slow-reader', 'room',
  'room-on-a-small-card', 'room-after-a-large-batch', 'crash', 'fork',
]
  test('sharing-' + name, cuda_programs['checksharing'], args: name, kwargs: on_standin)
endforeach
test('benchmark', cuda_programs['benchcuda'], args: ['3', '0'], kwargs: on_standin)

if cuda_built
  test('real-module', cuda_programs['checkmachines'], args: 'real-module', suite: 'cuda',
    env: {'SPEECHFEAT_CUDA_MODULE': cuda_module.full_path()}, depends: cuda_module)
  test('search', find_program('check-search'), suite: 'cuda',
    args: [cuda_programs['checkmachines'], cuda_module])
  test('resources', find_program('check-resources'), suite: 'cuda',
    args: [get_option('werror') ? [] : '--tolerant', cuda_reports])
else
  test('not-built', cuda_programs['checkmachines'], args: 'not-built', suite: 'cuda')
endif
