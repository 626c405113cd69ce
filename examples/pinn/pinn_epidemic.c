/* Learns an epidemic's hidden compartments and changing rates from daily counts, and forecasts. */
#include "study.h"
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: pinn_epidemic [OPTION]...\n"
    "  --model NAME     one of those below (i3)\n"
    "  --data FILE      NYC Health's data-by-day.csv; without it the data are simulated\n"
    "  --days N         use only the first N days\n"
    "  --ensemble N     members (10)\n"
    "  --forecast N     days to forecast (28)\n"
    "  --vary-orders    the fractional model's orders change with time\n"
    "  --fix-rates      the fractional model's beta, p and q are 0.25, 0.2 and 0.3\n"
    "  --options TEXT   for fdnnuq_pinn_train, such as 'seed=1 workers=4'\n"
    "  --output FILE    write each day's states and parameters, with their spread, as CSV\n"
    "models:\n";

typedef struct request {
  const char *model, *data, *options, *output;
  size_t days, ensemble, forecast;
  bool varying_orders, fixed_rates;
} request;

static request parse_arguments(int argc, char **argv) {
  static const struct option known[] = {{"model", 1, NULL, 'm'},
                                        {"data", 1, NULL, 'd'},
                                        {"days", 1, NULL, 'n'},
                                        {"ensemble", 1, NULL, 'e'},
                                        {"forecast", 1, NULL, 'f'},
                                        {"vary-orders", 0, NULL, 'v'},
                                        {"fix-rates", 0, NULL, 'x'},
                                        {"options", 1, NULL, 't'},
                                        {"output", 1, NULL, 'o'},
                                        {"help", 0, NULL, 'h'},
                                        {0}};
  request asked = {.model = "i3", .options = "", .ensemble = 10, .forecast = 28};
  for (int key; (key = getopt_long(argc, argv, "", known, NULL)) != -1;)
    switch (key) {
    case 'm':
      asked.model = optarg;
      break;
    case 'd':
      asked.data = optarg;
      break;
    case 'n':
      asked.days = whole_argument("--days", optarg, 28, 5000);
      break;
    case 'e':
      asked.ensemble = whole_argument("--ensemble", optarg, 1, 1024);
      break;
    case 'f':
      asked.forecast = whole_argument("--forecast", optarg, 1, 365);
      break;
    case 'v':
      asked.varying_orders = true;
      break;
    case 'x':
      asked.fixed_rates = true;
      break;
    case 't':
      asked.options = optarg;
      break;
    case 'o':
      asked.output = optarg;
      break;
    default:
      fputs(usage, key == 'h' ? stdout : stderr);
      list_epidemics(key == 'h' ? stdout : stderr);
      exit(key != 'h');
    }
  if (optind < argc)
    fail("'%s' is not an option: --help lists them", argv[optind]);
  return asked;
}

static double stat_of(const fdnnuq_pinn_fit *fit, const char *key) {
  double value = 0;
  check(fdnnuq_pinn_fit_stat(fit, key, &value));
  return value;
}

static void print_errors(const study *self, const fdnnuq_pinn_fit *fit) {
  printf("A member has %.0f weights, in networks of width %.0f. The equations balance to %.2g%%.\n",
         stat_of(fit, "weights"), stat_of(fit, "width"), 100 * stat_of(fit, "imbalance"));
  printf("\nRelative error of daily counts     cases  admissions  deaths\n");
  for (int afresh = 0; afresh < 2; afresh++) {
    double e[NYC_SERIES];
    fit_errors(self, fit, afresh, e);
    printf("  %-30s %7.4f %11.4f %7.4f\n", afresh ? "equations integrated afresh" : "networks",
           e[0], e[1], e[2]);
  }
}

static void print_parameters(const study *self, const fdnnuq_pinn_fit *fit, size_t members) {
  enum { SHOWN = 5 };
  size_t n = self->model.n_parameters;
  double times[SHOWN];
  double mean[SHOWN * MOST_PARAMETERS];
  double sd[SHOWN * MOST_PARAMETERS];
  const char *const *names = NULL;
  printf("\n%-9s", "Day");
  for (size_t k = 0; k < SHOWN; k++) {
    times[k] = self->times[self->days * k / (SHOWN - 1)];
    printf(members > 1 ? "%8.0f        " : "%8.0f", times[k]);
  }
  puts(self->simulated ? "  largest error" : "");
  check(fdnnuq_pinn_fit_parameters(fit, SHOWN, times, mean, sd));
  check(fdnnuq_pinn_fit_names(fit, &names));
  for (size_t p = self->fixed_rates ? FIRST_ORDER : 0; p < n; p++) {
    printf("  %-7s", names[p]);
    for (size_t k = 0; k < SHOWN; k++) {
      printf("%8.4f", mean[k * n + p]);
      if (members > 1)
        printf(" +-%.3f", sd[k * n + p]);
    }
    if (self->simulated)
      printf("%14.2f%%", 100 * parameter_error(self, fit, p));
    puts("");
  }
  if (self->model.fractional)
    puts("R affects nothing that is observed, so its order is not determined.");
}

