#include "models.h"

#include <math.h>
#include <string.h>

const char *const compartment_names[COMPARTMENTS] = {"",  "S", "E", "P",  "I",  "A",
                                                     "Q", "H", "R", "Ic", "Hc", "D"};

#define SYMPTOMS 0.6       /* the share of infections that have them */
#define SILENT_SPREAD 0.75 /* an asymptomatic case's infectiousness */

/* clang-format off */
#define WARD                                                                                       \
  {SYMPTOMATIC, HOSPITAL, ADMISSIONS, 1 / 6.0, SOURCE_ADMITTED},                                   \
  {SYMPTOMATIC, REMOVED, NOWHERE, 1 / 6.0, SOURCE_NOT_ADMITTED},                                   \
  {HOSPITAL, DEATHS, NOWHERE, 1 / 15.0, SOURCE_FATAL},                                             \
  {HOSPITAL, REMOVED, NOWHERE, 1 / 7.5, SOURCE_NOT_FATAL}
#define ONSET(from, rate, by, recovery)                                                            \
  {from, SYMPTOMATIC, CASES, SYMPTOMS * (rate), by},                                               \
  {from, ASYMPTOMATIC, NOWHERE, (1 - SYMPTOMS) * (rate), by},                                      \
  {ASYMPTOMATIC, REMOVED, NOWHERE, recovery, SOURCE},                                              \
  {SUSCEPTIBLE, REMOVED, NOWHERE, 1, VACCINATION}
#define INCUBATION                                                                                 \
  {SUSCEPTIBLE, EXPOSED, NOWHERE, 1, INFECTION},                                                   \
  {EXPOSED, PRESYMPTOMATIC, NOWHERE, 1 / 2.9, SOURCE}

static const epidemic epidemics[] = {
  {"i1", "exposed, symptomatic and asymptomatic classes, a hospital and a vaccine",
   .flows = {{SUSCEPTIBLE, EXPOSED, NOWHERE, 1, INFECTION},
             ONSET(EXPOSED, 1 / 5.2, SOURCE, 1 / 6.0), WARD}},
  {"i2", "i1 with a presymptomatic class", .presymptomatic_share = 0.55,
   .flows = {INCUBATION, ONSET(PRESYMPTOMATIC, 1 / 2.3, SOURCE, 1 / 6.0), WARD}},
  {"i3", "i2 with isolation", .presymptomatic_share = SILENT_SPREAD,
   .flows = {INCUBATION, ONSET(PRESYMPTOMATIC, 1 / 2.3, SOURCE, 1 / 7.0),
             {SYMPTOMATIC, HOSPITAL, ADMISSIONS, 1 / 2.9, SOURCE_ADMITTED},
             {SYMPTOMATIC, ISOLATED, NOWHERE, 1 / 2.9, SOURCE_NOT_ADMITTED},
             {HOSPITAL, DEATHS, NOWHERE, 1 / 6.9, SOURCE_FATAL},
             {HOSPITAL, REMOVED, NOWHERE, 1 / 6.9, SOURCE_NOT_FATAL},
             {ISOLATED, REMOVED, NOWHERE, 1 / 10.0, SOURCE}}},
  {"i5", "susceptible, infected and removed classes, and a hospital",
   .flows = {{SUSCEPTIBLE, SYMPTOMATIC, CASES, 1, INFECTION}, WARD}},
  {"delay", "i1 with a learnt delay in place of the exposed class", .delayed = true,
   .flows = {{SUSCEPTIBLE, NOWHERE, NOWHERE, 1, INFECTION},
             ONSET(NOWHERE, 1, DELAYED_INFECTION, 1 / 6.0), WARD}},
  {"fractional", "i5 with Caputo derivatives of five learnt orders", .fractional = true,
   .flows = {{SUSCEPTIBLE, SYMPTOMATIC, CASES, 1, INFECTION}, WARD}},
};
/* clang-format on */

void list_epidemics(FILE *file) {
  for (size_t i = 0; i < COUNT(epidemics); i++)
    fprintf(file, "  %-11s %s\n", epidemics[i].name, epidemics[i].about);
}

