core_sources += files('am.c', 'bridge.c', 'chains.c', 'frame.c', 'gaussian.c', 'inf_hmc.c', 'inf_mala.c',
  'kernel_move.c', 'kernels.c', 'mixture.c', 'partners.c', 'pcn.c', 'replicas.c', 'tiles.c', 'warmup.c')
