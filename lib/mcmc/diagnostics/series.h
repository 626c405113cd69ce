/* Every measure of one parameter's draws. */
#ifndef FQ_MCMC_DIAGNOSTICS_SERIES_H
#define FQ_MCMC_DIAGNOSTICS_SERIES_H

#include "mcmc/diagnostics.h"
#include "mcmc/diagnostics/mixing.h"

/* A workspace that one thread uses for one parameter after another. */
typedef struct fq_series {
  size_t chains, length, count, superchains;
  const double *score_table;
  fq_mixing mixing;
  const double *x;                     /* [chains][length] */
  size_t stuck_chain;                  /* the first that never moves, or `chains` */
  double *derived, *scores, *standard; /* like x */
  double *sorted, *folded;
  uint32_t *order, *folded_order;
  uint64_t *sort_work;
  double mean, unit; /* of `standard` */
  bool is_sorted, is_scored, is_standard;
} fq_series;

/* The normal scores of every whole and half rank, which all parameters share; NULL if no request
 * needs them. The arena records any failure, as in fq_series_make. */
const double *fq_score_table(size_t chains, size_t length, size_t superchains, size_t count,
                             const fq_request *requests, fq_arena *arena);

fq_series fq_series_make(size_t chains, size_t length, size_t superchains,
                         const double *score_table, fq_arena *arena);

/* Borrows finite draws, [chains][length]. */
void fq_series_load(fq_series *series, const double *x);

/* Writes this parameter's part of the answer. */
void fq_series_answer(fq_series *series, const fq_request *request, size_t parameter);

#endif
