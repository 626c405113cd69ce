#include "analysis/pinn/fit.h"

#include "base/floats.h"
#include "numerics/linalg.h"
#include <math.h>

const fq_class fq_pinn_fit_class = {"pinn_fit", NULL};

fdnnuq_status fq_pinn_fit_create(fdnnuq_pinn_fit **out, size_t n_states, size_t n_parameters,
                                 size_t members) {
  FQ_TRY(fq_handle_create(out, &fq_pinn_fit_class, sizeof **out));
  fdnnuq_pinn_fit *fit = *out;
  fit->n_states = n_states;
  fit->n_parameters = n_parameters;
  fit->members = members;
  fit->names = FQ_NEW(&fit->handle.arena, const char *, n_parameters);
  fit->curves = FQ_NEW(&fit->handle.arena, fq_curve, members * (n_states + n_parameters));
  return fq_arena_status(&fit->handle.arena);
}

fdnnuq_status fq_pinn_fit_adopt(fdnnuq_pinn_fit *fit, size_t member, size_t c,
                                const fq_curve *outline, const double *weights,
                                const double *breaks) {
  fq_curve *curve = fq_pinn_fit_curves(fit, member) + c;
  *curve = *outline;
  FQ_TRY(fq_curve_create(curve, &fit->handle.arena));
  fq_copy(curve->n_weights, weights, curve->weights);
  fq_copy(curve->n_breaks, breaks, curve->breaks);
  fq_curve_refresh(curve);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_fit_sizes(const fdnnuq_pinn_fit *fit, size_t *n_states,
                                    size_t *n_parameters, size_t *members) {
  FQ_REQUIRE_HANDLE(fit, &fq_pinn_fit_class);
  if (n_states)
    *n_states = fit->n_states;
  if (n_parameters)
    *n_parameters = fit->n_parameters;
  if (members)
    *members = fit->members;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_fit_names(const fdnnuq_pinn_fit *fit, const char *const **names) {
  FQ_REQUIRE_HANDLE(fit, &fq_pinn_fit_class);
  FQ_REQUIRE_POINTER(names);
  *names = fit->names;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_fit_stat(const fdnnuq_pinn_fit *fit, const char *key, double *value) {
  FQ_REQUIRE_HANDLE(fit, &fq_pinn_fit_class);
  FQ_REQUIRE_POINTER(key);
  FQ_REQUIRE_POINTER(value);
  size_t weights = 0;
  for (size_t c = 0; c < fit->n_states + fit->n_parameters; c++)
    weights += fit->curves[c].n_weights;
  const struct {
    const char *key;
    double value;
  } stats[] = {{"start", fit->curves->start},
               {"end", fit->curves->end},
               {"misfit", fit->misfit},
               {"imbalance", fit->imbalance},
               {"iterations", (double)fit->iterations},
               {"width", (double)fit->curves->width},
               {"weights", (double)weights}};
  for (size_t i = 0; i < FQ_COUNT(stats); i++)
    if (strcmp(stats[i].key, key) == 0) {
      *value = stats[i].value;
      return FDNNUQ_OK;
    }
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT,
                 "'%s' is not start, end, misfit, imbalance, iterations, width or weights", key);
}

fdnnuq_status fq_pinn_fit_check(const fdnnuq_pinn_fit *fit, size_t member, size_t count,
                                const double *times) {
  FQ_REQUIRE_HANDLE(fit, &fq_pinn_fit_class);
  FQ_REQUIRE(member < fit->members, "there is no member %zu: the last is %zu", member,
             fit->members - 1);
  FQ_TRY(fq_require_finite("times", count, times));
  double start = fit->curves->start;
  double end = fit->curves->end;
  double rounding = 1e-12 * (fabs(start) + fabs(end));
  for (size_t k = 0; k < count; k++)
    FQ_REQUIRE(times[k] >= start - rounding && times[k] <= end + rounding,
               "the time %g lies outside the trained span, %g to %g; a forecast integrates the "
               "equations instead",
               times[k], start, end);
  return FDNNUQ_OK;
}

/* values and slopes are [count][n], or NULL. */
static fdnnuq_status tabulate(const fq_curve *curves, size_t n, size_t count, const double *times,
                              double *values, double *slopes) {
  FQ_QUIET_FLOATS();
  for (size_t c = 0; (values || slopes) && c < n; c++) {
    FQ_SCRATCH(scratch);
    fq_trace trace = fq_trace_create(curves + c, count, 0, &scratch);
    FQ_TRY(fq_arena_status(&scratch));
    fq_curve_trace(curves + c, count, times, slopes != NULL, 0, &trace);
    if (values)
      fq_copy_rows(count, 1, trace.values, 1, values + c, n);
    for (size_t k = 0; slopes && k < count; k++)
      slopes[k * n + c] = fq_curve_pace(curves + c) * trace.gain[k] * trace.raw.slope[k];
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_fit_member(const fdnnuq_pinn_fit *fit, size_t member, size_t count,
                                     const double *times, double *states, double *slopes,
                                     double *parameters) {
  FQ_TRY(fq_pinn_fit_check(fit, member, count, times));
  const fq_curve *curves = fq_pinn_fit_curves(fit, member);
  FQ_TRY(tabulate(curves, fit->n_states, count, times, states, slopes));
  return tabulate(curves + fit->n_states, fit->n_parameters, count, times, parameters, NULL);
}

/* Welford's recurrence over the members. */
static fdnnuq_status summarise(const fdnnuq_pinn_fit *fit, bool parameters, size_t count,
                               const double *times, double *mean, double *sd) {
  FQ_TRY(fq_pinn_fit_check(fit, 0, count, times));
  size_t n = parameters ? fit->n_parameters : fit->n_states;
  FQ_SCRATCH(scratch);
  double *values = fq_matrix(&scratch, count, n);
  double *centre = fq_matrix(&scratch, count, n);
  double *squares = fq_matrix(&scratch, count, n);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t member = 0; member < fit->members; member++) {
    FQ_TRY(tabulate(fq_pinn_fit_curves(fit, member) + (parameters ? fit->n_states : 0), n, count,
                    times, values, NULL));
    for (size_t at = 0; at < count * n; at++) {
      double change = values[at] - centre[at];
      centre[at] += change / (double)(member + 1);
      squares[at] += change * (values[at] - centre[at]);
    }
  }
  if (mean)
    fq_copy(count * n, centre, mean);
  for (size_t at = 0; sd && at < count * n; at++)
    sd[at] = fit->members > 1 ? sqrt(squares[at] / (double)(fit->members - 1)) : NAN;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pinn_fit_states(const fdnnuq_pinn_fit *fit, size_t count, const double *times,
                                     double *mean, double *sd) {
  return summarise(fit, false, count, times, mean, sd);
}

fdnnuq_status fdnnuq_pinn_fit_parameters(const fdnnuq_pinn_fit *fit, size_t count,
                                         const double *times, double *mean, double *sd) {
  return summarise(fit, true, count, times, mean, sd);
}
