/* The file holds a table of curves, and their weights end to end. */
#include "io/file.h"
#include "analysis/pinn/fit.h"
#include "numerics/linalg.h"
#include <math.h>

static const fq_file_format format = {"pinn fit", 1};

enum { ORIGIN, SCALE, LOWER, UPPER, GAMMA, REALS };
enum { ANCHOR, DEPTH, WIDTH, SIZES };

static fdnnuq_status fill(fq_file *file, const void *context) {
  const fdnnuq_pinn_fit *fit = context;
  size_t each = fit->n_states + fit->n_parameters;
  size_t count = fit->members * each;
  size_t total = 0;
  for (size_t c = 0; c < count; c++)
    total += fit->curves[c].n_weights;
  FQ_SCRATCH(scratch);
  double *reals = fq_matrix(&scratch, count, REALS);
  size_t *sizes = FQ_NEW(&scratch, size_t, count * SIZES);
  double *weights = fq_vector(&scratch, total);
  size_t n_breaks = fit->curves->n_breaks;
  double *breaks = fq_matrix(&scratch, fit->members, n_breaks);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t member = 0; member < fit->members; member++)
    fq_copy(n_breaks, fq_pinn_fit_curves(fit, member)->breaks, breaks + member * n_breaks);
  for (size_t c = 0, at = 0; c < count; at += fit->curves[c++].n_weights) {
    const fq_curve *u = fit->curves + c;
    fq_copy(REALS, (double[]){u->origin, u->scale, u->lower, u->upper, u->gamma},
            reals + c * REALS);
    memcpy(sizes + c * SIZES, (size_t[]){u->anchor, u->depth, u->width}, SIZES * sizeof *sizes);
    fq_copy(u->n_weights, u->weights, weights + at);
  }
  fq_file_put_real(file, "start", fit->curves->start);
  fq_file_put_real(file, "end", fit->curves->end);
  fq_file_put(file, "breaks", 2, (fq_axis[]){{"member", fit->members}, {"break", n_breaks}},
              breaks);
  fq_file_put_real(file, "misfit", fit->misfit);
  fq_file_put_real(file, "imbalance", fit->imbalance);
  fq_file_put_size(file, "iterations", fit->iterations);
  fq_file_put_texts(file, "names", 1, &(fq_axis){"parameter", fit->n_parameters}, fit->names);
  fq_file_put(file, "maps", 3,
              (fq_axis[]){{"member", fit->members}, {"curve", each}, {"map", REALS}}, reals);
  fq_file_put_sizes(file, "shapes", 3,
                    (fq_axis[]){{"member", fit->members}, {"curve", each}, {"shape", SIZES}},
                    sizes);
  fq_file_put(file, "weights", 1, &(fq_axis){"weight", total}, weights);
  return fq_file_status(file);
}

fdnnuq_status fdnnuq_pinn_fit_write(const fdnnuq_pinn_fit *fit, const char *path) {
  FQ_REQUIRE_HANDLE(fit, &fq_pinn_fit_class);
  FQ_REQUIRE_POINTER(path);
  return fq_file_write(path, &format, fill, fit);
}

static bool is_sound(const fq_curve *u, size_t anchor) {
  bool network = u->depth >= 2 && u->depth <= 8 && u->width >= 1 && u->gamma > 0 && u->gamma <= 1;
  return anchor <= FQ_LEARNT_START && u->width <= 512 &&
         (network || (!u->depth && !anchor && !u->n_breaks)) && isfinite(u->end - u->start) &&
         u->start < u->end && isfinite(u->origin + u->scale) && u->lower <= u->origin &&
         u->origin <= u->upper;
}

static fdnnuq_status take_curves(fq_file *file, fdnnuq_pinn_fit *fit, const double *reals,
                                 const size_t *sizes) {
  size_t each = fit->n_states + fit->n_parameters;
  size_t left = FQ_ANY_SIZE;
  const double *weights = fq_file_get(file, "weights", 1, &left);
  size_t shape[] = {fit->members, FQ_ANY_SIZE};
  const double *breaks = fq_file_get(file, "breaks", 2, shape);
  size_t n_breaks = shape[1];
  double start = fq_file_get_real(file, "start");
  double end = fq_file_get_real(file, "end");
  FQ_TRY(fq_file_status(file));
  for (size_t c = 0; c < fit->members * each; c++, reals += REALS, sizes += SIZES) {
    fq_curve outline = {start,
                        end,
                        reals[ORIGIN],
                        reals[SCALE],
                        reals[LOWER],
                        reals[UPPER],
                        (fq_anchor)sizes[ANCHOR],
                        sizes[DEPTH],
                        sizes[WIDTH],
                        reals[GAMMA],
                        .n_breaks = c % each < fit->n_states ? n_breaks : 0};
    size_t count = fq_curve_count_weights(&outline);
    if (!is_sound(&outline, sizes[ANCHOR]) || count > left || !fq_all_finite(count, weights))
      return fq_file_damaged(file, "curve %zu makes no sense", c);
    FQ_TRY(fq_pinn_fit_adopt(fit, c / each, c % each, &outline, weights,
                             breaks + c / each * n_breaks));
    weights += count;
    left -= count;
  }
  return left ? fq_file_damaged(file, "it has too many weights") : FDNNUQ_OK;
}

static fdnnuq_status parse(fq_file *file, void *context) {
  fdnnuq_pinn_fit **out = context;
  size_t n_parameters = FQ_ANY_SIZE;
  size_t shape[] = {FQ_ANY_SIZE, FQ_ANY_SIZE, REALS};
  const char **names = fq_file_get_texts(file, "names", 1, &n_parameters);
  const double *reals = fq_file_get(file, "maps", 3, shape);
  shape[2] = SIZES;
  const size_t *sizes = fq_file_get_sizes(file, "shapes", 3, shape);
  FQ_TRY(fq_file_status(file));
  if (!shape[0] || shape[1] <= n_parameters)
    return fq_file_damaged(file, "it has no states");
  FQ_TRY(fq_pinn_fit_create(out, shape[1] - n_parameters, n_parameters, shape[0]));
  fdnnuq_pinn_fit *fit = *out;
  for (size_t p = 0; p < n_parameters; p++)
    fit->names[p] = fq_clone_text(&fit->handle.arena, names[p]);
  fit->misfit = fq_file_get_real(file, "misfit");
  fit->imbalance = fq_file_get_real(file, "imbalance");
  fit->iterations = fq_file_get_size(file, "iterations");
  return take_curves(file, fit, reals, sizes);
}

fdnnuq_status fdnnuq_pinn_fit_read(fdnnuq_pinn_fit **out, const char *path) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(path);
  FQ_SCRATCH(scratch);
  FQ_OWNED fdnnuq_pinn_fit *fit = NULL;
  FQ_TRY(fq_file_read(path, &format, &scratch, parse, &fit));
  *out = fdnnuq_retain(fit);
  return FDNNUQ_OK;
}
