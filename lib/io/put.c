/* Writing netCDF-4's groups, dimensions and variables as HDF5 objects.
 *
 * A dimension is a dataset marked as a dimension scale. Each variable lists its dimensions, and
 * each dimension its variables. The second list is written once, at the end: HDF5's own call for
 * attaching a scale rewrites it every time, which is quadratic in time and in space. */
#include "io/state.h"

#include "base/text.h"
#include <string.h>

_Static_assert(sizeof(size_t) == sizeof(int64_t), "sizes are stored as 64-bit integers");

/* netCDF reads the order of variables and attributes from these, and adds to no file without. */
enum { IN_ORDER = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED };

typedef struct {
  hobj_ref_t variable;
  int axis;
} use;

typedef struct {
  const char *name;
  size_t size, n_uses;
  int number; /* unique in the file */
  hobj_ref_t address;
  use *uses;
} dimension;

typedef struct group {
  const char *name;
  hid_t id;
  size_t n_dimensions;
  dimension *dimensions;
  struct group *next;
} group;

typedef struct fq_layout {
  fq_arena *arena;
  hid_t group_creation, variable_creation, text_type, addresses_type, use_type;
  group *groups, *current;
  int n_dimensions;
} fq_layout;

static bool has_memory(fq_file *file) {
  if (file->status == FDNNUQ_OK)
    file->status = fq_arena_status(file->layout->arena);
  return file->status == FDNNUQ_OK;
}

/* Makes room for one more item. An array doubles whenever its count is a power of 2. */
static void *with_room(fq_arena *arena, void *items, size_t count, size_t bytes) {
  return count & (count - 1) ? items
                             : fq_arena_resize(arena, items, fq_max(2 * count, 1), 1, bytes);
}

/* A count of 0 stands for a scalar. */
static void put_attribute(fq_file *file, hid_t owner, const char *key, hid_t type, hsize_t count,
                          const void *values) {
  FQ_ID space = H5Screate_simple(count > 0, &count, NULL);
  FQ_ID attribute = H5Acreate2(owner, key, type, space, H5P_DEFAULT, H5P_DEFAULT);
  fq_file_check(file, H5Awrite(attribute, type, values), key);
}

static void put_characters(fq_file *file, hid_t owner, const char *key, const char *text,
                           size_t bytes, H5T_cset_t encoding) {
  FQ_ID type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, bytes);
  H5Tset_cset(type, encoding);
  put_attribute(file, owner, key, type, 0, text);
}

void fq_file_annotate(fq_file *file, const char *variable, const char *key, const char *text) {
  if (file->status != FDNNUQ_OK)
    return;
  FQ_ID owner = H5Oopen(file->group, variable ? variable : ".", H5P_DEFAULT);
  put_characters(file, owner, key, text, fq_max(strlen(text), 1), H5T_CSET_UTF8);
}

void fq_file_add_group(fq_file *file, const char *name) {
  fq_layout *layout = file->layout;
  group *found = layout->groups;
  while (found && strcmp(found->name, name) != 0)
    found = found->next;
  if (!found) {
    found = FQ_NEW(layout->arena, group, 1);
    const char *copy = fq_clone_text(layout->arena, name);
    if (!has_memory(file))
      return;
    *found = (group){.name = copy, .next = layout->groups};
    found->id = layout->groups
                    ? H5Gcreate2(file->root, name, H5P_DEFAULT, layout->group_creation, H5P_DEFAULT)
                    : H5Gopen2(file->root, name, H5P_DEFAULT);
    fq_file_check(file, found->id, name);
    layout->groups = found;
  }
  layout->current = found;
  file->group = found->id;
}

/* `values` may be NULL, and then take no space. */
static hid_t put_dataset(fq_file *file, const char *name, hid_t type, size_t rank,
                         const fq_axis *axes, const void *values) {
  hsize_t sizes[FQ_FILE_RANK] = {0};
  for (size_t i = 0; i < rank; i++)
    sizes[i] = axes[i].size;
  FQ_ID space = H5Screate_simple((int)rank, sizes, NULL);
  hid_t dataset = H5Dcreate2(file->group, name, type, space, H5P_DEFAULT,
                             file->layout->variable_creation, H5P_DEFAULT);
  if (fq_file_check(file, dataset, name) && values)
    fq_file_check(file, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values), name);
  return dataset;
}

/* Marks a dataset as a dimension. netCDF tells by the title whether it is a variable too. */
static void add_dimension(fq_file *file, hid_t dataset, fq_axis axis, const char *title) {
  static const char scale[] = "DIMENSION_SCALE";
  fq_layout *layout = file->layout;
  group *home = layout->current;
  dimension made = {.name = fq_clone_text(layout->arena, axis.name),
                    .size = axis.size,
                    .number = layout->n_dimensions++};
  home->dimensions = with_room(layout->arena, home->dimensions, home->n_dimensions, sizeof made);
  put_characters(file, dataset, "CLASS", scale, sizeof scale, H5T_CSET_ASCII);
  put_characters(file, dataset, "NAME", title, strlen(title) + 1, H5T_CSET_ASCII);
  put_attribute(file, dataset, "_Netcdf4Dimid", H5T_NATIVE_INT, 0, &made.number);
  fq_file_check(file, H5Rcreate(&made.address, dataset, ".", H5R_OBJECT, -1), axis.name);
  if (has_memory(file))
    home->dimensions[home->n_dimensions++] = made;
}

static void add_bare_dimension(fq_file *file, fq_axis axis) {
  char title[80];
  fq_format(title, sizeof title, "This is a netCDF dimension but not a netCDF variable.%10zu",
            axis.size);
  FQ_ID dataset = put_dataset(file, axis.name, H5T_IEEE_F32BE, 1, &axis, NULL);
  add_dimension(file, dataset, axis, title);
}

