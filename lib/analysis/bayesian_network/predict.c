/* The handle, and what its draws predict. */
#include "analysis/bayesian_network/ensemble.h"

#include "analysis/bayesian_network/sgmcmc.h"
#include "analysis/bayesian_network/terms.h"
#include "base/floats.h"
#include "base/text.h"
#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include <math.h>

static void destroy(void *handle) {
  fdnnuq_bayesian_network *ensemble = handle;
  for (size_t d = 0; d < ensemble->n_draws; d++)
    fdnnuq_release(ensemble->draws[d]);
}

const fq_class fq_bayesian_network_class = {"Bayesian network", destroy};

static fdnnuq_status with_weights(fdnnuq_network **out, const fdnnuq_network *like,
                                  const double *weights) {
  const fq_layers *layers = &like->layers;
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_network_blank(&network, &layers->shape, layers->n_in, layers->n_out, layers->last));
  FQ_TRY(fdnnuq_network_set_weights(network, layers->n_weights, weights, like->centre));
  *out = fdnnuq_retain(network);
  return FDNNUQ_OK;
}

fdnnuq_status fq_ensemble_fill(fdnnuq_bayesian_network *ensemble, const fdnnuq_network *like,
                               size_t chains, size_t length, const double *weights, size_t stride) {
  ensemble->n_in = like->layers.n_in;
  ensemble->n_out = like->layers.n_out;
  ensemble->chains = chains;
  ensemble->draws = FQ_NEW(&ensemble->handle.arena, fdnnuq_network *, chains * length);
  FQ_TRY(fq_arena_status(&ensemble->handle.arena));
  ensemble->n_draws = chains * length;
  for (size_t d = 0; d < ensemble->n_draws; d++)
    FQ_TRY(with_weights(ensemble->draws + d, like, weights + d * stride));
  return FDNNUQ_OK;
}

fdnnuq_status fq_ensemble_work_create(fq_ensemble_work *work,
                                      const fdnnuq_bayesian_network *ensemble, fq_arena *arena) {
  *work = (fq_ensemble_work){fq_vector(arena, fq_network_work_doubles(ensemble->draws[0])),
                             fq_matrix(arena, FQ_ENSEMBLE_POINTS, ensemble->n_out),
                             fq_matrix(arena, FQ_ENSEMBLE_POINTS, ensemble->n_out),
                             fq_matrix(arena, FQ_ENSEMBLE_POINTS, ensemble->n_out)};
  return fq_arena_status(arena);
}

void fq_ensemble_outputs(const fdnnuq_bayesian_network *ensemble, size_t draw, size_t count,
                         const double *x, double *outputs, const fq_ensemble_work *work) {
  fq_network_eval(ensemble->draws[draw], count, x, outputs, work->network);
  for (size_t i = 0; !ensemble->noise_sd && i < count; i++)
    fq_softmax(ensemble->n_out, outputs + i * ensemble->n_out);
}

/* Welford's recurrence, which keeps a small variance beside a large mean. */
void fq_ensemble_moments(const fdnnuq_bayesian_network *ensemble, size_t count, const double *x,
                         const fq_ensemble_work *work) {
  size_t size = count * ensemble->n_out;
  fq_fill(size, 0, work->mean);
  fq_fill(size, 0, work->variance);
  for (size_t d = 0; d < ensemble->n_draws; d++) {
    fq_ensemble_outputs(ensemble, d, count, x, work->outputs, work);
    double share = 1 / (double)(d + 1);
    for (size_t i = 0; i < size; i++) {
      double gap = work->outputs[i] - work->mean[i];
      work->mean[i] += share * gap;
      work->variance[i] += (1 - share) * gap * gap;
    }
  }
  fq_scale(size, 1 / (double)ensemble->n_draws, work->variance);
}

static fdnnuq_status begin(const fdnnuq_bayesian_network *network, size_t count, const double *x,
                           fq_ensemble_work *work, fq_arena *arena) {
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_TRY(fq_require_size("count", count));
  FQ_TRY(fq_require_finite("x", count * network->n_in, x));
  return fq_ensemble_work_create(work, network, arena);
}

