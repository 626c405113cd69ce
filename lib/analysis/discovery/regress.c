/* From a design and its responses to equations. */
#include "analysis/discovery/equations.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include <math.h>

#define ROW(...) FQ_OPTION(fq_sparse_settings, __VA_ARGS__)
static const fq_option option_rows[] = {
    ROW(threshold, FQ_REAL, "0", "[0, inf)", "Terms with smaller weights are left out."),
    ROW(subsets, FQ_INTEGER, "0", "[0, 1000000]",
        "Random subsets of the rows to fit, against outliers. With 0, all rows are fitted."),
    ROW(subset_size, FQ_INTEGER, "auto", "[3, inf)",
        "Rows in a subset. With auto, half of them, up to 30, or fewer if `outliers` is large."),
    ROW(outliers, FQ_REAL, "", "(0, 0.5)",
        "The share of the rows that may be outliers. It sets `subsets`, if that is 0, so that one "
        "subset is clean with probability 0.99."),
    ROW(refine, FQ_FLAG, "true", "",
        "Whether to improve the terms by stepwise search, and the best subset by every row that "
        "agrees with it. Without it, this is plain threshold sparse Bayesian regression."),
    ROW(penalty, FQ_REAL, "", "[0, inf)",
        "What a term must gain under refinement, in twice the log likelihood. By default, "
        "log(rows) + 2 log(terms)."),
    ROW(noise_floor, FQ_REAL, "0.001", "[1e-6, 1]",
        "The least sd of the noise, as a share of the response's."),
    FQ_SEED_OPTION(fq_sparse_settings),
};
FQ_OPTION_TABLE(fq_sparse_options,
                "fdnnuq_sparse_fit fdnnuq_sparse_regress fdnnuq_discover_rates "
                "fdnnuq_discover_ode fdnnuq_discover_pde fdnnuq_planner_create",
                option_rows);

static void write_fit(fq_active *active, fq_fit *fit) {
  fq_fill(active->terms, 0, fit->weights);
  fq_fill(active->terms, 0, fit->sds);
  fit->count = active->count;
  fit->score = active->count ? 0 : INFINITY;
  for (size_t i = 0; i < active->count; i++) {
    size_t j = active->members[i];
    double sd = sqrt(active->variances[i] / active->precision);
    fit->weights[j] = active->means[i] * fq_active_unit(active, j);
    fit->sds[j] = sd * fq_active_unit(active, j);
    fit->score += pow(sd / active->means[i], 2);
  }
  const fq_moments *moments = active->moments;
  double length = moments->lengths[active->terms + active->response];
  fit->freedom = fmax(moments->rows - active->count, 1);
  fit->unexplained = length > 0 ? sqrt(active->misfit) : 0;
  fit->residual_sd = length * sqrt(active->misfit / fit->freedom / moments->data->redundancy);
  fit->relative_sd =
      length > 0 ? sqrt(active->misfit / fit->freedom / fq_active_variance(active)) : 0;
}

/* Without a toll the evidence admits a third of the idle terms, only for refinement to remove them
 * again. */
fdnnuq_status fq_fit_moments(fq_active *active, bool rough, fq_fit *fit) {
  const fq_sparse_settings *settings = active->settings;
  double penalty = fq_term_penalty(settings, active->moments->rows, active->terms);
  FQ_TRY(fq_relevance_search(active, settings->refine ? penalty / 4 : 0));
  if (settings->refine && !rough) {
    FQ_TRY(fq_stepwise(active));
    FQ_TRY(fq_relevance_settle(active));
  }
  write_fit(active, fit);
  fq_fill(active->count, 0, active->ridges);
  fit->rival = (fq_exchange){0};
  if (!rough && fq_active_refresh(active))
    fit->rival = fq_closest_rival(active);
  return FDNNUQ_OK;
}

static fdnnuq_status fit_all(fdnnuq_equations *self, const fq_regression *data,
                             const fq_sparse_settings *settings, fq_progress *progress) {
  FQ_SCRATCH(scratch);
  fq_moments moments;
  fq_active active;
  FQ_TRY(fq_moments_create(&moments, data, &scratch));
  FQ_TRY(fq_active_create(&active, &moments, settings, progress, &scratch));
  FQ_TRY(fq_progress_stage(progress, "fit"));
  bool robust = settings->subsets > 0 || settings->outliers > 0;
  FQ_REQUIRE(robust || settings->subset_size == FQ_AUTO,
             "subset_size needs one of the options subsets and outliers");
  if (!robust)
    fq_moments_measure(&moments, data->rows, NULL);
  for (size_t e = 0; e < self->count; e++) {
    fq_fit *fit = &self->fits[e];
    *fit = (fq_fit){.weights = self->weights + e * data->terms,
                    .sds = self->sds + e * data->terms,
                    .used = memset(self->used + e * data->rows, 1, data->rows),
                    .rows_used = data->rows};
    active.response = e;
    FQ_TRY(robust ? fq_fit_subsets(&active, &moments, fit) : fq_fit_moments(&active, false, fit));
    self->n_coefficients += fit->count;
  }
  if (!fq_all_finite(self->count * data->terms, self->weights))
    return FQ_FAIL(FDNNUQ_ERROR_NUMERICAL, "a weight is too large for a double; rescale the data");
  return FDNNUQ_OK;
}

