/* fdnnuq_sgmcmc: a user's terms as a target, and the draws as a posterior. Under a prior the chains
 * move in its standard normal coordinates, which know no bounds. */
#include "analysis/bayesian_network/sgmcmc.h"

#include "base/floats.h"
#include "base/random.h"
#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include <fdnnuq/sgmcmc.h>
#include <math.h>

static const fq_stochastic_lengths usual_lengths = {50000, 2000, 1024, 0.2};

/* Beyond this the error in a variance is no longer a small one. */
static const double most_heating = 0.5;

typedef struct {
  size_t seed;
  double target_ess;
} settings;

static const fq_option option_rows[] = {
    FQ_SEED_OPTION(settings),
    FQ_OPTION(settings, target_ess, FQ_REAL, "400", "[0, inf)",
              "The bulk and tail ESS that every parameter needs for the draws to be reliable."),
};
FQ_OPTION_TABLE(fq_sgmcmc_options, "fdnnuq_sgmcmc", option_rows);

typedef struct {
  size_t dim;
  fdnnuq_minibatch_fn terms;
  void *user;
  const fdnnuq_prior *prior;
  double *x; /* each chain's copy has its own */
} user_target;

static fdnnuq_status create_work(const void *context, size_t chain, fq_arena *arena, void **out) {
  user_target *work = *out = FQ_NEW(arena, user_target, 1);
  FQ_TRY(fq_arena_status(arena));
  *work = *(const user_target *)context;
  work->x = fq_vector(arena, work->dim);
  return fq_arena_status(arena);
}

/* What the callback leaves unwritten stays NaN, and fails the run. */
static fdnnuq_status call_terms(void *space, const double *z, size_t count, const size_t *rows,
                                double *sum, double *gradient) {
  const user_target *work = space;
  if (work->prior)
    fq_prior_map(work->prior, z, work->x);
  const double *x = work->prior ? work->x : z;
  fq_fill(sum ? 1 : work->dim, NAN, sum ? sum : gradient);
  fq_callback_begin();
  int32_t code = work->terms(work->user, x, count, rows, sum, gradient);
  fdnnuq_status status = fq_callback_status(code, "the minibatch callback");
  if (status == FDNNUQ_NO_SOLUTION)
    return FQ_FAIL(FDNNUQ_ERROR_SOLVER,
                   "%s. These samplers cannot reject a point: give a prior that keeps them out",
                   fdnnuq_last_error());
  if (status == FDNNUQ_OK && gradient && work->prior)
    fq_prior_pullback(work->prior, 1, z, x, gradient);
  return status;
}

static fdnnuq_status place_chains(const user_target *user, const fq_stochastic_settings *run,
                                  size_t n_starts, const double *starts, double *points) {
  size_t dim = user->dim;
  fdnnuq_random random = fq_random_stream(run->seed, "stochastic starts", 0);
  for (size_t c = 0; c < run->chains; c++) {
    double *point = points + c * dim;
    if (n_starts && user->prior) {
      FQ_TRY(fq_prior_unmap(user->prior, starts + c % n_starts * dim, point));
    } else if (n_starts) {
      fq_copy(dim, starts + c % n_starts * dim, point);
    } else {
      for (size_t j = 0; user->prior && j < dim; j++)
        point[j] = 2 * fq_random_uniform(&random) - 1;
    }
  }
  return FDNNUQ_OK;
}

void fq_describe_stochastic_run(fdnnuq_posterior *posterior, const double *stats) {
  for (size_t i = 0; i < FQ_STOCHASTIC_STATS; i++)
    fq_posterior_set_stat(posterior, fq_stochastic_stat_names[i], stats[i]);
  fq_posterior_flag(posterior, FDNNUQ_VERDICT_APPROXIMATE,
                    "No step of stochastic-gradient MCMC is corrected, so its size leaves a bias.");
}

