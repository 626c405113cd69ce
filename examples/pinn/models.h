/* Compartment models of an epidemic in New York City, after Kharazmi and others (2021). Time is in
 * days from 2020-03-06. */
#ifndef EXAMPLE_PINN_MODELS_H
#define EXAMPLE_PINN_MODELS_H

#include "support.h"

#define POPULATION 8.399e6
#define DELAY_BEGINS 19 /* before this day the delay model has no delay */

/* The last three count all who were ever cases, admitted or dead. */
typedef enum {
  NOWHERE,
  SUSCEPTIBLE,
  EXPOSED,
  PRESYMPTOMATIC,
  SYMPTOMATIC,
  ASYMPTOMATIC,
  ISOLATED,
  HOSPITAL,
  REMOVED,
  CASES,
  ADMISSIONS,
  DEATHS,
  COMPARTMENTS
} compartment;

extern const char *const compartment_names[COMPARTMENTS];

/* The parameters: transmission, the share of cases admitted, the share of those who die, and then
 * the delay or the orders of S, I, H, R and D. No data bear on that of R. */
enum {
  BETA,
  ADMITTED,
  FATAL,
  DELAY,
  FIRST_ORDER = DELAY,
  UNDETERMINED_ORDER = 6,
  MOST_PARAMETERS = 8
};

/* What a flow is proportional to, besides its rate. */
typedef enum {
  SOURCE,
  SOURCE_ADMITTED,
  SOURCE_NOT_ADMITTED,
  SOURCE_FATAL,
  SOURCE_NOT_FATAL,
  INFECTION,
  DELAYED_INFECTION,
  VACCINATION
} driver;

typedef struct flow {
  compartment from, to, counter;
  double rate;
  driver by;
} flow;

typedef struct epidemic {
  const char *name, *about;
  flow flows[13];              /* ended by a rate of zero */
  double presymptomatic_share; /* of a symptomatic case's infectiousness */
  bool delayed, fractional;
  /* Set by epidemic_named. */
  size_t n_states, n_parameters;
  size_t place[COMPARTMENTS]; /* among the states, or SIZE_MAX */
} epidemic;

epidemic epidemic_named(const char *name);
void list_epidemics(FILE *file);

static inline bool has(const epidemic *model, compartment c) {
  return model->place[c] != SIZE_MAX;
}

/* Their `user` is the epidemic. */
int32_t epidemic_rate(void *user, double t, const double *x, const double *p, double *rate);
int32_t epidemic_adjoint(void *user, double t, const double *x, const double *p,
                         const double *weights, double *in_state, double *in_parameters);

#endif
