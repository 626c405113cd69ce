/* COVID-19 in New York City, from the daily counts to forecasts. */
#include "epidemic.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] =
    "usage: examples/run nyc_covid [OPTIONS]\n"
    "  --data FILE      NYC Health's data-by-day.csv; without it the counts are simulated\n"
    "  --fit FILE       write the fitted daily series: date,cases,admissions,deaths\n"
    "  --curves FILE    write the data, the bands and the scenarios, as CSV\n"
    "  --plots [FOLDER] draw them, in build/plots unless a folder is given\n"
    "  --stages WHICH   nine (the default), policy, fortnightly, or days such as 0,22,100\n"
    "  --days N         fit the first N days (335)\n"
    "  --seed N\n"
    "  --quick          a trial run, with too few draws to trust\n";

enum { SCENARIO_DAYS = 153 };

typedef struct {
  const char *data, *fit, *curves, *plots, *stages;
  size_t days, seed;
  bool quick;
} request;

static request read_arguments(int argc, char **argv) {
  const struct option options[] = {
      {"data", required_argument, NULL, 'd'},   {"fit", required_argument, NULL, 'f'},
      {"curves", required_argument, NULL, 'c'}, {"plots", optional_argument, NULL, 'p'},
      {"stages", required_argument, NULL, 's'}, {"days", required_argument, NULL, 'n'},
      {"seed", required_argument, NULL, 'r'},   {"quick", no_argument, NULL, 'q'},
      {"help", no_argument, NULL, 'h'},         {0}};
  request self = {.stages = "nine"};
  for (int letter; (letter = next_option(argc, argv, options, usage)) != -1;) {
    if (letter == 'd')
      self.data = optarg;
    else if (letter == 'f')
      self.fit = optarg;
    else if (letter == 'c')
      self.curves = optarg;
    else if (letter == 's')
      self.stages = optarg;
    else if (letter == 'n')
      self.days = whole_argument("--days", optarg, FEWEST_DAYS, 10000);
    else if (letter == 'r')
      self.seed = whole_argument("--seed", optarg, 0, UINT32_MAX);
    else if (letter == 'q')
      self.quick = true;
    else if (optarg || (optind < argc && argv[optind][0] != '-'))
      self.plots = optarg ? optarg : argv[optind++];
    else
      self.plots = SOURCE_ROOT "/build/plots";
  }
  return self;
}

static date_text date_of(double day) {
  return format_date(NYC_FIRST_DATE + (long)day);
}

static void show_identifiability(fdnnuq_problem *problem, const double *x) {
  fdnnuq_identifiability *result;
  const char *text;
  check(fdnnuq_identify(&result, problem, x, NULL));
  check(fdnnuq_identifiability_summary(result, &text));
  fputs(text, stdout);
  fdnnuq_release(result);
}

/* These two questions need no fit, so they are put to one typical stage. */
static const double typical[] = {0.2378, 0.0818, 0.1345, 6.907755};

static void show_designs(const nyc_data *data) {
  const char *names[] = {"Cases alone", "Cases and deaths", "All three series"};
  const bool used[][NYC_SERIES] = {{true}, {true, false, true}, {true, true, true}};
  calendar plan = make_calendar("0", FEWEST_DAYS);
  puts("\nIdentifiability of one stage");
  for (size_t k = 0; k < COUNT(names); k++) {
    fdnnuq_problem *problem = daily_problem(&plan, data, used[k]);
    printf("%s. ", names[k]);
    show_identifiability(problem, typical);
    fdnnuq_release(problem);
  }
}

static void show_sensitivity(void) {
  calendar plan = make_calendar("0", 60);
  fdnnuq_system *system = epidemic_system(&plan, 1);
  observe_series(system, 0, 1, 60, 0);
  fdnnuq_model *model = epidemic_model(system, "tolerance=1e-6");
  const char *const *names;
  check(fdnnuq_model_set_names(model, NULL, nyc_series_names));
  check(fdnnuq_model_names(model, &names, NULL));
  fdnnuq_prior *prior;
  check(fdnnuq_prior_create(&prior));
  for (size_t i = 0; i < COUNT(typical); i++) {
    double half = i < 3 ? 0.1 * typical[i] : 0.1;
    check(fdnnuq_prior_add(prior, names[i], "uniform", typical[i] - half, typical[i] + half, NULL));
  }
  fdnnuq_sensitivity *result;
  const char *text;
  check(fdnnuq_sobol_analyse(&result, model, prior, NULL, NULL, NULL));
  check(fdnnuq_sensitivity_summary(result, &text));
  printf("\nSensitivity of 60 days' totals, with each parameter within 10%%\n%s", text);
  fdnnuq_release(result);
  fdnnuq_release(prior);
  fdnnuq_release(model);
}