static void judge_steps(fdnnuq_posterior *posterior, const fq_stochastic_settings *run,
                        const double *stats) {
  double heating = stats[FQ_STOCHASTIC_MAX_HEATING];
  if (run->temperature > 0)
    fq_posterior_flag(posterior, heating > most_heating ? FDNNUQ_VERDICT_STEP : 0,
                      "The steps may raise variances by up to about %.0f%%%s.",
                      100 * fmax(heating, 0.01),
                      heating <= most_heating ? ""
                      : isnan(run->step_size) ? ": lower heating, or lengthen warmup"
                                              : ": lower step_size, or raise batch");
  if (run->temperature != 1)
    fq_posterior_flag(posterior, 0, "The draws are at temperature %g, not 1.", run->temperature);
  if (run->cycles)
    fq_posterior_flag(posterior, 0,
                      "Cycles find modes, but do not weigh them by their mass, and short cycles "
                      "leave the draws too narrow.");
  if (run->replicas > 1 && run->swap_correction < 1)
    fq_posterior_flag(posterior, 0, "With swap_correction under 1 the swaps add a bias.");
  if (run->replicas > 1 && stats[FQ_STOCHASTIC_SWAP_RATE] == 0)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_SEARCH,
                      "Some neighbouring replicas never swapped: raise batch or replicas, or lower "
                      "hot_temperature or variance_interval.");
}

static fdnnuq_status report(fdnnuq_posterior **out, const fq_bare_sample *sample, double ess,
                            const fq_stochastic_settings *run, const double *stats,
                            const char *stopped) {
  FQ_OWNED fdnnuq_posterior *posterior = NULL;
  FQ_TRY(fq_posterior_create_bare(&posterior, sample, ess));
  fq_posterior_set_stat(posterior, "warmup", (double)run->warmup);
  if (stopped)
    fq_posterior_flag(posterior, FDNNUQ_VERDICT_STOPPED, "%s", stopped);
  fq_describe_stochastic_run(posterior, stats);
  judge_steps(posterior, run, stats);
  fdnnuq_status status = fq_posterior_status(posterior);
  if (status >= 0)
    *out = fdnnuq_retain(posterior);
  return status;
}

static fdnnuq_status check_target(size_t dim, size_t n_rows, const fdnnuq_prior *prior,
                                  size_t n_starts, const double *starts) {
  FQ_TRY(fq_require_size("dim", dim));
  FQ_TRY(fq_require_size("n_rows", n_rows));
  if (prior) {
    FQ_REQUIRE_HANDLE(prior, &fq_prior_class);
    FQ_REQUIRE(prior->dim == dim, "dim is %zu, but the prior has %zu parameters", dim, prior->dim);
  }
  if (!n_starts)
    return FDNNUQ_OK;
  FQ_TRY(fq_require_size("n_starts", n_starts));
  return fq_require_finite("starts", n_starts * dim, starts);
}

fdnnuq_status fdnnuq_sgmcmc(fdnnuq_posterior **out, size_t dim, size_t n_rows,
                            fdnnuq_minibatch_fn terms, const fdnnuq_prior *prior, size_t n_starts,
                            const double *starts, const char *options, fdnnuq_progress_fn progress,
                            void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_QUIET_FLOATS();
  FQ_REQUIRE_POINTER(terms);
  FQ_TRY(check_target(dim, n_rows, prior, n_starts, starts));
  FQ_SCRATCH(scratch);
  settings own;
  fq_stochastic_settings run;
  fq_option_group groups[] = {{&fq_stochastic_options, &run}, {&fq_sgmcmc_options, &own}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  run.seed = own.seed;
  FQ_TRY(fq_stochastic_settle(&run, dim, n_rows, usual_lengths));

  user_target callback = {dim, terms, user, prior};
  double *precision = fq_vector(&scratch, dim);
  double *points = fq_matrix(&scratch, run.chains, dim);
  FQ_TRY(fq_arena_status(&scratch));
  fq_fill(dim, prior != NULL, precision);
  FQ_TRY(place_chains(&callback, &run, n_starts, starts, points));
  fq_minibatch_target target = {dim, n_rows, precision, &callback, create_work, call_terms};
  fq_stochastic_result result;
  fdnnuq_status status =
      fq_stochastic_run(&target, &run, points, &(fq_progress){progress, user}, &scratch, &result);
  if (!result.length)
    return status;

  const char *stopped = status == FDNNUQ_OK ? NULL : fq_clone_text(&scratch, fdnnuq_last_error());
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; prior && i < run.chains * result.length; i++) {
    fq_copy(dim, result.draws + i * dim, points);
    fq_prior_map(prior, points, result.draws + i * dim);
  }
  fq_bare_sample sample = {run.chains, result.length, dim,      result.draws,
                           prior,      "x",           "sgmcmc", fq_stochastic_kernel_name(&run),
                           options,    run.seed};
  return report(out, &sample, own.target_ess, &run, result.stats, stopped);
}
