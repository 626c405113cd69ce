#include "analysis/dynamics/study.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_PARAMETERS = 5000 };

/* A column takes one solve, and another on the other side if that fails. A wide one may take more.
 */
enum { ROUNDS = 2, WIDE_ROUNDS = 5 };

/* Differences lengthen by this factor from one descent to the next, and are wide from that share.
 */
#define LENGTHENING 20
#define WIDE_STEP 0.01
/* The share of its reach to which a difference is widened although it shows something. */
#define WELL_SHOWN 0.2
/* Slopes that mispredict a move by this share are those of rounding. */
#define MISPREDICTED 0.1

#define ROW(...) FQ_OPTION(fq_descent_settings, __VA_ARGS__)
static const fq_option option_rows[] = {
    ROW(tolerance, FQ_REAL, "1e-8", "[1e-15, 0.1]",
        "A descent ends when a step would gain less than this share of the sum of squares."),
    ROW(step, FQ_REAL, "1e-6", "[1e-12, 0.1]",
        "The relative step of differences. It grows by itself if the solver proves rough."),
    ROW(max_iterations, FQ_INTEGER, "300", "[1, inf)", "The most Jacobians in a descent."),
};
FQ_OPTION_TABLE(fq_descent_options,
                "fdnnuq_calibrate fdnnuq_calibration_profile fdnnuq_calibration_interval "
                "fdnnuq_calibration_refit",
                option_rows);

void fq_study_close(fq_study *self) {
  fq_session_close(&self->session);
}

static double clamp(double value, double lower, double upper) {
  return fmin(fmax(value, lower), upper);
}

double fq_study_x(const fq_study *self, size_t i, double u) {
  const fdnnuq_prior *prior = self->problem->prior;
  if (!self->logarithmic[i])
    return u;
  if (u <= fq_study_u(self, i, prior->lower[i]))
    return prior->lower[i];
  return u >= fq_study_u(self, i, prior->upper[i]) ? prior->upper[i] : exp(u);
}

double fq_study_u(const fq_study *self, size_t i, double x) {
  return self->logarithmic[i] ? clamp(log(x), -700, 700) : x;
}

void fq_study_to_x(const fq_study *self, const double *u, double *x) {
  for (size_t i = 0; i < self->dim; i++)
    x[i] = fq_study_x(self, i, u[i]);
}

void fq_study_to_u(const fq_study *self, const double *x, double *u) {
  for (size_t i = 0; i < self->dim; i++)
    u[i] = fq_study_u(self, i, x[i]);
}

fdnnuq_status fq_study_check(const fq_study *self, size_t i, double x) {
  const fdnnuq_prior *prior = self->problem->prior;
  FQ_REQUIRE(isfinite(x) && x >= prior->lower[i] && x <= prior->upper[i],
             "%s is %g, outside its bounds [%g, %g]", prior->labels[i], x, prior->lower[i],
             prior->upper[i]);
  return FDNNUQ_OK;
}

/* x is linear in z there, so its gradient is a row of the covariance's factor. */
static double correlated_sd(fq_study *self, size_t i) {
  fq_fill(self->dim, 0, self->moved);
  fq_fill(self->dim, 0, self->in_x);
  self->in_x[i] = 1;
  fq_prior_map(self->problem->prior, self->moved, self->x);
  fq_prior_pullback(self->problem->prior, 1, self->moved, self->x, self->in_x);
  return sqrt(fq_dot(self->dim, self->in_x, self->in_x));
}

