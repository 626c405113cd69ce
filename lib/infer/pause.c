/* Replaying from the start at every call would make a loop of ask and tell quadratic. So the run
 * stays on a fibre between calls, and goes on if the next call is the same. It works on a shallow
 * copy of the problem, so that releasing the problem ends it, and it sends the user's callbacks to
 * the caller's thread. */
#include "infer/pause.h"

#include "bayes/likelihood.h"
#include "numerics/linalg.h"
#include "workers/ask_tell.h"
#include "workers/fibre.h"
#include <fdnnuq/infer.h>
#include <math.h>
#include <stdlib.h>

/* Belongs to the problem, and its model points to it. */
typedef struct {
  fdnnuq_problem *problem;
  fdnnuq_model *model;
  fq_fibre *fibre; /* NULL if no run is paused; the rest describes that run */
  fdnnuq_problem copy;
  uint64_t fingerprint;
  size_t entries;
  const char *options;
  fdnnuq_posterior *posterior;
  double *last_x, *last_y, last_misfit; /* of a callback likelihood; last_x is NULL at first */
  bool running;
} paused_run;

static bool calls_the_user(const fdnnuq_model *model) {
  return model && strcmp(model->kind->name, "callback") == 0;
}

bool fq_can_pause(const fdnnuq_problem *problem) {
  return fq_is_ask_tell(problem->model) && !fq_fibre_here() && !problem->kernel.size &&
         !calls_the_user(problem->surrogate) && !calls_the_user(problem->coarse);
}

typedef struct {
  const fdnnuq_problem *problem;
  const char *stage, *note;
  double fraction;
  uint64_t solves;
} report;

static fdnnuq_status report_on_host(void *user) {
  const report *r = user;
  const fdnnuq_problem *problem = r->problem;
  bool cancel = problem->progress && problem->progress(problem->progress_user, r->stage,
                                                       r->fraction, r->solves, r->note);
  return cancel ? FDNNUQ_ERROR_STOPPED : FDNNUQ_OK;
}

static int32_t send_report(void *user, const char *stage, double fraction, uint64_t solves,
                           const char *note) {
  paused_run *run = user;
  return fq_fibre_send(run->fibre, report_on_host,
                       &(report){run->problem, stage, note, fraction, solves}) != FDNNUQ_OK;
}

typedef struct {
  const fdnnuq_problem *problem;
  const double *x, *y;
  double *misfit, *in_x, *in_y;
} query;

static fdnnuq_status misfit_on_host(void *user) {
  const query *q = user;
  return q->in_x ? fq_misfit_gradient(q->problem, q->x, q->y, q->misfit, q->in_x, q->in_y)
                 : fq_misfit(q->problem, q->x, q->y, q->misfit);
}

static void remember(paused_run *run, const double *x, const double *y, double misfit) {
  size_t dim = run->copy.prior->dim;
  if (!run->last_x)
    run->last_x = fq_vector(&run->copy.handle.arena, dim + run->model->n_out);
  if (!run->last_x)
    return;
  run->last_y = run->last_x + dim;
  fq_copy(dim, x, run->last_x);
  fq_copy(run->model->n_out, y, run->last_y);
  run->last_misfit = misfit;
}

static int32_t send_gradient(void *user, const double *x, const double *y, double *logp,
                             double *in_x, double *in_y) {
  paused_run *run = user;
  double misfit;
  query asked = {run->problem, x, y, &misfit, in_x, in_y};
  if (fq_fibre_send(run->fibre, misfit_on_host, &asked) != FDNNUQ_OK) {
    fdnnuq_callback_explain(fdnnuq_last_error());
    return -1;
  }
  *logp = -misfit;
  if (in_x) {
    fq_scale(run->copy.prior->dim, -1, in_x);
    fq_scale(run->model->n_out, -1, in_y);
  } else if (misfit < INFINITY) {
    remember(run, x, y, misfit);
  }
  return 0;
}

static int32_t send_likelihood(void *user, const double *x, const double *y, double *logp) {
  return send_gradient(user, x, y, logp, NULL, NULL);
}

static fdnnuq_status forward_likelihood(paused_run *run) {
  FQ_OWNED fdnnuq_likelihood *forwarder = NULL;
  FQ_TRY(fdnnuq_likelihood_create(&forwarder, send_likelihood, run, NULL));
  if (run->problem->has_gradient)
    FQ_TRY(fdnnuq_likelihood_set_gradient(forwarder, send_gradient));
  forwarder->observed->fingerprint = run->problem->likelihood->observed->fingerprint;
  return fq_likelihood_bind(&run->copy, forwarder);
}

