/* The two published problems, against quadrature and importance sampling. */
#include "expect.h"
#include "published.h"

static fdnnuq_posterior *run(const published *p, fdnnuq_status expected, const char *options,
                             int seed) {
  char text[300];
  fdnnuq_posterior *posterior;
  snprintf(text, sizeof text, "%s seed=%d", options, seed);
  expect_status(fdnnuq_infer(&posterior, p->problem, text), expected, NULL);
  return posterior;
}

static bool meets(const published *p, const char *options, int seed, double mean_limit,
                  double most_solves) {
  fdnnuq_posterior *posterior = run(p, FDNNUQ_OK, options, seed);
  double mean_error;
  double sd_error;
  compare_moments(p, posterior, &mean_error, &sd_error);
  double solves = stat_of(posterior, "solves") + stat_of(posterior, "adjoints");
  fdnnuq_release(posterior);
  printf("seed %d: %.0f solves, means within %.3f sd, sds within %.1f%%\n", seed, solves,
         mean_error, 100 * sd_error);
  return mean_error <= mean_limit && sd_error <= 0.12 && solves <= most_solves;
}

static published diffusion_reaction(void) {
  if (fdnnuq_petsc_start() == FDNNUQ_ERROR_UNAVAILABLE)
    skip_test("it needs PETSc");
  return published_diffusion_reaction(true);
}

static void diffusion_reaction_takes_1800_solves(void) {
  published p = diffusion_reaction();
  int met = 0;
  for (int seed = 1; seed <= 20; seed++)
    met += meets(&p, "", seed, 0.12, 1800);
  expect(met >= 19 && met <= 20);
  published_free(&p);
}

static void its_surrogate_takes_400(void) {
  published p = diffusion_reaction();
  int met = 0;
  for (int seed = 1; seed <= 20; seed++)
    met += meets(&p, "method=surrogate", seed, 0.12, 400);
  /* The aim is 90% of seeds, less 1.5 binomial errors; bench/run measures it on more. */
  expect(met >= 16 && met <= 20);
  published_free(&p);
}

static void the_audit_tells_a_good_surrogate_from_the_papers(void) {
  published p = diffusion_reaction();
  fdnnuq_model *surrogate;
  expect_ok(fdnnuq_surrogate_train(&surrogate, p.model, p.prior, PAPER_RECIPE));
  expect_ok(fdnnuq_problem_set_surrogate(p.problem, surrogate));
  fdnnuq_release(surrogate);
  fdnnuq_posterior *posterior = run(&p, FDNNUQ_UNRELIABLE, "method=surrogate refine=false", 1);
  expect(stat_of(posterior, "surrogate_error") > 0.2);
  fdnnuq_release(posterior);
  expect(meets(&p, "refine=false", 1, 0.12, 30000));
  expect(meets(&p, "", 1, 0.12, 1800));

  fdnnuq_prior *near;
  expect_ok(fdnnuq_prior_create(&near));
  expect_ok(fdnnuq_prior_add(near, "xi1", "uniform", 0.01, 3, NULL));
  expect_ok(fdnnuq_prior_add(near, "xi2", "uniform", 0.01, 0.5, NULL));
  expect_ok(fdnnuq_surrogate_train(&surrogate, p.model, near, "snapshots=300"));
  expect_ok(fdnnuq_problem_set_surrogate(p.problem, surrogate));
  expect(meets(&p, "method=surrogate refine=false", 1, 0.12, 400));
  fdnnuq_release(surrogate);
  fdnnuq_release(near);
  published_free(&p);
}

static void the_fin_takes_3500_solves_or_5000_if_sharp(void) {
  for (int k = 0; k < 4; k++) {
    published p = published_thermal_fin(k < 2, k % 2, 100);
    for (int seed = 1; seed <= 2; seed++)
      expect(meets(&p, "", seed, 0.15, k % 2 ? 5000 : 3500));
    published_free(&p);
  }
}

static void acceptance_does_not_fall_with_the_dimension(void) {
  static const char *const kernels[] = {"pcn step=0.015", "inf_mala step=0.035",
                                        "inf_hmc step=0.18"};
  double rates[3][3];
  for (size_t m = 0, modes = 100; m < 3; m++, modes *= 10) {
    published p = published_thermal_fin(false, false, m == 1 ? 900 : modes);
    expect_ok(fdnnuq_problem_set_starts(p.problem, 1, p.truth));
    for (size_t k = 0; k < 3; k++) {
      char options[200];
      snprintf(options, sizeof options,
               "method=full reference=prior kernel=%s chains=1 warmup=300 draws=%d", kernels[k],
               k == 2 ? 400 : 1500);
      fdnnuq_posterior *posterior = run(&p, FDNNUQ_UNRELIABLE, options, 1);
      rates[k][m] = stat_of(posterior, "acceptance");
      printf("%zu modes, %s: acceptance %.2f\n", p.n_in, kernels[k], rates[k][m]);
      expect_near(rates[k][m], 0.55, 0.25);
      expect_near(rates[k][m], rates[k][0], 0.12);
      fdnnuq_release(posterior);
    }
    published_free(&p);
  }
}

TEST_MAIN(TEST(diffusion_reaction_takes_1800_solves), TEST(its_surrogate_takes_400),
          TEST(the_audit_tells_a_good_surrogate_from_the_papers),
          TEST(the_fin_takes_3500_solves_or_5000_if_sharp),
          TEST(acceptance_does_not_fall_with_the_dimension))
