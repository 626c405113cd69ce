/* The compartment model of New York City's epidemic by Zhang, Ponce, Zhang, Lin and Karniadakis
 * (2021). Time is in days from 2020-02-29. */
#ifndef EXAMPLE_EPIDEMIC_H
#define EXAMPLE_EPIDEMIC_H

#include "nyc_data.h"

enum {
  SUSCEPTIBLE,
  EXPOSED,
  PRESYMPTOMATIC,
  SYMPTOMATIC,
  ASYMPTOMATIC,
  HOSPITALISED,
  ISOLATED,
  REMOVED,
  DEAD,
  ALL_CASES,
  ALL_ADMISSIONS,
  COMPARTMENTS
};
enum { MOST_STAGES = 160, FORECAST_DAYS = 28, FEWEST_DAYS = 56 };
#define POPULATION 8.399e6

/* The compartment that counts each series. */
extern const size_t counter_of[NYC_SERIES];

/* The unknowns are beta (transmission), p (the share of cases admitted) and q (the share of those
 * who die), each [stages], and then log_E0, the logarithm of the number first exposed. */
typedef struct calendar {
  size_t stages;
  double starts[MOST_STAGES]; /* the first is 0 */
  size_t days;                /* that are fitted */
} calendar;

/* `stages` is "nine", "policy", "fortnightly" or a list such as "0,22,100". */
calendar make_calendar(const char *stages, size_t days);

/* The first `days` days, without the stages that would have under a week of them. */
calendar calendar_until(const calendar *whole, size_t days);

/* Vaccination, which begins on 2021-01-01, is `vaccination` times as fast as planned. */
fdnnuq_system *epidemic_system(const calendar *plan, double vaccination);

/* Observes each series in turn, as `count` totals over `length` days, a `stride` apart. */
void observe_series(fdnnuq_system *system, double first, size_t count, double length,
                    double stride);

/* Releases the system. */
fdnnuq_model *epidemic_model(fdnnuq_system *system, const char *options);

/* The people whom one case would infect if all were susceptible, for each unit of beta. */
double reproduction_per_beta(void);

/* Counts from the model with noise, for when there is no file. */
nyc_data simulate_counts(size_t seed);

/* Its misfit is half the sum of the three series' squared relative errors against their 7-day
 * means. `used` says which series count, and may be NULL for all. */
fdnnuq_problem *daily_problem(const calendar *plan, const nyc_data *data, const bool *used);
fdnnuq_calibration *calibrate_epidemic(fdnnuq_problem *problem, size_t starts, size_t seed);
double relative_error(size_t count, const double *model, const double *data);

/* With broad priors, and Gaussian errors of one size for each series. */
fdnnuq_posterior *epidemic_posterior(const calendar *plan, const nyc_data *data,
                                     const fdnnuq_calibration *fit, size_t max_solves, size_t seed);

/* Paths of the daily series from day 0, [NYC_SERIES][days], then of the deaths after the fit. */
fdnnuq_forecast *forecast_days(const calendar *plan, const fdnnuq_posterior *posterior, size_t days,
                               double vaccination);

/* The relative error in the cases of the four weeks after the fitted days, at the parameters x. */
double forecast_error(const calendar *plan, const nyc_data *data, const double *x);

/* Fits the days of `plan` alone, forecasts the next four weeks, and compares. */
typedef struct backtest {
  double case_error;          /* of the best fit, run on */
  size_t covered[NYC_SERIES]; /* of the four weekly totals, those inside their 95% bands */
  double widths[NYC_SERIES];  /* the bands' mean width, over what happened */
} backtest;
backtest run_backtest(const calendar *plan, const nyc_data *data, size_t max_solves, size_t seed);

#endif
