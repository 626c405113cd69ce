/* The approximate target that stands in for the true one: a network for each mode, which may
 * correct a cheap model. */
#ifndef FQ_INFER_EMULATOR_H
#define FQ_INFER_EMULATOR_H

#include "infer/radial.h"
#include "infer/search.h"
#include "surrogate/surrogate.h"

/* offset + basis' c, where the coordinates c come from either a network or a radial basis. */
typedef struct fq_expert {
  fdnnuq_network *network;
  fq_radial *radial; /* if set, it is in use, and any network is only kept to train further */
  size_t rank;
  const double *offset, *basis; /* [n_out], [rank][n_out] */
  size_t radial_lost_at;        /* the rows with which a radial basis last did no better, or 0 */
  double error;                 /* the rms length of its held-out errors, in noise sds */
  /* A Gaussian misfit is |map' (c, 1)|^2 / 2 + constant, whatever the number of outputs. A network
   * has the map folded into its last layer. Both are NULL if the misfit is not of that form. */
  size_t span;
  const double *map; /* [rank + 1][span] */
  fdnnuq_network *folded;
  double constant;
} fq_expert;

/* A handle, which does not change once built. */
typedef struct fq_emulator {
  fq_handle handle;
  const fdnnuq_problem *problem;
  fdnnuq_model *base; /* or NULL; its outputs are added to the expert's */
  size_t count;       /* of experts: 0, or one for each cell */
  fq_expert *experts;
  fq_mixture cells;
  bool takes_inputs;       /* the networks take the solver's inputs, and not their features */
  fdnnuq_network *success; /* or NULL; about 1 where the solver works, and 0 where it fails */
  double failure_odds;     /* the density is never cut by more than this factor for failing */
  double ceiling;          /* the misfit where the prediction is invalid */
} fq_emulator;

/* Makes one with `count` empty experts. */
fdnnuq_status fq_emulator_create(fq_emulator **out, const fdnnuq_problem *problem,
                                 const fq_modes *modes, size_t count);

/* One that is the user's model as it stands. With `add_error`, a trained surrogate's held-out
 * error joins a Gaussian likelihood's noise. */
fdnnuq_status fq_emulator_from_model(fq_emulator **out, const fdnnuq_problem *problem,
                                     const fq_modes *modes, fdnnuq_model *model, bool add_error);

/* Folds a Gaussian likelihood into an expert. Errors of its network with second moment E'E, for
 * E [n_error][rank], are added to the noise. */
fdnnuq_status fq_expert_fold(fq_emulator *emulator, fq_expert *expert, size_t n_error,
                             const double *error);

/* An evaluation takes about a microsecond, tens of them, or a run of the user's cheap model. */
typedef enum { FQ_COST_NETWORK, FQ_COST_RADIAL, FQ_COST_MODEL } fq_cost;

fq_cost fq_emulator_cost(const fq_emulator *emulator);
bool fq_emulator_has_gradient(const fq_emulator *emulator);
bool fq_emulator_thread_safe(const fq_emulator *emulator);

/* One thread's means of evaluating an emulator. */
typedef struct fq_emulation {
  const fq_emulator *emulator;
  size_t *base_runs; /* counts the cheap model's runs and adjoints */
  double *gathered;  /* one expert's points, and their misfits and gradients */
  double *u, *slopes, *pulled, *x, *inputs, *y, *in_y, *coordinates, *spare, *network_work,
      *radial_work;
} fq_emulation;

fdnnuq_status fq_emulation_create(fq_arena *arena, const fq_emulator *emulator, size_t *base_runs,
                                  fq_emulation **out);

/* Its misfit is finite everywhere, and it has no payload. */
fq_target fq_emulation_target(fq_emulation *emulation);

fdnnuq_status fq_emulate(fq_emulation *emulation, size_t count, const double *z, double *misfit);

/* The predicted outputs at one point, with NaN if the cheap model fails. */
fdnnuq_status fq_emulate_outputs(fq_emulation *emulation, const double *z, double *y);

typedef struct fq_training {
  fq_truth *truth;
  const fq_modes *modes;
  fq_mixture reference;
  fdnnuq_model *base; /* or NULL */
  size_t *base_runs;
  const fq_emulator *previous; /* or NULL, and the result is then the linearisation */
  bool afresh;                 /* do not start from its weights */
  fq_network_shape shape;
  double tolerance; /* on the outputs, in noise sds */
  bool final;       /* the result is to be used uncorrected, so it predicts unfitted outputs too */
  bool forecasting; /* only the unfitted outputs will be read, so they weigh most */
  bool struggling;  /* the last emulator was poor enough to try a radial basis */
  uint64_t seed;
  fq_pool *pool;
  fq_progress *progress;
} fq_training;

enum { FQ_MOST_ROWS = 2000 };

/* Trains on the archive's solves near each mode, up to the latest FQ_MOST_ROWS. */
fdnnuq_status fq_emulator_train(fq_emulator **out, const fq_training *training);

#endif
