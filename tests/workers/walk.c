#include "walk.h"

#include "base/random.h"

fdnnuq_status open_door(fq_door **out, fdnnuq_model *model, const char *options, uint64_t run,
                        fq_progress *progress) {
  static fq_arena arena;
  fq_arena_free(&arena);
  fq_door_settings settings;
  FQ_TRY(fq_options_parse(options, &fq_door_options, &settings, &arena));
  return fq_door_open(out, model, &settings, run, progress);
}

void walk_points(uint64_t step, size_t count, double *x) {
  fdnnuq_random random = fq_random_stream(1, "walk", step);
  for (size_t i = 0; i < count * TOY_IN; i++)
    x[i] = fq_random_uniform(&random);
}

static fdnnuq_status outputs_as_cotangent(void *context, size_t index, const double *y, double *v) {
  memcpy(v, y, TOY_OUT * sizeof *v);
  return FDNNUQ_OK;
}

static void check_point(const double *x, const double *y, const double *jt_v) {
  double outputs[TOY_OUT];
  double gradient[TOY_IN];
  toy_outputs(x, outputs);
  toy_transposed(x, outputs, gradient);
  assert_memory_equal(y, outputs, sizeof outputs);
  if (jt_v)
    assert_memory_equal(jt_v, gradient, sizeof gradient);
}

fdnnuq_status walk(fq_door *door, uint64_t first, uint64_t last, size_t count, double edge,
                   fq_outcome beyond) {
  double x[MOST_POINTS * TOY_IN];
  double y[MOST_POINTS * TOY_OUT];
  double other[MOST_POINTS * TOY_IN];
  fq_outcome outcomes[MOST_POINTS];
  for (uint64_t step = first; step < last; step++) {
    walk_points(step, count, x);
    size_t spare = fq_min(fq_door_spare(door, count, x), MOST_POINTS);
    walk_points(step % 2 ? step + 1 : ~step, spare, other);
    FQ_TRY(fq_door_hint(door, spare, other));
    bool adjoint = step % 3 == 2;
    FQ_TRY(adjoint ? fq_door_solve_with_adjoint(door, count, x, y, outputs_as_cotangent, NULL,
                                                other, outcomes)
                   : fq_door_solve(door, count, x, y, outcomes));
    for (size_t i = 0; i < count; i++) {
      assert_int_equal(outcomes[i], x[i * TOY_IN] > edge ? beyond : FQ_SOLVED);
      if (outcomes[i] == FQ_SOLVED)
        check_point(x + i * TOY_IN, y + i * TOY_OUT, adjoint ? other + i * TOY_IN : NULL);
      else
        assert_true(isnan(y[i * TOY_OUT]) && isnan(y[i * TOY_OUT + TOY_OUT - 1]));
    }
  }
  return FDNNUQ_OK;
}
