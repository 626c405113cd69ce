/* Bayesian networks in netCDF files. The group "network" holds the first draw, for the shape and
 * the centre that all share. */
#include "analysis/bayesian_network/ensemble.h"

#include "io/file.h"
#include "numerics/linalg.h"

static const fq_file_format format = {"bayesian_network", 1};

static fdnnuq_status fill(fq_file *file, const void *context) {
  const fdnnuq_bayesian_network *ensemble = context;
  size_t n_weights = ensemble->draws[0]->layers.n_weights;
  FQ_SCRATCH(scratch);
  double *weights = fq_matrix(&scratch, ensemble->n_draws, n_weights);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t d = 0; d < ensemble->n_draws; d++)
    fq_copy(n_weights, ensemble->draws[d]->weights, weights + d * n_weights);
  fq_file_put(file, "weights", 2, (fq_axis[]){{"draw", ensemble->n_draws}, {"entry", n_weights}},
              weights);
  if (ensemble->noise_sd)
    fq_file_put(file, "noise_sd", 1, &(fq_axis){"noise", ensemble->n_out}, ensemble->noise_sd);
  fq_file_put_size(file, "chains", ensemble->chains);
  fq_file_put_size(file, "seed", ensemble->seed);
  fq_file_put_text(file, "kernel", ensemble->kernel);
  fq_file_put_text(file, "options", ensemble->options);
  for (size_t i = 0; i < FQ_STOCHASTIC_STATS; i++)
    fq_file_put_real(file, fq_stochastic_stat_names[i], ensemble->stats[i]);
  fq_file_enter(file, "network");
  fq_network_put(file, ensemble->draws[0]);
  return fq_file_status(file);
}

static fdnnuq_status parse(fq_file *file, void *context) {
  fdnnuq_bayesian_network *ensemble = context;
  fq_arena *arena = &ensemble->handle.arena;
  FQ_OWNED fdnnuq_network *like = NULL;
  fq_file_enter(file, "network");
  FQ_TRY(fq_network_get(file, &like));
  fq_file_enter(file, NULL);
  size_t n_out = like->layers.n_out;
  size_t shape[] = {FQ_ANY_SIZE, like->layers.n_weights};
  const double *weights = fq_file_get_finite(file, "weights", 2, shape);
  const double *noise_sd =
      fq_file_has(file, "noise_sd") ? fq_file_get_finite(file, "noise_sd", 1, &n_out) : NULL;
  size_t chains = fq_file_get_size(file, "chains");
  ensemble->seed = fq_file_get_size(file, "seed");
  ensemble->kernel = fq_clone_text(arena, fq_file_get_text(file, "kernel"));
  ensemble->options = fq_clone_text(arena, fq_file_get_text(file, "options"));
  for (size_t i = 0; i < FQ_STOCHASTIC_STATS; i++)
    ensemble->stats[i] = fq_file_get_real(file, fq_stochastic_stat_names[i]);
  FQ_TRY(fq_file_status(file));
  if (!chains || !shape[0] || shape[0] % chains != 0)
    return fq_file_damaged(file, "its %zu draws cannot form %zu chains", shape[0], chains);
  ensemble->noise_sd = noise_sd ? fq_clone(arena, n_out, noise_sd) : NULL;
  return fq_ensemble_fill(ensemble, like, chains, shape[0] / chains, weights, shape[1]);
}

fdnnuq_status fdnnuq_bayesian_network_write(const fdnnuq_bayesian_network *network,
                                            const char *path) {
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_REQUIRE_POINTER(path);
  return fq_file_write(path, &format, fill, network);
}

fdnnuq_status fdnnuq_bayesian_network_read(fdnnuq_bayesian_network **out, const char *path) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(path);
  FQ_SCRATCH(scratch);
  FQ_OWNED fdnnuq_bayesian_network *ensemble = NULL;
  FQ_TRY(fq_handle_create(&ensemble, &fq_bayesian_network_class, sizeof *ensemble));
  FQ_TRY(fq_file_read(path, &format, &scratch, parse, ensemble));
  *out = fdnnuq_retain(ensemble);
  return FDNNUQ_OK;
}