fdnnuq_status fdnnuq_bayesian_network_predict(const fdnnuq_bayesian_network *network, size_t count,
                                              const double *x, double *mean, double *sd,
                                              double *total_sd) {
  FQ_SCRATCH(scratch);
  fq_ensemble_work work;
  FQ_TRY(begin(network, count, x, &work, &scratch));
  size_t n_out = network->n_out;
  for (size_t first = 0; first < count; first += FQ_ENSEMBLE_POINTS) {
    size_t points = fq_min(count - first, FQ_ENSEMBLE_POINTS);
    fq_ensemble_moments(network, points, x + first * network->n_in, &work);
    for (size_t i = 0, at = first * n_out; i < points * n_out; i++, at++) {
      if (mean)
        mean[at] = work.mean[i];
      if (sd)
        sd[at] = sqrt(work.variance[i]);
      if (total_sd)
        total_sd[at] =
            sqrt(fq_observed_variance(network, i % n_out, work.mean[i], work.variance[i]));
    }
  }
  return FDNNUQ_OK;
}

/* The ESS is not judged, since a network keeps few draws on purpose. */
fdnnuq_status fdnnuq_bayesian_network_posterior(fdnnuq_posterior **out,
                                                const fdnnuq_bayesian_network *network,
                                                size_t count, const double *x) {
  FQ_REQUIRE_OUT(out);
  FQ_QUIET_FLOATS();
  FQ_SCRATCH(scratch);
  fq_ensemble_work work;
  FQ_TRY(begin(network, count, x, &work, &scratch));
  size_t dim = count * network->n_out;
  double *outputs = fq_matrix(&scratch, network->n_draws, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t d = 0; d < network->n_draws; d++)
    fq_ensemble_outputs(network, d, count, x, outputs + d * dim, &work);
  FQ_TRY(fq_require_finite("the outputs", network->n_draws * dim, outputs));
  fq_bare_sample sample = {network->chains,
                           network->n_draws / network->chains,
                           dim,
                           outputs,
                           NULL,
                           "y",
                           "sgmcmc",
                           network->kernel,
                           network->options,
                           network->seed};
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  FQ_TRY(fq_posterior_create_bare(&posterior, &sample, 0));
  fq_describe_stochastic_run(posterior, network->stats);
  fdnnuq_status status = fq_posterior_status(posterior);
  if (status < 0)
    return status;
  *out = fdnnuq_retain(posterior);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_bayesian_network_sizes(const fdnnuq_bayesian_network *network, size_t *n_in,
                                            size_t *n_out, size_t *n_draws) {
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_GIVE(n_in, network->n_in);
  FQ_GIVE(n_out, network->n_out);
  FQ_GIVE(n_draws, network->n_draws);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_bayesian_network_noise(const fdnnuq_bayesian_network *network,
                                            const double **noise_sd) {
  FQ_REQUIRE_OUT(noise_sd);
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  *noise_sd = network->noise_sd;
  return *noise_sd ? FDNNUQ_OK : FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE, "a classifier has no noise");
}

fdnnuq_status fdnnuq_bayesian_network_stat(const fdnnuq_bayesian_network *network, const char *key,
                                           double *value) {
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  char keys[128] = "";
  for (size_t i = 0, length = 0; i < FQ_STOCHASTIC_STATS; i++) {
    if (strcmp(key, fq_stochastic_stat_names[i]) == 0) {
      *value = network->stats[i];
      return FDNNUQ_OK;
    }
    length += fq_format(keys + length, sizeof keys - length, " %s", fq_stochastic_stat_names[i]);
  }
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT, "a Bayesian network has no statistic '%s'; it has%s", key,
                 keys);
}

fdnnuq_status fdnnuq_bayesian_network_draw(fdnnuq_network **out,
                                           const fdnnuq_bayesian_network *network, size_t index) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_REQUIRE(index < network->n_draws, "index is %zu, but there are %zu draws", index,
             network->n_draws);
  return with_weights(out, network->draws[index], network->draws[index]->weights);
}
