/* The zoo's own solvers, references and judge. */
#include "check.h"
#include "parts.h"

enum { CHAINS = 4, LENGTH = 500, DRAWS = CHAINS * LENGTH };

static double uniform(uint64_t *state) {
  return erfc(zoo_normal(state) / M_SQRT2) / 2;
}

static double cell_mass(const zoo_reference *reference, size_t cell) {
  return exp(reference->log_density[cell]) * reference->widths[0][cell / reference->side] *
         reference->widths[1][cell % reference->side];
}

/* Independent draws from the grid. Returns its total probability. */
static double draw_from_grid(const zoo_reference *reference, uint64_t seed, double *draws) {
  size_t cells = reference->side * reference->side;
  ZOO_FREED double *below = zoo_doubles(cells + 1);
  for (size_t cell = 0; cell < cells; cell++)
    below[cell + 1] = below[cell] + cell_mass(reference, cell);
  for (size_t n = 0; n < DRAWS; n++) {
    double p = uniform(&seed) * below[cells];
    size_t cell = 0;
    for (size_t stride = (size_t)1 << 20U; stride > 0; stride /= 2)
      cell += cell + stride < cells && below[cell + stride] <= p ? stride : 0;
    size_t index[] = {cell / reference->side, cell % reference->side};
    for (size_t axis = 0; axis < 2; axis++)
      draws[2 * n + axis] = reference->nodes[axis][index[axis]] +
                            reference->widths[axis][index[axis]] * (uniform(&seed) - 0.5);
  }
  return below[cells];
}

static zoo_finding judge(const zoo_reference *reference, const double *draws) {
  zoo_finding worst;
  assert_ok(zoo_check_draws(reference, CHAINS, LENGTH, draws, &worst));
  return worst;
}

static void exact_draws_pass_and_altered_ones_fail(void **state) {
  for (size_t k = 0; k < zoo_count(); k++) {
    if (zoo_at(k)->dim != 2 || !zoo_at(k)->quick)
      continue;
    zoo_reference reference;
    assert_ok(zoo_answer(zoo_at(k), &reference));
    double draws[2 * DRAWS];
    assert_near(draw_from_grid(&reference, k, draws), 1, 1e-9);
    assert_near(judge(&reference, draws).errors, 0, 4);
    double altered[2 * DRAWS];
    const zoo_figure *known = reference.measures[1];
    for (size_t i = 0; i < COUNT(draws); i++)
      altered[i] = draws[i] + (i % 2 ? 0.2 * known[ZOO_SD].value : 0);
    assert_true(judge(&reference, altered).errors > 5);
    assert_non_null(strstr(judge(&reference, altered).quantity, "parameter 1"));
    for (size_t i = 1; i < COUNT(draws); i += 2)
      altered[i] = known[ZOO_MEAN].value + 0.7 * (draws[i] - known[ZOO_MEAN].value);
    assert_true(judge(&reference, altered).errors > 5);
    zoo_reference_free(&reference);
  }
}

static void a_lost_mode_and_a_stuck_chain_fail(void **state) {
  zoo_reference reference;
  assert_ok(zoo_answer(zoo_find("four_modes"), &reference));
  double draws[2 * DRAWS];
  draw_from_grid(&reference, 1, draws);
  zoo_reference weights_alone = reference;
  for (size_t i = 1; i < (size_t)2 * ZOO_MEASURES; i++)
    weights_alone.measures[i / ZOO_MEASURES][i % ZOO_MEASURES].value = NAN;
  weights_alone.measures[0][ZOO_MEAN].error = 1;
  for (size_t n = 0; n < DRAWS; n++)
    if (reference.mode_of(draws + 2 * n) == 3)
      memcpy(draws + 2 * n, (double[]){3, 2}, 2 * sizeof *draws);
  zoo_finding worst = judge(&weights_alone, draws);
  assert_string_equal(worst.quantity, "weight of mode 3");
  assert_true(worst.errors > 5);
  draw_from_grid(&reference, 1, draws);
  for (size_t n = 0; n < LENGTH; n++)
    draws[2 * n] = 3;
  assert_true(isinf(judge(&reference, draws).errors));
  zoo_reference_free(&reference);
}

