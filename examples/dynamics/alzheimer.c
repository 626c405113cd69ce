/* The biomarker cascade of Alzheimer's disease: a population fit, its sensitivity, and predictions
 * for each subject. */
#include "cascade.h"
#include "table.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>

static const char usage[] =
    "usage: examples/run alzheimer [OPTIONS]\n"
    "  --data FILE         a CSV with subject,age,amyloid,tau,neurodegeneration,cognition\n"
    "  --subjects N        the size of the cohort that is simulated without --data (100)\n"
    "  --seed N\n"
    "  --cohort FILE       write the cohort, in the format that --data reads\n"
    "  --predictions FILE  write each subject's score, pace and predicted last visit\n";

typedef struct {
  const char *data, *cohort, *predictions;
  size_t subjects, seed;
} request;

static request read_arguments(int argc, char **argv) {
  const struct option options[] = {{"data", required_argument, NULL, 'd'},
                                   {"subjects", required_argument, NULL, 'n'},
                                   {"seed", required_argument, NULL, 'r'},
                                   {"cohort", required_argument, NULL, 'c'},
                                   {"predictions", required_argument, NULL, 'p'},
                                   {"help", no_argument, NULL, 'h'},
                                   {0}};
  request self = {.subjects = 100};
  for (int letter; (letter = next_option(argc, argv, options, usage)) != -1;) {
    if (letter == 'd')
      self.data = optarg;
    else if (letter == 'c')
      self.cohort = optarg;
    else if (letter == 'p')
      self.predictions = optarg;
    else if (letter == 'n')
      self.subjects = whole_argument("--subjects", optarg, 5, 20000);
    else
      self.seed = whole_argument("--seed", optarg, 0, UINT32_MAX);
  }
  return self;
}

static void show_population(const population *fit) {
  printf("\nPopulation fit. First visits have scores of mean 5 and sd 3; the usual pace is %.2f a "
         "year.\n  %-18s %8s %8s %8s %8s %8s\n",
         exp(fit->usual_log_pace), "rate of x, given u", "x", "x^2", "u", "u^2", "u x");
  for (size_t m = 0; m < MARKERS; m++) {
    printf("  %-18s", marker_names[m]);
    for (size_t j = cascade.first_weight[m] + (m == AMYLOID); j < cascade.first_weight[m + 1]; j++)
      printf(" %8.3f", fit->weights[j]);
    putchar('\n');
  }
  printf("u is the marker above. At score %d amyloid is %.3g, and the others are 0.\n", FIRST_SCORE,
         exp(fit->weights[0]));
}

static void show_sensitivity(const population *fit) {
  const double scores[] = {2, 10};
  double total[COUNT(scores)][MARKERS][MOST_WEIGHTS];
  puts("\nTotal Sobol indices of cognition, over 0.02, with each weight within 10%");
  weight_indices(&cascade, fit->weights, COUNT(scores), scores, 1024, (double *)total);
  for (size_t k = 0; k < COUNT(scores); k++) {
    printf("  at score %2.0f:", scores[k]);
    for (size_t j = 0; j < MOST_WEIGHTS; j++)
      if (total[k][COGNITION][j] > 0.02)
        printf(" %s %.2f", cascade.weight_names[j], total[k][COGNITION][j]);
    putchar('\n');
  }
}

static void show_predictions(const population *fits, const forecast_score *scores) {
  printf("\nPersonalised predictions of each subject's last visit, which no fit has seen\n"
         "  %-18s %8s   %-18s   %s\n",
         "", "", "accuracy", "mean absolute error");
  printf("  %-18s %8s   %8s %9s   %8s %9s\n", "marker", "subjects", "cascade", "logistic",
         "cascade", "logistic");
  double means[2] = {0};
  size_t markers = 0;
  for (size_t m = 0; m < MARKERS; m++) {
    if (!scores[0].counts[m])
      continue;
    printf("  %-18s %8zu   %7.1f%% %8.1f%%   %8.4f %9.4f\n", marker_names[m], scores[0].counts[m],
           100 * scores[0].accuracy[m], 100 * scores[1].accuracy[m], scores[0].absolute_error[m],
           scores[1].absolute_error[m]);
    markers++;
    for (size_t k = 0; k < 2; k++)
      means[k] += 100 * scores[k].accuracy[m];
  }
  if (markers)
    printf("  %-18s %8s   %7.1f%% %8.1f%%\n", "mean", "", means[0] / markers, means[1] / markers);
  else
    printf("  No subject has the %d visits that a prediction needs.\n", FEWEST_VISITS_TO_PREDICT);
  for (size_t k = 0; k < 2; k++) {
    printf("Personal %s weights:", fits[k].curves->name);
    for (size_t j = 0; j < fits[k].curves->n_weights; j++)
      if (scores[k].personal[j])
        printf(" %s", fits[k].curves->weight_names[j]);
    putchar('\n');
  }
}

static void write_predictions(FILE *file, const cohort *people, const population *fit,
                              double (*predicted)[MARKERS]) {
  fputs("subject,first_score,pace,last_age,marker,observed,cascade,logistic\n", file);
  for (size_t i = 0; i < people->n_subjects; i++) {
    size_t last = people->subjects[i].first + people->subjects[i].visits - 1;
    for (size_t m = 0; m < MARKERS; m++) {
      write_cell(file, people->subjects[i].name);
      fprintf(file, ",%.4g,%.4g,%.6g,%s,%.6g,%.6g,%.6g\n", fit->timings[i].start,
              exp(fit->timings[i].log_pace), people->ages[last], marker_names[m],
              people->markers[last][m], predicted[i][m], predicted[people->n_subjects + i][m]);
    }
  }
}

int main(int argc, char **argv) {
  request asked = read_arguments(argc, argv);
  cohort people =
      asked.data ? read_cohort(asked.data) : simulate_cohort(asked.subjects, asked.seed);
  printf("%s: %zu subjects, %zu visits.\n",
         asked.data ? "The cohort" : "No --data was given, so the cohort is SIMULATED",
         people.n_subjects, people.n_visits);
  if (asked.cohort) {
    FILE *file = open_output(asked.cohort, asked.data);
    write_cohort(&people, file);
    close_output(file, asked.cohort);
  }
  population fits[2];
  fit_populations(&people, &fits[1], &fits[0]);
  show_population(&fits[0]);
  show_sensitivity(&fits[0]);
  double(*predicted)[MARKERS] = allocate(2 * people.n_subjects, sizeof *predicted);
  forecast_score scores[2];
  for (size_t k = 0; k < 2; k++)
    scores[k] = personalise(&people, &fits[k], predicted + k * people.n_subjects);
  show_predictions(fits, scores);
  puts("\nThis demonstrates a method. It makes no clinical claim, and is no guide to care.");
  if (asked.predictions) {
    FILE *file = open_output(asked.predictions, asked.data);
    write_predictions(file, &people, &fits[0], predicted);
    close_output(file, asked.predictions);
  }
  free(predicted);
  free(fits[0].timings);
  free(fits[1].timings);
  free_cohort(&people);
  return 0;
}
