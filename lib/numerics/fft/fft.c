/* Decimation in frequency forwards and in time backwards, so that no pass reorders the data. */
#include "numerics/fft.h"

#include "numerics/linalg.h"
#include <math.h>

size_t fq_fft_size(size_t length) {
  size_t size = 4;
  while (size < length)
    size *= 2;
  return size;
}

/* The stage that pairs values `half` apart finds the angles pi j / half at index half + j. */
fdnnuq_status fq_fft_plan(fq_fft *plan, size_t length, fq_arena *arena) {
  size_t size = fq_fft_size(length);
  double *cosines = fq_vector(arena, size);
  double *sines = fq_vector(arena, size);
  FQ_TRY(fq_arena_status(arena));
  size_t half = size / 2;
  size_t quarter = size / 4;
  for (size_t j = 0; j <= quarter; j++) {
    double sine = sin(M_PI * (double)j / (double)half);
    sines[half + j] = cosines[half + quarter - j] = sine;
    if (j > 0)
      sines[size - j] = sine;
    if (j < quarter)
      cosines[half + quarter + j] = -sine;
  }
  for (size_t j = half - 1; j > 0; j--) {
    cosines[j] = cosines[2 * j];
    sines[j] = sines[2 * j];
  }
  *plan = (fq_fft){size, cosines, sines};
  return FDNNUQ_OK;
}

/* (a, b) becomes (a + b, (a - b) exp(-i angle)). */
static void separate(size_t half, const double *cosines, const double *sines,
                     double *restrict a_real, double *restrict a_imaginary, double *restrict b_real,
                     double *restrict b_imaginary) {
  for (size_t j = 0; j < half; j++) {
    double real = a_real[j] - b_real[j];
    double imaginary = a_imaginary[j] - b_imaginary[j];
    a_real[j] += b_real[j];
    a_imaginary[j] += b_imaginary[j];
    b_real[j] = real * cosines[j] + imaginary * sines[j];
    b_imaginary[j] = imaginary * cosines[j] - real * sines[j];
  }
}

/* (a, b) becomes (a + b exp(i angle), a - b exp(i angle)). */
static void combine(size_t half, const double *cosines, const double *sines,
                    double *restrict a_real, double *restrict a_imaginary, double *restrict b_real,
                    double *restrict b_imaginary) {
  for (size_t j = 0; j < half; j++) {
    double real = b_real[j] * cosines[j] - b_imaginary[j] * sines[j];
    double imaginary = b_imaginary[j] * cosines[j] + b_real[j] * sines[j];
    b_real[j] = a_real[j] - real;
    b_imaginary[j] = a_imaginary[j] - imaginary;
    a_real[j] += real;
    a_imaginary[j] += imaginary;
  }
}

static inline void butterfly(double *x, size_t a, size_t b) {
  double difference = x[a] - x[b];
  x[a] += x[b];
  x[b] = difference;
}

static inline void butterflies(double *real, double *imaginary, size_t a, size_t b) {
  butterfly(real, a, b);
  butterfly(imaginary, a, b);
}

/* Multiplies by sign i. */
static inline void quarter_turn(double sign, double *real, double *imaginary) {
  double old = *real;
  *real = -sign * *imaginary;
  *imaginary = sign * old;
}

void fq_fft_forward(const fq_fft *plan, double *restrict real, double *restrict imaginary) {
  for (size_t half = plan->size / 2; half >= 4; half /= 2)
    for (size_t at = 0; at < plan->size; at += 2 * half)
      separate(half, plan->cosines + half, plan->sines + half, real + at, imaginary + at,
               real + at + half, imaginary + at + half);
  for (size_t at = 0; at < plan->size; at += 4) {
    butterflies(real + at, imaginary + at, 0, 2);
    butterflies(real + at, imaginary + at, 1, 3);
    quarter_turn(-1, real + at + 3, imaginary + at + 3);
    butterflies(real + at, imaginary + at, 0, 1);
    butterflies(real + at, imaginary + at, 2, 3);
  }
}

void fq_fft_inverse(const fq_fft *plan, double *restrict real, double *restrict imaginary) {
  for (size_t at = 0; at < plan->size; at += 4) {
    butterflies(real + at, imaginary + at, 0, 1);
    butterflies(real + at, imaginary + at, 2, 3);
    quarter_turn(1, real + at + 3, imaginary + at + 3);
    butterflies(real + at, imaginary + at, 0, 2);
    butterflies(real + at, imaginary + at, 1, 3);
  }
  for (size_t half = 4; half < plan->size; half *= 2)
    for (size_t at = 0; at < plan->size; at += 2 * half)
      combine(half, plan->cosines + half, plan->sines + half, real + at, imaginary + at,
              real + at + half, imaginary + at + half);
  fq_scale(plan->size, 1 / (double)plan->size, real);
  fq_scale(plan->size, 1 / (double)plan->size, imaginary);
}

void fq_fft_convolve(const fq_fft *plan, const double *kernel_real, const double *kernel_imaginary,
                     double *real, double *imaginary) {
  fq_fft_forward(plan, real, imaginary);
  for (size_t k = 0; k < plan->size; k++) {
    double product = real[k] * kernel_real[k] - imaginary[k] * kernel_imaginary[k];
    imaginary[k] = real[k] * kernel_imaginary[k] + imaginary[k] * kernel_real[k];
    real[k] = product;
  }
  fq_fft_inverse(plan, real, imaginary);
}
