core_sources += files('blas_fork.c', 'linalg.c')
