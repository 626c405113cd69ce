/* Problems of one to three parameters, each with one difficulty, and references by quadrature. */
#include "parts.h"

enum { MOST_OUTPUTS = 16 };

typedef enum { GAUSSIAN, STUDENT, UNKNOWN_SD, POISSON } errors;

typedef struct {
  zoo_entry entry;
  size_t n_out;
  fdnnuq_forward_fn forward;
  fdnnuq_adjoint_fn adjoint;
  struct {
    const char *name, *family;
    double a, b;
    const char *options;
  } priors[3];
  errors errors;
  double sd[MOST_OUTPUTS]; /* 0 repeats the one before */
  uint64_t seed;           /* of noise about the outputs at `truth`; or 0 if `data` are given */
  double truth[2], data[MOST_OUTPUTS];
  size_t n_modes;
  size_t (*mode_of)(const double *x);
  double focus[3];
} small;

static fdnnuq_status make_likelihood(const small *self, fdnnuq_likelihood **out) {
  double sd[MOST_OUTPUTS];
  double data[MOST_OUTPUTS];
  memcpy(data, self->data, sizeof data);
  uint64_t state = self->seed;
  if (self->seed && self->forward(NULL, self->truth, data) != 0)
    return FDNNUQ_NO_SOLUTION;
  for (size_t i = 0; i < self->n_out; i++) {
    sd[i] = i == 0 || self->sd[i] > 0 ? self->sd[i] : sd[i - 1];
    if (self->seed && isfinite(sd[i]))
      data[i] += sd[i] * zoo_normal(&state);
  }
  switch (self->errors) {
  case STUDENT:
    return fdnnuq_likelihood_student(out, self->n_out, data, sd, 2, NULL);
  case UNKNOWN_SD:
    return fdnnuq_likelihood_normal(out, self->n_out, data, NULL, "noise=sigma");
  case POISSON:
    return fdnnuq_likelihood_poisson(out, self->n_out, data, NULL);
  default:
    return fdnnuq_likelihood_gaussian(out, self->n_out, data, sd);
  }
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  const small *self = (const small *)entry;
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_OWNED fdnnuq_likelihood *likelihood = NULL;
  ZOO_TRY(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < entry->dim; i++)
    ZOO_TRY(fdnnuq_prior_add(prior, self->priors[i].name, self->priors[i].family, self->priors[i].a,
                             self->priors[i].b, self->priors[i].options));
  ZOO_TRY(zoo_model(&model, entry->dim - (self->errors == UNKNOWN_SD), self->n_out, self->forward,
                    adjoint ? self->adjoint : NULL));
  ZOO_TRY(make_likelihood(self, &likelihood));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

static double log_posterior(const void *problem, const double *x) {
  double value;
  if (fdnnuq_problem_log_posterior(problem, x, &value) != FDNNUQ_OK)
    abort();
  return value;
}

static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  const small *self = (const small *)entry;
  ZOO_OWNED fdnnuq_problem *problem = NULL;
  ZOO_TRY(build(entry, false, &problem));
  zoo_integrand integrand = {.log_posterior = log_posterior, .context = problem};
  memcpy(integrand.focus, self->focus, sizeof self->focus);
  ZOO_TRY(fdnnuq_problem_parts(problem, NULL, &integrand.prior));
  reference->n_modes = self->n_modes;
  reference->mode_of = self->mode_of;
  zoo_integrate(&integrand, reference);
  return FDNNUQ_OK;
}

/* Newton's cooling from 90 to 20 degrees, read late, so that fast rates all look alike. */
static int32_t cool(void *user, const double *x, double *y) {
  for (int i = 0; i < 5; i++)
    y[i] = 20 + 70 * exp(-x[0] * (10 + 5 * i));
  return 0;
}

static const small cooling = {
    {"cooling", "one parameter, with a skewed posterior", 1, true, false, build, answer},
    5,
    cool,
    .priors = {{"rate", "lognormal", -2, 1}},
    .sd = {3},
    .seed = 11,
    .truth = {0.2}};

static int32_t bend(void *user, const double *x, double *y) {
  y[0] = x[0];
  y[1] = x[1] - x[0] * x[0];
  return 0;
}

static int32_t bend_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = v[0] - 2 * x[0] * v[1];
  jt_v[1] = v[1];
  return 0;
}

static const small banana = {{"banana", "Rosenbrock's curved valley", 2, true, true, build, answer},
                             2,
                             bend,
                             bend_adjoint,
                             .priors = {{"a", "normal", 0, 5}, {"b", "normal", 0, 10}},
                             .sd = {1, 0.3},
                             .data = {0.5, 0}};