/* Weighted draws from the prior know nothing of the grids, boxes and closed forms. */
static void compare_with_importance_sampling(const zoo_entry *entry) {
  enum { COUNT_OF_DRAWS = 200000 };
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  const fdnnuq_prior *prior;
  zoo_reference reference;
  assert_ok(zoo_build(entry, false, &problem));
  assert_ok(fdnnuq_problem_parts(problem, NULL, &prior));
  assert_ok(zoo_answer(entry, &reference));
  ZOO_FREED double *draws = zoo_doubles(COUNT_OF_DRAWS * entry->dim);
  assert_ok(fdnnuq_prior_draw(prior, 5, COUNT_OF_DRAWS, draws));
  /* Functions whose means under the prior, times the likelihood over the evidence, are 0. */
  double sums[1 + 3 * ZOO_MEASURES] = {0};
  double squares[1 + 3 * ZOO_MEASURES] = {0};
  for (const double *x = draws; x < draws + COUNT_OF_DRAWS * entry->dim; x += entry->dim) {
    double log_posterior;
    double log_prior;
    assert_ok(fdnnuq_problem_log_posterior(problem, x, &log_posterior));
    assert_ok(fdnnuq_prior_log_density(prior, 1, x, &log_prior));
    double w = exp(log_posterior - log_prior - reference.log_evidence.value);
    double f[COUNT(sums)] = {w - 1};
    for (size_t i = 0; i < entry->dim; i++) {
      const zoo_figure *known = reference.measures[i];
      double t = (x[i] - known[ZOO_MEAN].value) / known[ZOO_SD].value;
      double terms[] = {w * t, w * (t * t - 1), w * ((x[i] < known[ZOO_Q05].value) - 0.05),
                        w * ((x[i] < known[ZOO_Q95].value) - 0.95)};
      memcpy(f + 1 + ZOO_MEASURES * i, terms, sizeof terms);
    }
    for (size_t j = 0; j < COUNT(f); j++) {
      sums[j] += f[j];
      squares[j] += f[j] * f[j];
    }
  }
  for (size_t j = 0; j < COUNT(sums); j++)
    assert_near(sums[j], 0, 4.5 * sqrt(squares[j]));
  zoo_reference_free(&reference);
}

static void quadrature_agrees_with_importance_sampling(void **state) {
  for (size_t k = 0; k < zoo_count(); k++)
    if (zoo_at(k)->dim <= 3 && zoo_at(k)->quick)
      compare_with_importance_sampling(zoo_at(k));
}

/* Plain Metropolis steps, one coordinate at a time, each 2 reference sds or less. */
static void run_metropolis(const zoo_entry *entry, size_t sweeps) {
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  zoo_reference reference;
  assert_ok(zoo_build(entry, false, &problem));
  assert_ok(zoo_answer(entry, &reference));
  size_t dim = entry->dim;
  ZOO_FREED double *draws = zoo_doubles(DRAWS * dim);
  double x[ZOO_MOST_DIM] = {0};
  for (size_t i = 0; i < dim; i++)
    x[i] = reference.measures[i][ZOO_MEAN].value;
  uint64_t random = 3;
  double here = -INFINITY;
  for (size_t n = 0; n < DRAWS; n++) {
    for (size_t step = 0; step < sweeps * dim; step++) {
      size_t i = step % dim;
      double old = x[i];
      double there;
      x[i] += reference.measures[i][ZOO_SD].value * zoo_normal(&random);
      assert_ok(fdnnuq_problem_log_posterior(problem, x, &there));
      if (log(uniform(&random)) < there - here)
        here = there;
      else
        x[i] = old;
    }
    memcpy(draws + n * dim, x, dim * sizeof *x);
  }
  assert_near(judge(&reference, draws).errors, 0, 4.5);
  zoo_reference_free(&reference);
}