epidemic epidemic_named(const char *name) {
  size_t i = 0;
  while (i < COUNT(epidemics) && strcmp(epidemics[i].name, name) != 0)
    i++;
  if (i == COUNT(epidemics))
    fail("there is no model '%s': --help lists them", name);
  epidemic model = epidemics[i];
  bool used[COMPARTMENTS] = {false};
  for (const flow *f = model.flows; f->rate != 0; f++)
    used[f->from] = used[f->to] = used[f->counter] = true;
  for (size_t c = 0; c < COMPARTMENTS; c++)
    model.place[c] = c != NOWHERE && used[c] ? model.n_states++ : SIZE_MAX;
  model.n_parameters = model.fractional ? MOST_PARAMETERS : DELAY + model.delayed;
  return model;
}

static double value(const epidemic *model, const double *x, compartment c) {
  return has(model, c) ? x[model->place[c]] : 0;
}

static void add(const epidemic *model, double *x, compartment c, double amount) {
  if (has(model, c))
    x[model->place[c]] += amount;
}

/* Where a flow's gradient, times `weight`, is added. */
typedef struct gradient {
  double weight, *x, *p;
} gradient;

static double infections(const epidemic *model, const double *x, const double *p, gradient g) {
  double susceptible = value(model, x, SUSCEPTIBLE) / POPULATION;
  double infectious = value(model, x, SYMPTOMATIC) + SILENT_SPREAD * value(model, x, ASYMPTOMATIC) +
                      model->presymptomatic_share * value(model, x, PRESYMPTOMATIC);
  if (g.x) {
    double each = g.weight * p[BETA] * susceptible;
    add(model, g.x, SYMPTOMATIC, each);
    add(model, g.x, ASYMPTOMATIC, each * SILENT_SPREAD);
    add(model, g.x, PRESYMPTOMATIC, each * model->presymptomatic_share);
    add(model, g.x, SUSCEPTIBLE, g.weight * p[BETA] * infectious / POPULATION);
    g.p[BETA] += g.weight * infectious * susceptible;
  }
  return p[BETA] * infectious * susceptible;
}

static double drive(const epidemic *model, const flow *f, double t, const double *x,
                    const double *p, gradient g) {
  if (f->by == DELAYED_INFECTION && t >= DELAY_BEGINS) {
    g = g.x ? (gradient){g.weight, g.x + model->n_states, g.p + model->n_parameters} : g;
    return infections(model, x + model->n_states, p + model->n_parameters, g);
  }
  if (f->by == INFECTION || f->by == DELAYED_INFECTION)
    return infections(model, x, p, g);
  size_t parameter = f->by == SOURCE_FATAL || f->by == SOURCE_NOT_FATAL ? FATAL : ADMITTED;
  double sign = f->by == SOURCE_ADMITTED || f->by == SOURCE_FATAL           ? 1
                : f->by == SOURCE_NOT_ADMITTED || f->by == SOURCE_NOT_FATAL ? -1
                                                                            : 0;
  /* Doses rise by 600 a day from the end of 2020, to 30,000. */
  double share = f->by == VACCINATION ? fmin(30000, 600 * fmax(0, t - 300)) / POPULATION
                                      : (sign <= 0) + sign * p[parameter];
  double source = value(model, x, f->from);
  if (g.x) {
    add(model, g.x, f->from, g.weight * share);
    g.p[parameter] += g.weight * sign * source;
  }
  return share * source;
}

int32_t epidemic_rate(void *user, double t, const double *x, const double *p, double *rate) {
  const epidemic *model = user;
  memset(rate, 0, model->n_states * sizeof *rate);
  for (const flow *f = model->flows; f->rate != 0; f++) {
    double amount = f->rate * drive(model, f, t, x, p, (gradient){0});
    add(model, rate, f->from, -amount);
    add(model, rate, f->to, amount);
    add(model, rate, f->counter, amount);
  }
  return 0;
}

int32_t epidemic_adjoint(void *user, double t, const double *x, const double *p,
                         const double *weights, double *in_state, double *in_parameters) {
  const epidemic *model = user;
  for (const flow *f = model->flows; f->rate != 0; f++) {
    double weight = value(model, weights, f->to) + value(model, weights, f->counter) -
                    value(model, weights, f->from);
    if (weight != 0)
      drive(model, f, t, x, p, (gradient){weight * f->rate, in_state, in_parameters});
  }
  return 0;
}
