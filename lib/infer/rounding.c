#include "infer/rounding.h"

#include "numerics/linalg.h"
#include <math.h>

/* Rounding to steps of h adds h^2 / 12 to a variance. At half an sd, that makes the sd 1% larger.
 */
static const double LARGEST_STEP = 0.5;

/* Draws at which the step, which changes only by decades, is looked up; and the draws for each
 * input that it takes to tell an input's sd given the others. */
enum { STEP_DRAWS = 32, DRAWS_PER_INPUT = 4 };

/* Each input's sd given the others, since rounding one moves the point across any ridge. With too
 * few draws for that, its own sd. This destroys the inputs, which are [count][n]. */
static fdnnuq_status find_spreads(size_t count, size_t n, double *inputs, double *sd) {
  FQ_SCRATCH(scratch);
  bool enough = count >= DRAWS_PER_INPUT * n;
  double *mean = fq_vector(&scratch, n);
  double *squares = fq_matrix(&scratch, enough ? n : 0, n);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count; k++)
    fq_axpy(n, 1 / (double)count, inputs + k * n, mean);
  for (size_t k = 0; k < count * n; k++) {
    inputs[k] -= mean[k % n];
    sd[k % n] += inputs[k] * inputs[k] / (double)count;
  }
  if (enough)
    fq_add_gram('T', n, count, inputs, squares, n);
  enough = enough && fq_cholesky(n, squares) == FDNNUQ_OK;
  if (enough)
    fq_cholesky_inverse_diagonal(n, squares, sd);
  for (size_t i = 0; i < n; i++)
    sd[i] = sqrt(enough ? 1 / (sd[i] * (double)(count - n)) : sd[i]);
  return FDNNUQ_OK;
}

/* Each input's field, with the root mean square of its step. */
static fdnnuq_status find_steps(const fdnnuq_model *model, size_t count, const double *inputs,
                                fq_rounded *fields) {
  FQ_SCRATCH(scratch);
  fq_rounded *shown = FQ_NEW(&scratch, fq_rounded, model->n_in);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < STEP_DRAWS; k++) {
    /* A surrogate's draw may not fit its field at all, and then says nothing. */
    if (fq_command_rounding(model, inputs + k * count / STEP_DRAWS * model->n_in, shown) !=
        FDNNUQ_OK)
      continue;
    for (size_t i = 0; i < model->n_in; i++) {
      shown[i].step = hypot(fields[i].step, shown[i].step / sqrt(STEP_DRAWS));
      fields[i] = shown[i];
    }
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_check_rounding(const fdnnuq_problem *problem, size_t count, const double *draws,
                                fq_text *fault) {
  const fdnnuq_model *model = problem->model;
  if (!fq_command_rounds(model))
    return FDNNUQ_OK;
  FQ_SCRATCH(scratch);
  size_t n = model->n_in;
  double *inputs = fq_matrix(&scratch, count, n);
  double *sd = fq_vector(&scratch, n);
  fq_rounded *fields = FQ_NEW(&scratch, fq_rounded, n);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t k = 0; k < count * n; k++)
    inputs[k] = draws[k / n * problem->prior->dim + problem->prior->model_index[k % n]];
  FQ_TRY(find_steps(model, count, inputs, fields));
  FQ_TRY(find_spreads(count, n, inputs, sd));
  size_t worst = 0;
  size_t coarse = 0;
  for (size_t i = 0; i < n; i++)
    if (sd[i] > 0 && fields[i].step > LARGEST_STEP * sd[i] &&
        (!coarse++ || fields[i].step / sd[i] > fields[worst].step / sd[worst]))
      worst = i;
  if (coarse)
    fq_append(
        fault,
        "The template field of '%s' in %s has %zu characters, which round it to steps of %.2g, but "
        "the data fix it to within %.2g or less. Widen that field%s.",
        model->input_names[worst], fields[worst].file, fields[worst].width, fields[worst].step,
        sd[worst], coarse > 1 ? ", and others like it" : "");
  return fq_arena_status(fault->arena);
}
