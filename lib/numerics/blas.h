/* Keeping OpenBLAS on one thread, on which the last bits of results depend, without changing what
 * the host has set. The build takes blas_private.c for a static OpenBLAS, or else blas_shared.c. */
#ifndef FQ_NUMERICS_BLAS_H
#define FQ_NUMERICS_BLAS_H

#ifdef FQ_SHARED_BLAS
int fq_blas_enter(void);
void fq_blas_leave(const int *openmp_threads);

/* BLAS and LAPACK keep to this thread until the scope ends. */
#define FQ_SERIAL_BLAS() int entered_ __attribute__((cleanup(fq_blas_leave))) = fq_blas_enter()
#else
#define FQ_SERIAL_BLAS() (void)0
#endif

#endif
