/* The model linearised about a point, and the posterior that this gives, which costs no solves. */
#ifndef FQ_INFER_LINEAR_H
#define FQ_INFER_LINEAR_H

#include "bayes/problem.h"
#include "mcmc/gaussian.h"

/* Surrogates, linear or not, take the features u of the solver's inputs: NormalCDF(z) for a
 * parameter with two bounds, since the model levels off as z runs towards one, and otherwise z.
 * `slopes` takes du/dz, unless it is NULL. */
void fq_features(const fdnnuq_prior *prior, size_t count, const double *z, double *u,
                 double *slopes);

/* y + jacobian' (u - u(z)) */
typedef struct fq_linear {
  double *z, *y;
  double *jacobian; /* [n_model][n_out] */
  double misfit;    /* the true one, at z */
} fq_linear;

void fq_linear_allocate(fq_arena *arena, const fdnnuq_problem *problem, fq_linear *linear);
void fq_linear_copy(const fdnnuq_problem *problem, const fq_linear *from, fq_linear *to);

/* The misfit's gradient in z, and its Gauss-Newton Hessian F F' + diag(extra). */
typedef struct fq_quadratic {
  double *gradient, *extra; /* [dim] */
  double *factor;           /* F: [dim][columns] */
  size_t columns;
} fq_quadratic;

/* The linearised misfit at z. `work` has n_out + 2 dim + n_model values, and begins with y after.
 */
fdnnuq_status fq_linear_misfit(const fdnnuq_problem *problem, const fq_linear *linear,
                               const double *z, double *misfit, double *work);

fdnnuq_status fq_linear_expand(fq_arena *arena, const fdnnuq_problem *problem,
                               const fq_linear *linear, const double *z, fq_quadratic *out);

/* For each output, about one over its noise sd at (z, y), or 0 if the misfit ignores it. */
fdnnuq_status fq_output_scales(const fdnnuq_problem *problem, const double *z, const double *y,
                               double *scales);

/* How many of the outputs the likelihood heeds. */
size_t fq_fitted_count(const fdnnuq_problem *problem);

/* The Laplace approximation at linear->z. */
fdnnuq_status fq_linear_laplace(fq_arena *arena, const fdnnuq_problem *problem,
                                const fq_linear *linear, fq_gaussian *out);

/* The negative log prior density, up to a constant: that of z, or else that of x = T(z). `work`
 * has dim values. */
double fq_prior_energy(const fdnnuq_prior *prior, bool in_user_units, const double *z,
                       double *work);

typedef struct fq_trust_step {
  double radius;      /* on the solver's inputs, in z */
  bool in_user_units; /* whose density to maximise */
  double *z;          /* the results from here on */
  double energy, length;
  bool constrained;
} fq_trust_step;

/* Minimises the linearised misfit plus the prior's energy, from linear->z and within the radius. */
fdnnuq_status fq_linear_minimise(const fdnnuq_problem *problem, const fq_linear *linear,
                                 fq_trust_step *step);

#endif
