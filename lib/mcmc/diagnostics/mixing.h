/* R-hat, autocorrelation and effective sample size of one series, as it is given. */
#ifndef FQ_MCMC_DIAGNOSTICS_MIXING_H
#define FQ_MCMC_DIAGNOSTICS_MIXING_H

#include "numerics/fft.h"

/* A workspace for series of [chains][length] values, with a length of at least 4. */
typedef struct fq_mixing {
  size_t chains, length;
  fq_arena *arena;         /* the transform's room is taken on first need: check it afterwards */
  double *centred, *means; /* [pieces][piece_length], [pieces] */
  size_t pieces, piece_length;
  double *covariance; /* at each lag below `known`, the mean over pieces, divisor piece_length */
  size_t known;
  fq_fft plan;
  double *spectrum; /* [3][plan.size] */
} fq_mixing;

/* How a series is cut up and centred. */
typedef enum {
  FQ_SPLIT, /* two halves of each chain, less the middle of an odd length, about their own means */
  FQ_WHOLE, /* each chain about its own mean */
  FQ_POOLED /* each chain about the mean of all */
} fq_pieces;

/* The arena records any failure. */
fq_mixing fq_mixing_make(size_t chains, size_t length, fq_arena *arena);

double fq_mean(size_t count, const double *x);

/* +inf if only the means differ, and 1 for a constant. Not for FQ_POOLED. */
double fq_mixing_rhat(fq_mixing *work, const double *x, fq_pieces pieces);

/* Chain c is in group c % superchains. */
double fq_mixing_nested_rhat(fq_mixing *work, const double *x, size_t superchains);

double fq_mixing_ess(fq_mixing *work, const double *x, fq_pieces pieces);

/* These average over whole chains, of which one at least must move. */
void fq_mixing_autocorrelation(fq_mixing *work, const double *x, size_t lags, double *correlation);
double fq_mixing_time(fq_mixing *work, const double *x);

#endif
