/* A host that uses HDF5 and netCDF itself. */
#include "check.h"

#include <hdf5.h>
#include <netcdf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Writes a posterior and reads it back. */
static bool round_trip(void) {
  const double draws[] = {1, 3, 2, 4, 7, 5, 8, 6};
  const double *found = NULL;
  fdnnuq_posterior *made = NULL, *copy = NULL;
  bool is_same =
      fdnnuq_posterior_from_draws(&made, 1, 4, 2, draws, (const char *[]){"a", "b"}, NULL) >= 0 &&
      fdnnuq_posterior_write(made, "ours.nc") == FDNNUQ_OK &&
      fdnnuq_posterior_read(&copy, "ours.nc") == FDNNUQ_OK &&
      fdnnuq_posterior_draws(copy, &found, NULL, NULL, NULL) == FDNNUQ_OK;
  for (size_t i = 0; is_same && i < COUNT(draws); i++)
    is_same = found[i] == draws[i];
  fdnnuq_release(made);
  fdnnuq_release(copy);
  return is_same;
}

/* Also has HDF5 meet errors inside the library. */
static void use_the_library(void) {
  assert_int_equal(chdir(scratch_path("")), 0);
  assert_true(round_trip());
  static const char broken[200] = "\x89HDF\r\n\x1a\n\0\0\0\0\0\x08\x08\0\x04\0\x10\0\0\0\0\0"
                                  "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xc8";
  FILE *file = fopen("broken.nc", "wb");
  assert_true(fwrite(broken, sizeof broken, 1, file) == 1 && fclose(file) == 0);
  fdnnuq_posterior *none;
  assert_status(fdnnuq_posterior_read(&none, "broken.nc"), FDNNUQ_ERROR_FORMAT, "cannot be read");
}

static herr_t count_errors(hid_t stack, void *count) {
  return ++*(int *)count;
}

/* It comes first, because netCDF takes the handler only when it starts. */
static void case_43_the_host_keeps_its_handler_and_its_errors(void **state) {
  int count = 0;
  H5Eset_auto2(H5E_DEFAULT, count_errors, &count);
  assert_true(H5Fopen("/dev/null/absent", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
  ssize_t pending = H5Eget_num(H5E_DEFAULT);
  use_the_library();
  assert_true(count == 1 && pending > 0 && H5Eget_num(H5E_DEFAULT) == pending);
  assert_true(H5Fopen("/dev/null/absent", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
  assert_int_equal(count, 2);
  assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static herr_t count_errors_as_in_version_1(void *count) {
  return ++*(int *)count;
}

static void a_handler_of_the_first_interface_is_kept_too(void **state) {
  int count = 0;
  H5Eset_auto1(count_errors_as_in_version_1, &count);
  use_the_library();
  assert_true(count == 0 && H5Fopen("/dev/null/absent", H5F_ACC_RDONLY, H5P_DEFAULT) < 0);
  assert_int_equal(count, 1);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static void the_host_may_shut_hdf5_down_between_calls(void **state) {
  use_the_library();
  assert_true(H5close() >= 0);
  use_the_library();
}

static bool netcdf_round_trip(int value) {
  int file, variable, found = -1;
  return !(nc_create("theirs.nc", NC_NETCDF4, &file) ||
           nc_def_var(file, "v", NC_INT, 0, NULL, &variable) ||
           nc_put_var_int(file, variable, &value) || nc_close(file) ||
           nc_open("theirs.nc", NC_NOWRITE, &file) || nc_get_var_int(file, variable, &found) ||
           nc_close(file)) &&
         found == value;
}

static atomic_bool host_is_done;

static void *keep_saving(void *failures) {
  do
    *(int *)failures += !round_trip();
  while (!host_is_done);
  return NULL;
}

static void case_43_the_host_uses_netcdf_on_another_thread(void **state) {
  assert_int_equal(chdir(scratch_path("")), 0);
  int ours = 0, theirs = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, keep_saving, &ours);
  for (int i = 0; i < 1500; i++)
    theirs += !netcdf_round_trip(i);
  host_is_done = true;
  pthread_join(thread, NULL);
  assert_true(ours == 0 && theirs == 0);
}

TEST_MAIN(TEST(case_43_the_host_keeps_its_handler_and_its_errors),
          TEST(a_handler_of_the_first_interface_is_kept_too),
          TEST(the_host_may_shut_hdf5_down_between_calls),
          TEST(case_43_the_host_uses_netcdf_on_another_thread))
