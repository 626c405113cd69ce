/* Finds differential equations for the columns of a CSV time series and, on request, the posterior
 * of their coefficients given the whole trajectory. */
#include "record.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: discover [--data FILE] [OPTION]...\n"
    "  --data FILE     a CSV file with a header; by default, a simulated predator and its prey\n"
    "  --time NAME     the column of times or dates; by default t, time, date, year, day or the "
    "first\n"
    "  --states A,B    the columns that get equations; by default, all the others\n"
    "  --inputs U,V    columns that may enter the equations but get none, the time included\n"
    "  --series NAME   the column that tells several series apart; by default series, run or "
    "trajectory\n"
    "  --degree N      the highest degree of a term; by default 3, or 2 with few rows\n"
    "  --threshold W   the least size of a weight\n"
    "  --options TEXT  further options of fdnnuq_discover_ode, such as 'memory=8 mend=false'\n"
    "  --infer         then sample the coefficients' posterior, by solving the equations\n";

typedef struct {
  const char *path, *threshold, *options;
  column_choice columns;
  size_t degree;
  bool infer;
} request;

static request parse(int argc, char **argv) {
  request self = {.path = SOURCE_ROOT "/examples/discovery/predator_prey.csv", .options = ""};
  const char *degree = NULL;
  const char **texts[] = {&self.path,           &self.columns.time,   &self.columns.states,
                          &self.columns.inputs, &self.columns.series, &degree,
                          &self.threshold,      &self.options};
  const struct option known[] = {{"data", 1, NULL, 0},
                                 {"time", 1, NULL, 1},
                                 {"states", 1, NULL, 2},
                                 {"inputs", 1, NULL, 3},
                                 {"series", 1, NULL, 4},
                                 {"degree", 1, NULL, 5},
                                 {"threshold", 1, NULL, 6},
                                 {"options", 1, NULL, 7},
                                 {"infer", 0, NULL, 'i'},
                                 {"help", 0, NULL, 'h'},
                                 {0}};
  for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
    if (code == 'h' || code == '?') {
      fputs(usage, code == 'h' ? stdout : stderr);
      exit(code != 'h');
    }
    if (code == 'i')
      self.infer = true;
    else
      *texts[code] = optarg;
  }
  if (optind < argc)
    fail("'%s' is not an option; name a file with --data", argv[optind]);
  self.degree = degree ? whole_argument("--degree", degree, 1, 20) : 0;
  return self;
}

/* Cubic terms need five rows each. */
static fdnnuq_terms *make_terms(const record *data, size_t degree) {
  size_t n = data->n_variables;
  if (degree == 0)
    degree = n <= 12 && data->rows >= 5 * (n + 1) * (n + 2) * (n + 3) / 6 ? 3 : 2;
  char options[32];
  snprintf(options, sizeof options, "degree=%zu", degree);
  fdnnuq_terms *terms = NULL;
  size_t count = 0;
  check(fdnnuq_terms_create(&terms, n, (const char *const *)data->names, options));
  check(fdnnuq_terms_sizes(terms, NULL, &count));
  printf("%zu rows in %zu series; ' is the rate per %s; %zu terms up to degree %zu\n", data->rows,
         data->n_series, data->dates ? "day" : data->time, count, degree);
  if (data->skipped)
    printf("rows skipped for an empty cell: %zu\n", data->skipped);
  return terms;
}

static double figure(const fdnnuq_equations *equations, size_t state, const char *key) {
  double value = 0;
  check(fdnnuq_equations_stat(equations, state, key, &value));
  return value;
}

static fdnnuq_equations *discover(const record *data, const request *asked) {
  fdnnuq_terms *terms = make_terms(data, asked->degree);
  char *options = NULL;
  if (asprintf(&options, "%s%s %s", asked->threshold ? "threshold=" : "",
               asked->threshold ? asked->threshold : "", asked->options) < 0)
    fail("out of memory");
  fdnnuq_equations *equations = NULL;
  check(fdnnuq_discover_ode(&equations, terms, data->n_states, data->n_series, data->lengths,
                            data->times, data->variables, options, NULL, NULL));
  const char *text = NULL;
  check(fdnnuq_equations_text(equations, &text));
  printf("\n%s\n%-16s %10s %14s %12s\n", text, "state", "noise sd", "spikes mended", "unexplained");
  for (size_t e = 0; e < data->n_states; e++)
    printf("%-16s %10.2g %14.0f %11.1f%%\n", data->names[e], figure(equations, e, "noise_sd"),
           figure(equations, e, "mended"), 100 * figure(equations, e, "unexplained"));
  free(options);
  fdnnuq_release(terms);
  return equations;
}