/* The scale is the one on which the prior's median is nearer to the middle of its 68% range. */
static fdnnuq_status choose_coordinates(fq_study *self) {
  const fdnnuq_prior *prior = self->problem->prior;
  size_t dim = self->dim;
  double *points = fq_matrix(&self->session.arena, 3, dim);
  FQ_TRY(fq_arena_status(&self->session.arena));
  for (size_t k = 0; k < 3; k++) {
    fq_fill(dim, (double)k - 1, self->moved);
    fq_prior_map(prior, self->moved, points + k * dim);
  }
  for (size_t v = 0; v < prior->n_variables; v++) {
    const fq_variable *variable = &prior->variables[v];
    for (size_t i = variable->first; i < variable->first + variable->size; i++) {
      double low = points[i];
      double median = points[dim + i];
      double high = points[2 * dim + i];
      self->logarithmic[i] = prior->lower[i] >= 0 && fabs(sqrt(low) * sqrt(high) - median) <
                                                         fabs((low + high) / 2 - median);
      self->lower[i] = fq_study_u(self, i, prior->lower[i]);
      self->upper[i] = fq_study_u(self, i, prior->upper[i]);
      self->centre[i] = fq_study_u(self, i, median);
      self->spread[i] = fabs(fq_study_u(self, i, high) - fq_study_u(self, i, low)) / 2;
      if (variable->covariance)
        self->spread[i] = correlated_sd(self, i);
      self->spread[i] = self->spread[i] > 0 ? self->spread[i] : 1;
      self->natural[i] = 0.01 * self->spread[i];
      /* One long step in log x could strand it where it has no effect, and so no slope. */
      self->longest[i] = self->logarithmic[i] ? 2 : INFINITY;
    }
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_study_open(fq_study *self, const fdnnuq_problem *problem, const char *stage) {
  if (problem->is_callback)
    return FQ_FAIL(FDNNUQ_ERROR_UNAVAILABLE,
                   "this needs residuals, which a likelihood from a callback does not have");
  fq_session *session = &self->session;
  fq_arena *arena = &session->arena;
  self->problem = problem;
  size_t dim = self->dim = problem->prior->dim;
  size_t n_in = self->n_in = problem->model->n_in;
  size_t n_out = self->n_out = problem->model->n_out;
  FQ_REQUIRE(dim <= MOST_PARAMETERS, "there are %zu parameters, but the limit here is %d", dim,
             MOST_PARAMETERS);
  double **vectors[] = {&self->lower,   &self->upper,   &self->centre,  &self->spread,
                        &self->natural, &self->x,       &self->offsets, &self->moved,
                        &self->in_x,    &self->longest, &self->steps};
  for (size_t i = 0; i < FQ_COUNT(vectors); i++)
    *vectors[i] = fq_vector(arena, dim);
  self->logarithmic = FQ_NEW(arena, bool, dim);
  self->y = fq_vector(arena, n_out);
  self->kept_y = fq_vector(arena, n_out);
  self->residual = fq_vector(arena, n_out);
  self->jacobian = fq_matrix(arena, dim, n_out);
  self->inputs = fq_matrix(arena, n_in, n_in);
  self->outputs = fq_matrix(arena, n_in, n_out);
  self->columns = FQ_NEW(arena, fq_column, n_in);
  self->outcomes = FQ_NEW(arena, fq_outcome, n_in);
  FQ_TRY(choose_coordinates(self));
  self->data = problem->is_gaussian ? problem->data : NULL;
  uint64_t marks[] = {fq_problem_fingerprint(problem), self->descent.max_iterations};
  double tuning[] = {self->descent.tolerance, self->descent.step};
  session->fingerprint =
      fq_hash(fq_hash(session->fingerprint, marks, sizeof marks), tuning, sizeof tuning);
  return fq_session_open(session, problem->model, stage, problem->progress, problem->progress_user);
}

fdnnuq_status fq_study_configure(fq_study *self, const char *options, const fq_option_table *table,
                                 void *settings) {
  fq_option_group groups[] = {{&fq_descent_options, &self->descent}, {table, settings}};
  return fq_session_configure(&self->session, options, table ? 2 : 1, groups);
}

fdnnuq_status fq_study_resume(fq_study *self, const fdnnuq_calibration *calibration,
                              const char *stage) {
  self->session.fingerprint = fq_hash(self->session.fingerprint, calibration->x,
                                      calibration->problem->prior->dim * sizeof(double));
  return fq_study_open(self, calibration->problem, stage);
}

static void whiten(const fq_study *self, bool transposed, size_t count, double *changes) {
  fq_misfit_whiten(self->problem, self->data ? self->weights_x : self->x,
                   self->data ? self->weights_y : self->y, transposed, count, changes);
}

static fdnnuq_status judge(fq_study *self, double *value) {
  if (!self->data)
    return fq_misfit(self->problem, self->x, self->y, value);
  fq_subtract(self->n_out, self->y, self->data, self->residual);
  whiten(self, false, 1, self->residual);
  *value = fmin(fq_dot(self->n_out, self->residual, self->residual) / 2, INFINITY);
  return FDNNUQ_OK;
}

fdnnuq_status fq_study_values(fq_study *self, size_t count, const double *u, double *values) {
  for (size_t k = 0; k < count; k++) {
    fq_study_to_x(self, u + k * self->dim, self->x);
    fq_prior_inputs(self->problem->prior, 1, self->x, self->inputs + k * self->n_in);
  }
  FQ_TRY(fq_door_solve(self->session.door, count, self->inputs, self->outputs, self->outcomes));
  for (size_t k = 0; k < count; k++) {
    fq_study_to_x(self, u + k * self->dim, self->x);
    fq_copy(self->n_out, self->outputs + k * self->n_out, self->y);
    values[k] = INFINITY;
    if (self->outcomes[k] == FQ_SOLVED)
      FQ_TRY(judge(self, &values[k]));
  }
  return FDNNUQ_OK;
}

double fq_study_misfit(const fq_study *self, double value) {
  return value + (self->problem->is_gaussian ? self->problem->misfit_constant : 0);
}

double fq_study_size(const fq_study *self, size_t i, double u) {
  double spread = self->spread[i];
  double size = self->logarithmic[i] ? 1 : fmax(fabs(u), self->natural[i]);
  return fmin(fmax(fmin(size, spread), 1e-3 * fabs(u)), self->upper[i] - self->lower[i]);
}

double fq_study_reach(const fq_study *self, size_t i, double u) {
  double reach = self->logarithmic[i] ? 1 : fmax(fabs(u), self->spread[i]);
  return fmin(reach, fmax(self->upper[i] - u, u - self->lower[i]));
}

/* The inputs of the point in `moved`, with input j, which is parameter i, at u. */
static void place(const fq_study *self, size_t i, double u, size_t j, double *inputs) {
  fq_prior_inputs(self->problem->prior, 1, self->moved, inputs);
  inputs[j] = fq_study_x(self, i, clamp(u, self->lower[i], self->upper[i]));
}

fdnnuq_status fq_study_probe(fq_study *self, const double *u, const double *offsets, double *rows) {
  const fdnnuq_prior *prior = self->problem->prior;
  size_t count = 0;
  fq_study_to_x(self, u, self->moved);
  for (size_t j = 0; j < self->n_in; j++) {
    size_t i = prior->model_index[j];
    if (offsets[i] != 0)
      place(self, i, u[i] + offsets[i], j, self->inputs + count++ * self->n_in);
  }
  if (count)
    FQ_TRY(fq_door_solve(self->session.door, count, self->inputs, self->outputs, self->outcomes));
  for (size_t j = 0, k = 0; j < self->n_in; j++) {
    size_t i = prior->model_index[j];
    if (offsets[i] != 0)
      fq_copy(self->n_out, self->outputs + k++ * self->n_out, rows + i * self->n_out);
  }
  return FDNNUQ_OK;
}

/* A step that would leave the box goes the other way, if there is more room there. */
static double offset_within(const fq_study *self, size_t i, double u, double step) {
  double ahead = clamp(u + step, self->lower[i], self->upper[i]) - u;
  double behind = clamp(u - step, self->lower[i], self->upper[i]) - u;
  bool fits = u + step >= self->lower[i] && u + step <= self->upper[i];
  return fits || fabs(ahead) >= fabs(behind) ? ahead : behind;
}

static fdnnuq_status solve_columns(void *study, size_t *count, fq_column *const *columns, double *y,
                                   double *runs) {
  fq_study *self = study;
  const fdnnuq_prior *prior = self->problem->prior;
  const double *u = columns[0]->point;
  fq_study_to_x(self, u, self->moved);
  for (size_t k = 0; k < *count; k++) {
    size_t i = prior->model_index[columns[k]->input];
    runs[k] = offset_within(self, i, u[i], columns[k]->step);
    place(self, i, u[i] + runs[k], columns[k]->input, self->inputs + k * self->n_in);
  }
  return fq_door_solve(self->session.door, *count, self->inputs, y, self->outcomes);
}

static fdnnuq_status take_slopes(fq_study *self, const double *u) {
  const size_t *index = self->problem->prior->model_index;
  size_t count = 0;
  for (size_t j = 0; j < self->n_in; j++) {
    size_t i = index[j];
    double h = self->wide ? self->steps[i] : self->step * fq_study_size(self, i, u[i]);
    self->offsets[i] = offset_within(self, i, u[i], h);
    if (self->offsets[i] != 0)
      self->columns[count++] = (fq_column){.point = (void *)u,
                                           .input = j,
                                           .step = h,
                                           .widest = self->wide ? fq_study_reach(self, i, u[i]) : h,
                                           .y = self->y,
                                           .slope = self->jacobian + i * self->n_out};
  }
  fq_fill(self->dim * self->n_out, 0, self->jacobian);
  fq_differences plan = {self->n_out, self->wide ? WIDE_ROUNDS : ROUNDS, solve_columns, self};
  FQ_TRY(fq_differences_take(&plan, count, self->columns));
  self->flat = 0;
  self->sparse = false;
  for (const fq_column *column = self->columns; column < self->columns + count; column++) {
    self->flat += !column->has_effect;
    size_t zeros = 0;
    for (size_t k = 0; k < self->n_out; k++)
      zeros += column->slope[k] == 0;
    self->sparse |= 2 * zeros >= self->n_out;
    if (self->wide && column->widened > 0)
      self->steps[index[column->input]] = column->widened;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_study_differentiate(fq_study *self, const double *u, double *gradient) {
  size_t n_out = self->n_out;
  FQ_TRY(take_slopes(self, u));
  if (gradient)
    fq_gemv('N', self->dim, n_out, 1, self->jacobian, self->residual, 0, gradient);
  whiten(self, false, self->dim, self->jacobian);
  fq_copy(n_out, self->y, self->outputs);
  whiten(self, false, 1, self->outputs);
  double signal = fq_dot(n_out, self->outputs, self->outputs);
  for (size_t j = 0; j < self->n_in; j++) {
    size_t i = self->problem->prior->model_index[j];
    double square = fq_dot(n_out, self->jacobian + i * n_out, self->jacobian + i * n_out);
    self->natural[i] = square > 0 && signal > 0 ? sqrt(signal / square) : self->spread[i];
    double shown = fmin(fq_visible_step(square), WELL_SHOWN * fq_study_reach(self, i, u[i]));
    self->steps[i] = self->wide && square == 0 ? self->steps[i] : shown;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status value_at(void *study, const double *u, double *value) {
  return fq_study_values(study, 1, u, value);
}

/* Adds the terms of the parameters that the likelihood reads for itself. */
static void add_direct(fq_study *self, double *gradient, double *curvature) {
  const fdnnuq_problem *problem = self->problem;
  fq_misfit_direct_information(problem, self->x, self->y, self->moved);
  for (size_t k = 0; k < problem->n_direct; k++) {
    size_t i = problem->direct[k];
    double stretch = self->logarithmic[i] ? self->x[i] : 1;
    gradient[i] += stretch * self->in_x[i];
    curvature[i * self->dim + i] += stretch * stretch * self->moved[k];
  }
}

/* Gauss-Newton, which for other likelihoods is Fisher scoring. */
static fdnnuq_status expand(void *study, const double *u, double *gradient, double *curvature) {
  fq_study *self = study;
  size_t dim = self->dim;
  double misfit;
  fq_copy(self->n_out, self->y, self->kept_y);
  if (self->data)
    whiten(self, true, 1, self->residual);
  else
    FQ_TRY(
        fq_misfit_gradient(self->problem, self->x, self->y, &misfit, self->in_x, self->residual));
  FQ_TRY(fq_study_differentiate(self, u, gradient));
  fq_gemm("NT", dim, dim, self->n_out, 1, self->jacobian, self->jacobian, 0, curvature);
  if (!self->data)
    add_direct(self, gradient, curvature);
  return FDNNUQ_OK;
}

/* Whether the latest Jacobian, which was taken at u, foretells a move by a third of all its steps.
 * Zeros in it may be true, or may be where no printed digit happened to change. */
static fdnnuq_status check_slopes(fq_study *self, const double *u) {
  FQ_SCRATCH(scratch);
  double *move = fq_vector(&scratch, self->dim);
  double *change = fq_vector(&scratch, self->n_out);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t i = 0; i < self->dim; i++) {
    move[i] = self->offsets[i] / 3;
    self->moved[i] = fq_study_x(self, i, u[i] + move[i]);
  }
  fq_prior_inputs(self->problem->prior, 1, self->moved, self->inputs);
  FQ_TRY(fq_door_solve(self->session.door, 1, self->inputs, change, self->outcomes));
  fq_subtract(self->n_out, change, self->kept_y, change);
  fq_study_to_x(self, u, self->x);
  fq_copy(self->n_out, self->kept_y, self->y);
  whiten(self, false, 1, change);
  double size = fq_dot(self->n_out, change, change);
  fq_gemv('T', self->dim, self->n_out, -1, self->jacobian, move, 1, change);
  self->rough |= fq_dot(self->n_out, change, change) > MISPREDICTED * MISPREDICTED * size;
  return FDNNUQ_OK;
}

/* One descent at the present differences. *converged says whether it, or one before it, did so on
 * slopes that can be believed, and *done whether longer differences could add anything. */
static fdnnuq_status descend_once(fq_study *self, fq_bounded *plan, double *u, fq_bounded_end *end,
                                  bool *converged, bool *done) {
  size_t flat_before = self->flat;
  plan->negligible = self->wide && self->rough ? FQ_ROUGH_MISFIT : 0;
  FQ_TRY(fq_bounded_minimise(plan, u, &self->best, end));
  if (*end == FQ_BOUNDED_UNFINISHED)
    fq_copy(self->n_out, self->y, self->kept_y);
  *done = *end == FQ_BOUNDED_UNFINISHED || *end == FQ_BOUNDED_UNDEFINED;
  if (*done)
    return FDNNUQ_OK;
  if (self->flat < flat_before) {
    self->rough = true;
    *converged = false;
  }
  if (self->sparse && !self->flat && !self->rough)
    FQ_TRY(check_slopes(self, u));
  bool sound = *end == FQ_BOUNDED_CONVERGED && (!self->rough || !self->sparse || self->wide);
  *converged |= sound;
  *done = self->wide || (sound && !self->flat);
  *end = *converged ? FQ_BOUNDED_CONVERGED : FQ_BOUNDED_STALLED;
  return FDNNUQ_OK;
}

/* A solver that rounds its outputs or iterates loosely gives slopes that are noise, or zero. A
 * descent that stalls on those, or ends on these, goes on with longer differences. */
fdnnuq_status fq_study_descend(fq_study *self, double *u, fq_bounded_end *end) {
  fq_bounded plan = {.dim = self->dim,
                     .lower = self->lower,
                     .upper = self->upper,
                     .centre = self->centre,
                     .spread = self->spread,
                     .longest = self->longest,
                     .value = value_at,
                     .expand = expand,
                     .context = self,
                     .tolerance = self->descent.tolerance,
                     .unit = self->data ? 0 : self->n_out / 2.0,
                     .max_iterations = self->descent.max_iterations};
  self->best = INFINITY;
  self->step = self->descent.step;
  self->wide = false;
  self->flat = 0;
  for (bool converged = false, done = false; !done;) {
    FQ_TRY(descend_once(self, &plan, u, end, &converged, &done));
    self->step *= LENGTHENING;
    self->wide = self->step >= WIDE_STEP;
  }
  return FDNNUQ_OK;
}