static void print_forecast(const study *self, const fdnnuq_pinn_fit *fit, const request *asked) {
  size_t n = self->model.n_states;
  double times[] = {(double)self->days, (double)(self->days + asked->forecast)};
  printf("\nTotals over the next %zu days, with their range over the members\n%-10s%28s%28s%28s\n",
         asked->forecast, "", "cases", "admissions", "deaths");
  for (int change = -2; change <= 2; change++) {
    double factors[MOST_PARAMETERS] = {1 + 0.1 * change, 1, 1, 1, 1, 1, 1, 1};
    double mean[NYC_SERIES] = {0};
    double least[] = {INFINITY, INFINITY, INFINITY};
    double most[] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t m = 0; m < asked->ensemble; m++) {
      double states[2 * COMPARTMENTS];
      check(fdnnuq_pinn_integrate(self->pinn, fit, m, times[0], factors, 2, times, states, NULL));
      for (size_t s = 0; s < NYC_SERIES; s++) {
        size_t at = self->model.place[CASES + s];
        double total = states[n + at] - states[at];
        mean[s] += total / (double)asked->ensemble;
        least[s] = fmin(least[s], total);
        most[s] = fmax(most[s], total);
      }
    }
    printf("  beta x%.1f", factors[BETA]);
    for (size_t s = 0; s < NYC_SERIES; s++) {
      char cell[96];
      snprintf(cell, sizeof cell, "%.0f (%.0f to %.0f)", mean[s], least[s], most[s]);
      printf(" %27s", cell);
    }
    puts("");
  }
  puts("The range shows only how the members differ. It is not a prediction interval.");
  if (self->model.fractional)
    puts("A running total of fractional order can fall, so a sharp cut may give negative counts.");
}

static void write_days(FILE *file, const study *self, const fdnnuq_pinn_fit *fit) {
  const epidemic *model = &self->model;
  const char *const *names = NULL;
  check(fdnnuq_pinn_fit_names(fit, &names));
  fputs("date", file);
  for (compartment c = SUSCEPTIBLE; c < COMPARTMENTS; c++)
    if (has(model, c))
      fprintf(file, ",%s,%s_sd", compartment_names[c], compartment_names[c]);
  for (size_t p = 0; p < model->n_parameters; p++)
    fprintf(file, ",%s,%s_sd", names[p], names[p]);
  for (size_t k = 0, n = model->n_states; k <= self->days; k++) {
    double mean[COMPARTMENTS + MOST_PARAMETERS];
    double sd[COMPARTMENTS + MOST_PARAMETERS];
    check(fdnnuq_pinn_fit_states(fit, 1, self->times + k, mean, sd));
    check(fdnnuq_pinn_fit_parameters(fit, 1, self->times + k, mean + n, sd + n));
    fprintf(file, "\n%s", format_date(FIRST_DATE + (long)k).text);
    for (size_t i = 0; i < n + model->n_parameters; i++)
      fprintf(file, ",%.8g,%.3g", mean[i], sd[i]);
  }
  fputs("\n", file);
}

int main(int argc, char **argv) {
  request asked = parse_arguments(argc, argv);
  study self = {epidemic_named(asked.model), .varying_orders = asked.varying_orders,
                .fixed_rates = asked.fixed_rates};
  if (!self.model.fractional && (asked.varying_orders || asked.fixed_rates))
    fail("--vary-orders and --fix-rates need --model fractional");
  if (asked.data)
    study_read(&self, asked.data, asked.days);
  else
    study_simulate(&self, asked.days);
  printf("Model %s, on %zu days of %s.\n", asked.model, self.days,
         asked.data ? "NYC Health's counts" : "simulated counts");

  /* Real counts scatter by several percent, which wider networks would only trace. */
  bool loose = asked.data && !strstr(asked.options, "tolerance");
  size_t bytes = strlen(asked.options) + 48;
  char *options = allocate(bytes, 1);
  snprintf(options, bytes, "ensemble=%zu %s %s", asked.ensemble, loose ? "tolerance=0.05" : "",
           asked.options);
  fdnnuq_pinn_fit *fit = NULL;
  check(fdnnuq_pinn_train(&fit, self.pinn, options, NULL, NULL));
  check(fdnnuq_pinn_fit_sizes(fit, NULL, NULL, &asked.ensemble));

  print_errors(&self, fit);
  print_parameters(&self, fit, asked.ensemble);
  print_forecast(&self, fit, &asked);
  if (asked.output) {
    FILE *file = open_output(asked.output, asked.data);
    write_days(file, &self, fit);
    close_output(file, asked.output);
  }
  fdnnuq_release(fit);
  free(options);
  study_free(&self);
  return 0;
}