/* The first state is measured with noise too, so it is inferred, after the coefficients. */
static struct { size_t first, count; } start_parameters;

static int32_t start_from_parameters(void *user, const double *parameters, double *state) {
  (void)user;
  memcpy(state, parameters + start_parameters.first, start_parameters.count * sizeof *state);
  return 0;
}

/* The data, state by state, and their sds. A spike says nothing of its state. */
static fdnnuq_likelihood *make_likelihood(const record *data, const fdnnuq_equations *equations,
                                          double *values) {
  size_t count = data->rows * data->n_states;
  double *sds = allocate(count, sizeof *sds);
  double *mended = allocate(count, sizeof *mended);
  check(fdnnuq_derivative(data->rows, data->n_states, data->times, data->variables, 0, mended,
                          "window=3 degree=2"));
  for (size_t e = 0; e < data->n_states; e++) {
    double noise = figure(equations, e, "noise_sd");
    if (noise == 0)
      fail("--infer needs noise, but '%s' has none", data->names[e]);
    for (size_t i = 0, k = e * data->rows; i < data->rows; i++, k++) {
      values[k] = mended[i * data->n_states + e];
      sds[k] = fabs(values[k] - data->variables[i * data->n_states + e]) > noise ? INFINITY : noise;
    }
  }
  fdnnuq_likelihood *likelihood = NULL;
  check(fdnnuq_likelihood_gaussian(&likelihood, count, values, sds));
  free(sds);
  free(mended);
  return likelihood;
}

static fdnnuq_problem *make_problem(const record *data, fdnnuq_equations *equations) {
  double *values = allocate(data->rows * data->n_states, sizeof *values);
  fdnnuq_likelihood *likelihood = make_likelihood(data, equations, values);
  fdnnuq_system *system = NULL;
  fdnnuq_prior *prior = NULL;
  check(fdnnuq_equations_system(&system, equations, NULL, NULL));
  check(fdnnuq_equations_prior(&prior, equations, NULL));
  check(fdnnuq_equations_sizes(equations, NULL, NULL, &start_parameters.first, NULL));
  start_parameters.count = data->n_states;
  for (size_t e = 0; e < data->n_states; e++) {
    char name[256];
    snprintf(name, sizeof name, "first %s", data->names[e]);
    check(fdnnuq_system_add_parameter(system, name, 0, NULL));
    check(fdnnuq_prior_add(prior, name, "normal", values[e * data->rows],
                           5 * figure(equations, e, "noise_sd"), NULL));
    check(fdnnuq_system_observe(system, e, data->rows, data->times));
  }
  check(fdnnuq_system_set_start(system, data->times[0], NULL, start_from_parameters));
  fdnnuq_model *model = NULL;
  fdnnuq_problem *problem = NULL;
  check(fdnnuq_ode_model_create(&model, system, NULL));
  check(fdnnuq_problem_create(&problem, model, prior, likelihood));
  void *parts[] = {model, system, prior, likelihood};
  for (size_t i = 0; i < COUNT(parts); i++)
    fdnnuq_release(parts[i]);
  free(values);
  return problem;
}

static void infer(const record *data, fdnnuq_equations *equations) {
  fdnnuq_problem *problem = make_problem(data, equations);
  fdnnuq_posterior *posterior = NULL;
  const char *summary = NULL;
  putchar('\n');
  check(fdnnuq_infer(&posterior, problem, NULL));
  check(fdnnuq_posterior_summary(posterior, &summary, NULL));
  fputs(summary, stdout);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
}

int main(int argc, char **argv) {
  request asked = parse(argc, argv);
  record data = record_read(asked.path, &asked.columns);
  if (asked.infer && (data.n_series > 1 || data.n_variables > data.n_states))
    fail("--infer takes one series, without --inputs");
  fdnnuq_equations *equations = discover(&data, &asked);
  if (asked.infer)
    infer(&data, equations);
  fdnnuq_release(equations);
  record_free(&data);
  return 0;
}
