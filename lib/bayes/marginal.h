/* The distribution of one parameter, as an increasing map x = T(z) from a standard normal. */
#ifndef FQ_BAYES_MARGINAL_H
#define FQ_BAYES_MARGINAL_H

#include "base/arena.h"
#include "numerics/special.h"
#include <fdnnuq/prior.h>

typedef enum {
  FQ_UNIFORM,
  FQ_LOGUNIFORM,
  FQ_NORMAL,
  FQ_LOGNORMAL,
  FQ_CAUCHY,
  FQ_GAMMA,
  FQ_BETA,
  FQ_CUSTOM
} fq_family;

typedef struct fq_marginal {
  fq_family family;
  double a, b;
  double lower, upper;                   /* the ends of the support, after truncation */
  double least, most;                    /* the furthest values that the map gives */
  double width, log_width;               /* of a uniform, or of a loguniform's logarithm */
  double log_mass;                       /* of the family between the ends */
  const struct fq_quantile_table *table; /* NULL where the map has a closed form */
  fq_tails at_lower, at_upper;           /* the family's, where there is a table */
} fq_marginal;

/* Checks a family's parameters and its bounds, which are NaN if absent, and sets the members up to
 * `upper`. */
fdnnuq_status fq_marginal_describe(fq_marginal *self, const char *family, double a, double b,
                                   double lower, double upper);

/* Sets the rest. */
fdnnuq_status fq_marginal_prepare(fq_marginal *self, fq_arena *arena);

/* Whether x = a + b z. */
static inline bool fq_marginal_is_affine(const fq_marginal *self) {
  return self->family == FQ_NORMAL && !self->table;
}

/* Some columns of a matrix, each with a marginal that is not affine. */
typedef struct fq_marginal_column {
  size_t index;
  const fq_marginal *marginal;
} fq_marginal_column;

/* Replaces z by x = T(z) in those columns of `values`, [rows][width]. */
void fq_marginals_map(size_t count, const fq_marginal_column *columns, size_t rows, size_t width,
                      double *values);

/* Multiplies them in `gradient` by T'(z), which is finite. */
void fq_marginals_pullback(size_t count, const fq_marginal_column *columns, size_t rows,
                           size_t width, const double *z, const double *x, double *gradient);

/* These two take an x strictly inside the support. */
double fq_marginal_unmap(const fq_marginal *self, double x);
double fq_marginal_log_density(const fq_marginal *self, double x);

/* Tabulates the user's distribution between bounds that are NaN if absent. */
fdnnuq_status fq_marginal_custom(fq_marginal *self, fq_arena *arena,
                                 fdnnuq_distribution_fn quantile, fdnnuq_distribution_fn cdf,
                                 void *user, double lower, double upper);

/* The rest is for the files that implement the above. */

void fq_marginal_set_limits(fq_marginal *self);

/* Before truncation. log_y is log(1 - x); a family reads only the logarithms that it needs. */
double fq_family_log_density(const fq_marginal *self, double x, double log_x, double log_y);

/* Gamma, beta and the truncated families, whose maps have no closed form. */
fdnnuq_status fq_truncated_prepare(fq_marginal *self, fq_arena *arena);
double fq_truncated_map(const fq_marginal *self, double z);
double fq_truncated_unmap(const fq_marginal *self, double x);

#endif
