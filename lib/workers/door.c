#include "workers/door.h"

#include "base/text.h"
#include "numerics/linalg.h"
#include <math.h>
#include <stdlib.h>

static const fq_option rows[] = {
    FQ_OPTION(fq_door_settings, workers, FQ_INTEGER, "1", "[1, 4096]",
              "How many solves may run at once."),
    FQ_OPTION(fq_door_settings, max_solves, FQ_INTEGER, "1000000", "[1, inf)",
              "The most solver runs, counting adjoints, retries and solves made ahead."),
};
FQ_OPTION_TABLE(fq_door_options, "fdnnuq_infer fdnnuq_surrogate_train fdnnuq_sobol", rows);

struct fq_door {
  fdnnuq_model *model;
  fq_door_settings settings;
  fq_progress *progress;
  fq_door_counts counts;
  char first_failure[FQ_MESSAGE_BYTES];
};

fdnnuq_status fq_door_open(fq_door **out, fdnnuq_model *model, const fq_door_settings *settings,
                           uint64_t fingerprint, fq_progress *progress) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(model, &fq_model_class);
  fq_door *door = calloc(1, sizeof *door);
  if (!door)
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  door->model = fdnnuq_retain(model);
  door->settings = *settings;
  door->progress = progress;
  *out = door;
  return FDNNUQ_OK;
}

void fq_door_close(fq_door *door) {
  if (door)
    fdnnuq_release(door->model);
  free(door);
}

static fdnnuq_status afford(const fq_door *door, size_t count) {
  if (count > fq_door_remaining(door))
    return FQ_FAIL(FDNNUQ_ERROR_BUDGET, "max_solves=%zu is used up", door->settings.max_solves);
  return FDNNUQ_OK;
}

static fdnnuq_status settle(fq_door *door, fdnnuq_status status, size_t *tally,
                            fq_outcome *outcome) {
  ++*tally;
  if (status == FDNNUQ_OK) {
    *outcome = FQ_SOLVED;
  } else if (status == FDNNUQ_NO_SOLUTION) {
    *outcome = FQ_FAILED;
    if (door->counts.failed++ == 0)
      fq_format(door->first_failure, sizeof door->first_failure, "%s", fdnnuq_last_error());
  } else if (status == FDNNUQ_ERROR_INTERRUPTED) {
    *outcome = FQ_INTERRUPTED;
    door->counts.interrupted++;
  } else {
    return status;
  }
  return FDNNUQ_OK;
}

static fdnnuq_status report(fq_door *door) {
  if (door->progress)
    door->progress->solves = door->counts.solves;
  return fq_progress_poll(door->progress);
}

fdnnuq_status fq_door_solve(fq_door *door, size_t count, const double *x, double *y,
                            fq_outcome *outcomes) {
  FQ_TRY(afford(door, count));
  fdnnuq_model *model = door->model;
  size_t step = model->kind->forward ? 1 : count;
  for (size_t first = 0; first < count; first += step) {
    fdnnuq_status status =
        fdnnuq_model_eval_batch(model, step, x + first * model->n_in, y + first * model->n_out);
    for (size_t i = first; i < first + step; i++) {
      bool solved = status == FDNNUQ_NO_SOLUTION && !isnan(y[i * model->n_out]);
      FQ_TRY(settle(door, solved ? FDNNUQ_OK : status, &door->counts.solves, &outcomes[i]));
    }
    FQ_TRY(report(door));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_door_adjoint(fq_door *door, size_t count, const double *x, const double *v,
                              double *jt_v, fq_outcome *outcomes) {
  FQ_TRY(afford(door, count));
  fdnnuq_model *model = door->model;
  for (size_t i = 0; i < count; i++) {
    fdnnuq_status status = fdnnuq_model_adjoint(model, x + i * model->n_in, v + i * model->n_out,
                                                jt_v + i * model->n_in);
    FQ_TRY(settle(door, status, &door->counts.adjoints, &outcomes[i]));
    FQ_TRY(report(door));
  }
  return FDNNUQ_OK;
}

fdnnuq_status fq_door_solve_with_adjoint(fq_door *door, size_t count, const double *x, double *y,
                                         fq_cotangent_fn cotangent, void *context, double *jt_v,
                                         fq_outcome *outcomes) {
  FQ_TRY(afford(door, 2 * count));
  size_t n_in = door->model->n_in;
  size_t n_out = door->model->n_out;
  FQ_SCRATCH(scratch);
  double *v = fq_vector(&scratch, n_out);
  FQ_TRY(fq_arena_status(&scratch));
  fq_fill(count * n_in, NAN, jt_v);
  for (size_t i = 0; i < count; i++) {
    FQ_TRY(fq_door_solve(door, 1, x + i * n_in, y + i * n_out, &outcomes[i]));
    if (outcomes[i] != FQ_SOLVED)
      continue;
    FQ_TRY(cotangent(context, i, y + i * n_out, v));
    FQ_TRY(fq_door_adjoint(door, 1, x + i * n_in, v, jt_v + i * n_in, &outcomes[i]));
  }
  return FDNNUQ_OK;
}

size_t fq_door_spare(const fq_door *door, size_t count, const double *x) {
  return 0;
}

fdnnuq_status fq_door_hint(fq_door *door, size_t count, const double *x) {
  return FDNNUQ_OK;
}

size_t fq_door_remaining(const fq_door *door) {
  return door->settings.max_solves - door->counts.solves - door->counts.adjoints;
}

fq_door_counts fq_door_count(const fq_door *door) {
  return door->counts;
}

const char *fq_door_first_failure(const fq_door *door) {
  return door->first_failure;
}

size_t fq_door_stored_count(const fq_door *door) {
  return 0;
}

fdnnuq_status fq_door_stored(fq_door *door, size_t index, double *x, double *y) {
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT, "there is no stored solve %zu", index);
}
