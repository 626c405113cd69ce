#include "bayes/fit.h"

#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include "numerics/special.h"

/* With many data, an sd that is a tenth too small is already very improbable, and no model of a
 * real system is that good. So an impossible fit must also be far off: residuals three times the
 * noise. A poor one is only reported. */
static const double impossible_excess = 10, impossible_probability = 1e-6, poor_probability = 1e-3;

/* A correlation counts from this many standard errors. Longer lags, as of interleaved series, are
 * several tries at one question. A poor fit needs a cause, so less evidence will do. */
static const double neighbour_errors = 3, longer_lag_errors = 4, poor_fit_errors = 2;
enum { LONGEST_LAG = 12, DATA_FOR_A_LAG = 4 };

/* A pattern in residuals of under half the noise, as from data without noise, biases nothing. */
static const double least_patterned_excess = 0.25;

/* From this mean on, a count's deviance has the moments of a chi-square to 1%. */
enum { LARGE_MEAN = 30, LARGEST_SUMMED_COUNT = 90 };

fq_fit_grade fq_fit_grade_of(double excess, double log_probability) {
  if (excess > impossible_excess && log_probability < log(impossible_probability))
    return FQ_FIT_IMPOSSIBLE;
  return log_probability < log(poor_probability) ? FQ_FIT_POOR : FQ_FIT_GOOD;
}

/* The fitted outputs' scores, in order, and the mean and variance that their chi-square has. */
typedef struct {
  size_t count;
  double *scores;
  double mean, variance;
} scoring;

static double deviance(double count, double mean) {
  return 2 * fmax(fq_half_deviance(count, mean), 0);
}

static void add_deviance_moments(double mean, scoring *out) {
  double first = 1;
  double second = 3;
  if (mean < LARGE_MEAN) {
    first = second = 0;
    double probability = exp(-mean);
    for (int count = 0; count <= LARGEST_SUMMED_COUNT && probability > 0; count++) {
      double term = deviance(count, mean);
      first += probability * term;
      second += probability * term * term;
      probability *= mean / (count + 1);
    }
  }
  out->mean += first;
  out->variance += second - first * first;
}

/* The standard normal variate that is as far into its tail as r is into Student's. */
static double student_score(double r, double degrees) {
  if (r == 0)
    return 0;
  double log_odds = 2 * log(fabs(r)) - log(degrees);
  double beyond =
      fq_beta_tails(degrees / 2, 0.5, -fq_softplus(log_odds), -fq_softplus(-log_odds)).below;
  return copysign(fq_normal_quantile_of_log(beyond - M_LN2), r);
}

static double scaled_residual(const fdnnuq_likelihood *self, const double *x, const double *y,
                              size_t i) {
  const fq_observations *observed = self->observed;
  double output = observed->errors == FQ_LOGNORMAL_ERRORS ? log(y[i]) : y[i];
  return (observed->centre[i] - output) * observed->weight[i] / fq_noise_factor(self, x, i);
}

static double score_of(const fdnnuq_likelihood *self, const double *x, const double *y, size_t i) {
  const fq_observations *observed = self->observed;
  if (observed->errors == FQ_POISSON_ERRORS)
    return copysign(sqrt(deviance(observed->data[i], y[i])), observed->data[i] - y[i]);
  double r = scaled_residual(self, x, y, i);
  return observed->errors == FQ_STUDENT_ERRORS ? student_score(r, observed->degrees) : r;
}

static void score(const fdnnuq_likelihood *self, const double *x, const double *y, scoring *out) {
  const fq_observations *observed = self->observed;
  bool counts = observed->errors == FQ_POISSON_ERRORS;
  out->mean = counts ? 0 : (double)out->count;
  out->variance = 2 * out->mean;
  for (size_t i = 0, k = 0; i < observed->n; i++) {
    if (observed->fitted[i])
      out->scores[k++] = score_of(self, x, y, i);
    if (observed->fitted[i] && counts)
      add_deviance_moments(fmax(y[i], 0), out);
  }
  if (observed->errors == FQ_CORRELATED_ERRORS)
    fq_covariance_whiten(&observed->seen, out->scores);
  /* Counts that are all but sure to be 0 are still one datum's worth. */
  out->mean = fmax(out->mean, 1);
  out->variance = fmax(out->variance, 2);
}

