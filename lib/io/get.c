/* Reading variables and attributes. Dimensions are not needed: each dataset has its own shape. */
#include "io/state.h"

#include <string.h>

/* Deflate, which another tool may have applied, packs at most this many values in a byte. */
enum { MOST_VALUES_A_BYTE = 129 };

static hid_t open_variable(fq_file *file, const char *name) {
  if (!fq_file_has(file, name))
    fq_file_damaged(file, "it lacks '%.200s'", name);
  if (!fq_file_goes_on(file))
    return H5I_INVALID_HID;
  hid_t dataset = H5Dopen2(file->group, name, H5P_DEFAULT);
  fq_file_check(file, dataset, name);
  return dataset;
}

size_t fq_file_rank(fq_file *file, const char *name) {
  FQ_ID dataset = open_variable(file, name);
  FQ_ID space = H5Dget_space(dataset);
  int rank = H5Sget_simple_extent_ndims(space);
  return fq_file_check(file, rank, name) ? (size_t)rank : 0;
}

static bool is_of_kind(hid_t type, H5T_class_t kind) {
  return H5Tget_class(type) == kind &&
         (kind == H5T_STRING ? H5Tis_variable_str(type) > 0 : H5Tget_size(type) == sizeof(double));
}

/* Checks a variable's shape, and counts its values. */
static size_t count_values(fq_file *file, hid_t space, const char *name, size_t rank,
                           size_t *shape) {
  hsize_t sizes[FQ_FILE_RANK] = {0};
  size_t count = 1;
  fq_file_check(file, H5Sget_simple_extent_dims(space, sizes, NULL), name);
  for (size_t i = 0; i < rank; i++) {
    size_t size = sizes[i];
    if (shape[i] != FQ_ANY_SIZE && shape[i] != size)
      fq_file_damaged(file, "dimension %zu of '%.200s' has size %zu, not %zu", i, name, size,
                      shape[i]);
    if (__builtin_mul_overflow(count, size, &count) ||
        fq_max(count, size) / MOST_VALUES_A_BYTE > file->image.bytes)
      fq_file_damaged(file, "'%.200s' claims more values than the file can hold", name);
    shape[i] = size;
  }
  return count;
}

/* All three kinds take eight bytes. */
static void *get(fq_file *file, fq_arena *arena, const char *name, H5T_class_t kind, size_t rank,
                 size_t *shape, size_t *count) {
  FQ_ID dataset = open_variable(file, name);
  FQ_ID type = H5Dget_type(dataset);
  FQ_ID space = H5Dget_space(dataset);
  if (!is_of_kind(type, kind) || H5Sget_simple_extent_ndims(space) != (int)rank)
    fq_file_damaged(file, "'%.200s' has the wrong type or number of dimensions", name);
  else
    *count = count_values(file, space, name, rank, shape);
  if (file->status == FDNNUQ_OK) {
    void *values = fq_vector(arena, *count);
    hid_t wanted = kind == H5T_FLOAT     ? H5T_NATIVE_DOUBLE
                   : kind == H5T_INTEGER ? H5T_NATIVE_INT64
                                         : type;
    file->status = fq_arena_status(arena);
    if (file->status == FDNNUQ_OK &&
        fq_file_check(file, H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), name))
      return values;
  }
  for (size_t i = 0; i < rank; i++)
    shape[i] = 0;
  *count = 0;
  return NULL;
}

double *fq_file_get_into(fq_file *file, fq_arena *arena, const char *name, size_t rank,
                         size_t *shape) {
  size_t count = 0;
  return get(file, arena, name, H5T_FLOAT, rank, shape, &count);
}

double *fq_file_get(fq_file *file, const char *name, size_t rank, size_t *shape) {
  return fq_file_get_into(file, file->arena, name, rank, shape);
}

size_t *fq_file_get_sizes(fq_file *file, const char *name, size_t rank, size_t *shape) {
  size_t count = 0;
  return get(file, file->arena, name, H5T_INTEGER, rank, shape, &count);
}

/* Moves a text that HDF5 allocated, or NULL, into the arena. */
static char *adopt(fq_arena *arena, char *text) {
  char *copy = fq_clone_text(arena, text ? text : "");
  H5free_memory(text);
  return copy;
}

const char **fq_file_get_texts(fq_file *file, const char *name, size_t rank, size_t *shape) {
  size_t count = 0;
  char **texts = (char **)get(file, file->arena, name, H5T_STRING, rank, shape, &count);
  for (size_t i = 0; i < count; i++)
    texts[i] = adopt(file->arena, texts[i]);
  if (texts)
    file->status = fq_arena_status(file->arena);
  return file->status == FDNNUQ_OK ? (const char **)texts : NULL;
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

/* Fails unless the attribute is there and has one value. */
static hid_t open_attribute(hid_t group, const char *owner, const char *key) {
  hid_t attribute = H5Aopen_by_name(group, owner, key, H5P_DEFAULT, H5P_DEFAULT);
  FQ_ID space = H5Aget_space(attribute);
  if (H5Sget_simple_extent_npoints(space) == 1)
    return attribute;
  fq_close_id(&attribute);
  return H5I_INVALID_HID;
}

const char *fq_file_annotation(fq_file *file, fq_arena *arena, const char *variable,
                               const char *key) {
  FQ_ID attribute = open_attribute(file->group, variable ? variable : ".", key);
  FQ_ID type = H5Aget_type(attribute);
  char *text = NULL;
  if (is_of_kind(type, H5T_STRING))
    return H5Aread(attribute, type, (void *)&text) >= 0 ? adopt(arena, text) : NULL;
  if (H5Tget_class(type) == H5T_STRING && H5Tget_size(type) < file->image.bytes)
    text = FQ_NEW(arena, char, H5Tget_size(type) + 1);
  return text && H5Aread(attribute, type, text) >= 0 ? text : NULL;
}

int fq_file_find_version(const fq_file *file) {
  FQ_ID attribute = open_attribute(file->root, ".", "format_version");
  int version = 0;
  return H5Aread(attribute, H5T_NATIVE_INT, &version) >= 0 ? version : 0;
}

typedef struct {
  fq_arena *arena;
  const char **names;
  size_t count, capacity;
} listing;

static herr_t note_link(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  listing *list = context;
  if (link->type == H5L_TYPE_HARD && list->count < list->capacity)
    list->names[list->count++] = fq_clone_text(list->arena, name);
  return 0;
}

const char **fq_file_list(fq_file *file, fq_arena *arena, size_t *count) {
  H5G_info_t about = {0};
  *count = 0;
  if (!fq_file_check(file, H5Gget_info(file->group, &about), "/"))
    return NULL;
  listing list = {.arena = arena, .capacity = fq_min(about.nlinks, file->image.bytes)};
  list.names = FQ_NEW(arena, const char *, list.capacity);
  if (list.names)
    fq_file_check(
        file, H5Literate(file->group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, note_link, &list), "/");
  if (file->status == FDNNUQ_OK)
    file->status = fq_arena_status(arena);
  *count = file->status == FDNNUQ_OK ? list.count : 0;
  return list.names;
}
