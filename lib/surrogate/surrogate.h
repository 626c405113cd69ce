/* Trained surrogates, as inference uses them. */
#ifndef FQ_SURROGATE_SURROGATE_H
#define FQ_SURROGATE_SURROGATE_H

#include "model/model.h"
#include "surrogate/network.h"

/* A surrogate model gives mean + basis' network(x), with x in the user's units. All is lent. */
typedef struct fq_surrogate_parts {
  const fdnnuq_network *network;
  size_t rank;
  const double *mean, *basis; /* [n_out], [rank][n_out] */
  /* The held-out errors' second moment is E'E, where E = error [n_error][rank] times basis. */
  size_t n_error;
  const double *error;
  size_t n_runs;
  const double *inputs; /* [n_runs][n_in]: where it was trained */
} fq_surrogate_parts;

/* False if the model is not a trained surrogate. */
bool fq_surrogate_open(const fdnnuq_model *model, fq_surrogate_parts *parts);

#endif
