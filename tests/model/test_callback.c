#include "check.h"

static int32_t product(void *user, const double *x, double *y) {
  if (x[0] < 0) {
    fdnnuq_callback_explain("the mesh tangled");
    return x[0] < -10 ? -3 : 7;
  }
  y[0] = x[0] * x[1];
  if (x[1] != 99)
    y[1] = sqrt(x[1]);
  return 0;
}

static int32_t product_batch(void *user, size_t count, const double *x, double *y, int32_t *codes) {
  for (size_t i = 0; i < count; i++)
    codes[i] = product(user, x + 2 * i, y + 2 * i);
  return 0;
}

static void failures_are_told_apart_and_explained(void **state) {
  fdnnuq_model *models[2];
  assert_ok(fdnnuq_model_create(&models[0], 2, 2, product, NULL, NULL));
  assert_ok(fdnnuq_model_create_batch(&models[1], 2, 2, product_batch, NULL, NULL));
  for (size_t i = 0; i < 2; i++) {
    fdnnuq_model *model = models[i];
    double y[6];
    assert_ok(fdnnuq_model_eval(model, (double[]){3, 4}, y));
    assert_true(y[0] == 12 && y[1] == 2);
    assert_status(fdnnuq_model_eval(model, (double[]){3, 99}, y), FDNNUQ_NO_SOLUTION, "[1] is NaN");
    assert_status(fdnnuq_model_eval(model, (double[]){-1, 4}, y), FDNNUQ_NO_SOLUTION, "tangled");
    assert_status(fdnnuq_model_eval(model, (double[]){-20, 4}, y), FDNNUQ_ERROR_STOPPED, "code -3");
    assert_status(fdnnuq_model_eval_batch(model, 3, (double[]){1, 4, 1, -4, 2, 9}, y),
                  FDNNUQ_NO_SOLUTION, "NaN");
    assert_true(y[1] == 2 && isnan(y[2]) && isnan(y[3]) && y[4] == 18);
    fdnnuq_release(model);
  }
}

static void bad_arguments_are_named(void **state) {
  fdnnuq_model *model = (fdnnuq_model *)state;
  double y[2];
  assert_status(fdnnuq_model_create(&model, 0, 2, product, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "n_in");
  assert_null(model);
  assert_status(fdnnuq_model_create(&model, 2, 0, product, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "n_out");
  assert_status(fdnnuq_model_create(&model, 2, 2, NULL, NULL, NULL), FDNNUQ_ERROR_ARGUMENT,
                "callback");
  assert_status(fdnnuq_model_create(NULL, 2, 2, product, NULL, NULL), FDNNUQ_ERROR_ARGUMENT, "out");
  assert_status(fdnnuq_model_create(&model, 2, 2, product, NULL, "threadsafe=true"),
                FDNNUQ_ERROR_OPTION, "'thread_safe'");
  assert_status(fdnnuq_model_eval(NULL, y, y), FDNNUQ_ERROR_ARGUMENT, "model is NULL");
  assert_ok(fdnnuq_model_create(&model, 2, 2, product, NULL, NULL));
  assert_status(fdnnuq_model_eval(model, (double[]){1, NAN}, y), FDNNUQ_ERROR_ARGUMENT,
                "x[1] is NaN");
  assert_status(fdnnuq_model_adjoint(model, y, y, y), FDNNUQ_ERROR_UNAVAILABLE, "no adjoint");
  fdnnuq_release(model);
}

static void count_call(void *user) {
  ++*(int *)user;
}

static void the_destructor_runs_with_the_last_reference(void **state) {
  fdnnuq_model *model;
  int calls = 0;
  assert_ok(fdnnuq_model_create(&model, 2, 2, product, &calls, NULL));
  assert_ok(fdnnuq_on_release(model, count_call, &calls));
  assert_string_equal(fdnnuq_handle_kind(model), "model");
  fdnnuq_release(fdnnuq_retain(model));
  assert_int_equal(calls, 0);
  fdnnuq_release(model);
  assert_int_equal(calls, 1);
}

static void names_are_copied(void **state) {
  fdnnuq_model *model;
  char name[] = "k 1";
  const char *const *inputs;
  const char *const *outputs;
  assert_ok(fdnnuq_model_create(&model, 2, 2, product, NULL, NULL));
  assert_ok(fdnnuq_model_set_names(model, (const char *[]){name, "b"}, NULL));
  name[0] = 'z';
  assert_ok(fdnnuq_model_names(model, &inputs, &outputs));
  assert_string_equal(inputs[0], "k 1");
  assert_null(outputs);
  fdnnuq_release(model);
}

TEST_MAIN(TEST(failures_are_told_apart_and_explained), TEST(bad_arguments_are_named),
          TEST(the_destructor_runs_with_the_last_reference), TEST(names_are_copied))
