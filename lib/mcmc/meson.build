core_sources += files('am.c', 'bridge.c', 'chains.c', 'gaussian.c', 'inf_hmc.c', 'inf_mala.c',
  'kernels.c', 'mixture.c', 'pcn.c', 'replicas.c', 'tiles.c', 'warmup.c')
