/* A move of the kernel. Each stage takes all walkers, so that the arithmetic runs in vectors. The
 * walkers that wait for the target hold the first slots of the trial arrays. */
#include "mcmc/moves.h"

#include <math.h>

typedef void (*frame_fn)(const fq_gaussian *frame, size_t count, const double *from, double *to);

/* Maps each slot's row in the frame of its walker. */
static void in_frames(const fq_chains *chains, frame_fn f, size_t count, const double *from,
                      double *to) {
  bool shared = chains->plan.rungs == 1 && chains->references->count == 1;
  for (size_t first = 0, end; first < count; first = end) {
    const fq_gaussian *frame = chains->walker[chains->waiting[first]].frame;
    for (end = shared ? count : first + 1;
         end < count && chains->walker[chains->waiting[end]].frame == frame;)
      end++;
    f(frame, end - first, from + first * chains->dim, to + first * chains->dim);
  }
}

static void find_cells(const fq_chains *chains, size_t count, const double *z, size_t *cells) {
  for (size_t slot = 0, alike = fq_alike(chains, count); slot < count; slot += alike)
    fq_mixture_cells(fq_reference_of(chains, chains->waiting[slot]), alike, z + slot * chains->dim,
                     cells + slot);
}

/* Fills in the potentials, and their gradients unless the misfit's is NULL. */
FQ_INLINE void find_potentials(size_t dim, const fq_chains *chains, size_t count, const double *z,
                               const double *misfit, const double *gradient,
                               const struct fq_framed *out) {
  const double *w = out->w;
  double *restrict pulled = out->gradient;
  for (size_t slot = 0, at = 0; slot < count; slot++, at += dim) {
    double power = chains->walker[chains->waiting[slot]].power;
    out->potential[slot] =
        power * misfit[slot] + (fq_dot(dim, z + at, z + at) - fq_dot(dim, w + at, w + at)) / 2;
    for (size_t j = 0; gradient && j < dim; j++)
      pulled[at + j] = power * gradient[at + j] + z[at + j];
  }
  if (!gradient)
    return;
  in_frames(chains, fq_gaussian_stretch, count, pulled, pulled);
  fq_subtract(count * dim, pulled, w, pulled);
}

/* Other moves, and swaps, leave walkers without the gradient that the kernel starts from. */
static fdnnuq_status restore_gradients(fq_chains *chains, bool *any) {
  size_t dim = chains->dim;
  size_t count = 0;
  for (size_t i = 0; i < chains->walkers; i++)
    if (!chains->walker[i].has_gradient) {
      fq_copy_row(dim, chains->z, i, chains->trial, count);
      chains->waiting[count++] = i;
    }
  *any = count > 0;
  if (*any)
    FQ_TRY(fq_evaluate_trials(chains, count, true));
  for (size_t slot = 0; slot < count; slot++) {
    fq_copy_row(dim, chains->trial_gradient, slot, chains->gradient, chains->waiting[slot]);
    chains->walker[chains->waiting[slot]].has_gradient = true;
  }
  return FDNNUQ_OK;
}

/* `part` is SIZE_MAX for the frame of each walker's own cell. */
static void enter_frames(fq_chains *chains, size_t part) {
  size_t *cell = chains->here->cell;
  if (part == SIZE_MAX)
    find_cells(chains, chains->walkers, chains->z, cell);
  for (size_t i = 0; i < chains->walkers; i++)
    chains->walker[i].frame = &fq_reference_of(chains, i)->parts[part == SIZE_MAX ? cell[i] : part];
  in_frames(chains, fq_gaussian_whiten, chains->walkers, chains->z, chains->here->w);
}

static fdnnuq_status refuse(const fdnnuq_kernel *kernel, int32_t request) {
  if (request < 0)
    return FQ_FAIL(FDNNUQ_ERROR_STOPPED, "kernel %s asked to stop (code %d)", kernel->name,
                   (int)request);
  return FQ_FAIL(
      FDNNUQ_ERROR_ARGUMENT,
      "kernel %s returned %d, but must ask for a value, or for a gradient if its flags say so",
      kernel->name, (int)request);
}

/* The walkers that wait for the target. */
typedef struct {
  size_t count;
  bool with_gradient;
} queue;

static inline bool enqueue(fq_chains *chains, queue *line, size_t i, int32_t request) {
  line->with_gradient |= request == FDNNUQ_KERNEL_WANT_GRADIENT;
  chains->waiting[line->count++] = i;
  return request == FDNNUQ_KERNEL_WANT_VALUE ||
         (request == FDNNUQ_KERNEL_WANT_GRADIENT && fq_uses_gradient(chains));
}

FQ_INLINE fdnnuq_status propose(size_t dim, fq_chains *chains, queue *line) {
  const fq_chain_plan *plan = &chains->plan;
  const struct fq_framed *here = chains->here;
  const double *gradient = fq_uses_gradient(chains) ? here->gradient : NULL;
  for (size_t i = 0; i < chains->walkers; i++) {
    int32_t request = plan->kernel->propose(
        plan->kernel_user, fq_kernel_state(chains, i), &chains->walker[i].random, here->w + i * dim,
        here->potential[i], gradient ? gradient + i * dim : NULL, chains->there->w + i * dim);
    if (!enqueue(chains, line, i, request))
      return refuse(plan->kernel, request);
  }
  return FDNNUQ_OK;
}

