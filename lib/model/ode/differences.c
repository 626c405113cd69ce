/* The gradient of v . y from differences of whole solves. It serves where the rate jumps at a time
 * that may move with the inputs, since no derivative of the rate shows that motion. */
#include "model/ode/ode.h"

#include "numerics/linalg.h"

/* The solves are this much more accurate than the model's own, as far as rounding allows. */
#define TIGHTER 1e-3
#define TIGHTEST 1e-13
/* A step that moves v . y by under this many times its error is lengthened by as much. */
#define CLEAR 1e3

typedef struct {
  fq_ode_work *work;
  const double *v;
  double *x, *y;
  double centre, error; /* v . y at the point itself, and how far it may be out */
} probe;

static fdnnuq_status value_at(const probe *self, size_t j, double at, double *value) {
  double held = self->x[j];
  self->x[j] = at;
  fdnnuq_status status = fq_ode_solve(self->work, self->x, self->y, false);
  self->x[j] = held;
  *value = fq_dot(self->work->ode->line.model.n_out, self->v, self->y);
  return status;
}

/* Central, or one-sided at the edge of where there is a solution. */
static fdnnuq_status difference(const probe *self, size_t j, double h, double *slope) {
  double at[] = {self->x[j] - h, self->x[j] + h};
  double values[2];
  for (size_t side = 0; side < 2; side++) {
    fdnnuq_status status = value_at(self, j, at[side], &values[side]);
    if (status == FDNNUQ_NO_SOLUTION && at[1 - side] != self->x[j]) {
      at[side] = self->x[j];
      values[side] = self->centre;
    } else {
      FQ_TRY(status);
    }
  }
  *slope = (values[1] - values[0]) / (at[1] - at[0]);
  return FDNNUQ_OK;
}

/* An input that could be a time is measured against the span, and one that is too near zero to show
 * its effect against ever larger sizes, up to 1. */
static fdnnuq_status slope_of(const probe *self, size_t j, double *slope) {
  const fq_timeline *line = &self->work->ode->line;
  double share = cbrt(self->work->forward.tolerance / 10);
  double size = self->x[j] != 0 ? fabs(self->x[j]) : 1;
  if (self->x[j] >= line->equations.start_time && self->x[j] <= line->end_time)
    size = fmin(size, line->end_time - line->equations.start_time);
  FQ_TRY(difference(self, j, share * size, slope));
  while (size < 1 && fabs(*slope) * share * size < CLEAR * self->error) {
    size = fmin(CLEAR * size, 1);
    FQ_TRY(difference(self, j, share * size, slope));
  }
  return FDNNUQ_OK;
}

static fdnnuq_status differentiate(probe *self, double *jt_v) {
  const fdnnuq_model *model = &self->work->ode->line.model;
  FQ_TRY(value_at(self, 0, self->x[0], &self->centre));
  for (size_t i = 0; i < model->n_out; i++)
    self->error += self->work->forward.tolerance * fabs(self->v[i] * self->y[i]);
  for (size_t j = 0; j < model->n_in; j++)
    FQ_TRY(slope_of(self, j, &jt_v[j]));
  return FDNNUQ_OK;
}

fdnnuq_status fq_ode_differences(fq_ode_work *work, const double *x, const double *v,
                                 double *jt_v) {
  const fdnnuq_model *model = &work->ode->line.model;
  FQ_SCRATCH(scratch);
  probe self = {work, v, fq_clone(&scratch, model->n_in, x), fq_vector(&scratch, model->n_out)};
  FQ_TRY(fq_arena_status(&scratch));
  double tolerance = work->forward.tolerance;
  work->forward.tolerance = fmin(fmax(TIGHTER * tolerance, TIGHTEST), tolerance);
  fdnnuq_status status = differentiate(&self, jt_v);
  work->forward.tolerance = tolerance;
  return status;
}