/* Student's scores grow only as the root of the residual's logarithm, which forgives outliers, as
 * it should, but also a model that misses every datum. The median residual shows that. */
static fdnnuq_status find_median_excess(const fdnnuq_likelihood *self, const double *x,
                                        const double *y, double *excess) {
  const fq_observations *observed = self->observed;
  FQ_SCRATCH(scratch);
  double *sizes = fq_vector(&scratch, observed->n_fitted);
  size_t *order = FQ_NEW(&scratch, size_t, observed->n_fitted);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0, k = 0; i < observed->n; i++)
    if (observed->fitted[i])
      sizes[k++] = fabs(scaled_residual(self, x, y, i));
  fq_order_by(observed->n_fitted, sizes, order);
  double share = fq_beta_quantile(0.5, observed->degrees / 2, 0.5);
  double median = sizes[order[(observed->n_fitted - 1) / 2]];
  *excess = median * median * (1 - share) / (observed->degrees * share);
  return FDNNUQ_OK;
}

/* The probability is that of the gamma distribution with the chi-square's mean and variance. */
static fdnnuq_status grade(const fdnnuq_likelihood *self, const double *x, const double *y,
                           const scoring *scored, fq_fit *out) {
  double sum = fq_dot(scored->count, scored->scores, scored->scores);
  double rate = scored->mean / scored->variance;
  double median_excess = 0;
  if (self->observed->errors == FQ_STUDENT_ERRORS)
    FQ_TRY(find_median_excess(self, x, y, &median_excess));
  out->excess = fmax(sum / scored->mean, median_excess);
  out->log_probability = sum > 0 ? fq_gamma_tails(rate * scored->mean, log(rate * sum)).above : 0;
  out->grade = fq_fit_grade_of(out->excess, out->log_probability);
  return FDNNUQ_OK;
}

static void find_worst(const fq_observations *observed, const double *scores, fq_fit *out) {
  for (size_t i = 0; i < observed->n; i++) {
    if (!observed->fitted[i])
      continue;
    double value = *scores++;
    size_t place = out->n_worst;
    out->n_worst = fq_min(place + 1, FQ_WORST_OUTPUTS);
    for (; place > 0 && fabs(value) > fabs(out->worst_scores[place - 1]); place--)
      if (place < FQ_WORST_OUTPUTS) {
        out->worst[place] = out->worst[place - 1];
        out->worst_scores[place] = out->worst_scores[place - 1];
      }
    if (place < FQ_WORST_OUTPUTS) {
      out->worst[place] = i;
      out->worst_scores[place] = value;
    }
  }
}

/* The shortest lag at which scores share their sign. The standard error comes from the products
 * themselves, so that it holds for scores of unequal size, as those of counts are. */
static void find_correlation(size_t count, const double *scores, fq_fit *out) {
  if (out->chi_square < least_patterned_excess * out->expected)
    return;
  for (size_t lag = 1; lag <= fq_min(LONGEST_LAG, count / DATA_FOR_A_LAG); lag++) {
    double sum = 0;
    double squares = 0;
    for (size_t k = lag; k < count; k++) {
      double product = scores[k] * scores[k - lag] / out->chi_square;
      sum += product;
      squares += product * product;
    }
    double errors = out->grade != FQ_FIT_GOOD ? poor_fit_errors : neighbour_errors;
    if (sum > (lag > 1 ? longer_lag_errors : errors) * sqrt(squares)) {
      out->lag = lag;
      out->correlation = sum;
      return;
    }
  }
}

/* A noise parameter grows to cover any misfit, even far past what its prior holds possible. */
static bool cap_noise(const fdnnuq_problem *problem, const double *x, double *work,
                      double *capped) {
  size_t dim = problem->prior->dim;
  bool any = false;
  fq_fill(dim, -fq_normal_quantile(impossible_probability), capped);
  fq_prior_map(problem->prior, capped, work);
  fq_copy(dim, x, capped);
  for (const size_t *j = problem->direct; j < problem->direct + problem->n_direct; j++) {
    any |= work[*j] < x[*j];
    capped[*j] = fmin(x[*j], work[*j]);
  }
  return any;
}

