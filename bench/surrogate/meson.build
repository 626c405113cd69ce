network_timer = executable('network_timer', 'network_timer.c', build_by_default: false,
  dependencies: [fdnnuq_dep, bench_dep])
bench_cases += [
  {'name': 'pod', 'script': files('pod.py')},
  {'name': 'training', 'script': files('training.py')},
  {'name': 'network', 'script': files('network.py'), 'depends': [network_timer],
   'args': [network_timer.full_path()]},
  {'name': 'network_peak', 'sources': files('peak.c'), 'internal': true},
  {'name': 'training_threads', 'script': files('threads.py')},
  {'name': 'fractional_memory', 'script': files('memory.py')},
]