static void show_fit(const request *asked, const calendar *plan, const nyc_data *data,
                     const fdnnuq_calibration *fit) {
  const double *x;
  const double *y;
  double starts;
  double agreeing;
  check(fdnnuq_calibration_best(fit, &x, NULL, &y, NULL));
  check(fdnnuq_calibration_stat(fit, "starts", &starts));
  check(fdnnuq_calibration_stat(fit, "agreeing", &agreeing));
  printf("\nCalibration of %zu stages to days 0 to %zu (%.0f of %.0f starts agree)\n", plan->stages,
         plan->days - 1, agreeing, starts);
  printf("Relative error against centred 7-day means:");
  for (size_t s = 0; s < NYC_SERIES; s++)
    printf(" %s %.3f", nyc_series_names[s],
           relative_error(plan->days, y + s * plan->days, data->means[s]));
  printf("\nFirst exposed: %.0f\n  stage from        beta      p      q   reproduction number\n",
         exp(x[3 * plan->stages]));
  for (size_t k = 0; k < plan->stages; k++)
    printf("  %s   %6.3f %6.3f %6.3f   %5.2f\n", date_of(plan->starts[k]).text, x[k],
           x[plan->stages + k], x[2 * plan->stages + k], reproduction_per_beta() * x[k]);
  if (!asked->fit)
    return;
  FILE *file = open_output(asked->fit, asked->data);
  fputs("date,cases,admissions,deaths\n", file);
  for (size_t day = 0; day < plan->days; day++)
    fprintf(file, "%s,%.8g,%.8g,%.8g\n", date_of(day).text, y[day], y[plan->days + day],
            y[2 * plan->days + day]);
  close_output(file, asked->fit);
}

static void show_refits(const calendar *plan, const fdnnuq_calibration *fit, size_t count) {
  double errors[3 * MOST_STAGES + 1];
  check(fdnnuq_calibration_refit(fit, count, NULL, errors, "noise=0.1"));
  double worst[3] = {0};
  for (size_t i = 0; i < 3 * plan->stages; i++)
    worst[i / plan->stages] = fmax(worst[i / plan->stages], errors[i]);
  printf(
      "In %zu refits under 10%% noise, the worst stage's mean error is %.1f%% in beta, %.1f%% in "
      "p and %.1f%% in q.\n",
      count, 100 * worst[0], 100 * worst[1], 100 * worst[2]);
}

/* The effective number counts only those still susceptible, here at the stage's middle. */
static void show_reproduction(const calendar *plan, const fdnnuq_posterior *posterior) {
  fdnnuq_system *system = epidemic_system(plan, 1);
  for (size_t k = 0; k < plan->stages; k++) {
    double end = k + 1 < plan->stages ? plan->starts[k + 1] : plan->days;
    check(fdnnuq_system_observe(system, SUSCEPTIBLE, 1, &(double){(plan->starts[k] + end) / 2}));
  }
  fdnnuq_model *model = epidemic_model(system, NULL);
  const double probabilities[] = {0.025, 0.5, 0.975};
  double x[3][3 * MOST_STAGES + 1];
  for (size_t k = 0; k < 3; k++)
    check(fdnnuq_posterior_measure(posterior, "quantile", probabilities[k], x[k]));
  double susceptible[MOST_STAGES];
  double solves;
  double draws;
  check(fdnnuq_model_eval(model, x[1], susceptible));
  check(fdnnuq_posterior_stat(posterior, "solves", &solves));
  check(fdnnuq_posterior_stat(posterior, "min_ess", &draws));
  printf("\nPosterior (%.0f effective draws from %.0f solves)\n"
         "  stage from   reproduction number (95%%)   effective\n",
         draws, solves);
  double factor = reproduction_per_beta();
  for (size_t k = 0; k < plan->stages; k++)
    printf("  %s   %5.2f (%5.2f to %5.2f)      %5.2f\n", date_of(plan->starts[k]).text,
           factor * x[1][k], factor * x[0][k], factor * x[2][k],
           factor * x[1][k] * susceptible[k] / POPULATION);
  fdnnuq_release(model);
}

static void write_curves(FILE *file, const char *scenario, const nyc_data *data, size_t fitted,
                         size_t days, double *const *band) {
  for (size_t k = 0; k < NYC_SERIES * days; k++) {
    size_t day = k % days;
    fprintf(file, "%s,%s,%s,%d,%.6g,%.6g,%.6g,%.6g\n", date_of(day).text,
            nyc_series_names[k / days], scenario, day < fitted,
            day < data->days ? data->means[k / days][day] : NAN, band[0][k], band[1][k],
            band[2][k]);
  }
}