/* Each degree above the first makes a term e times less likely beforehand. */
static double *cost_by_degree(const fq_library *library, fq_arena *arena) {
  double *costs = fq_vector(arena, library->count);
  for (size_t j = 0; costs && j < library->count; j++)
    costs[j] = 2.0 * (fq_max(library->terms[j].degree, 1) - 1);
  return costs;
}

static fdnnuq_status check_sizes(const fq_regression *data) {
  FQ_REQUIRE(data->rows >= 3 && data->rows <= INT32_MAX,
             "there are %zu rows, but there must be 3 to 2^31 - 1", data->rows);
  FQ_REQUIRE(data->terms >= 1 && data->terms <= FQ_MOST_TERMS,
             "there are %zu terms, but there must be 1 to 4096", data->terms);
  FQ_REQUIRE(data->responses >= 1 && data->responses <= FQ_MOST_VARIABLES,
             "there are %zu responses, but there must be 1 to 256", data->responses);
  return FDNNUQ_OK;
}

fdnnuq_status fq_equations_fit(fdnnuq_equations **out, const fq_regression *data,
                               const fq_origin *origin, const fq_sparse_settings *settings,
                               fq_progress *progress) {
  FQ_TRY(check_sizes(data));
  FQ_OWNED fdnnuq_equations *self = NULL;
  FQ_TRY(fq_handle_create(&self, &fq_equations_class, sizeof *self));
  fq_arena *arena = &self->handle.arena;
  self->terms = fdnnuq_retain(origin->terms);
  self->library = origin->library ? fq_library_copy(origin->library, arena)
                                  : (fq_library){.count = data->terms};
  self->count = data->responses;
  self->rows = data->rows;
  self->weights = fq_matrix(arena, self->count, data->terms);
  self->sds = fq_matrix(arena, self->count, data->terms);
  self->used = fq_arena_take(arena, self->count, data->rows, 1);
  self->fits = FQ_NEW(arena, fq_fit, self->count);
  self->facts = origin->facts ? FQ_NEW(arena, fq_series_facts, self->count) : NULL;
  FQ_TRY(fq_arena_status(arena));
  if (origin->facts)
    memcpy(self->facts, origin->facts, self->count * sizeof *self->facts);
  fq_regression costed = *data;
  costed.costs = origin->library ? cost_by_degree(origin->library, arena) : NULL;
  FQ_TRY(fq_arena_status(arena));
  FQ_TRY(fit_all(self, &costed, settings, progress));
  FQ_TRY(fq_equations_describe(self));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

static fdnnuq_status regress(fdnnuq_equations **out, const fq_regression *data,
                             const fq_origin *origin, const char *options, fq_progress *progress) {
  FQ_QUIET_FLOATS();
  FQ_SCRATCH(scratch);
  fq_sparse_settings settings;
  FQ_TRY(fq_options_parse(options, &fq_sparse_options, &settings, &scratch));
  return fq_equations_fit(out, data, origin, &settings, progress);
}

fdnnuq_status fdnnuq_sparse_fit(size_t rows, size_t terms, const double *design, const double *y,
                                double *weight, double *sd, const char *options) {
  FQ_REQUIRE_POINTER(weight);
  FQ_OWNED fdnnuq_equations *equations = NULL;
  fq_regression data = {rows, terms, 1, design, y, NULL, 1};
  FQ_TRY(regress(&equations, &data, &(fq_origin){0}, options, &(fq_progress){0}));
  fq_copy(terms, equations->weights, weight);
  if (sd)
    fq_copy(terms, equations->sds, sd);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_sparse_regress(fdnnuq_equations **out, size_t rows, size_t terms,
                                    size_t responses, const double *design, const double *y,
                                    const char *options, fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  fq_regression data = {rows, terms, responses, design, y, NULL, 1};
  FQ_TRY(regress(out, &data, &(fq_origin){0}, options,
                 &(fq_progress){.report = progress, .user = user}));
  return fq_equations_verdict(*out);
}

fdnnuq_status fdnnuq_discover_rates(fdnnuq_equations **out, fdnnuq_terms *terms, size_t n_states,
                                    size_t rows, const double *variables, const double *rates,
                                    const char *options, fdnnuq_progress_fn progress, void *user) {
  FQ_REQUIRE_OUT(out);
  FQ_TRY(fq_terms_check(terms, n_states));
  fq_regression data = {rows, terms->library.count, n_states, NULL, rates, NULL, 1};
  FQ_TRY(check_sizes(&data));
  FQ_TRY(fq_require_finite("rates", rows * n_states, rates));
  FQ_SCRATCH(scratch);
  double *design = fq_matrix(&scratch, rows, data.terms);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(fdnnuq_terms_eval(terms, rows, variables, design));
  data.design = design;
  FQ_TRY(regress(out, &data, &(fq_origin){terms, &terms->library, NULL}, options,
                 &(fq_progress){.report = progress, .user = user}));
  return fq_equations_verdict(*out);
}
