#include "bayes/problem.h"
#include "check.h"

#define assert_refused(call, text) assert_status(call, FDNNUQ_ERROR_ARGUMENT, text)

typedef struct {
  fdnnuq_model *model;
  fdnnuq_prior *prior;
  fdnnuq_likelihood *likelihood;
  fdnnuq_problem *problem;
} parts;

static int32_t difference(void *user, const double *x, double *y) {
  assert_true(x[0] > 0 && x[0] < 4);
  y[0] = x[0] - x[1];
  return x[0] > 3;
}

static void release_parts(parts *self) {
  fdnnuq_release(self->problem);
  fdnnuq_release(self->model);
  fdnnuq_release(self->prior);
  fdnnuq_release(self->likelihood);
}

#define PARTS __attribute__((cleanup(release_parts))) parts

static parts make(double datum, double sd, double mean) {
  parts self;
  assert_ok(fdnnuq_model_create(&self.model, 2, 1, difference, NULL, NULL));
  assert_ok(fdnnuq_prior_create(&self.prior));
  assert_ok(fdnnuq_prior_add(self.prior, "a", "uniform", 0, 4, NULL));
  assert_ok(fdnnuq_prior_add(self.prior, "hidden", "uniform", 0, 1, "to_model=false"));
  assert_ok(fdnnuq_prior_add(self.prior, "b", "normal", mean, 1, NULL));
  assert_ok(fdnnuq_likelihood_gaussian(&self.likelihood, 1, &datum, &sd));
  assert_ok(fdnnuq_problem_create(&self.problem, self.model, self.prior, self.likelihood));
  return self;
}

static void a_problem_outlives_its_parts_and_ignores_later_additions(void **state) {
  PARTS self = make(1, 1, 0);
  assert_ok(fdnnuq_prior_add(self.prior, "later", "normal", 0, 1, "size=100"));
  FQ_OWNED fdnnuq_problem *problem = fdnnuq_retain(self.problem);
  release_parts(&self);
  self = (parts){0};
  double logp;
  assert_ok(fdnnuq_problem_log_posterior(problem, (double[]){2, 0.5, -1}, &logp));
  assert_near(logp, -log(4) - log(2 * M_PI) - 0.5 - 2, 1e-14);
  for (int i = 0; i < 2; i++) {
    assert_ok(fdnnuq_problem_log_posterior(problem, (double[]){3.5 + i, 0.5, -1}, &logp));
    assert_true(logp == -INFINITY);
  }
  assert_string_equal(problem->prior->labels[2], "b");
}

static void parts_that_disagree_are_refused(void **state) {
  PARTS self = make(1, 1, 0);
  fdnnuq_problem *out;
  FQ_OWNED fdnnuq_model *wide = NULL;
  FQ_OWNED fdnnuq_prior *empty = NULL;
  assert_ok(fdnnuq_model_create(&wide, 2, 3, difference, NULL, NULL));
  assert_ok(fdnnuq_prior_create(&empty));
  assert_refused(fdnnuq_problem_create(&out, wide, self.prior, self.likelihood), "3 outputs");
  assert_refused(fdnnuq_problem_create(&out, self.model, empty, self.likelihood), "no parameters");
  assert_refused(fdnnuq_problem_create(&out, self.model, self.prior, NULL), "likelihood is NULL");
  assert_refused(fdnnuq_problem_create(&out, (fdnnuq_model *)empty, self.prior, self.likelihood),
                 "must be a model");
  assert_refused(fdnnuq_problem_set_surrogate(self.problem, wide), "3 outputs");
  assert_refused(fdnnuq_problem_set_coarse_model(self.problem, wide), "3 outputs");
  assert_refused(fdnnuq_problem_set_kernel(self.problem, &(fdnnuq_kernel){0}, NULL), "size");
  assert_refused(
      fdnnuq_problem_set_kernel(self.problem, &(fdnnuq_kernel){sizeof(fdnnuq_kernel)}, NULL),
      "propose");
  assert_ok(fdnnuq_model_set_names(self.model, (const char *[]){"B", "A"}, NULL));
  assert_refused(fdnnuq_problem_create(&out, self.model, self.prior, self.likelihood),
                 "'a' would go");
  assert_ok(fdnnuq_prior_add(self.prior, "sigma", "gamma", 1, 1, NULL));
  assert_refused(fdnnuq_problem_create(&out, self.model, self.prior, self.likelihood), "to_model");
  assert_null(out);
}

static void a_bad_start_names_its_chain_and_parameter(void **state) {
  PARTS self = make(1, 1, 0);
  assert_ok(fdnnuq_problem_set_starts(self.problem, 1, (double[]){2, 0.5, 7}));
  assert_refused(fdnnuq_problem_set_starts(self.problem, 2, (double[]){1, 0.5, 0, 1, 2, 0}),
                 "chain 1: parameter 'hidden'");
  assert_refused(fdnnuq_problem_set_starts(self.problem, 1, (double[]){1, 0.5, NAN}), "'b'");
  assert_int_equal(self.problem->n_starts, 1);
  assert_near(self.problem->starts[0], 0, 1e-15);
  assert_near(self.problem->starts[2], 7, 0);
}

static void runs_accumulate(void **state) {
  PARTS self = make(1, 1, 0);
  for (int i = 0; i < 100; i++)
    assert_ok(fdnnuq_problem_add_runs(self.problem, 1, (double[]){i, 1}, (double[]){1.0 / i}));
  assert_refused(fdnnuq_problem_add_runs(self.problem, 1, (double[]){1, NAN}, (double[]){1}),
                 "x[1]");
  assert_int_equal(self.problem->n_runs, 100);
  assert_true(isnan(self.problem->run_outputs[0]));
  assert_true(self.problem->run_inputs[100] == 50 && self.problem->run_outputs[50] == 0.02);
}

static void the_fingerprint_follows_what_changes_a_run(void **state) {
  uint64_t prints[7];
  for (size_t k = 0; k < COUNT(prints); k++) {
    PARTS self = make(1 + (k == 2), 1 + (k == 3), k == 4);
    if (k == 5)
      assert_ok(fdnnuq_problem_set_starts(self.problem, 1, (double[]){2, 0.5, 7}));
    if (k == 6)
      assert_ok(fdnnuq_problem_add_runs(self.problem, 1, (double[]){2, 1}, (double[]){1}));
    prints[k] = fq_problem_fingerprint(self.problem);
    assert_int_equal(prints[k] == prints[0], k < 2);
  }
}

TEST_MAIN(TEST(a_problem_outlives_its_parts_and_ignores_later_additions),
          TEST(parts_that_disagree_are_refused), TEST(a_bad_start_names_its_chain_and_parameter),
          TEST(runs_accumulate), TEST(the_fingerprint_follows_what_changes_a_run))
