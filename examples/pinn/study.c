#include "study.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const compartment ordered[] = {SUSCEPTIBLE, SYMPTOMATIC, HOSPITAL, REMOVED, DEATHS};
static const double true_orders[] = {0.89, 0.99, 0.93, 0.87, 0.8};

static void add_orders(const study *self) {
  const epidemic *model = &self->model;
  for (size_t i = 0; i < COUNT(ordered); i++) {
    char name[16];
    snprintf(name, sizeof name, "order_%s", compartment_names[ordered[i]]);
    check(fdnnuq_pinn_add_parameter(self->pinn, name, 0.85, self->fixed_rates ? 0 : 0.7, 1,
                                    self->varying_orders ? "form=legendre" : NULL));
    check(fdnnuq_pinn_set_order(self->pinn, model->place[ordered[i]], name));
  }
  check(fdnnuq_pinn_set_order(self->pinn, model->place[CASES], "order_I"));
  check(fdnnuq_pinn_set_order(self->pinn, model->place[ADMISSIONS], "order_H"));
}

static void describe(study *self) {
  static const struct {
    const char *name;
    double guess, lower, upper;
  } rates[] = {{"beta", 0.25, 0.02, 1.5}, {"p", 0.2, 0, 1}, {"q", 0.3, 0, 1}};
  epidemic *model = &self->model;
  check(fdnnuq_pinn_create(&self->pinn, model->n_states, epidemic_rate, epidemic_adjoint, model,
                           "time_unit=7 gamma_factor=true"));
  const char *form = self->simulated && model->fractional ? NULL : "form=network";
  for (size_t i = 0; i < COUNT(rates); i++) {
    double guess = rates[i].guess;
    if (self->fixed_rates)
      check(fdnnuq_pinn_add_parameter(self->pinn, rates[i].name, guess, guess, guess, NULL));
    else
      check(fdnnuq_pinn_add_parameter(self->pinn, rates[i].name, guess, rates[i].lower,
                                      rates[i].upper, form));
  }
  if (model->delayed) {
    check(fdnnuq_pinn_add_parameter(self->pinn, "delay", 6.5, 3, 10, NULL));
    check(fdnnuq_pinn_add_delay(self->pinn, "delay"));
    check(fdnnuq_pinn_add_break(self->pinn, DELAY_BEGINS));
  }
  if (model->fractional)
    add_orders(self);
}

/* Testing missed most early infections, so with real data their number is learnt. The fractional
 * model would put it near zero and grow the first wave from its residuals, so there it is fixed. */
static void set_start(study *self, double infected) {
  const epidemic *model = &self->model;
  int32_t learnt[COMPARTMENTS] = {0};
  double *susceptible = self->start + model->place[SUSCEPTIBLE];
  *susceptible = POPULATION;
  for (compartment c = EXPOSED; c <= SYMPTOMATIC; c++)
    if (has(model, c)) {
      self->start[model->place[c]] = infected;
      *susceptible -= infected;
    }
  learnt[model->place[has(model, EXPOSED) ? EXPOSED : SYMPTOMATIC]] =
      !self->simulated && !model->fractional;
  check(fdnnuq_pinn_set_start(self->pinn, 0, self->start, learnt, NULL));
}

static void prepare(study *self, size_t days) {
  self->days = days;
  self->times = allocate(days + 1, sizeof(double));
  for (size_t k = 0; k <= days; k++)
    self->times[k] = (double)k;
  for (size_t s = 0; s < NYC_SERIES; s++)
    self->daily[s] = allocate(days + 1, sizeof(double));
  describe(self);
}

static void observe(const study *self) {
  double *totals = allocate(self->days + 1, sizeof(double));
  for (size_t s = 0; s < NYC_SERIES; s++) {
    size_t state = self->model.place[CASES + s];
    for (size_t k = 1; k <= self->days; k++)
      totals[k] = totals[k - 1] + self->daily[s][k];
    check(fdnnuq_pinn_observe_increments(self->pinn, state, self->days, self->times,
                                         self->times + 1, self->daily[s] + 1, NULL));
    check(fdnnuq_pinn_observe(self->pinn, state, self->days + 1, self->times, totals, NULL));
  }
  free(totals);
}

void study_read(study *self, const char *path, size_t days) {
  nyc_data data = nyc_read(path);
  if (data.days < 7 + (days ? days : 28))
    fail("'%s' has %zu days, but %zu are needed", path, data.days, 7 + (days ? days : 28));
  prepare(self, days ? days : data.days - 7);
  for (size_t s = 0; s < NYC_SERIES; s++)
    memcpy(self->daily[s], data.means[s] + 3, (self->days + 1) * sizeof(double));
  nyc_free(&data);
  set_start(self, self->model.fractional ? 500 : self->daily[NYC_CASES][0]);
  observe(self);
}

