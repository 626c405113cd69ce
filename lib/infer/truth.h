/* The true target: solves at points in standard coordinates, and the archive of those kept. */
#ifndef FQ_INFER_TRUTH_H
#define FQ_INFER_TRUTH_H

#include "bayes/problem.h"
#include "mcmc/chains.h"
#include "workers/door.h"

typedef struct fq_solve {
  const double *z;
  const double *y; /* NULL if the solve failed */
  double misfit;
  bool designed; /* drawn from a surrogate's posterior, so it trains wherever it fell */
} fq_solve;

/* Start from {.problem, .door}, and free the arena. */
typedef struct fq_truth {
  const fdnnuq_problem *problem;
  fq_door *door;
  fq_arena arena;
  size_t count, capacity;
  fq_solve *archive;
  /* For the latest batch. */
  size_t room;
  double *x, *inputs, *pulled;
  fq_outcome *outcomes;
} fq_truth;

/* The solves and adjoints so far. */
size_t fq_truth_spent(const fq_truth *truth);

/* Fills truth->x and truth->inputs from z [count][dim]. */
fdnnuq_status fq_truth_map(fq_truth *truth, size_t count, const double *z);

/* The misfit is +inf where the solve fails. It may be NULL, and the likelihood is then not run. */
fdnnuq_status fq_truth_solve(fq_truth *truth, size_t count, const double *z, double *y,
                             double *misfit);

/* Adds a solve to the archive. NaN in y marks a failure. */
fdnnuq_status fq_truth_keep(fq_truth *truth, const double *z, const double *y, double misfit,
                            bool designed);

/* Solves, and keeps all but the interrupted ones. */
fdnnuq_status fq_truth_solve_and_keep(fq_truth *truth, size_t count, const double *z,
                                      double *misfit, bool designed);

/* Keeps the problem's imported runs and the journal's earlier ones, if they lie inside the prior.
 */
fdnnuq_status fq_truth_import(fq_truth *truth);

/* Its payload is the outputs. */
fq_target fq_truth_target(fq_truth *truth);

/* The negative log posterior density in standard coordinates, up to a constant. */
double fq_potential(size_t dim, const double *z, double misfit);

#endif
