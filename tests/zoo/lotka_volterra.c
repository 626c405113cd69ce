/* Hudson's Bay hare and lynx pelts, with the data and the reference draws of posteriordb. */
#include "parts.h"

enum { YEARS = 20, OUTPUTS = 2 * (YEARS + 1), INPUTS = 6, STEPS_A_YEAR = 6 };

#define FOLDER ZOO_OUTSIDE "posteriordb_lotka_volterra/"

/* In the logarithms of the populations, which keeps them positive. */
static void rates(const double *x, const double *state, double lead, const double *slope,
                  double *out) {
  double hare = exp(state[0] + lead * slope[0]);
  double lynx = exp(state[1] + lead * slope[1]);
  out[0] = x[0] - x[1] * lynx;
  out[1] = x[3] * hare - x[2];
}

/* The classical Runge-Kutta method. */
static int32_t forward(void *user, const double *x, double *y) {
  const double h = 1.0 / STEPS_A_YEAR;
  double state[2] = {log(x[4]), log(x[5])};
  double k[5][2] = {{0}};
  for (size_t year = 0; year <= YEARS; year++) {
    for (size_t step = 0; year > 0 && step < STEPS_A_YEAR; step++) {
      rates(x, state, 0, k[0], k[1]);
      rates(x, state, h / 2, k[1], k[2]);
      rates(x, state, h / 2, k[2], k[3]);
      rates(x, state, h, k[3], k[4]);
      for (size_t s = 0; s < 2; s++)
        state[s] += h / 6 * (k[1][s] + 2 * k[2][s] + 2 * k[3][s] + k[4][s]);
    }
    y[2 * year] = exp(state[0]);
    y[2 * year + 1] = exp(state[1]);
  }
  return 0;
}

static int32_t log_likelihood(void *user, const double *x, const double *y, double *logp) {
  const double *log_data = user;
  *logp = -(YEARS + 1) * log(2 * M_PI * x[INPUTS] * x[INPUTS + 1]);
  for (size_t i = 0; i < OUTPUTS; i++) {
    double r = y[i] > 0 ? (log(y[i]) - log_data[i]) / x[INPUTS + i % 2] : INFINITY;
    *logp -= r * r / 2 + log_data[i];
  }
  return 0;
}

/* The first `count` numbers that follow a key in one of the two JSON files, passing over keys. */
static fdnnuq_status read_after(const char *path, const char *key, size_t count, double *values) {
  FILE *file = fopen(path, "r");
  if (!file)
    return FDNNUQ_ERROR_UNAVAILABLE;
  size_t found = 0;
  char word[64];
  for (bool reached = false; found < count && fscanf(file, "%63s", word) == 1;) {
    char *number = word + strspn(word, "[");
    char *end;
    values[found] = strtod(number, &end);
    found += reached && end != number;
    reached |= strcmp(word, key) == 0;
  }
  fclose(file);
  return found == count ? FDNNUQ_OK : FDNNUQ_ERROR_FORMAT;
}

static fdnnuq_status built_in_likelihood(const double *data, fdnnuq_likelihood **out) {
  ZOO_TRY(fdnnuq_likelihood_lognormal(out, OUTPUTS, data, NULL, NULL));
  for (size_t species = 0; species < 2; species++) {
    size_t outputs[YEARS + 1];
    for (size_t year = 0; year <= YEARS; year++)
      outputs[year] = 2 * year + species;
    ZOO_TRY(
        fdnnuq_likelihood_set_noise(*out, species ? "sigma[1]" : "sigma[0]", YEARS + 1, outputs));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status callback_likelihood(const double *data, fdnnuq_likelihood **out) {
  ZOO_FREED double *log_data = zoo_doubles(OUTPUTS);
  for (size_t i = 0; i < OUTPUTS; i++)
    log_data[i] = log(data[i]);
  ZOO_TRY(fdnnuq_likelihood_create(out, log_likelihood, log_data, "thread_safe=true"));
  ZOO_TRY(fdnnuq_on_release(*out, free, log_data));
  log_data = NULL;
  return FDNNUQ_OK;
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  double data[OUTPUTS];
  ZOO_TRY(read_after(FOLDER "data.json", "\"y_init\":", OUTPUTS, data));
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_OWNED fdnnuq_likelihood *likelihood = NULL;
  ZOO_TRY(zoo_model(&model, INPUTS, OUTPUTS, forward, NULL));
  ZOO_TRY(fdnnuq_prior_create(&prior));
  ZOO_TRY(fdnnuq_prior_add(prior, "alpha", "normal", 1, 0.5, "lower=0"));
  ZOO_TRY(fdnnuq_prior_add(prior, "beta", "normal", 0.05, 0.05, "lower=0"));
  ZOO_TRY(fdnnuq_prior_add(prior, "gamma", "normal", 1, 0.5, "lower=0"));
  ZOO_TRY(fdnnuq_prior_add(prior, "delta", "normal", 0.05, 0.05, "lower=0"));
  ZOO_TRY(fdnnuq_prior_add(prior, "start", "lognormal", log(10), 1, "size=2"));
  ZOO_TRY(fdnnuq_prior_add(prior, "sigma", "lognormal", -1, 1, "size=2 to_model=false"));
  ZOO_TRY(entry == &zoo_lotka_volterra ? built_in_likelihood(data, &likelihood)
                                       : callback_likelihood(data, &likelihood));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

/* The file gives only the mean's error. The others follow from its ESS, with a kurtosis of 4 and
 * the density of a normal that has the same distance from the median to the quantile. */
static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  static const char *const names[] = {"theta[1]",  "theta[2]",  "theta[3]", "theta[4]",
                                      "z_init[1]", "z_init[2]", "sigma[1]", "sigma[2]"};
  enum { MEAN, SD, Q05, Q50, Q95, MCSE, ESS, FIELDS };
  double density = exp(-ZOO_Z95 * ZOO_Z95 / 2) / sqrt(2 * M_PI) * ZOO_Z95;
  for (size_t i = 0; i < ZOO_COUNT(names); i++) {
    char key[32];
    double known[FIELDS];
    snprintf(key, sizeof key, "\"%s\":", names[i]);
    ZOO_TRY(read_after(FOLDER "reference.json", key, FIELDS, known));
    zoo_figure *out = reference->measures[i];
    out[ZOO_MEAN] = (zoo_figure){known[MEAN], known[MCSE]};
    out[ZOO_SD] = (zoo_figure){known[SD], known[SD] * sqrt(0.75 / known[ESS])};
    for (int upper = 0; upper < 2; upper++) {
      double quantile = known[upper ? Q95 : Q05];
      double distance = fabs(quantile - known[Q50]);
      out[ZOO_Q05 + upper] =
          (zoo_figure){quantile, sqrt(0.05 * 0.95 / known[ESS]) * distance / density};
    }
  }
  return FDNNUQ_OK;
}

const zoo_entry zoo_lotka_volterra = {"lotka_volterra",
                                      "hare and lynx, with poor local modes and unknown noise",
                                      8,
                                      true,
                                      false,
                                      build,
                                      answer};
const zoo_entry zoo_lotka_volterra_callback = {"lotka_volterra_callback",
                                               "the same, with the likelihood as a callback",
                                               8,
                                               true,
                                               false,
                                               build,
                                               answer};
