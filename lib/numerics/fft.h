/* Fourier transforms for convolutions and correlations. */
#ifndef FQ_NUMERICS_FFT_H
#define FQ_NUMERICS_FFT_H

#include "base/arena.h"

/* A plan does not change, so threads may share it. */
typedef struct fq_fft {
  size_t size; /* a power of two, at least 4 */
  const double *cosines, *sines;
} fq_fft;

/* The smallest size of plan that holds `length` values. */
size_t fq_fft_size(size_t length);

/* Plans transforms of fq_fft_size(length) values, with tables in `arena`. */
fdnnuq_status fq_fft_plan(fq_fft *plan, size_t length, fq_arena *arena);

/* X_k = sum_t x_t exp(-2 pi i k t / size), in place. X_k lands at the bit reversal of k, an order
 * that products of spectra do not notice and that fq_fft_inverse expects. */
void fq_fft_forward(const fq_fft *plan, double *real, double *imaginary);

/* Undoes fq_fft_forward, division by the size included. */
void fq_fft_inverse(const fq_fft *plan, double *real, double *imaginary);

/* Replaces x by its circular convolution with a kernel, given the kernel's forward transform. With
 * a real kernel, the real and imaginary parts are two signals convolved for the price of one. */
void fq_fft_convolve(const fq_fft *plan, const double *kernel_real, const double *kernel_imaginary,
                     double *real, double *imaginary);

#endif