/* Fills in requests and log_ratio, and says whether any walker has finished. */
FQ_INLINE bool resume(size_t dim, fq_chains *chains, queue served) {
  const fq_chain_plan *plan = &chains->plan;
  const struct fq_framed *there = chains->there;
  bool finished = false;
  for (size_t slot = 0; slot < served.count; slot++) {
    size_t i = chains->waiting[slot];
    int32_t request = FDNNUQ_KERNEL_DONE;
    chains->log_ratio[slot] = -INFINITY;
    if (isfinite(there->potential[slot]))
      request = plan->kernel->resume(plan->kernel_user, fq_kernel_state(chains, i),
                                     &chains->walker[i].random, there->potential[slot],
                                     served.with_gradient ? there->gradient + slot * dim : NULL,
                                     there->w + slot * dim, chains->log_ratio + slot);
    chains->requests[slot] = request;
    finished |= request == FDNNUQ_KERNEL_DONE;
  }
  return finished;
}

/* From another cell, the way back would be proposed in another frame. */
static void reject_leavers(fq_chains *chains, size_t count) {
  find_cells(chains, count, chains->trial, chains->there->cell);
  for (size_t slot = 0; slot < count; slot++)
    if (chains->there->cell[slot] != chains->here->cell[chains->waiting[slot]])
      chains->log_ratio[slot] = -INFINITY;
}

FQ_INLINE void finish(size_t dim, fq_chains *chains, size_t slot, bool with_gradient, bool adapt) {
  const struct fq_framed *here = chains->here;
  const struct fq_framed *there = chains->there;
  size_t i = chains->waiting[slot];
  if (fq_decide(dim, chains, i, slot, with_gradient)) {
    here->potential[i] = there->potential[slot];
    fq_copy_row(dim, there->w, slot, here->w, i);
    if (with_gradient)
      fq_copy_row(dim, there->gradient, slot, here->gradient, i);
  }
  if (adapt)
    chains->plan.kernel->adapt(chains->plan.kernel_user, fq_kernel_state(chains, i),
                               here->w + i * dim, chains->acceptance[i]);
}

FQ_INLINE fdnnuq_status serve(size_t dim, fq_chains *chains, queue *line, bool own_cells) {
  queue served = *line;
  *line = (queue){0};
  in_frames(chains, fq_gaussian_colour, served.count, chains->there->w, chains->trial);
  FQ_TRY(fq_evaluate_trials(chains, served.count, served.with_gradient));
  find_potentials(dim, chains, served.count, chains->trial, chains->trial_misfit,
                  served.with_gradient ? chains->trial_gradient : NULL, chains->there);
  if (resume(dim, chains, served)) {
    if (own_cells && chains->references->count > 1)
      reject_leavers(chains, served.count);
    fq_find_chances(chains, served.count);
  }
  bool adapt = chains->adapting && own_cells && chains->plan.kernel->adapt;
  for (size_t slot = 0; slot < served.count; slot++) {
    int32_t request = chains->requests[slot];
    if (request == FDNNUQ_KERNEL_DONE) {
      finish(dim, chains, slot, served.with_gradient, adapt);
      continue;
    }
    if (line->count < slot)
      fq_copy_row(dim, chains->there->w, slot, chains->there->w, line->count);
    if (!enqueue(chains, line, chains->waiting[slot], request))
      return refuse(chains->plan.kernel, request);
  }
  return FDNNUQ_OK;
}

FQ_INLINE fdnnuq_status move(size_t dim, fq_chains *chains) {
  /* Now and then all walkers use one frame, picked blindly, in which they may cross between cells.
   */
  size_t parts = chains->references->count;
  size_t part = SIZE_MAX;
  if (parts > 1 && fq_random_uniform(&chains->schedule) < 0.25)
    part = fq_random_below(&chains->schedule, parts);
  bool restored = false;
  if (fq_uses_gradient(chains))
    FQ_TRY(restore_gradients(chains, &restored));
  for (size_t i = 0; i < chains->walkers; i++)
    chains->waiting[i] = i;
  if (!chains->framed)
    enter_frames(chains, part);
  if (!chains->framed || restored)
    find_potentials(dim, chains, chains->walkers, chains->z, chains->misfit,
                    fq_uses_gradient(chains) ? chains->gradient : NULL, chains->here);
  chains->framed = parts == 1;
  queue line = {0};
  FQ_TRY(propose(dim, chains, &line));
  while (line.count > 0)
    FQ_TRY(serve(dim, chains, &line, part == SIZE_MAX));
  return FDNNUQ_OK;
}

fdnnuq_status fq_kernel_move(fq_chains *chains) {
  return FQ_SIZED(move, chains->dim, chains);
}
