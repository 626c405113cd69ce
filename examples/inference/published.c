#include "published.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_OUTPUTS = 4096 };

static void quit(const char *message, const char *detail) {
  end_progress();
  fprintf(stderr, "%s%s\n", message, detail);
  exit(1);
}

fdnnuq_status check(fdnnuq_status status) {
  if (status != FDNNUQ_OK && status != FDNNUQ_UNRELIABLE)
    quit("", fdnnuq_last_error());
  return status;
}

/* Reads the first `count` numbers of a file under tests/data. With a key, only those after it. */
static void read_values(const char *name, const char *key, size_t count, double *values) {
  char word[4096];
  snprintf(word, sizeof word, "%s/tests/data/%s", SOURCE_ROOT, name);
  FILE *file = fopen(word, "r");
  if (!file)
    quit("cannot read ", word);
  size_t read = 0;
  for (bool wanted = !key; read < count && fscanf(file, " %63[^, \n]%*[,]", word) == 1;) {
    char *end;
    values[read] = strtod(word, &end);
    read += wanted && end != word;
    wanted = !key || strcmp(word, key) == 0;
  }
  fclose(file);
  if (read < count)
    quit("too few numbers in ", name);
}

static int32_t run_solver(void *model, const double *x, double *y) {
  return fdnnuq_model_eval(model, x, y);
}

static void pose(published *p, bool black_box, const char *data_name, double noise) {
  static double data[MOST_OUTPUTS], sd[MOST_OUTPUTS];
  check(fdnnuq_model_sizes(p->model, &p->n_in, &p->n_out));
  read_values(data_name, NULL, p->n_out, data);
  for (size_t i = 0; i < p->n_out; i++)
    sd[i] = noise;
  if (black_box) {
    fdnnuq_model *solver = p->model;
    check(
        fdnnuq_model_create(&p->model, p->n_in, p->n_out, run_solver, solver, "thread_safe=true"));
    check(fdnnuq_on_release(p->model, fdnnuq_release, solver));
  }
  fdnnuq_likelihood *likelihood;
  check(fdnnuq_likelihood_gaussian(&likelihood, p->n_out, data, sd));
  check(fdnnuq_problem_create(&p->problem, p->model, p->prior, likelihood));
  fdnnuq_release(likelihood);
}

published published_diffusion_reaction(bool black_box) {
  static const double truth[] = {1, 0.1};
  published p = {.truth = truth};
  check(fdnnuq_diffusion_reaction_create(&p.model, NULL));
  check(fdnnuq_prior_create(&p.prior));
  check(fdnnuq_prior_add(p.prior, "xi1", "uniform", 0.01, 10, NULL));
  check(fdnnuq_prior_add(p.prior, "xi2", "uniform", 0.01, 10, NULL));
  read_values("diffusion_reaction/data_posterior.json", "\"mean\":", 2, p.mean);
  read_values("diffusion_reaction/data_posterior.json", "\"sd\":", 2, p.sd);
  pose(&p, black_box, "diffusion_reaction/data.txt", 0.01);
  return p;
}

published published_thermal_fin(bool black_box, bool sharp, size_t modes) {
  published p = {0};
  char text[64];
  const double *prior_sd;
  snprintf(text, sizeof text, "modes=%zu", modes);
  check(fdnnuq_thermal_fin_create(&p.model, text));
  check(fdnnuq_thermal_fin_coefficients(p.model, &prior_sd, &p.truth));
  check(fdnnuq_prior_create(&p.prior));
  for (size_t i = 0; i < modes; i++) {
    snprintf(text, sizeof text, "c%zu", i);
    check(fdnnuq_prior_add(p.prior, text, "normal", 0, prior_sd[i], NULL));
  }
  double moments[200];
  read_values(sharp ? "thermal_fin/data_sharp_posterior.csv" : "thermal_fin/data_posterior.csv",
              NULL, 200, moments);
  for (size_t i = 0; i < 100; i++) {
    p.mean[i] = moments[2 * i];
    p.sd[i] = moments[2 * i + 1];
  }
  pose(&p, black_box, sharp ? "thermal_fin/data_sharp.txt" : "thermal_fin/data.txt",
       sharp ? 0.00155 : 0.0155);
  return p;
}

void published_free(published *p) {
  fdnnuq_release(p->problem);
  fdnnuq_release(p->prior);
  fdnnuq_release(p->model);
}

double stat_of(const fdnnuq_posterior *posterior, const char *key) {
  double value;
  check(fdnnuq_posterior_stat(posterior, key, &value));
  return value;
}

void compare_moments(const published *p, const fdnnuq_posterior *posterior, double *mean_error,
                     double *sd_error) {
  double mean[100];
  double sd[100];
  check(fdnnuq_posterior_measure(posterior, "mean", 0, mean));
  check(fdnnuq_posterior_measure(posterior, "sd", 0, sd));
  *mean_error = *sd_error = 0;
  for (size_t i = 0; i < p->n_in; i++) {
    *mean_error = fmax(*mean_error, fabs(mean[i] - p->mean[i]) / p->sd[i]);
    *sd_error = fmax(*sd_error, fabs(sd[i] / p->sd[i] - 1));
  }
}

double error_at_truth(const published *p, fdnnuq_model *surrogate) {
  static double exact[MOST_OUTPUTS], learnt[MOST_OUTPUTS];
  check(fdnnuq_model_eval(p->model, p->truth, exact));
  check(fdnnuq_model_eval(surrogate, p->truth, learnt));
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < p->n_out; i++) {
    error = fmax(error, fabs(learnt[i] - exact[i]));
    size = fmax(size, fabs(exact[i]));
  }
  return error / size;
}

double cpu_seconds(void) {
  return (double)clock() / CLOCKS_PER_SEC;
}

int32_t show_progress(void *user, const char *stage, double fraction, uint64_t solves,
                      const char *note) {
  static const char *shown;
  if (isatty(STDERR_FILENO))
    fprintf(stderr, "\r\033[K%-8s %6llu solves  %s", stage, (unsigned long long)solves, note);
  else if (stage != shown)
    fprintf(stderr, "%-8s %6llu solves  %s\n", stage, (unsigned long long)solves, note);
  shown = stage;
  return 0;
}

void end_progress(void) {
  if (isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}

const char *join_options(int count, char **arguments) {
  static char options[4096];
  size_t length = 0;
  for (int i = 0; i < count; i++) {
    length += (size_t)snprintf(options + length, sizeof options - length, "%s ", arguments[i]);
    if (length >= sizeof options)
      quit("the options are too long", "");
  }
  return options;
}
