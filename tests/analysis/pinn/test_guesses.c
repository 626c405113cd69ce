/* What is learnt from guesses that are orders of magnitude out, against least squares on closed
 * forms. */
#include "systems.h"

enum { N = 25 };
#define NOISE 0.01

typedef struct {
  fdnnuq_rate_fn rate;
  double (*solution)(const double *p, double t);
  size_t n_parameters;
  double first, end, truth[2];
} equation;

typedef struct {
  double times[N], values[N], sd[N];
} series;

static series measure(const equation *law, unsigned short *seed) {
  series made;
  for (size_t k = 0; k < N; k++) {
    made.times[k] = law->end * (double)(k + 1) / N;
    double exact = law->solution(law->truth, made.times[k]);
    made.sd[k] = NOISE * exact;
    made.values[k] = exact + made.sd[k] * sqrt(12) * (erand48(seed) - 0.5);
  }
  return made;
}

/* Gauss-Newton from the truth, with the standard errors. */
static void least_squares(const equation *law, const series *data, double *p, double *errors) {
  memcpy(p, law->truth, sizeof law->truth);
  for (int iteration = 0; iteration < 10; iteration++) {
    double gram[3] = {0, 0, law->n_parameters == 1};
    double pull[2] = {0};
    for (size_t k = 0; k < N; k++) {
      double y = law->solution(p, data->times[k]);
      double slopes[2];
      for (size_t j = 0; j < 2; j++) {
        double moved[] = {p[0], p[1]};
        moved[j] *= 1 + 1e-6;
        slopes[j] = (law->solution(moved, data->times[k]) - y) / 1e-6 / data->sd[k];
        pull[j] += slopes[j] * (data->values[k] - y) / data->sd[k];
      }
      for (size_t j = 0; j < 3; j++)
        gram[j] += slopes[j / 2] * slopes[j > 0];
    }
    double determinant = gram[0] * gram[2] - gram[1] * gram[1];
    for (size_t j = 0; j < 2; j++) {
      p[j] *= 1 + (gram[2 - 2 * j] * pull[j] - gram[1] * pull[1 - j]) / determinant;
      errors[j] = fabs(p[j]) * sqrt(gram[2 - 2 * j] / determinant);
    }
  }
}

static fdnnuq_pinn *pose(const equation *law, const series *data, const double *guesses,
                         double lower, bool with_sd) {
  fdnnuq_pinn *pinn = NULL;
  assert_ok(fdnnuq_pinn_create(&pinn, 1, law->rate, NULL, NULL, NULL));
  assert_ok(fdnnuq_pinn_set_start(pinn, 0, &law->first, NULL, NULL));
  for (size_t j = 0; j < law->n_parameters; j++)
    assert_ok(fdnnuq_pinn_add_parameter(pinn, j ? "b" : "a", guesses[j], lower, INFINITY, NULL));
  assert_ok(fdnnuq_pinn_observe(pinn, 0, N, data->times, data->values, with_sd ? data->sd : NULL));
  return pinn;
}

/* Without sd the data are weighted equally, which moves the fit by about its error. */
static void check_fit(const equation *law, const series *data, const double *guesses, double lower,
                      bool with_sd) {
  double best[2];
  double errors[2];
  least_squares(law, data, best, errors);
  fdnnuq_pinn *pinn = pose(law, data, guesses, lower, with_sd);
  fdnnuq_pinn_fit *fit = train(pinn, "ensemble=2");
  for (size_t j = 0; j < law->n_parameters; j++)
    assert_near(learnt(fit, j, 0, NULL), best[j], (with_sd ? 0.25 : 5) * errors[j]);
  fdnnuq_release(fit);
  fdnnuq_release(pinn);
}

static int32_t cooling(void *user, double t, const double *x, const double *p, double *rate) {
  rate[0] = -3e-15 * p[0] * x[0] * x[0];
  return 0;
}

static double cooled(const double *p, double t) {
  return 1100 / (1 + 3e-15 * p[0] * 1100 * t);
}

static void one_parameter_is_found_from_any_guess(void **state) {
  const equation law = {cooling, cooled, 1, 1100, 2000, {6e8}};
  const double guesses[] = {1, 1e6, 1e7, 1e-12, 1e20};
  series data = measure(&law, (unsigned short[]){4, 2, 42});
  for (size_t k = 0; k < COUNT(guesses); k++) {
    check_fit(&law, &data, &guesses[k], -INFINITY, true);
    check_fit(&law, &data, &guesses[k], 0, k % 2);
  }
  check_fit(&law, &data, &(double){0}, -INFINITY, true);
  check_fit(&law, &data, &(double){-1}, -INFINITY, true);
}

/* The second term only bends an exponential decay, which fits passably without it. */
static int32_t two_losses(void *user, double t, const double *x, const double *p, double *rate) {
  rate[0] = -p[0] * x[0] - 1e-9 * p[1] * x[0] * x[0];
  return 0;
}

static double lost_twice(const double *p, double t) {
  return 1 / (exp(p[0] * t) + 1e-9 * p[1] / p[0] * expm1(p[0] * t));
}

static void a_passable_fit_hides_no_parameter(void **state) {
  const equation law = {two_losses, lost_twice, 2, 1, 3, {1, 1.5e8}};
  series data = measure(&law, (unsigned short[]){4, 3, 42});
  for (int k = 0; k < 4; k++)
    check_fit(&law, &data, (double[]){1, k < 2 ? 1e4 : 1e-8}, k % 2 ? 0 : -INFINITY, true);
}

static int32_t logistic(void *user, double t, const double *x, const double *p, double *rate) {
  rate[0] = p[0] * x[0] * (1 - x[0] / p[1]);
  return 0;
}

static double grown(const double *p, double t) {
  return p[1] / (1 + (p[1] / 10 - 1) * exp(-p[0] * t));
}

static void two_parameters_are_found_from_random_guesses(void **state) {
  const equation law = {logistic, grown, 2, 10, 20, {0.5, 1000}};
  unsigned short seed[] = {4, 4, 42};
  for (int trial = 0; trial < 6; trial++) {
    series data = measure(&law, seed);
    double guesses[2];
    for (size_t j = 0; j < 2; j++)
      guesses[j] = law.truth[j] * pow(10, 16 * erand48(seed) - 8);
    check_fit(&law, &data, guesses, trial % 2 ? 0 : -INFINITY, true);
  }
}

static int32_t activated(void *user, double t, const double *x, const double *p, double *rate) {
  rate[0] = -exp(p[0]) * x[0];
  return 0;
}

static double deactivated(const double *p, double t) {
  return exp(-exp(p[0]) * t);
}

static void a_guess_at_which_the_rate_overflows_is_replaced(void **state) {
  const equation law = {activated, deactivated, 1, 1, 20, {-2}};
  series data = measure(&law, (unsigned short[]){4, 5, 42});
  check_fit(&law, &data, &(double){1000}, -INFINITY, true);
}

TEST_MAIN(TEST(one_parameter_is_found_from_any_guess), TEST(a_passable_fit_hides_no_parameter),
          TEST(two_parameters_are_found_from_random_guesses),
          TEST(a_guess_at_which_the_rate_overflows_is_replaced))
