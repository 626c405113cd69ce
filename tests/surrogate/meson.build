test_programs += [
  {'name': 'pod', 'sources': files('test_pod.c'), 'internal': true},
  {'name': 'network', 'sources': files('test_network.c'), 'internal': true},
  {'name': 'network_kernels', 'c_args': eight_lane_args, 'internal': true,
   'sources': [files('test_kernels.c'), simd_dense_source, network_passes_source]},
  {'name': 'network_training', 'sources': files('test_training.c'), 'internal': true,
   'suite': 'threads'},
  {'name': 'surrogate', 'sources': files('test_surrogate.c')},
  {'name': 'surrogate_accuracy', 'sources': files('test_accuracy.c'), 'depends': petsc_module,
   'suite': 'slow'},
]