static void show_scenarios(const calendar *plan, const nyc_data *data,
                           const fdnnuq_posterior *posterior, FILE *curves) {
  const char *names[] = {"planned vaccination", "no vaccine", "twice as fast"};
  const double speeds[] = {1, 0, 2};
  size_t days = plan->days + SCENARIO_DAYS;
  size_t last = NYC_SERIES * days;
  double *values = allocate(3 * (last + 1), sizeof *values);
  double *band[] = {values, values + last + 1, values + 2 * (last + 1)};
  printf("\nDeaths from %s to %s if the last stage went on (model output, not history)\n",
         date_of(plan->days).text, date_of(days - 1).text);
  fdnnuq_forecast *forecasts[COUNT(names)];
  for (size_t k = 0; k < COUNT(names); k++) {
    forecasts[k] = forecast_days(plan, posterior, days, speeds[k]);
    check(fdnnuq_forecast_band(forecasts[k], 0.95, band[0], band[1], band[2]));
    printf("  %-20s %6.0f (%.0f to %.0f)", names[k], band[1][last], band[0][last], band[2][last]);
    if (curves)
      write_curves(curves, names[k], data, plan->days, days, band);
    fdnnuq_forecast *effect = NULL;
    if (k && fdnnuq_forecast_difference(&effect, forecasts[k], forecasts[0]) >= 0) {
      check(fdnnuq_forecast_band(effect, 0.95, band[0], band[1], band[2]));
      printf(", a change of %+.0f (%+.0f to %+.0f)", band[1][last], band[0][last], band[2][last]);
    }
    putchar('\n');
    fdnnuq_release(effect);
  }
  for (size_t k = 0; k < COUNT(names); k++)
    fdnnuq_release(forecasts[k]);
  free(values);
}

static void show_backtests(const request *asked, const calendar *plan, const nyc_data *data,
                           size_t solves) {
  printf("\nForecasts of %d days from the past. Of 4 weekly totals, those inside their 95%% bands\n"
         "(and the bands' width over what happened)\n"
         "  fitted until   case error   cases        admissions   deaths\n",
         FORECAST_DAYS);
  size_t covered = 0;
  size_t count = 0;
  for (size_t back = asked->quick ? 30 : 270; back >= 30; back -= 30) {
    calendar past = calendar_until(plan, plan->days > back ? plan->days - back : 0);
    if (past.days < FEWEST_DAYS || past.stages < 2)
      continue;
    backtest result = run_backtest(&past, data, solves, asked->seed);
    printf("  %s     %10.2f", date_of(past.days - 1).text, result.case_error);
    for (size_t s = 0; s < NYC_SERIES; s++) {
      printf("   %zu (%6.2f)", result.covered[s], result.widths[s]);
      covered += result.covered[s];
      count += FORECAST_DAYS / 7;
    }
    putchar('\n');
  }
  printf("The bands covered %zu of %zu totals. They assume that the last stage goes on, and the\n"
         "stages' dates were chosen with hindsight, which flatters them.\n",
         covered, count);
}

static calendar choose_days(const request *asked, const nyc_data *data) {
  size_t days = asked->days ? asked->days : data->days < 335 ? data->days : 335;
  if (days > data->days || days < FEWEST_DAYS)
    fail("the data cover %zu days, but the fit needs %zu", data->days,
         days < FEWEST_DAYS ? FEWEST_DAYS : days);
  calendar plan = make_calendar(asked->stages, days);
  if (plan.stages < 2)
    fail("--stages must give at least two stages, each with a week of data");
  return plan;
}

static void analyse(const request *asked, const nyc_data *data, const calendar *plan,
                    FILE *curves) {
  show_designs(data);
  show_sensitivity();
  fdnnuq_problem *problem = daily_problem(plan, data, NULL);
  fdnnuq_calibration *fit = calibrate_epidemic(problem, asked->quick ? 1 : 3, asked->seed);
  const double *x;
  check(fdnnuq_calibration_best(fit, &x, NULL, NULL, NULL));
  show_fit(asked, plan, data, fit);
  show_identifiability(problem, x);
  show_refits(plan, fit, asked->quick ? 5 : 30);
  size_t solves = asked->quick ? 15000 : 1000000;
  fdnnuq_posterior *posterior = epidemic_posterior(plan, data, fit, solves, asked->seed);
  show_reproduction(plan, posterior);
  show_scenarios(plan, data, posterior, curves);
  show_backtests(asked, plan, data, solves);
  fdnnuq_release(posterior);
  fdnnuq_release(fit);
  fdnnuq_release(problem);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  request asked = read_arguments(argc, argv);
  nyc_data data = asked.data ? nyc_read(asked.data) : simulate_counts(asked.seed);
  calendar plan = choose_days(&asked, &data);
  printf("%s: %zu days, from %s to %s.\n",
         asked.data ? "Counts by NYC Health" : "No --data was given, so the counts are SIMULATED",
         data.days, date_of(0).text, date_of(data.days - 1).text);
  char path[4096];
  if (asked.plots && mkdir(asked.plots, 0777) && errno != EEXIST)
    fail("cannot make %s: %s", asked.plots, strerror(errno));
  if (asked.plots && !asked.curves) {
    snprintf(path, sizeof path, "%s/nyc_curves.csv", asked.plots);
    asked.curves = path;
  }
  FILE *curves = asked.curves ? open_output(asked.curves, asked.data) : NULL;
  if (curves)
    fputs("date,series,scenario,fitted,observed,lower,median,upper\n", curves);
  analyse(&asked, &data, &plan, curves);
  if (curves)
    close_output(curves, asked.curves);
  nyc_free(&data);
  if (!asked.plots)
    return 0;
  execl(SOURCE_ROOT "/examples/run", "run", "nyc_plots", asked.curves, asked.plots, "--title",
        asked.data ? "New York City (counts by NYC Health)" : "Simulated counts", (char *)NULL);
  fail("cannot run examples/run to draw the plots: %s", strerror(errno));
}
