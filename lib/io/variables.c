/* Groups, variables and attributes. */
#include "io/state.h"

#include <netcdf.h>
#include <string.h>

_Static_assert(sizeof(size_t) == sizeof(long long), "sizes are stored as 64-bit integers");

/* Runs a netCDF call unless something has failed already, and yields whether all is well. */
#define CALL(file, name, call) ((file)->status == FDNNUQ_OK && fq_file_check(file, call, name))

bool fq_file_has_group(fq_file *file, const char *group) {
  int id;
  return file->status == FDNNUQ_OK && nc_inq_grp_ncid(file->root, group, &id) == NC_NOERR;
}

void fq_file_enter(fq_file *file, const char *group) {
  if (!group)
    file->group = file->root;
  else if (file->arena || fq_file_has_group(file, group))
    (void)CALL(file, group, nc_inq_grp_ncid(file->root, group, &file->group));
  else
    (void)CALL(file, group, nc_def_grp(file->root, group, &file->group));
}

bool fq_file_has(fq_file *file, const char *name) {
  int id;
  return file->status == FDNNUQ_OK && (nc_inq_varid(file->group, name, &id) == NC_NOERR ||
                                       nc_inq_dimid(file->group, name, &id) == NC_NOERR);
}

void fq_file_annotate(fq_file *file, const char *variable, const char *key, const char *text) {
  int id = NC_GLOBAL;
  if (!variable || CALL(file, variable, nc_inq_varid(file->group, variable, &id)))
    (void)CALL(file, key, nc_put_att_text(file->group, id, key, strlen(text), text));
}

/* A dimension of the root shows in every group, which shadows it if it needs another size. */
static bool find_axis(fq_file *file, fq_axis axis, int *id) {
  size_t size;
  if (nc_inq_dimid(file->group, axis.name, id) == NC_NOERR &&
      nc_inq_dimlen(file->group, *id, &size) == NC_NOERR && size == axis.size)
    return true;
  return CALL(file, axis.name, nc_def_dim(file->group, axis.name, axis.size, id));
}

static void put(fq_file *file, const char *name, nc_type type, size_t rank, const fq_axis *axes,
                const void *values) {
  int id;
  int dimensions[FQ_FILE_RANK] = {0};
  for (size_t i = 0; i < rank; i++)
    if (!find_axis(file, axes[i], dimensions + i))
      return;
  if (CALL(file, name, nc_def_var(file->group, name, type, (int)rank, dimensions, &id)))
    (void)CALL(file, name, nc_put_var(file->group, id, values));
}

void fq_file_put(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                 const double *values) {
  put(file, name, NC_DOUBLE, rank, axes, values);
}

void fq_file_put_sizes(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const size_t *values) {
  put(file, name, NC_INT64, rank, axes, values);
}

void fq_file_put_texts(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const char *const *values) {
  put(file, name, NC_STRING, rank, axes, values);
}

size_t fq_file_rank(fq_file *file, const char *name) {
  int id;
  int rank = 0;
  if (CALL(file, name, nc_inq_varid(file->group, name, &id)))
    fq_file_check(file, nc_inq_varndims(file->group, id, &rank), name);
  return (size_t)rank;
}

/* Checks a variable's type and shape, and counts its values. */
static bool inspect(fq_file *file, const char *name, nc_type type, size_t rank, size_t *shape,
                    int *id, size_t *count) {
  nc_type found_type;
  int found_rank;
  int dimensions[FQ_FILE_RANK] = {0};
  if (!CALL(file, name, nc_inq_varid(file->group, name, id)) ||
      !CALL(file, name, nc_inq_var(file->group, *id, NULL, &found_type, &found_rank, NULL, NULL)))
    return false;
  if (found_type != type || (size_t)found_rank != rank)
    fq_file_damaged(file, "'%.200s' has the wrong type or number of dimensions", name);
  if (!CALL(file, name, nc_inq_vardimid(file->group, *id, dimensions)))
    return false;
  *count = 1;
  for (size_t i = 0; i < rank; i++) {
    size_t size = 0;
    if (!CALL(file, name, nc_inq_dimlen(file->group, dimensions[i], &size)))
      return false;
    if (shape[i] != FQ_ANY_SIZE && shape[i] != size)
      fq_file_damaged(file, "dimension %zu of '%.200s' has size %zu, not %zu", i, name, size,
                      shape[i]);
    /* Deflate, which another tool may have applied, packs at most 129 values in a byte. */
    if (__builtin_mul_overflow(*count, size, count) || fq_max(*count, size) / 129 > file->bytes)
      fq_file_damaged(file, "'%.200s' claims more values than the file can hold", name);
    shape[i] = size;
  }
  return file->status == FDNNUQ_OK;
}

/* All three types take eight bytes. */
static void *get(fq_file *file, fq_arena *arena, const char *name, nc_type type, size_t rank,
                 size_t *shape, size_t *count) {
  int id;
  if (inspect(file, name, type, rank, shape, &id, count)) {
    void *values = fq_vector(arena, *count);
    file->status = fq_arena_status(arena);
    if (CALL(file, name, nc_get_var(file->group, id, values)))
      return values;
  }
  for (size_t i = 0; i < rank; i++)
    shape[i] = 0;
  *count = 0;
  return NULL;
}

double *fq_file_get_into(fq_file *file, fq_arena *arena, const char *name, size_t rank,
                         size_t *shape) {
  size_t count;
  return get(file, arena, name, NC_DOUBLE, rank, shape, &count);
}

double *fq_file_get(fq_file *file, const char *name, size_t rank, size_t *shape) {
  return fq_file_get_into(file, file->arena, name, rank, shape);
}

size_t *fq_file_get_sizes(fq_file *file, const char *name, size_t rank, size_t *shape) {
  size_t count;
  return get(file, file->arena, name, NC_INT64, rank, shape, &count);
}

const char **fq_file_get_texts(fq_file *file, const char *name, size_t rank, size_t *shape) {
  size_t count;
  char **texts = get(file, file->arena, name, NC_STRING, rank, shape, &count);
  for (size_t i = 0; i < count; i++) {
    char *original = texts[i];
    texts[i] = fq_clone_text(file->arena, original ? original : "");
    nc_free_string(1, &original);
  }
  if (texts)
    file->status = fq_arena_status(file->arena);
  return file->status == FDNNUQ_OK ? (const char **)texts : NULL;
}

void fq_file_put_real(fq_file *file, const char *name, double value) {
  fq_file_put(file, name, 0, NULL, &value);
}

void fq_file_put_size(fq_file *file, const char *name, size_t value) {
  fq_file_put_sizes(file, name, 0, NULL, &value);
}

void fq_file_put_text(fq_file *file, const char *name, const char *value) {
  fq_file_put_texts(file, name, 0, NULL, &value);
}

double fq_file_get_real(fq_file *file, const char *name) {
  const double *value = fq_file_get(file, name, 0, NULL);
  return value ? *value : 0;
}

size_t fq_file_get_size(fq_file *file, const char *name) {
  const size_t *value = fq_file_get_sizes(file, name, 0, NULL);
  return value ? *value : 0;
}

const char *fq_file_get_text(fq_file *file, const char *name) {
  const char **value = fq_file_get_texts(file, name, 0, NULL);
  return value ? *value : "";
}
