/* The choice of a few columns, from their inner products alone. Every column and the response are
 * scaled to unit length, so nothing here depends on units but the user's threshold. */
#ifndef FQ_ANALYSIS_DISCOVERY_SPARSE_H
#define FQ_ANALYSIS_DISCOVERY_SPARSE_H

#include "base/options.h"
#include "base/progress.h"

enum { FQ_MOST_TERMS = 4096 };

typedef struct fq_sparse_settings {
  double threshold, penalty, noise_floor, outliers;
  size_t subsets, subset_size, seed;
  bool refine;
} fq_sparse_settings;

extern const fq_option_table fq_sparse_options;

typedef struct fq_regression {
  size_t rows, terms, responses;
  const double *design, *y; /* [rows][terms] and [rows][responses] */
  const double *costs;      /* [terms] or NULL: what each term must gain beyond the penalty */
  double redundancy;        /* rows that carry the information of one independent row */
} fq_regression;

/* Inner products of the columns of (design, y) over some of the rows. */
typedef struct fq_moments {
  const fq_regression *data;
  size_t width;     /* terms + responses */
  double rows;      /* independent ones */
  double *cosines;  /* [width][width] */
  double *lengths;  /* [width] */
  double *spreads;  /* [responses]: the share of the squared length that is not the mean's */
  double *factors;  /* [width]: powers of two that keep the squares within range */
  double *gathered; /* a block of rows */
} fq_moments;

/* Fails on a value that is not finite. */
fdnnuq_status fq_moments_create(fq_moments *moments, const fq_regression *data, fq_arena *arena);

/* With `rows` NULL, over the first `count`. */
void fq_moments_measure(fq_moments *moments, size_t count, const size_t *rows);

/* Regression on the active columns K, with G the cosines between columns, h those with the
 * response, and G_KK + diag(ridges) = L L'. */
typedef struct fq_active {
  const fq_moments *moments;
  const fq_sparse_settings *settings;
  fq_progress *progress;
  size_t terms, response;
  size_t count, room, *members;
  size_t *slots; /* [terms]: one more than the place among the members, or 0 */
  bool *allowed; /* [terms] */
  double *ridges;
  double *inverse;          /* L^-1, [count][count] */
  double *whitened;         /* L^-1 G_K, [count][terms] */
  double *means;            /* (L L')^-1 h_K */
  double *variances;        /* the diagonal of (L L')^-1 */
  double *novelty, *pull;   /* [terms]: 1 - G_jK (L L')^-1 G_Kj, and h_j - G_jK means */
  double *work, *projected; /* [count][terms] and [count] */
  double misfit;            /* the squared residual */
  double precision;         /* of the noise */
  size_t *held, *rival;     /* room for two other sets of members */
} fq_active;

fdnnuq_status fq_active_create(fq_active *active, const fq_moments *moments,
                               const fq_sparse_settings *settings, fq_progress *progress,
                               fq_arena *arena);

/* These three leave the regression stale. Removal moves the last member to the freed place. */
void fq_active_add(fq_active *active, size_t term, double ridge);
void fq_active_remove(fq_active *active, size_t place);
void fq_active_set(fq_active *active, size_t count, const size_t *members);

/* Returns false, and is stale, if the members are dependent. */
bool fq_active_refresh(fq_active *active);

/* Allows every column that is not zero. */
void fq_active_allow_all(fq_active *active);

/* The response's variance, and the least that the noise may have. */
double fq_active_variance(const fq_active *active);
double fq_active_floor(const fq_active *active);

/* What turns a weight on unit columns into the user's units. */
double fq_active_unit(const fq_active *active, size_t term);

/* What a term must gain, in twice the log likelihood, among this many rows. */
double fq_term_penalty(const fq_sparse_settings *settings, double rows, size_t terms);

/* Sparse Bayesian regression from scratch, repeated without the terms that fall under the
 * threshold. A term must raise the log evidence by `toll`. */
fdnnuq_status fq_relevance_search(fq_active *active, double toll);

/* The same model's weights and error bars for the present members. */
fdnnuq_status fq_relevance_settle(fq_active *active);

/* The best exchange of a member for another column. */
typedef struct fq_exchange {
  size_t leaving, entering; /* terms */
  double margin;            /* the rise in the criterion; infinite if there is no exchange */
} fq_exchange;

/* Lowers n log(misfit) + penalty count by additions, removals and exchanges, from the present
 * members and from backward elimination. */
fdnnuq_status fq_stepwise(fq_active *active);
fq_exchange fq_closest_rival(fq_active *active);

/* One response's result, in the user's units. The arrays are the caller's. */
typedef struct fq_fit {
  double *weights, *sds; /* [terms] */
  uint8_t *used;         /* [rows] */
  size_t count, rows_used;
  double score, residual_sd, freedom;
  double unexplained, relative_sd; /* the residual against the response's size, and its sd */
  fq_exchange rival;
} fq_fit;

/* Fits the active set's response over the rows that its moments cover, and fills in all but the
 * rows used. A `rough` fit only ranks subsets, and is not refined. */
fdnnuq_status fq_fit_moments(fq_active *active, bool rough, fq_fit *fit);

/* The fit that resists outliers. `moments`, which are the active set's, are overwritten. */
fdnnuq_status fq_fit_subsets(fq_active *active, fq_moments *moments, fq_fit *fit);

#endif
