/* The equations, their stages and their outputs. */
#include "epidemic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BETA, ADMITTED, DYING, LOG_EXPOSED, DOSES };
enum { FIRST_DOSES_DAY = 307, RAMP_DAYS = 50, DOSES_GAINED_A_DAY = 600 };

static const double quiet_infectivity = 0.75; /* of people without symptoms */
static const double symptomatic_share = 0.6;
static const double days_in[] = {[EXPOSED] = 2.9,    [PRESYMPTOMATIC] = 2.3, [SYMPTOMATIC] = 2.9,
                                 [ASYMPTOMATIC] = 7, [HOSPITALISED] = 6.9,   [ISOLATED] = 10};

const size_t counter_of[NYC_SERIES] = {ALL_CASES, ALL_ADMISSIONS, DEAD};

static int32_t rate(void *user, double t, const double *u, const double *p, double *change) {
  double leaving[ISOLATED + 1];
  for (size_t i = EXPOSED; i <= ISOLATED; i++)
    leaving[i] = u[i] * (1 / days_in[i]);
  double share = u[SUSCEPTIBLE] * (1 / POPULATION);
  double quiet = u[PRESYMPTOMATIC] + u[ASYMPTOMATIC];
  double infected = p[BETA] * (u[SYMPTOMATIC] + quiet_infectivity * quiet) * share;
  double vaccinated = p[DOSES] * share;
  double cases = symptomatic_share * leaving[PRESYMPTOMATIC];
  double admissions = p[ADMITTED] * leaving[SYMPTOMATIC];
  double deaths = p[DYING] * leaving[HOSPITALISED];
  change[SUSCEPTIBLE] = -infected - vaccinated;
  change[EXPOSED] = infected - leaving[EXPOSED];
  change[PRESYMPTOMATIC] = leaving[EXPOSED] - leaving[PRESYMPTOMATIC];
  change[SYMPTOMATIC] = cases - leaving[SYMPTOMATIC];
  change[ASYMPTOMATIC] = leaving[PRESYMPTOMATIC] - cases - leaving[ASYMPTOMATIC];
  change[HOSPITALISED] = admissions - leaving[HOSPITALISED];
  change[ISOLATED] = leaving[SYMPTOMATIC] - admissions - leaving[ISOLATED];
  change[REMOVED] =
      leaving[ASYMPTOMATIC] + leaving[HOSPITALISED] - deaths + leaving[ISOLATED] + vaccinated;
  change[DEAD] = deaths;
  change[ALL_CASES] = cases;
  change[ALL_ADMISSIONS] = admissions;
  return 0;
}

static int32_t seed_infection(void *user, const double *p, double *u) {
  u[EXPOSED] = exp(p[LOG_EXPOSED]);
  u[SUSCEPTIBLE] = POPULATION - u[EXPOSED];
  return 0;
}

double reproduction_per_beta(void) {
  return quiet_infectivity * days_in[PRESYMPTOMATIC] + symptomatic_share * days_in[SYMPTOMATIC] +
         (1 - symptomatic_share) * quiet_infectivity * days_in[ASYMPTOMATIC];
}

calendar calendar_until(const calendar *whole, size_t days) {
  calendar plan = *whole;
  plan.days = days;
  while (plan.stages > 1 && plan.starts[plan.stages - 1] + 7 > (double)days)
    plan.stages--;
  return plan;
}