/* The search starts at the newest and goes on from the oldest, since a variable's dimensions are
 * either its own or those that the whole group shares. */
static dimension *look_up(const group *home, const char *name) {
  for (size_t i = 0; i < home->n_dimensions; i++) {
    dimension *each = home->dimensions + (i ? i : home->n_dimensions) - 1;
    if (strcmp(each->name, name) == 0)
      return each;
  }
  return NULL;
}

/* The result is good until the next dimension is added. */
static dimension *find_dimension(fq_file *file, fq_axis axis) {
  if (!look_up(file->layout->current, axis.name))
    add_bare_dimension(file, axis);
  dimension *found = look_up(file->layout->current, axis.name);
  return fq_file_check(file, found && found->size == axis.size ? 0 : -1, axis.name) ? found : NULL;
}

static void attach_dimensions(fq_file *file, hid_t dataset, const char *name, size_t rank,
                              const fq_axis *axes) {
  hobj_ref_t address = 0;
  hobj_ref_t addresses[FQ_FILE_RANK];
  hvl_t lists[FQ_FILE_RANK];
  int numbers[FQ_FILE_RANK];
  fq_file_check(file, H5Rcreate(&address, dataset, ".", H5R_OBJECT, -1), name);
  for (size_t i = 0; i < rank; i++) {
    dimension *each = find_dimension(file, axes[i]);
    if (!each)
      return;
    each->uses = with_room(file->layout->arena, each->uses, each->n_uses, sizeof(use));
    if (!has_memory(file))
      return;
    /* Field by field, so that the padding, which is written too, stays zero. */
    each->uses[each->n_uses].variable = address;
    each->uses[each->n_uses++].axis = (int)i;
    addresses[i] = each->address;
    lists[i] = (hvl_t){1, addresses + i};
    numbers[i] = each->number;
  }
  put_attribute(file, dataset, "DIMENSION_LIST", file->layout->addresses_type, rank, lists);
  put_attribute(file, dataset, "_Netcdf4Coordinates", H5T_NATIVE_INT, rank, numbers);
}

static void put(fq_file *file, const char *name, hid_t type, size_t rank, const fq_axis *axes,
                const void *values) {
  if (!fq_file_goes_on(file))
    return;
  FQ_ID dataset = put_dataset(file, name, type, rank, axes, values);
  if (rank == 1 && strcmp(name, axes->name) == 0)
    add_dimension(file, dataset, *axes, name);
  else if (rank > 0)
    attach_dimensions(file, dataset, name, rank, axes);
}

void fq_file_put(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                 const double *values) {
  put(file, name, H5T_NATIVE_DOUBLE, rank, axes, values);
}

void fq_file_put_sizes(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const size_t *values) {
  put(file, name, H5T_NATIVE_INT64, rank, axes, values);
}

void fq_file_put_texts(fq_file *file, const char *name, size_t rank, const fq_axis *axes,
                       const char *const *values) {
  put(file, name, file->layout->text_type, rank, axes, (const void *)values);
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

static void finish_group(fq_file *file, const group *home) {
  for (size_t i = 0; i < home->n_dimensions && file->status == FDNNUQ_OK; i++) {
    const dimension *each = home->dimensions + i;
    FQ_ID dataset = H5Dopen2(home->id, each->name, H5P_DEFAULT);
    if (each->n_uses)
      put_attribute(file, dataset, "REFERENCE_LIST", file->layout->use_type, each->n_uses,
                    each->uses);
  }
  fq_close_id(&home->id);
}

/* No time is stored, so that the same contents give the same bytes. */
static hid_t creation_of(hid_t kind) {
  hid_t creation = H5Pcreate(kind);
  H5Pset_obj_track_times(creation, false);
  H5Pset_attr_creation_order(creation, IN_ORDER);
  if (kind != H5P_DATASET_CREATE)
    H5Pset_link_creation_order(creation, IN_ORDER);
  return creation;
}

static hid_t type_of_text(void) {
  hid_t type = H5Tcopy(H5T_C_S1);
  H5Tset_size(type, H5T_VARIABLE);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

static hid_t type_of_use(void) {
  hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(use));
  H5Tinsert(type, "dataset", offsetof(use, variable), H5T_STD_REF_OBJ);
  H5Tinsert(type, "dimension", offsetof(use, axis), H5T_NATIVE_INT);
  return type;
}

fdnnuq_status fq_file_build(fq_file *file, const char *format, int version, fq_file_write_fn fill,
                            const void *context) {
  FQ_SCRATCH(scratch);
  FQ_ID file_creation = creation_of(H5P_FILE_CREATE);
  FQ_ID group_creation = creation_of(H5P_GROUP_CREATE);
  FQ_ID variable_creation = creation_of(H5P_DATASET_CREATE);
  FQ_ID text_type = type_of_text();
  FQ_ID addresses_type = H5Tvlen_create(H5T_STD_REF_OBJ);
  FQ_ID use_type = type_of_use();
  fq_layout layout = {&scratch,  group_creation, variable_creation,
                      text_type, addresses_type, use_type};
  file->root = fq_image_create(&file->image, file_creation);
  if (!fq_file_check(file, file->root, "/"))
    return file->status;
  file->layout = &layout;
  fq_file_enter(file, NULL);
  fq_file_annotate(file, NULL, "format", format);
  put_attribute(file, file->group, "format_version", H5T_NATIVE_INT, 1, &version);
  fdnnuq_status status = fill(file, context);
  if (file->status == FDNNUQ_OK)
    file->status = status;
  for (const group *each = layout.groups; each; each = each->next)
    finish_group(file, each);
  file->layout = NULL;
  fq_file_check(file, H5Fclose(file->root), "/");
  return file->status;
}