static void the_rotated_reference_agrees_with_metropolis(void **state) {
  run_metropolis(&zoo_rotated, 25);
}

/* At a Gaussian's mean the gradient is 0, and the log density there gives the evidence. */
static void the_linear_reference_agrees_with_its_hessian(void **state) {
  enum { DIM = 100 };
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  zoo_reference reference;
  assert_ok(zoo_build(&zoo_linear, false, &problem));
  assert_ok(zoo_answer(&zoo_linear, &reference));
  ZOO_FREED double *hessian = zoo_doubles((size_t)DIM * DIM);
  double x[DIM];
  for (size_t i = 0; i < DIM; i++)
    x[i] = reference.measures[i][ZOO_MEAN].value;
  double peak;
  assert_ok(fdnnuq_problem_log_posterior(problem, x, &peak));
  for (size_t i = 0; i < DIM; i++)
    for (size_t j = i + 1; j-- > 0;) {
      double moved[DIM];
      double value;
      memcpy(moved, x, sizeof x);
      moved[i] += 1;
      moved[j] += j < i;
      assert_ok(fdnnuq_problem_log_posterior(problem, moved, &value));
      hessian[i * DIM + j] = j == i
                                 ? 2 * (peak - value)
                                 : peak - value - (hessian[i * DIM + i] + hessian[j * DIM + j]) / 2;
    }
  zoo_cholesky(DIM, hessian);
  for (size_t i = 0; i < DIM; i++) {
    double column[DIM] = {0};
    column[i] = 1;
    zoo_solve_lower(DIM, hessian, column);
    zoo_solve_upper(DIM, hessian, column);
    assert_near(reference.measures[i][ZOO_SD].value, sqrt(column[i]), 1e-8);
    peak += log(sqrt(2 * M_PI) / hessian[i * DIM + i]);
  }
  assert_near(reference.log_evidence.value, peak, 1e-7);
}

/* Stale figures would put the mean far from the data. */
static void the_groundwater_reference_belongs_to_its_problem(void **state) {
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  zoo_reference reference;
  assert_ok(zoo_build(&zoo_groundwater, false, &problem));
  assert_ok(zoo_answer(&zoo_groundwater, &reference));
  double x[ZOO_MOST_DIM];
  for (size_t i = 0; i < reference.dim; i++)
    x[i] = reference.measures[i][ZOO_MEAN].value;
  fdnnuq_model *model;
  double y[25];
  double logp;
  assert_ok(fdnnuq_problem_parts(problem, &model, NULL));
  assert_ok(fdnnuq_model_eval(model, x, y));
  assert_ok(fdnnuq_problem_log_likelihood(problem, x, y, &logp, NULL, NULL));
  double chi_square = -2 * (logp + 25 * log(0.02 * sqrt(2 * M_PI)));
  assert_near(chi_square, 25, 25);
}

static void adjoints_match_differences_and_come_only_on_request(void **state) {
  bool lacking = false;
  for (size_t k = 0; k < zoo_count(); k++)
    for (int wanted = 0; wanted < 2; wanted++) {
      ZOO_OWNED fdnnuq_problem *problem = NULL;
      fdnnuq_status status = zoo_build(zoo_at(k), wanted, &problem);
      lacking |= status == FDNNUQ_ERROR_UNAVAILABLE;
      if (status == FDNNUQ_ERROR_UNAVAILABLE)
        continue;
      assert_ok(status);
      fdnnuq_model *model;
      const fdnnuq_prior *prior;
      double x[ZOO_MOST_DIM];
      size_t dim;
      assert_ok(fdnnuq_problem_parts(problem, &model, &prior));
      assert_ok(fdnnuq_prior_sizes(prior, &dim, NULL, NULL));
      assert_int_equal(dim, zoo_at(k)->dim);
      assert_int_equal(fdnnuq_model_has_adjoint(model), wanted && zoo_at(k)->has_adjoint);
      assert_ok(fdnnuq_prior_draw(prior, 1, 1, x));
      if (fdnnuq_model_has_adjoint(model))
        assert_ok(fdnnuq_model_check_adjoint(model, x, NULL, NULL, NULL));
    }
  if (lacking)
    skip_because("some of its problems need outside data or PETSc");
}

