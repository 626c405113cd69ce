#include "analysis/pinn/marquardt.h"

#include "numerics/linalg.h"
#include <math.h>

enum { MOST_CORRECTIONS = 3, MOST_REJECTIONS = 12 };

typedef struct search {
  fq_marquardt *plan;
  fq_loss *loss;
  size_t n;
  double value;
  bool undamped; /* the latest step was as good as a Gauss-Newton one */
  double *gram, *factor, *x, *gradient, *step, *best_step, *work;
} search;

/* An undefined rate makes the value infinite. */
static fdnnuq_status try_step(const search *s, double *value) {
  fq_copy(s->n, s->x, s->work);
  fq_axpy(s->n, 1, s->step, s->work);
  fq_loss_set(s->loss, s->work);
  fdnnuq_status status = fq_loss_evaluate(s->loss, false, value);
  if (status != FDNNUQ_OK || isnan(*value))
    *value = INFINITY;
  return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
}

static bool factorise(const search *s) {
  fq_copy(s->n * s->n, s->gram, s->factor);
  for (size_t i = 0; i < s->n; i++)
    s->factor[i * s->n + i] += s->plan->damping;
  return fq_cholesky(s->n, s->factor) == FDNNUQ_OK;
}

/* Finds the best step at this damping, and the share of the predicted decrease that it achieves.
 * The equations' weight makes a narrow, curved valley, which a straight step leaves. So the step is
 * corrected by the same factors, with -(J'J + damping)^-1 (J' r(x + step) + damping step). */
static fdnnuq_status propose(const search *s, double *best, double *ratio) {
  double damping = s->plan->damping;
  fq_copy(s->n, s->gradient, s->step);
  fq_cholesky_solve(s->n, s->factor, 1, s->step);
  fq_scale(s->n, -1, s->step);
  double predicted = damping * fq_dot(s->n, s->step, s->step) - fq_dot(s->n, s->step, s->gradient);
  for (size_t round = 0; round <= MOST_CORRECTIONS; round++) {
    double value = 0;
    FQ_TRY(try_step(s, &value));
    if (!(value < *best))
      break;
    *best = value;
    *ratio = (s->value - value) / predicted;
    fq_copy(s->n, s->step, s->best_step);
    if (*ratio > 0.9)
      break;
    fq_squares_pull(&s->loss->squares, s->work);
    fq_axpy(s->n, damping, s->step, s->work);
    fq_cholesky_solve(s->n, s->factor, 1, s->work);
    fq_axpy(s->n, -1, s->work, s->step);
  }
  return FDNNUQ_OK;
}

/* Moves x and lowers the value, unless no step does. */
static fdnnuq_status advance(search *s) {
  fq_squares_pull(&s->loss->squares, s->gradient);
  fq_squares_gram(&s->loss->squares, s->gram);
  double largest = 0;
  for (size_t i = 0; i < s->n; i++)
    largest = fmax(largest, s->gram[i * s->n + i]);
  s->plan->damping = fmax(s->plan->damping, 1e-14 * largest);
  for (size_t rejections = 0; rejections < MOST_REJECTIONS; rejections++) {
    double value = INFINITY;
    double ratio = 0;
    if (factorise(s))
      FQ_TRY(propose(s, &value, &ratio));
    if (value < s->value) {
      double restraint = s->plan->damping * fq_dot(s->n, s->best_step, s->best_step);
      s->undamped = ratio > 0.75 && restraint < 0.3 * (s->value - value);
      s->plan->damping *= ratio > 0.75 ? 0.15 : ratio > 0.25 ? 0.7 : 2;
      s->value = value;
      fq_axpy(s->n, 1, s->best_step, s->x);
      break;
    }
    s->plan->damping *= 6;
  }
  fq_loss_set(s->loss, s->x);
  return FDNNUQ_OK;
}

fdnnuq_status fq_marquardt_descend(fq_marquardt *plan, fq_loss *loss, const fq_pinn_job *job) {
  FQ_SCRATCH(scratch);
  size_t n = fq_loss_choose(loss, plan->all);
  search s = {.plan = plan,
              .loss = loss,
              .n = n,
              .gram = fq_matrix(&scratch, n, n),
              .factor = fq_matrix(&scratch, n, n),
              .x = fq_vector(&scratch, n),
              .gradient = fq_vector(&scratch, n),
              .step = fq_vector(&scratch, n),
              .best_step = fq_vector(&scratch, n),
              .work = fq_vector(&scratch, n)};
  FQ_TRY(fq_arena_status(&scratch));
  fq_loss_get(loss, s.x);
  for (size_t done = 0, slow = 0; done < plan->most && slow < 2; done++) {
    FQ_TRY(job->poll(job->context));
    FQ_TRY(fq_loss_evaluate(loss, true, &s.value));
    double before = s.value;
    double damping = plan->damping;
    if (before <= plan->floor)
      break;
    FQ_TRY(advance(&s));
    plan->iterations++;
    if (s.value == before) {
      plan->damping = damping;
      break;
    }
    slow = before - s.value < plan->gain * before ? slow + 1 + s.undamped : 0;
  }
  return FDNNUQ_OK;
}