calendar make_calendar(const char *stages, size_t days) {
  calendar plan = {0};
  const char *list = !strcmp(stages, "nine")     ? "0,17,22,40,100,142,214,289,315"
                     : !strcmp(stages, "policy") ? "0,22,100,114,128,142,289"
                                                 : stages;
  if (!strcmp(stages, "fortnightly")) {
    for (; plan.stages < MOST_STAGES; plan.stages++)
      plan.starts[plan.stages] = 14 * plan.stages;
    return calendar_until(&plan, days);
  }
  for (char *end;; list = end + 1) {
    long day = strtol(list, &end, 10);
    bool in_order = plan.stages ? day > plan.starts[plan.stages - 1] : day == 0;
    if (end == list || (*end && *end != ',') || !in_order || plan.stages == MOST_STAGES)
      fail("--stages takes nine, policy, fortnightly, or up to %d increasing days such as "
           "0,22,100, not '%s'",
           MOST_STAGES, stages);
    plan.starts[plan.stages++] = day;
    if (!*end)
      return calendar_until(&plan, days);
  }
}

/* Doses a day rise by 600 each day, up to 30,000. */
static void add_vaccination(fdnnuq_system *system, double factor) {
  double times[RAMP_DAYS];
  double doses[RAMP_DAYS + 1] = {0};
  for (size_t k = 0; k < RAMP_DAYS; k++) {
    times[k] = FIRST_DOSES_DAY + k;
    doses[k + 1] = factor * DOSES_GAINED_A_DAY * (k + 1);
  }
  check(fdnnuq_system_add_known(system, "doses", RAMP_DAYS, times, doses));
}

fdnnuq_system *epidemic_system(const calendar *plan, double vaccination) {
  const double *changes = plan->starts + 1;
  fdnnuq_system *system;
  check(fdnnuq_system_create(&system, COMPARTMENTS, rate, NULL));
  check(fdnnuq_system_add_parameter(system, "beta", plan->stages - 1, changes));
  check(fdnnuq_system_add_parameter(system, "p", plan->stages - 1, changes));
  check(fdnnuq_system_add_parameter(system, "q", plan->stages - 1, changes));
  check(fdnnuq_system_add_parameter(system, "log_E0", 0, NULL));
  add_vaccination(system, vaccination);
  check(fdnnuq_system_set_start(system, 0, NULL, seed_infection));
  return system;
}

void observe_series(fdnnuq_system *system, double first, size_t count, double length,
                    double stride) {
  for (size_t s = 0; s < NYC_SERIES; s++)
    for (size_t k = 0; k < count; k++) {
      double from = first + stride * k;
      check(fdnnuq_system_observe_increments(system, counter_of[s], 1, &from,
                                             &(double){from + length}));
    }
}

fdnnuq_model *epidemic_model(fdnnuq_system *system, const char *options) {
  fdnnuq_model *model;
  check(fdnnuq_ode_model_create(&model, system, options));
  fdnnuq_release(system);
  return model;
}

nyc_data simulate_counts(size_t seed) {
  enum { DAYS = 342 };
  const double truth[] = {0.8, 0.55, 0.2, 0.11, 0.19, 0.2, 0.24, 0.22, 0.19, 0.3,
                          0.3, 0.3,  0.2, 0.2,  0.1,  0.1, 0.08, 0.08, 0.1,  0.2,
                          0.3, 0.35, 0.3, 0.15, 0.15, 0.2, 0.2,  6};
  calendar plan = make_calendar("nine", DAYS);
  fdnnuq_system *system = epidemic_system(&plan, 1);
  observe_series(system, 0, DAYS, 1, 1);
  fdnnuq_model *model = epidemic_model(system, NULL);
  double expected[NYC_SERIES][DAYS];
  check(fdnnuq_model_eval(model, truth, expected[0]));
  fdnnuq_release(model);
  double *noise = normal_numbers(seed, NYC_SERIES * DAYS);
  nyc_data data = nyc_create(DAYS);
  for (size_t s = 0; s < NYC_SERIES; s++)
    for (size_t day = 0; day < DAYS; day++) {
      double mean = fmax(expected[s][day], 0);
      double sd = sqrt(mean + 0.01 * mean * mean);
      data.counts[s][day] = fmax(round(mean + sd * noise[s * DAYS + day]), 0);
    }
  free(noise);
  nyc_average(&data);
  return data;
}
