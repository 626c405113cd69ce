#include "sample.h"

static int32_t forward(void *user, const double *x, double *y) {
  y[0] = x[0];
  y[1] = 2 * x[0];
  y[2] = 0;
  return 0;
}

fdnnuq_problem *make_problem(const char *const names[3]) {
  FQ_OWNED fdnnuq_model *model = NULL;
  FQ_OWNED fdnnuq_prior *prior = NULL;
  FQ_OWNED fdnnuq_likelihood *likelihood = NULL;
  fdnnuq_problem *problem = NULL;
  assert_ok(fdnnuq_model_create(&model, DIM, N_OUT, forward, NULL, NULL));
  assert_ok(fdnnuq_model_set_names(model, NULL, (const char *[]){"head", "flux", "caf\xe9"}));
  assert_ok(fdnnuq_prior_create(&prior));
  assert_ok(fdnnuq_prior_add(prior, names ? names[0] : "a", "normal", 3, 1, NULL));
  assert_ok(fdnnuq_prior_add(prior, names ? names[1] : "v", "normal", 0, 1, "size=2"));
  assert_ok(fdnnuq_prior_add(prior, names ? names[2] : "idle", "normal", 0, 1, NULL));
  assert_ok(fdnnuq_likelihood_gaussian(&likelihood, N_OUT, (double[]){3, 0, 0.5},
                                       (double[]){1, INFINITY, 2}));
  assert_ok(fdnnuq_problem_create(&problem, model, prior, likelihood));
  return problem;
}

fq_sample make_sample(fq_arena *arena, const fdnnuq_problem *problem, size_t chains,
                      size_t length) {
  static const bool no_effect[DIM] = {[DIM - 1] = true};
  size_t count = chains * length;
  double *x = fq_matrix(arena, count, DIM), *outputs = fq_matrix(arena, count, N_OUT);
  double *misfit = fq_vector(arena, count), *acceptance = fq_vector(arena, count);
  double *predicted = fq_vector(arena, count);
  fdnnuq_random random = fq_random_stream(1, "test", 0);
  fq_random_normals(&random, count * DIM, x);
  for (size_t i = 0; i < count; i++) {
    double y[N_OUT];
    x[i * DIM] = 3 + x[i * DIM] * sqrt(0.5);
    forward(NULL, x + i * DIM, y);
    assert_ok(fq_misfit(problem, x + i * DIM, y, misfit + i));
    acceptance[i] = i % 2 ? 1 : 0.5;
    predicted[i] = y[1];
    if (i / chains % STRIDE == 0)
      memcpy(outputs + (i / chains / STRIDE * chains + i % chains) * N_OUT, y, sizeof y);
  }
  return (fq_sample){.problem = problem,
                     .chains = chains,
                     .length = length,
                     .warmup = 101,
                     .thin = 2,
                     .seed = UINT64_MAX,
                     .method = "exact",
                     .kernel = "am",
                     .options = "warmup=101 thin=2",
                     .x = x,
                     .misfit = misfit,
                     .acceptance = acceptance,
                     .predicted = predicted,
                     .outputs = outputs,
                     .output_stride = STRIDE,
                     .no_effect = no_effect};
}

fdnnuq_posterior *make_posterior(const char *const names[3], size_t chains, size_t length) {
  FQ_SCRATCH(arena);
  FQ_OWNED fdnnuq_problem *problem = make_problem(names);
  fq_sample sample = make_sample(&arena, problem, chains, length);
  sample.n_audit = 2;
  sample.audit_x = (const double[2 * DIM]){3.5, 1, 2, 3, 2.5};
  sample.audit_excess = (const double[]){0.01, -0.01};
  fdnnuq_posterior *p = NULL;
  assert_ok(fq_posterior_create(&p, &sample, 400, 400, NULL));
  fq_posterior_set_stat(p, "solves", 2000);
  fq_posterior_set_stat(p, "solves_search", 50);
  fq_posterior_set_stat(p, "solves_sampling", 1950);
  fq_posterior_set_stat(p, "failed_solves", 25);
  return p;
}

const char *summary_of(const fdnnuq_posterior *p, const char *options) {
  const char *text = NULL;
  assert_ok(fdnnuq_posterior_summary(p, &text, options));
  return text;
}
