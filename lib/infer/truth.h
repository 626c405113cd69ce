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

/* Start from {.problem}, open its door, and free the arena. */
typedef struct fq_truth {
  const fdnnuq_problem *problem;
  fq_door *door;
  fq_arena arena;
  size_t count, capacity;
  fq_solve *archive;
  /* The solve with the greatest posterior density; best_x is NULL until one has any. */
  double *best_x, *best_y, best_potential;
  size_t n_failed;
  double *failed; /* [n_failed][dim]: where solves failed, or an even selection of those places */
  size_t failures, halvings;
  bool erratic; /* a solve has failed right beside one that succeeded */
  /* For the latest batch. */
  size_t room;
  double *x, *inputs, *pulled;
  fq_outcome *outcomes;
} fq_truth;

/* As fq_door_open, with the problem's data to tell absurd outputs by. */
fdnnuq_status fq_truth_open(fq_truth *truth, const fq_door_settings *settings, uint64_t fingerprint,
                            fq_progress *progress);

/* The solves and adjoints so far. */
size_t fq_truth_spent(const fq_truth *truth);

/* Fills truth->x and truth->inputs from z [count][dim]. */
fdnnuq_status fq_truth_map(fq_truth *truth, size_t count, const double *z);

/* The misfit is +inf where the solve fails. It may be NULL, and the likelihood is then not run. */
fdnnuq_status fq_truth_solve(fq_truth *truth, size_t count, const double *z, double *y,
                             double *misfit);

/* fq_truth_solve for draws from one distribution, of which a solver may fail at some by chance. A
 * point that fails is moved a little and solved again, so only those that fail all round stay
 * failed, and stay where they were. The budget must allow `count` solves. */
fdnnuq_status fq_truth_solve_nearby(fq_truth *truth, size_t count, double *z, double *y,
                                    double *misfit);

/* Adds a solve to the archive. NaN in y marks a failure. */
fdnnuq_status fq_truth_keep(fq_truth *truth, const double *z, const double *y, double misfit,
                            bool designed);

/* Solves, and keeps all but the interrupted ones. */
fdnnuq_status fq_truth_solve_and_keep(fq_truth *truth, size_t count, const double *z,
                                      double *misfit, bool designed);

/* The same by fq_truth_solve_nearby, for points that a surrogate drew. */
fdnnuq_status fq_truth_solve_nearby_and_keep(fq_truth *truth, size_t count, double *z,
                                             double *misfit);

/* Keeps the problem's imported runs and the journal's earlier ones, if they lie inside the prior.
 */
fdnnuq_status fq_truth_import(fq_truth *truth);

/* Its payload is the outputs. */
fq_target fq_truth_target(fq_truth *truth);

/* The negative log posterior density in standard coordinates, up to a constant. */
double fq_potential(size_t dim, const double *z, double misfit);

#endif
