core_sources += files(private_blas ? 'blas_private.c' : 'blas_shared.c', 'linalg.c')