static void end_run(paused_run *run) {
  fq_fibre_free(run->fibre);
  fdnnuq_release(run->posterior);
  fdnnuq_release(run->copy.prior);
  fdnnuq_release(run->copy.likelihood);
  fdnnuq_release(run->copy.surrogate);
  fdnnuq_release(run->copy.coarse);
  fq_arena_free(&run->copy.handle.arena);
  *run = (paused_run){run->problem, run->model};
}

static void free_run(void *user) {
  paused_run *run = user;
  end_run(run);
  fq_pause_slot *slot = fq_ask_tell_slot(run->model);
  if (slot->run == run)
    slot->run = NULL;
  fdnnuq_release(run->model);
  free(run);
}

static fdnnuq_status infer_on_fibre(void *user) {
  paused_run *run = user;
  return fdnnuq_infer(&run->posterior, &run->copy, run->options);
}

static fdnnuq_status begin_run(paused_run *run, const char *options) {
  const fdnnuq_problem *problem = run->problem;
  run->copy = *problem;
  run->copy.handle = (fq_handle){.type = &fq_problem_class, .references = 1};
  run->copy.progress = problem->progress ? send_report : NULL;
  run->copy.progress_user = run;
  fdnnuq_retain(problem->prior);
  fdnnuq_retain(problem->surrogate);
  fdnnuq_retain(problem->coarse);
  run->copy.likelihood = problem->is_callback ? NULL : fdnnuq_retain(problem->likelihood);
  if (problem->is_callback)
    FQ_TRY(forward_likelihood(run));
  run->fingerprint = fq_problem_fingerprint(problem);
  run->options = fq_clone_text(&run->copy.handle.arena, options);
  FQ_TRY(fq_arena_status(&run->copy.handle.arena));
  return fq_fibre_create(&run->fibre, infer_on_fibre, run);
}

/* The data behind a callback likelihood cannot be seen, so its latest value is computed again. */
static bool is_same_call(const paused_run *run, const char *options) {
  const fdnnuq_problem *now = run->problem;
  const fdnnuq_problem *then = &run->copy;
  double misfit;
  return fq_fibre_is_paused(run->fibre) && strcmp(options, run->options) == 0 &&
         run->entries == fq_ask_tell_slot(run->model)->entries && now->starts == then->starts &&
         now->run_inputs == then->run_inputs && now->surrogate == then->surrogate &&
         now->coarse == then->coarse && !now->progress == !then->progress &&
         fq_problem_fingerprint(now) == run->fingerprint &&
         (!run->last_x || (fq_misfit(now, run->last_x, run->last_y, &misfit) == FDNNUQ_OK &&
                           misfit == run->last_misfit));
}

/* A model keeps one paused run, the latest. */
static fdnnuq_status find_run(fdnnuq_problem *problem, paused_run **out) {
  fq_pause_slot *slot = fq_ask_tell_slot(problem->model);
  paused_run *run = *out = slot->run;
  FQ_REQUIRE(!run || !run->running, "another run is using this ask-and-tell model");
  if (run && run->problem == problem)
    return FDNNUQ_OK;
  if (run)
    end_run(run);
  run = calloc(1, sizeof *run);
  if (!run || fdnnuq_on_release(problem, free_run, run) != FDNNUQ_OK) {
    free(run);
    return FQ_FAIL(FDNNUQ_ERROR_MEMORY, "out of memory");
  }
  *run = (paused_run){problem, fdnnuq_retain(problem->model)};
  slot->run = *out = run;
  return FDNNUQ_OK;
}

fdnnuq_status fq_infer_pausing(fdnnuq_posterior **out, fdnnuq_problem *problem,
                               const char *options) {
  paused_run *run;
  FQ_TRY(find_run(problem, &run));
  options = options ? options : "";
  fdnnuq_status status = FDNNUQ_OK;
  if (!is_same_call(run, options)) {
    end_run(run);
    status = begin_run(run, options);
  }
  run->running = true;
  if (status == FDNNUQ_OK)
    status = fq_fibre_run(run->fibre);
  run->running = false;
  run->entries = fq_ask_tell_slot(run->model)->entries;
  if (!fq_fibre_is_paused(run->fibre)) {
    *out = fdnnuq_retain(run->posterior);
    end_run(run);
  }
  return status;
}