/* An effect is normal with sd e^v, and v is standard normal, written in the centred way. */
static int32_t standardise(void *user, const double *x, double *y) {
  y[0] = x[1] * exp(-x[0]);
  return 0;
}

static int32_t standardise_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[1] = v[0] * exp(-x[0]);
  jt_v[0] = -x[1] * jt_v[1];
  return 0;
}

static const small funnel = {
    {"funnel", "a width that varies 400-fold over three sds each way", 2, true, true, build,
     answer},
    1,
    standardise,
    standardise_adjoint,
    .priors = {{"log_scale", "normal", -1, 1}, {"effect", "normal", 0, 10}},
    .sd = {1},
    .focus = {0, 1e-3}};

/* The ranges of a source from two stations, which its mirror image shares. */
static int32_t range(void *user, const double *x, double *y) {
  y[0] = hypot(x[0] + 1, x[1]);
  y[1] = hypot(x[0] - 1, x[1]);
  return 0;
}

static int32_t range_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  double y[2];
  range(user, x, y);
  jt_v[0] = v[0] * (x[0] + 1) / y[0] + v[1] * (x[0] - 1) / y[1];
  jt_v[1] = (v[0] / y[0] + v[1] / y[1]) * x[1];
  return 0;
}

static size_t side_of(const double *x) {
  return x[1] < 0;
}

static const small two_modes = {
    {"two_modes", "a source and its mirror image, of unequal weight", 2, true, true, build, answer},
    2,
    range,
    range_adjoint,
    .priors = {{"east", "normal", 0, 2}, {"north", "normal", 0.8, 1.5}},
    .sd = {0.06},
    .seed = 12,
    .truth = {0.4, 1.5},
    .n_modes = 2,
    .mode_of = side_of};

static int32_t himmelblau(void *user, const double *x, double *y) {
  y[0] = x[0] * x[0] + x[1];
  y[1] = x[0] + x[1] * x[1];
  return 0;
}

static int32_t himmelblau_adjoint(void *user, const double *x, const double *v, double *jt_v) {
  jt_v[0] = 2 * x[0] * v[0] + v[1];
  jt_v[1] = v[0] + 2 * x[1] * v[1];
  return 0;
}

static size_t quadrant_of(const double *x) {
  return (x[0] < 0) + 2 * (size_t)(x[1] < 0);
}

static const small four_modes = {
    {"four_modes", "Himmelblau's four roots, of unequal weight", 2, true, true, build, answer},
    2,
    himmelblau,
    himmelblau_adjoint,
    .priors = {{"a", "normal", 0.5, 3}, {"b", "normal", 0.5, 3}},
    .sd = {0.7},
    .data = {11, 7},
    .n_modes = 4,
    .mode_of = quadrant_of};

/* Uptake at a rate that is the product of a permeability and an area. */
static int32_t take_up(void *user, const double *x, double *y) {
  for (int i = 0; i < 6; i++)
    y[i] = -expm1(-x[0] * x[1] * 0.2 * (i + 1));
  return 0;
}

static const small ridge = {
    {"ridge", "the data fix only a product", 2, true, false, build, answer},
    6,
    take_up,
    .priors = {{"permeability", "uniform", 0.1, 5}, {"area", "uniform", 0.2, 4}},
    .sd = {0.025},
    .seed = 13,
    .truth = {1.2, 1.5}};

/* A reaction whose measured yield is a little over the 100% that is possible. */
static int32_t react(void *user, const double *x, double *y) {
  for (int i = 0; i < 8; i++)
    y[i] = -x[0] * expm1(-x[1] * (i + 1));
  return 0;
}

static const small bound = {
    {"bound", "the data push a fraction against 1", 2, true, false, build, answer},
    8,
    react,
    .priors = {{"yield", "uniform", 0, 1}, {"rate", "loguniform", 0.01, 10}},
    .sd = {0.04},
    .seed = 14,
    .truth = {1.06, 0.5}};

/* A pushed block stays put until the force passes static friction; then friction drops. */
static int32_t push(void *user, const double *x, double *y) {
  double threshold = x[1] * x[0] * 9.81;
  for (int i = 0; i < 14; i++) {
    double force = 3 + 0.5 * i;
    y[i] = force > threshold ? (force - 0.8 * threshold) / x[0] : 0;
  }
  return 0;
}

