/* A user's covariance matrix, checked and factored as L L'. */
#ifndef FQ_BAYES_COVARIANCE_H
#define FQ_BAYES_COVARIANCE_H

#include "base/arena.h"

typedef struct fq_covariance {
  size_t n;
  double *factor;         /* [n][n]: L */
  size_t *start;          /* [n]: the first column of each row that is not zero */
  double log_determinant; /* of L */
} fq_covariance;

/* Factors the `n` rows and columns listed in `kept` (the first n if NULL) of a matrix
 * [stride][stride]. Errors name the user's indices. */
fdnnuq_status fq_covariance_factor(fq_covariance *self, fq_arena *arena, size_t n,
                                   const size_t *kept, size_t stride, const double *matrix);

/* Each replaces v: by L v, L' v, L^-1 v and L^-T v. */
void fq_covariance_colour(const fq_covariance *self, double *v);
void fq_covariance_colour_transposed(const fq_covariance *self, double *v);
void fq_covariance_whiten(const fq_covariance *self, double *v);
void fq_covariance_whiten_transposed(const fq_covariance *self, double *v);

#endif