static double falling(double t, double middle, double reach) {
  return 1 / (1 + exp((t - middle) / reach));
}

/* A lockdown and a slow reopening; or, for the fractional model, one unchecked wave. */
int32_t true_parameters(void *user, double t, double *parameters) {
  const study *self = user;
  if (self->model.fractional) {
    if (!self->fixed_rates)
      memcpy(parameters, (double[]){0.3, 0.15, 0.25}, 3 * sizeof(double));
    for (size_t i = 0; i < COUNT(true_orders); i++)
      parameters[FIRST_ORDER + i] =
          true_orders[i] - self->varying_orders * 0.15 * falling(-t, -70, 25);
    return 0;
  }
  parameters[BETA] = 0.13 + 0.32 * falling(t, 25, 5) + 0.12 * falling(-t, -95, 10);
  parameters[ADMITTED] = 0.1 + 0.2 * falling(t, 70, 20);
  parameters[FATAL] = 0.2 + 0.15 * falling(t, 60, 25);
  if (self->model.delayed)
    parameters[DELAY] = 5;
  return 0;
}

static void observe_level(const study *self, compartment c, const double *states) {
  size_t state = self->model.place[c];
  double *levels = allocate(self->days + 1, sizeof(double));
  for (size_t k = 0; k <= self->days; k++)
    levels[k] = states[k * self->model.n_states + state];
  check(fdnnuq_pinn_observe(self->pinn, state, self->days + 1, self->times, levels, NULL));
  free(levels);
}

void study_simulate(study *self, size_t days) {
  size_t n = self->model.n_states;
  self->simulated = true;
  prepare(self, days ? days : 150);
  set_start(self, self->model.fractional ? 20000 : 1000);
  double *states = allocate(self->days + 1, n * sizeof(double));
  check(fdnnuq_pinn_simulate(self->pinn, true_parameters, self, self->days + 1, self->times, states,
                             NULL));
  for (size_t s = 0; s < NYC_SERIES; s++)
    for (size_t k = 1, at = self->model.place[CASES + s]; k <= self->days; k++, at += n)
      self->daily[s][k] = states[at + n] - states[at];
  observe(self);
  /* Three series cannot determine more than three functions of time. */
  if (self->varying_orders) {
    observe_level(self, SYMPTOMATIC, states);
    observe_level(self, HOSPITAL, states);
    observe_level(self, SUSCEPTIBLE, states);
  }
  free(states);
}

void study_free(study *self) {
  fdnnuq_release(self->pinn);
  free(self->times);
  for (size_t s = 0; s < NYC_SERIES; s++)
    free(self->daily[s]);
}

void daily_errors(const study *self, const double *states, double errors[NYC_SERIES]) {
  size_t n = self->model.n_states;
  for (size_t s = 0; s < NYC_SERIES; s++) {
    double missed = 0;
    double size = 0;
    for (size_t k = 1, at = self->model.place[CASES + s]; k <= self->days; k++, at += n) {
      missed += pow(states[at + n] - states[at] - self->daily[s][k], 2);
      size += pow(self->daily[s][k], 2);
    }
    errors[s] = sqrt(missed / size);
  }
}

void fit_errors(const study *self, const fdnnuq_pinn_fit *fit, bool afresh,
                double errors[NYC_SERIES]) {
  size_t count = self->days + 1;
  size_t size = count * self->model.n_states;
  size_t members = 0;
  double *mean = allocate(2 * size, sizeof(double));
  double *one = mean + size;
  check(fdnnuq_pinn_fit_sizes(fit, NULL, NULL, &members));
  for (size_t m = 0; m < members; m++) {
    fdnnuq_status status =
        afresh ? fdnnuq_pinn_integrate(self->pinn, fit, m, 0, NULL, count, self->times, one, NULL)
               : fdnnuq_pinn_fit_member(fit, m, count, self->times, one, NULL, NULL);
    if (status == FDNNUQ_NO_SOLUTION)
      for (size_t at = 0; at < size; at++)
        one[at] = NAN;
    else
      check(status);
    for (size_t at = 0; at < size; at++)
      mean[at] += one[at] / (double)members;
  }
  daily_errors(self, mean, errors);
  free(mean);
}

double parameter_error(const study *self, const fdnnuq_pinn_fit *fit, size_t parameter) {
  double worst = 0;
  for (size_t k = 0; k <= self->days; k++) {
    double mean[MOST_PARAMETERS];
    double truth[MOST_PARAMETERS];
    check(fdnnuq_pinn_fit_parameters(fit, 1, self->times + k, mean, NULL));
    memcpy(truth, mean, sizeof truth);
    true_parameters((void *)self, self->times[k], truth);
    worst = fmax(worst, fabs(mean[parameter] / truth[parameter] - 1));
  }
  return worst;
}