static const small discontinuous = {
    {"discontinuous", "outputs jump inside the posterior", 2, true, false, build, answer},
    14,
    push,
    .priors = {{"mass", "lognormal", 0.5, 0.5}, {"friction", "beta", 2, 4}},
    .sd = {0.4},
    .seed = 15,
    .truth = {2, 0.27}};

/* Michaelis-Menten decay from 10: K log(10 / s) + 10 - s = V t, bisected only to within 0.02. */
static int32_t bisect(void *user, const double *x, double *y) {
  for (int i = 0; i < 10; i++) {
    double s = 5;
    for (int halving = 0; halving < 8; halving++)
      s += (x[1] * log(10 / s) + 10 - s > x[0] * (i + 1) ? 2.5 : -2.5) / (1U << (unsigned)halving);
    y[i] = s;
  }
  return 0;
}

static const small noisy_solver = {
    {"noisy_solver", "a loose tolerance makes the outputs a staircase", 2, true, false, build,
     answer},
    10,
    bisect,
    .priors = {{"v_max", "lognormal", 0, 1}, {"k_m", "lognormal", 1, 1}},
    .sd = {0.08},
    .seed = 16,
    .truth = {1.6, 3}};

/* Semenov's reactor: the steady heating t solves t = load A e^(B t), and beyond A B load = 1 / e it
 * runs away. The highest load is to be predicted, and has not been measured. */
static int32_t heat(void *user, const double *x, double *y) {
  static const double loads[] = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1};
  for (size_t i = ZOO_COUNT(loads); i-- > 0;) {
    double t = 0;
    double step = 1;
    while (step > 1e-12) {
      double source = loads[i] * x[0] * exp(x[1] * t);
      if (x[1] * source >= 1)
        return 1;
      step = (source - t) / (1 - x[1] * source);
      t += step;
    }
    y[i] = t;
  }
  return 0;
}

static const small failing = {
    {"failing", "the solver has no solution over part of the posterior", 2, true, false, build,
     answer},
    7,
    heat,
    .priors = {{"release", "lognormal", -1, 0.7}, {"activation", "gamma", 4, 4}},
    .sd = {0.012, 0, 0, 0, 0, 0, INFINITY},
    .seed = 19,
    .truth = {0.36, 1}};

static int32_t line(void *user, const double *x, double *y) {
  for (int i = 0; i < 4; i++)
    y[i] = x[0] + x[1] * (i - 1.5);
  return 0;
}

static const small heavy_tails = {
    {"heavy_tails", "Student's errors, Cauchy priors and an outlier", 2, true, false, build,
     answer},
    4,
    line,
    .priors = {{"intercept", "cauchy", 0, 2.5}, {"slope", "cauchy", 0, 2.5}},
    .errors = STUDENT,
    .sd = {0.5},
    .data = {-0.4, 0.9, 1.3, 6.2}};

static int32_t decay(void *user, const double *x, double *y) {
  double factor = exp(-0.5 * x[1]);
  y[0] = x[0];
  for (int i = 1; i < 10; i++)
    y[i] = y[i - 1] * factor;
  return 0;
}

static const small unknown_noise = {
    {"unknown_noise", "a noise sd that the solver ignores", 3, true, false, build, answer},
    10,
    decay,
    .priors = {{"amplitude", "normal", 4, 2, "lower=0"},
               {"rate", "lognormal", -1, 0.7},
               {"sigma", "cauchy", 0, 1, "lower=0 to_model=false"}},
    .errors = UNKNOWN_SD,
    .sd = {0.3},
    .seed = 18,
    .truth = {5, 0.6},
    .focus = {1, 1}};

/* Counts from a decaying source over a background of 0.5. */
static int32_t emit(void *user, const double *x, double *y) {
  for (int i = 0; i < 12; i++)
    y[i] = 0.5 + x[0] * exp(-i / x[1]);
  return 0;
}

static const small counts = {
    {"counts", "few Poisson counts, some of them 0", 2, true, false, build, answer},
    12,
    emit,
    .priors = {{"activity", "gamma", 1.5, 0.1}, {"lifetime", "loguniform", 0.1, 100}},
    .errors = POISSON,
    .data = {11, 9, 3, 5, 2, 0, 3, 1, 0, 0, 1, 0}};

const zoo_entry *const zoo_small_entries[] = {
    &cooling.entry,     &banana.entry, &funnel.entry,        &two_modes.entry,    &four_modes.entry,
    &ridge.entry,       &bound.entry,  &discontinuous.entry, &noisy_solver.entry, &failing.entry,
    &heavy_tails.entry, &counts.entry, &unknown_noise.entry};
const size_t zoo_small_count = ZOO_COUNT(zoo_small_entries);