static void aristoff_bangerth_matches_its_published_vectors(void **state) {
  outside_path("aristoff_bangerth/z_hat.txt");
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  fdnnuq_model *model;
  assert_ok(zoo_build(&zoo_aristoff_bangerth, false, &problem));
  assert_ok(fdnnuq_problem_parts(problem, &model, NULL));
  double offset = NAN; /* the published densities are not normalised */
  for (int k = 0; k < 10; k++) {
    double theta[64];
    double published[169 + 2];
    const struct {
      const char *start, *end;
      size_t count;
      double *values;
    } files[] = {{"input", "", 64, theta},
                 {"output", ".z", 169, published},
                 {"output", ".loglikelihood", 1, published + 169},
                 {"output", ".logprior", 1, published + 170}};
    for (size_t f = 0; f < COUNT(files); f++) {
      char name[80];
      snprintf(name, sizeof name, "aristoff_bangerth/%s.%d%s.txt", files[f].start, k, files[f].end);
      read_numbers(outside_path(name), 0, files[f].count, files[f].values);
    }
    double y[169];
    double logp;
    assert_ok(fdnnuq_model_eval(model, theta, y));
    for (size_t i = 0; i < 169; i++)
      assert_near(y[i], published[i], 1e-9);
    assert_ok(fdnnuq_problem_log_posterior(problem, theta, &logp));
    offset = k ? offset : logp - published[169] - published[170];
    assert_near(logp - offset, published[169] + published[170], 1e-4);
  }
}

static void lotka_volterra_matches_posteriordb_in_both_forms(void **state) {
  outside_path("posteriordb_lotka_volterra/data.json");
  ZOO_OWNED fdnnuq_problem *built_in = NULL;
  ZOO_OWNED fdnnuq_problem *callback = NULL;
  assert_ok(zoo_build(&zoo_lotka_volterra, false, &built_in));
  assert_ok(zoo_build(&zoo_lotka_volterra_callback, false, &callback));
  double x[] = {0.6, 0.03, 0.7, 0.02, 30, 5, 0.2, 0.4};
  double logp[2];
  assert_ok(fdnnuq_problem_log_posterior(built_in, x, &logp[0]));
  assert_ok(fdnnuq_problem_log_posterior(callback, x, &logp[1]));
  assert_near(logp[0], logp[1], 1e-9);
  run_metropolis(&zoo_lotka_volterra, 12);
}

static void diffusion_reaction_matches_the_stored_quadrature(void **state) {
  static const double stored[2][ZOO_MEASURES] = {{0.68969, 0.16026, 0.45923, 0.97397},
                                                 {0.14062, 0.02111, 0.10546, 0.17482}};
  need_petsc();
  zoo_reference reference;
  assert_ok(zoo_answer(&zoo_diffusion, &reference));
  for (size_t i = 0; i < 2; i++)
    for (size_t m = 0; m < ZOO_MEASURES; m++)
      assert_near(reference.measures[i][m].value, stored[i][m], 0.005 * stored[i][ZOO_SD]);
  zoo_reference_free(&reference);
}

TEST_MAIN(TEST(exact_draws_pass_and_altered_ones_fail), TEST(a_lost_mode_and_a_stuck_chain_fail),
          TEST(quadrature_agrees_with_importance_sampling),
          TEST(the_rotated_reference_agrees_with_metropolis),
          TEST(the_linear_reference_agrees_with_its_hessian),
          TEST(the_groundwater_reference_belongs_to_its_problem),
          TEST(adjoints_match_differences_and_come_only_on_request),
          TEST(aristoff_bangerth_matches_its_published_vectors),
          TEST(lotka_volterra_matches_posteriordb_in_both_forms),
          TEST(diffusion_reaction_matches_the_stored_quadrature))
