/* Diagnostics on a user's own arrays. */
#include "base/options.h"
#include "mcmc/diagnostics.h"
#include "numerics/linalg.h"
#include <fdnnuq/diagnostics.h>

typedef struct {
  size_t superchains, workers;
} settings;

static const fq_option rows[] = {
    FQ_SUPERCHAINS_OPTION(settings),
    FQ_OPTION(settings, workers, FQ_INTEGER, "1", "[1, 1024]",
              "Threads over which the parameters are spread."),
};
FQ_OPTION_TABLE(fq_diagnostics_options,
                "fdnnuq_diagnose fdnnuq_diagnose_chains fdnnuq_measure fdnnuq_autocorrelation",
                rows);

static const char *const names[] = {[FQ_MEAN] = "mean",
                                    [FQ_SD] = "sd",
                                    [FQ_QUANTILE] = "quantile",
                                    [FQ_MCSE_MEAN] = "mcse_mean",
                                    [FQ_MCSE_SD] = "mcse_sd",
                                    [FQ_MCSE_QUANTILE] = "mcse_quantile",
                                    [FQ_ESS_BULK] = "ess_bulk",
                                    [FQ_ESS_TAIL] = "ess_tail",
                                    [FQ_ESS_MEAN] = "ess_mean",
                                    [FQ_ESS_SD] = "ess_sd",
                                    [FQ_ESS_QUANTILE] = "ess_quantile",
                                    [FQ_ESS_RAW] = "ess_raw",
                                    [FQ_RHAT] = "rhat",
                                    [FQ_RHAT_RAW] = "rhat_raw",
                                    [FQ_AUTOCORRELATION_TIME] = "autocorrelation_time",
                                    [FQ_STUCK_CHAIN] = "stuck_chain"};

fdnnuq_status fq_request_named(const char *name, double probability, double *values,
                               fq_request *request) {
  FQ_REQUIRE_POINTER(name);
  FQ_REQUIRE_POINTER(values);
  for (size_t i = 0; i < FQ_COUNT(names); i++)
    if (strcmp(name, names[i]) == 0) {
      FQ_REQUIRE(!strstr(name, "quantile") || (probability >= 0 && probability <= 1),
                 "%s needs a probability in [0, 1], not %g", name, probability);
      *request = (fq_request){(fq_measure)i, values, probability};
      return FDNNUQ_OK;
    }
  fq_explain("there is no measure '%.100s'; the measures are %s", name, names[0]);
  for (size_t i = 1; i < FQ_COUNT(names); i++)
    fq_explain("%s, %s", fdnnuq_last_error(), names[i]);
  return FDNNUQ_ERROR_ARGUMENT;
}

fdnnuq_status fq_check_superchains(size_t superchains, size_t chains) {
  if (superchains == 1 || superchains > chains)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "superchains=%zu must be 0, or from 2 to the number of chains, which is %zu",
                   superchains, chains);
  return FDNNUQ_OK;
}

static fdnnuq_status measure_with_options(const fq_draws *draws, size_t count,
                                          const fq_request *requests, const char *options) {
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_diagnostics_options, &chosen, &scratch));
  FQ_TRY(fq_check_superchains(chosen.superchains, draws->chains));
  fq_pool *pool = NULL;
  FQ_TRY(fq_pool_create(&pool, fq_min(chosen.workers, draws->dim)));
  fdnnuq_status status = fq_measure_draws(draws, chosen.superchains, pool, count, requests);
  fq_pool_free(pool);
  return status;
}

enum { MOST_REQUESTS = 3 };

/* Answers up to MOST_REQUESTS requests, and reports the first chain that is stuck. */
static fdnnuq_status answer(size_t chains, size_t length, size_t dim, const double *values,
                            size_t count, const fq_request *requests, const char *options) {
  FQ_TRY(fq_require_draws(values, chains, length, dim, 4));
  FQ_SCRATCH(scratch);
  double *stuck = fq_vector(&scratch, dim);
  FQ_TRY(fq_arena_status(&scratch));
  fq_request all[1 + MOST_REQUESTS] = {{FQ_STUCK_CHAIN, stuck}};
  memcpy(all + 1, requests, count * sizeof *requests);
  fq_draws draws = fq_packed_draws(values, chains, length, dim);
  FQ_TRY(measure_with_options(&draws, 1 + count, all, options));
  for (size_t j = 0; j < dim; j++)
    if (stuck[j] >= 0)
      return FQ_FAIL(FDNNUQ_UNRELIABLE, "chain %zu is stuck: parameter %zu never moves in it",
                     (size_t)stuck[j], j);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_diagnose(size_t chains, size_t length, size_t dim, const double *draws,
                              double *rhat, double *ess_bulk, double *ess_tail,
                              const char *options) {
  const fq_request requests[] = {{FQ_RHAT, rhat}, {FQ_ESS_BULK, ess_bulk}, {FQ_ESS_TAIL, ess_tail}};
  return answer(chains, length, dim, draws, FQ_COUNT(requests), requests, options);
}

fdnnuq_status fdnnuq_diagnose_chains(size_t chains, const size_t *lengths, size_t dim,
                                     const double *const *draws, double *rhat, double *ess_bulk,
                                     double *ess_tail, const char *options) {
  FQ_REQUIRE_POINTER(lengths);
  FQ_REQUIRE_POINTER(draws);
  FQ_REQUIRE(chains > 0, "chains is 0");
  size_t length = lengths[0];
  for (size_t c = 0; c < chains; c++)
    FQ_REQUIRE(lengths[c] == length,
               "chains must be equally long, but chain 0 has %zu draws and chain %zu has %zu",
               length, c, lengths[c]);
  for (size_t c = 0; c < chains; c++)
    FQ_REQUIRE(draws[c], "draws[%zu] is NULL", c);
  FQ_TRY(fq_require_draws(draws[0], chains, length, dim, 4));
  FQ_SCRATCH(scratch);
  double *packed = fq_matrix(&scratch, chains * length, dim);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t c = 0; c < chains; c++)
    fq_copy(length * dim, draws[c], packed + c * length * dim);
  return fdnnuq_diagnose(chains, length, dim, packed, rhat, ess_bulk, ess_tail, options);
}

fdnnuq_status fdnnuq_measure(size_t chains, size_t length, size_t dim, const double *draws,
                             const char *name, double probability, double *values,
                             const char *options) {
  fq_request request;
  FQ_TRY(fq_request_named(name, probability, values, &request));
  return answer(chains, length, dim, draws, 1, &request, options);
}

fdnnuq_status fdnnuq_autocorrelation(size_t chains, size_t length, size_t dim, const double *draws,
                                     size_t lags, double *correlation, const char *options) {
  FQ_REQUIRE_POINTER(correlation);
  FQ_REQUIRE(lags >= 1 && lags <= length, "lags is %zu, but must be from 1 to the length, %zu",
             lags, length);
  return answer(chains, length, dim, draws, 1,
                &(fq_request){FQ_AUTOCORRELATION, correlation, .lags = lags}, options);
}
