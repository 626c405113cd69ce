/* Rounding makes the error of a difference fall as its step grows, and curvature makes it rise. So
 * each column's step is lengthened for as long as that helps. */
#include "analysis/dynamics/slopes.h"

#include "numerics/linalg.h"
#include <math.h>

/* A column whose error is under this share of its length needs no longer step. */
#define ACCURATE 1e-4
/* One whose error is over this share says nothing yet of whether longer steps help. */
#define UNRESOLVED 0.2
/* Curvature multiplies the error by far more than this from one step to the next. */
#define BAD_LUCK 3
/* The furthest probe, in the study's reaches. It only tells the error of the nearer ones. */
#define FURTHEST 3
#define LENGTHENING 3

enum { PROBES = 6 };

/* The slope is the sum of weight (y(u + node h) - y(u)) / h. Its doubt is how far that is from the
 * same rule at a longer step. */
typedef struct {
  double nodes[PROBES], in_slope[PROBES], in_doubt[PROBES];
  double span;
} stencil;

/* At nodes in whole ratios, rounded outputs can lie on a straight line by luck. */
#define ROOT_5 2.23606797749978969641
static const stencil central = {
    {1, -1, ROOT_5, -ROOT_5, 5, -5},
    {5.0 / 8, -5.0 / 8, -1 / (8 * ROOT_5), 1 / (8 * ROOT_5)},
    {5.0 / 8, -5.0 / 8, -6 / (8 * ROOT_5), 6 / (8 * ROOT_5), 1.0 / 40, -1.0 / 40},
    5};
static const stencil one_sided = {{2, 4, 3, 6}, {1, -0.25}, {1, -0.25, -2.0 / 3, 1.0 / 6}, 6};

typedef struct {
  const stencil *rule;       /* NULL once the column is settled */
  double step, lower, upper; /* the solver is not known to fail between the last two */
  double least_error;        /* as a share, among the steps so far */
  double scatter; /* the last step times its doubt, which rounding keeps the same at any step */
  bool lengthened, failed, level; /* the last: one of its furthest probes changed nothing */
} search;

typedef struct {
  fq_study *study;
  const double *u;
  search *searches;        /* [dim] */
  double *slopes, *doubts; /* [dim][n_out], at the latest steps */
} trial;

static fdnnuq_status solver_failed(const fq_study *study) {
  const char *loss = fq_door_first_failure(study->session.door);
  return FQ_FAIL(FDNNUQ_ERROR_SOLVER, "there is no finite misfit at or close to x: %s",
                 loss[0] ? loss : "the likelihood is zero there");
}

static double length(size_t n, const double *v) {
  return sqrt(fq_dot(n, v, v));
}

static fdnnuq_status solve_at(fq_study *study, const double *u) {
  double value;
  FQ_TRY(fq_study_values(study, 1, u, &value));
  return isinf(value) ? solver_failed(study) : FDNNUQ_OK;
}

static fdnnuq_status choose_point(fq_study *study, double step, double *u, search *searches) {
  FQ_TRY(solve_at(study, u));
  study->step = step;
  FQ_TRY(fq_study_differentiate(study, u, NULL));
  bool moved = false;
  for (size_t j = 0; j < study->n_in; j++) {
    size_t i = study->problem->prior->model_index[j];
    double h = step * fq_study_size(study, i, u[i]);
    double given = u[i];
    u[i] = fmin(fmax(u[i], study->lower[i] + central.span * h), study->upper[i] - central.span * h);
    moved |= u[i] != given;
    searches[i] = (search){&central, h, study->lower[i], study->upper[i], INFINITY};
  }
  return moved ? solve_at(study, u) : FDNNUQ_OK;
}

static void take_probe(const trial *self, size_t i, size_t probe) {
  const fq_study *study = self->study;
  size_t n_out = study->n_out;
  search *column = &self->searches[i];
  double *row = study->jacobian + i * n_out;
  if (isnan(row[0])) {
    column->failed = true;
    *(study->offsets[i] > 0 ? &column->upper : &column->lower) = self->u[i];
    return;
  }
  fq_subtract(n_out, row, study->y, row);
  column->level |=
      fabs(column->rule->nodes[probe]) == column->rule->span && length(n_out, row) == 0;
  fq_axpy(n_out, column->rule->in_slope[probe] / column->step, row, self->slopes + i * n_out);
  fq_axpy(n_out, column->rule->in_doubt[probe] / column->step, row, self->doubts + i * n_out);
}

