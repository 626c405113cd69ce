#include "analysis/pinn/guesses.h"

#include "analysis/pinn/magnitudes.h"
#include "numerics/linalg.h"
#include <math.h>

/* A pull is exact for a rate that is linear in the parameter, and gains a factor of 4 at least. */
enum { MOST_PULLS = 6 };

/* A fit that passes may yet be a local minimum, if it misses the data by this much of their noise
 * or their spread, and its residuals have a pattern. */
#define LOOSE_STANDARDISED 1.5
#define LOOSE_MISFIT 0.1
#define PATTERNED 0.5

typedef struct {
  double guesses[FQ_PINN_MOST_CURVES];
  fq_pinn_score score;
  bool unsettled;
} candidate;

bool fq_pinn_doubts_guesses(const fq_pinn_score *score) {
  bool loose = score->standardised > 0 ? score->standardised > LOOSE_STANDARDISED
                                       : score->misfit > LOOSE_MISFIT;
  return (loose && score->correlation > PATTERNED) || fq_pinn_is_unreliable(score) ||
         score->pull.held || score->pull.faint;
}

static void set_guesses(fdnnuq_pinn *pinn, const double *guesses) {
  for (size_t p = 0; p < pinn->n_parameters; p++)
    pinn->parameters[p].guess = guesses[p];
}

/* A member that cannot be trained has an infinite loss. */
static fdnnuq_status try_guesses(const fq_pinn_job *job, const double *guesses, candidate *made) {
  fdnnuq_pinn pinn = *job->pinn;
  fq_pinn_settings settings = *job->settings;
  settings.resample = false;
  settings.iterations = 0;
  set_guesses(&pinn, guesses);
  fq_copy(pinn.n_parameters, guesses, made->guesses);
  made->unsettled = false;
  FQ_SCRATCH(scratch);
  fq_curve *curves;
  fq_pinn_job first = {&pinn, &settings, 0, 0, job->poll, job->context};
  fdnnuq_status status = fq_pinn_train(&first, &scratch, &curves, &made->score);
  if (status == FDNNUQ_NO_SOLUTION)
    made->score = (fq_pinn_score){.loss = INFINITY, .imbalance = INFINITY};
  return status == FDNNUQ_NO_SOLUTION ? FDNNUQ_OK : status;
}

/* Moves the guesses to where the data pull them, for as long as that helps. */
static fdnnuq_status follow_pull(const fq_pinn_job *job, candidate *best) {
  for (size_t pulls = 0; best->score.pull.held && pulls < MOST_PULLS; pulls++) {
    candidate next;
    FQ_TRY(try_guesses(job, best->score.pull.wanted, &next));
    if (!fq_pinn_is_better(&next.score, &best->score, 0))
      return FDNNUQ_OK;
    *best = next;
  }
  best->unsettled = best->score.pull.held;
  return FDNNUQ_OK;
}

static bool are_same(size_t count, const double *a, const double *b) {
  return memcmp(a, b, count * sizeof *a) == 0;
}

/* Guesses that owe nothing to the user's must do better than chance would let them. */
static fdnnuq_status try_magnitudes(const fq_pinn_job *job, const double *given, candidate *best) {
  size_t m = job->pinn->n_parameters;
  double found[2][FQ_PINN_MOST_CURVES];
  FQ_TRY(fq_pinn_magnitudes(job, found[0], found[1]));
  for (size_t k = 0; k < FQ_COUNT(found) && fq_pinn_doubts_guesses(&best->score); k++) {
    if (are_same(m, found[k], given))
      continue;
    candidate next;
    FQ_TRY(try_guesses(job, found[k], &next));
    FQ_TRY(follow_pull(job, &next));
    if (fq_pinn_is_better(&next.score, &best->score, best->score.pull.chance))
      *best = next;
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_pinn_improve_guesses(const fq_pinn_job *job, fdnnuq_pinn *improved,
                                      fq_guesses_outcome *outcome) {
  size_t m = job->pinn->n_parameters;
  double given[FQ_PINN_MOST_CURVES] = {0};
  for (size_t p = 0; p < m; p++)
    given[p] = job->pinn->parameters[p].guess;
  candidate best;
  FQ_TRY(try_guesses(job, given, &best));
  FQ_TRY(follow_pull(job, &best));
  if (fq_pinn_doubts_guesses(&best.score))
    FQ_TRY(try_magnitudes(job, given, &best));
  set_guesses(improved, best.guesses);
  *outcome = are_same(m, best.guesses, given) ? FQ_GUESSES_KEPT
             : best.unsettled                 ? FQ_GUESSES_UNSETTLED
                                              : FQ_GUESSES_IMPROVED;
  return FDNNUQ_OK;
}
