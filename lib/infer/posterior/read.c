/* Reading back what write.c wrote. Every size in the file is checked against the others. */
#include "infer/posterior/contents.h"

#include "infer/posterior/file.h"
#include "numerics/linalg.h"
#include <stdlib.h>

/* A variable of the file, under the user's name for it. */
typedef struct {
  const char *long_name, *stored;
} alias;

static int compare_aliases(const void *a, const void *b) {
  return strcmp(((const alias *)a)->long_name, ((const alias *)b)->long_name);
}

static size_t list_aliases(fq_file *file, fq_arena *arena, alias **out) {
  size_t n_names;
  size_t count = 0;
  const char **names = fq_file_list(file, arena, &n_names);
  alias *aliases = *out = FQ_NEW(arena, alias, n_names);
  for (size_t i = 0; aliases && i < n_names; i++) {
    aliases[count] = (alias){fq_file_annotation(file, arena, names[i], "long_name"), names[i]};
    count += aliases[count].long_name != NULL;
  }
  if (count)
    qsort(aliases, count, sizeof *aliases, compare_aliases);
  return count;
}

static char *without_index(char *label) {
  char *bracket = strrchr(label, '[');
  if (bracket)
    *bracket = 0;
  return label;
}

/* The netCDF library stores a name in Unicode's composed form, but leaves the summary's text alone.
 * So in a file that it wrote or copied, some variables can be found only by their long_name. */
static fdnnuq_status find_recomposed(fq_file *file, fdnnuq_posterior *p, const char **stored) {
  FQ_SCRATCH(scratch);
  alias *aliases = NULL;
  size_t count = 0;
  for (size_t j = 0; j < p->dim; j++) {
    if (fq_file_has(file, stored[j]))
      continue;
    if (!aliases)
      count = list_aliases(file, &scratch, &aliases);
    char *label = fq_clone_text(&scratch, p->labels[j]);
    FQ_TRY(fq_arena_status(&scratch));
    const alias *found = bsearch(&(alias){label}, aliases, count, sizeof *found, compare_aliases);
    if (!found)
      found =
          bsearch(&(alias){without_index(label)}, aliases, count, sizeof *found, compare_aliases);
    if (found)
      stored[j] = fq_clone_text(&p->handle.arena, found->stored);
  }
  return fq_arena_status(&p->handle.arena);
}

/* The variables follow from the summary: a run of parameters stored under one name is a vector, and
 * a vector's name is its first label without the index. */
static fdnnuq_status get_variables(fq_file *file, fdnnuq_posterior *p, const char **stored) {
  fq_arena *arena = &p->handle.arena;
  p->variables = FQ_NEW(arena, fq_variable, p->dim);
  FQ_TRY(fq_arena_status(arena));
  fq_file_enter(file, "posterior");
  FQ_TRY(find_recomposed(file, p, stored));
  for (size_t first = 0, end = 0; first < p->dim; first = end) {
    while (end < p->dim && strcmp(stored[end], stored[first]) == 0)
      end++;
    char *name = fq_clone_text(arena, p->labels[first]);
    FQ_TRY(fq_arena_status(arena));
    bool is_vector = fq_file_rank(file, stored[first]) == 3;
    if (!is_vector && end - first > 1)
      return fq_file_damaged(file, "several parameters are stored as '%.200s'", stored[first]);
    p->variables[p->n_variables++] =
        (fq_variable){is_vector ? without_index(name) : name, first, end - first, is_vector};
  }
  return fq_file_status(file);
}

static fdnnuq_status get_summary(fq_file *file, fdnnuq_posterior *p, const char ***stored) {
  p->dim = FQ_ANY_SIZE;
  fq_file_enter(file, "summary");
  p->labels = fq_file_get_texts(file, "parameter", 1, &p->dim);
  *stored = fq_file_get_texts(file, "stored_as", 1, &p->dim);
  p->no_effect = fq_file_get(file, "no_effect", 1, &p->dim);
  if (p->dim == 0)
    return fq_file_damaged(file, "it has no parameters");
  p->table = fq_matrix(&p->handle.arena, FQ_COLUMNS, p->dim);
  FQ_TRY(fq_arena_status(&p->handle.arena));
  for (fq_column column = 0; column < FQ_COLUMNS; column++) {
    const double *values = fq_file_get(file, fq_columns[column].name, 1, &p->dim);
    FQ_TRY(fq_file_status(file));
    fq_copy(p->dim, values, fq_posterior_column(p, column));
  }
  return get_variables(file, p, *stored);
}

/* Gathers the current group's variables into *draws, as [chains][length][dim]. */
static fdnnuq_status get_parameters(fq_file *file, fdnnuq_posterior *p, const char **stored,
                                    size_t *chains, size_t *length, double **draws) {
  for (const fq_variable *each = p->variables; each < p->variables + p->n_variables; each++) {
    FQ_SCRATCH(scratch);
    size_t shape[] = {*chains, *length, each->size};
    const char *name = stored[each->first];
    bool is_alone = p->n_variables == 1;
    fq_arena *arena = is_alone ? &p->handle.arena : &scratch;
    double *values = fq_file_get_into(file, arena, name, each->is_vector ? 3 : 2, shape);
    size_t count = (*chains = shape[0]) * (*length = shape[1]);
    if (count == 0 || !fq_all_finite(count * each->size, values))
      return fq_file_damaged(file, "the draws of '%.200s' are missing or not finite", name);
    if (!*draws)
      *draws = is_alone ? values : fq_matrix(&p->handle.arena, count, p->dim);
    FQ_TRY(fq_arena_status(&p->handle.arena));
    for (size_t t = 0; !is_alone && t < count; t++)
      for (size_t j = 0; j < each->size; j++)
        (*draws)[t * p->dim + each->first + j] = values[t * each->size + j];
  }
  return FDNNUQ_OK;
}

