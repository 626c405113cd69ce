/* The interrupt callback. */
#include "check.h"

#include <unistd.h>

typedef struct {
  int asked, stop_at;
} patience;

static int32_t ask(void *user) {
  patience *self = user;
  return ++self->asked == self->stop_at;
}

static fdnnuq_status make_field(fdnnuq_field **out, size_t count) {
  double *points = calloc(count, sizeof *points);
  for (size_t i = 0; i < count; i++)
    points[i] = (double)i / (double)count;
  fdnnuq_status status = fdnnuq_field_create(out, count, 1, points, NULL, (double[]){0.1}, NULL);
  free(points);
  return status;
}

static void case_44_a_field_stops_when_it_is_told_to(void **state) {
  fdnnuq_field *field;
  patience self = {.stop_at = 2};
  fdnnuq_set_interrupt(ask, &self);
  assert_status(make_field(&field, 2000000), FDNNUQ_ERROR_STOPPED, "interrupt callback");
  assert_true(!field && self.asked == 2);
  fdnnuq_set_interrupt(NULL, NULL);
  assert_ok(make_field(&field, 50));
  assert_int_equal(self.asked, 2);
  fdnnuq_release(field);
}

static void a_save_that_is_stopped_leaves_no_file(void **state) {
  fdnnuq_network *network;
  assert_ok(fdnnuq_network_create(&network, 1, 1, NULL));
  fdnnuq_set_interrupt(ask, &(patience){.stop_at = 1});
  fdnnuq_status status = fdnnuq_network_write(network, scratch_path("network.nc"));
  fdnnuq_set_interrupt(NULL, NULL);
  assert_status(status, FDNNUQ_ERROR_STOPPED, "interrupt callback");
  assert_int_not_equal(access(scratch_path("network.nc"), F_OK), 0);
  fdnnuq_release(network);
}

TEST_MAIN(TEST(case_44_a_field_stops_when_it_is_told_to),
          TEST(a_save_that_is_stopped_leaves_no_file))
