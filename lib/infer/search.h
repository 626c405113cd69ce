/* The search for every mode that matters. */
#ifndef FQ_INFER_SEARCH_H
#define FQ_INFER_SEARCH_H

#include "infer/descent.h"

typedef struct fq_mode {
  fq_linear at;
  double *steps; /* [n_model]: differences that suit the model there */
  fq_gaussian laplace;
  double potential;
  double log_mass; /* by the Laplace approximation: the log evidence of this mode alone */
  size_t hits;     /* starts that ended here */
  bool converged;
} fq_mode;

typedef struct fq_modes {
  size_t count;
  fq_mode *each; /* from the heaviest */
  fq_mixture mixture;
  bool *no_effect;   /* [dim] */
  const char *doubt; /* why some may be missing, or NULL */
  size_t starts;
  size_t n_minima;
  const fq_mode *minima; /* where each descent ended, however poor the place */
} fq_modes;

typedef struct fq_search_plan {
  uint64_t seed;
  size_t starts;         /* the least number, or FQ_AUTO */
  bool thrifty;          /* the whole run is to take a few hundred solves */
  double share;          /* of the remaining budget that the search may use */
  double margin;         /* keep modes whose log mass is within this of the heaviest */
  const fq_modes *guide; /* or NULL; a coarse model's modes, from which to descend first */
} fq_search_plan;

/* Solves at the user's starts, and fails, naming the chain, where there is no solution. */
fdnnuq_status fq_solve_starts(fq_truth *truth);

fdnnuq_status fq_search(fq_arena *arena, fq_truth *truth, const fq_search_plan *plan,
                        fq_modes *out);

/* Solves at points spread over the prior, unless the archive has them already, and lists those
 * with a finite misfit by their places in the archive, in the order in which to descend from them.
 * The first *promising are the user's starts and those that are better than their neighbours.
 * With `again`, all the points are new. */
fdnnuq_status fq_scatter(fq_arena *arena, fq_truth *truth, fdnnuq_random *random, size_t points,
                         bool again, size_t **starts, size_t *count, size_t *promising);

/* Tempers a population, the archive's solves `members`, from the prior to the posterior, until
 * fq_truth_spent reaches `limit`. It replaces them by the places of the final population. */
fdnnuq_status fq_anneal(fq_truth *truth, uint64_t seed, size_t limit, size_t count,
                        size_t *members);

#endif
