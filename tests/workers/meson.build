toy_sources = files('toy.c', 'inference.c')
threaded = ['door', 'same_draws', 'ask_tell']
foreach name : ['door', 'processes', 'journal']
  test_programs += {'name': 'workers_' + name, 'internal': true,
    'sources': files('test_' + name + '.c', 'walk.c', 'toy.c'),
    'suite': name in threaded ? 'threads' : []}
endforeach
foreach name : ['same_draws', 'ask_tell', 'resume', 'guest']
  test_programs += {'name': 'workers_' + name, 'sources': files('test_' + name + '.c') + toy_sources,
    'dependencies': dl_dep, 'suite': name in threaded ? 'threads' : []}
endforeach

if has['mpirun']
  test('workers_mpi', mpirun, env: mpirun_env, timeout: 900,
    args: ['-n', '3', executable('test_workers_mpi', 'test_mpi.c', toy_sources,
      dependencies: [fdnnuq_mpi_dep, support_dep], build_by_default: false)])
else
  test('workers_mpi', skip, args: 'mpirun')
endif
