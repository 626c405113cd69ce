/* What a surrogate model holds. */
#ifndef FQ_SURROGATE_SURROGATE_STATE_H
#define FQ_SURROGATE_SURROGATE_STATE_H

#include "surrogate/surrogate.h"

typedef struct fq_surrogate {
  fdnnuq_model model;
  fq_surrogate_parts parts;
  fdnnuq_network *network;
} fq_surrogate;

extern const fq_model_kind fq_surrogate_kind;

#endif