fdnnuq_status fq_fit_measure(const fdnnuq_problem *problem, const double *x, const double *y,
                             fq_fit *out) {
  const fdnnuq_likelihood *self = problem->likelihood;
  size_t count = self->observed->n_fitted;
  *out = (fq_fit){FQ_FIT_UNKNOWN, count};
  if (count == 0)
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  scoring scored = {count, fq_vector(&scratch, count)};
  double *capped = fq_matrix(&scratch, 2, problem->prior->dim);
  FQ_TRY(fq_arena_status(&scratch));
  out->noise_capped = cap_noise(problem, x, capped + problem->prior->dim, capped);
  score(self, capped, y, &scored);
  FQ_TRY(grade(self, capped, y, &scored, out));
  if (out->noise_capped)
    score(self, x, y, &scored);
  out->chi_square = fq_dot(count, scored.scores, scored.scores);
  out->expected = scored.mean;
  find_worst(self->observed, scored.scores, out);
  find_correlation(count, scored.scores, out);
  return FDNNUQ_OK;
}

static void describe_sum(const fdnnuq_problem *problem, const fq_fit *fit, fq_text *text) {
  fq_errors errors = problem->likelihood->observed->errors;
  fq_append(text,
            fit->chi_square < 1e9 && fit->chi_square >= 100 ? "chi-square %.0f" : "chi-square %.3g",
            fit->chi_square);
  fq_append(text, " for %zu %s", fit->count, fit->count == 1 ? "datum" : "data");
  if (errors == FQ_POISSON_ERRORS)
    fq_append(text, " (the counts' deviance, expected to be %.0f)", fit->expected);
  else if (errors == FQ_STUDENT_ERRORS)
    fq_append(text, " (of the residuals' normal scores)");
  if (problem->n_direct > 0)
    fq_append(text, ", with the size of the noise fitted too");
}

static void describe_residuals(const fdnnuq_model *model, const fq_fit *fit, fq_text *text) {
  for (size_t k = 0; k < fit->n_worst; k++) {
    fq_append(text, "%s", k ? ", " : " Worst: ");
    if (model->output_names)
      fq_append(text, "'%.60s'", model->output_names[fit->worst[k]]);
    else
      fq_append(text, "output %zu", fit->worst[k]);
    fq_append(text, fabs(fit->worst_scores[k]) < 1e4 ? " (%+.1f sd)" : " (%+.1e sd)",
              fit->worst_scores[k]);
  }
  fq_append(text, ".");
  if (fit->lag)
    fq_append(text,
              " The residuals are correlated (%.2f at lag %zu), so the model or the noise misses "
              "a pattern in the data.",
              fit->correlation, fit->lag);
}

void fq_fit_describe(const fdnnuq_problem *problem, const fq_fit *fit, bool allowed,
                     fq_text *text) {
  static const char *const openings[] = {[FQ_FIT_GOOD] = "The model fits",
                                         [FQ_FIT_POOR] = "The model fits poorly",
                                         [FQ_FIT_IMPOSSIBLE] = "The model does not fit"};
  if (fit->grade == FQ_FIT_UNKNOWN) {
    fq_append(text, "The fit was not checked: %s.",
              problem->is_callback ? "a callback likelihood does not show its data or its noise"
                                   : "no output has a datum");
    return;
  }
  fq_append(text, "%s: ", openings[fit->grade]);
  describe_sum(problem, fit, text);
  if (fit->grade != FQ_FIT_GOOD)
    fq_append(text, "; the residuals are %.3g times the %s", sqrt(fit->excess),
              fit->noise_capped ? "largest noise that its prior allows" : "noise");
  fq_append(text, ".");
  describe_residuals(problem->model, fit, text);
  if (fit->grade == FQ_FIT_IMPOSSIBLE && !allowed)
    fq_append(text, " Check the solver, the priors and the noise, or set allow_misfit=true.");
}