static bool enter_if_present(fq_file *file, const char *group) {
  bool present = fq_file_has_group(file, group);
  if (present)
    fq_file_enter(file, group);
  return present;
}

static double *get_sample_stat(fq_file *file, const fdnnuq_posterior *p, const char *name) {
  return fq_file_has(file, name) ? fq_file_get(file, name, 2, (size_t[]){p->chains, p->length})
                                 : NULL;
}

static double *get_kept(fq_file *file, fdnnuq_posterior *p, const char *group) {
  if (!enter_if_present(file, group))
    return NULL;
  size_t shape[] = {p->chains, p->n_kept ? p->n_kept : FQ_ANY_SIZE, p->n_out};
  double *values = fq_file_get(file, "y", 3, shape);
  p->n_kept = shape[1];
  p->n_out = shape[2];
  if (!p->output_stride || p->n_kept != (p->length - 1) / p->output_stride + 1)
    fq_file_damaged(file, "the draws of '%s' do not match the posterior's", group);
  return values;
}

static fdnnuq_status get_outputs(fq_file *file, fdnnuq_posterior *p) {
  p->n_out = FQ_ANY_SIZE;
  if (enter_if_present(file, "observed_data"))
    p->data = fq_file_get(file, "y", 1, &p->n_out);
  if (enter_if_present(file, "constant_data"))
    p->output_names = fq_file_get_texts(file, "output_name", 1, &p->n_out);
  p->outputs = get_kept(file, p, "outputs");
  p->predictive = get_kept(file, p, "posterior_predictive");
  if (enter_if_present(file, "predictions")) {
    p->n_predicted = FQ_ANY_SIZE;
    p->predicted_index = fq_file_get_sizes(file, "y_dim_0", 1, &p->n_predicted);
    for (size_t i = 0; i < p->n_predicted; i++)
      if (p->predicted_index[i] >= p->n_out)
        return fq_file_damaged(file, "it predicts an output that the model does not have");
    p->predicted = fq_file_get(file, "y", 3, (size_t[]){p->chains, p->length, p->n_predicted});
  }
  if (p->n_out == FQ_ANY_SIZE)
    p->n_out = 0;
  return fq_file_status(file);
}

static fdnnuq_status get_flags(fq_file *file, void *flags) {
  fq_file_enter(file, "verdict");
  *(uint32_t *)flags = (uint32_t)fq_file_get_size(file, "flags");
  return fq_file_status(file);
}

static fdnnuq_status get_run(fq_file *file, fdnnuq_posterior *p) {
  FQ_TRY(get_flags(file, &p->flags));
  fq_append(&p->verdict, "%s", fq_file_get_text(file, "text"));
  fq_file_enter(file, "stats");
  p->n_stats = FQ_ANY_SIZE;
  p->stat_keys = fq_file_get_texts(file, "stat", 1, &p->n_stats);
  p->stat_values = fq_file_get(file, "value", 1, &p->n_stats);
  p->stat_capacity = p->n_stats;
  fq_file_enter(file, "options");
  p->method = fq_file_get_text(file, "method");
  p->kernel = fq_file_get_text(file, "kernel");
  p->seed = fq_file_get_text(file, "seed");
  p->options = fq_file_get_text(file, "given");
  p->superchains = fq_file_get_size(file, "superchains");
  p->output_stride = fq_file_get_size(file, "output_stride");
  if (p->superchains == 1 || p->superchains > p->chains)
    return fq_file_damaged(file, "its chains cannot form %zu superchains", p->superchains);
  if (enter_if_present(file, "audit")) {
    p->n_audit = FQ_ANY_SIZE;
    p->audit_excess = fq_file_get(file, "excess", 1, &p->n_audit);
    p->audit_x = fq_file_get(file, "x", 2, (size_t[]){p->n_audit, p->dim});
  }
  FQ_TRY(fq_file_status(file));
  return fq_arena_status(&p->handle.arena);
}

static fdnnuq_status parse(fq_file *file, void *context) {
  fdnnuq_posterior *p = context;
  const char **stored = NULL;
  FQ_TRY(get_summary(file, p, &stored));
  p->chains = p->length = FQ_ANY_SIZE;
  fq_file_enter(file, "posterior");
  FQ_TRY(get_parameters(file, p, stored, &p->chains, &p->length, &p->draws));
  if (enter_if_present(file, "prior")) {
    p->n_prior = FQ_ANY_SIZE;
    FQ_TRY(get_parameters(file, p, stored, &(size_t){1}, &p->n_prior, &p->prior_draws));
  }
  if (enter_if_present(file, "sample_stats")) {
    p->log_density = get_sample_stat(file, p, "lp");
    p->misfit = get_sample_stat(file, p, "misfit");
    p->acceptance = get_sample_stat(file, p, "acceptance_rate");
  }
  FQ_TRY(get_run(file, p));
  return get_outputs(file, p);
}

fdnnuq_status fdnnuq_posterior_read(fdnnuq_posterior **out, const char *path) {
  FQ_REQUIRE_OUT(out);
  FQ_OWNED fdnnuq_posterior *p = NULL;
  FQ_TRY(fq_posterior_make(&p));
  FQ_TRY(fq_file_read(path, &fq_posterior_format, &p->handle.arena, parse, p));
  *out = fdnnuq_retain(p);
  return FDNNUQ_OK;
}

fdnnuq_status fq_posterior_read_flags(const char *path, uint32_t *flags) {
  FQ_SCRATCH(scratch);
  return fq_file_read(path, &fq_posterior_format, &scratch, get_flags, flags);
}