static fdnnuq_status differentiate(const trial *self) {
  fq_study *study = self->study;
  fq_fill(study->dim * study->n_out, 0, self->slopes);
  fq_fill(study->dim * study->n_out, 0, self->doubts);
  for (size_t probe = 0; probe < PROBES; probe++) {
    for (size_t i = 0; i < study->dim; i++) {
      const search *column = &self->searches[i];
      study->offsets[i] =
          column->rule && !column->failed ? column->rule->nodes[probe] * column->step : 0;
    }
    FQ_TRY(fq_study_probe(study, self->u, study->offsets, study->jacobian));
    for (size_t i = 0; i < study->dim; i++)
      if (study->offsets[i] != 0)
        take_probe(self, i, probe);
  }
  fq_misfit_whiten(study->problem, study->x, study->y, false, study->dim, self->slopes);
  fq_misfit_whiten(study->problem, study->x, study->y, false, study->dim, self->doubts);
  return FDNNUQ_OK;
}

/* Chooses a rule for a step of this length, or none if there is no room for it. */
static void aim(search *column, double u, double step, double reach) {
  double above = column->upper - u;
  double below = u - column->lower;
  bool centred = central.span * step <= fmin(above, below);
  column->rule = centred ? &central : &one_sided;
  column->step = centred || above > below ? step : -step;
  if (column->rule->span * step > FURTHEST * reach ||
      column->rule->span * step > fmax(above, below))
    column->rule = NULL;
  column->lengthened = true;
  column->failed = column->level = false;
}

/* Keeps the latest column if it is the best so far, and says whether to try another. A longer step
 * that finds an effect on one side only has found it elsewhere than at u. */
static bool review(const trial *self, size_t i, double *slope, double *doubt, double *grain) {
  size_t n_out = self->study->n_out;
  search *column = &self->searches[i];
  double size = length(n_out, self->slopes + i * n_out);
  double latest = length(n_out, self->doubts + i * n_out);
  /* A doubt from few outputs may be small by luck, which the step before shows. */
  double expected = column->scatter / fabs(column->step);
  double error = fmax(latest, expected) / size;
  bool blank = size == 0 || (column->level && column->lengthened);
  column->scatter = latest * fabs(column->step);
  if (blank || error >= column->least_error)
    return column->least_error > UNRESOLVED || (!blank && error < BAD_LUCK * column->least_error);
  column->least_error = error;
  fq_copy(n_out, self->slopes + i * n_out, slope);
  fq_copy(n_out, self->doubts + i * n_out, doubt);
  *grain = sqrt(fmax(expected * expected - latest * latest, 0));
  return error > ACCURATE;
}

/* A column of zeros is settled unless a wide difference shows something, which takes fewer solves.
 */
static fdnnuq_status widen_blanks(const trial *self) {
  fq_study *study = self->study;
  bool any = false;
  for (size_t i = 0; i < study->dim; i++) {
    const search *column = &self->searches[i];
    bool blank = column->rule && isinf(column->least_error);
    study->steps[i] = blank ? central.span * fabs(column->step) : 0;
    any |= blank;
  }
  if (!any)
    return FDNNUQ_OK;
  study->wide = true;
  FQ_TRY(fq_study_differentiate(study, self->u, NULL));
  for (size_t i = 0; i < study->dim; i++)
    if (isinf(self->searches[i].least_error) &&
        length(study->n_out, study->jacobian + i * study->n_out) == 0)
      self->searches[i].rule = NULL;
  return FDNNUQ_OK;
}

static bool any_open(const trial *self) {
  for (size_t i = 0; i < self->study->dim; i++)
    if (self->searches[i].rule)
      return true;
  return false;
}

fdnnuq_status fq_study_slopes(fq_study *study, double step, double *u, double *slopes,
                              double *doubts, double *grains) {
  size_t n_out = study->n_out;
  FQ_SCRATCH(scratch);
  trial self = {study, u, FQ_NEW(&scratch, search, study->dim),
                fq_matrix(&scratch, study->dim, n_out), fq_matrix(&scratch, study->dim, n_out)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(choose_point(study, step, u, self.searches));
  for (bool first = true; any_open(&self); first = false) {
    FQ_TRY(differentiate(&self));
    for (size_t i = 0; i < study->dim; i++) {
      search *column = &self.searches[i];
      if (column->failed && first)
        return solver_failed(study);
      double next = fabs(column->step) * (column->failed ? 1 : LENGTHENING);
      if (column->rule &&
          (column->failed || review(&self, i, slopes + i * n_out, doubts + i * n_out, grains + i)))
        aim(column, u[i], next, fq_study_reach(study, i, u[i]));
      else
        column->rule = NULL;
    }
    if (first)
      FQ_TRY(widen_blanks(&self));
  }
  return FDNNUQ_OK;
}
