/* The posterior's file, in ArviZ's layout. docs/results.md describes it. */
#include "infer/posterior/contents.h"

#include "infer/posterior/file.h"
#include <string.h>

const fq_file_format fq_posterior_format = {"posterior", 1};

enum { NAME_BYTES = 256, STEM_BYTES = 200 };

/* Suffixes up to this are tried in turn. Later ones start from the variable's place, so that many
 * names with one stem do not each try them all. */
enum { SMALL_SUFFIXES = 9 };

typedef struct {
  fq_file *file;
  const fdnnuq_posterior *p;
  fq_arena *arena;
  fq_axis chain, draw; /* of the current group */
  const char **stored; /* [n_variables]: each variable's name in the file */
  double *buffer;
  size_t *counting;
} writer;

/* A coordinate that counts 0, step, 2 step and so on. */
static fq_axis put_axis(writer *w, const char *name, size_t size, size_t step) {
  fq_axis axis = {name, size};
  for (size_t i = 0; i < size; i++)
    w->counting[i] = i * step;
  fq_file_put_sizes(w->file, name, 1, &axis, w->counting);
  return axis;
}

static void enter(writer *w, const char *group) {
  fq_file_enter(w->file, group);
  fq_file_annotate(w->file, NULL, "inference_library", "fdnnuq");
  fq_file_annotate(w->file, NULL, "inference_library_version", fdnnuq_version());
}

static void enter_draws(writer *w, const char *group, size_t chains, size_t length, size_t stride) {
  enter(w, group);
  w->chain = put_axis(w, "chain", chains, 1);
  w->draw = put_axis(w, "draw", length, stride);
}

/* Writes [chain][draw], or [chain][draw][last] if `last` has a name. */
static void put_draws(writer *w, const char *name, fq_axis last, const double *values) {
  if (values)
    fq_file_put(w->file, name, last.name ? 3 : 2, (fq_axis[]){w->chain, w->draw, last}, values);
}

/* Replaces what netCDF forbids in a name by '_', and cuts a long one between characters. */
static void make_legal(const char *name, char *legal) {
  size_t length = fq_min(strlen(name), STEM_BYTES);
  while (length > 1 && (name[length] & 0xc0) == 0x80)
    length--;
  for (size_t i = 0; i < length; i++) {
    unsigned char c = (unsigned char)name[i];
    bool may_lead = c >= 0x80 || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
    bool banned = c < ' ' || c == '/' || c == 0x7f || (c == ' ' && i + 1 == length);
    legal[i] = (char)(banned || (i == 0 && !may_lead) ? '_' : c);
  }
  legal[length] = 0;
}

static bool is_free(writer *w, const char *name, bool is_vector) {
  char axis[NAME_BYTES];
  fq_format(axis, sizeof axis, "%s_dim_0", name);
  return strcmp(name, "sample") != 0 && !fq_file_has(w->file, name) &&
         !(is_vector && fq_file_has(w->file, axis));
}

/* The user's name if the file can take it, and otherwise the nearest that is free. */
static const char *choose_name(writer *w, const fq_variable *variable) {
  char stem[NAME_BYTES];
  char name[NAME_BYTES];
  make_legal(variable->name, stem);
  fq_format(name, sizeof name, "%s", stem);
  for (size_t tries = 1; !is_free(w, name, variable->is_vector); tries++)
    fq_format(name, sizeof name, "%s_%zu", stem,
              tries <= SMALL_SUFFIXES ? tries : tries + variable->first);
  return fq_clone_text(w->arena, name);
}

static fdnnuq_status put_parameters(writer *w, const char *group, size_t chains, size_t length,
                                    const double *draws) {
  const fdnnuq_posterior *p = w->p;
  enter_draws(w, group, chains, length, 1);
  for (size_t i = 0; i < p->n_variables; i++) {
    const fq_variable *variable = p->variables + i;
    if (!w->stored[i])
      w->stored[i] = choose_name(w, variable);
    FQ_TRY(fq_arena_status(w->arena));
    char axis[NAME_BYTES];
    fq_format(axis, sizeof axis, "%s_dim_0", w->stored[i]);
    fq_axis last = variable->is_vector ? put_axis(w, axis, variable->size, 1) : (fq_axis){0};
    bool is_alone = p->n_variables == 1;
    for (size_t t = 0; !is_alone && t < chains * length; t++)
      for (size_t j = 0; j < variable->size; j++)
        w->buffer[t * variable->size + j] = draws[t * p->dim + variable->first + j];
    put_draws(w, w->stored[i], last, is_alone ? draws : w->buffer);
    fq_file_annotate(w->file, w->stored[i], "long_name", variable->name);
  }
  return fq_file_status(w->file);
}

static fdnnuq_status put_summary(writer *w) {
  const fdnnuq_posterior *p = w->p;
  const char **stored = FQ_NEW(w->arena, const char *, p->dim);
  FQ_TRY(fq_arena_status(w->arena));
  for (size_t i = 0; i < p->n_variables; i++)
    for (size_t j = 0; j < p->variables[i].size; j++)
      stored[p->variables[i].first + j] = w->stored[i];
  fq_axis parameter = {"parameter", p->dim};
  enter(w, "summary");
  fq_file_put_texts(w->file, "parameter", 1, &parameter, p->labels);
  fq_file_put_texts(w->file, "stored_as", 1, &parameter, stored);
  for (fq_column column = 0; column < FQ_COLUMNS; column++)
    fq_file_put(w->file, fq_columns[column].name, 1, &parameter, fq_posterior_column(p, column));
  fq_file_put(w->file, "no_effect", 1, &parameter, p->no_effect);
  return FDNNUQ_OK;
}

static void put_sample_stats(writer *w) {
  const fdnnuq_posterior *p = w->p;
  if (!p->log_density && !p->acceptance)
    return;
  enter_draws(w, "sample_stats", p->chains, p->length, 1);
  put_draws(w, "lp", (fq_axis){0}, p->log_density);
  put_draws(w, "misfit", (fq_axis){0}, p->misfit);
  put_draws(w, "acceptance_rate", (fq_axis){0}, p->acceptance);
}

static void put_kept(writer *w, const char *group, const double *values) {
  if (!values)
    return;
  enter_draws(w, group, w->p->chains, w->p->n_kept, w->p->output_stride);
  put_draws(w, "y", put_axis(w, "y_dim_0", w->p->n_out, 1), values);
}

static void put_outputs(writer *w) {
  const fdnnuq_posterior *p = w->p;
  if (p->data) {
    enter(w, "observed_data");
    fq_axis output = put_axis(w, "y_dim_0", p->n_out, 1);
    fq_file_put(w->file, "y", 1, &output, p->data);
  }
  if (p->output_names) {
    enter(w, "constant_data");
    fq_axis output = put_axis(w, "y_dim_0", p->n_out, 1);
    fq_file_put_texts(w->file, "output_name", 1, &output, p->output_names);
  }
  if (p->n_predicted) {
    fq_axis output = {"y_dim_0", p->n_predicted};
    enter_draws(w, "predictions", p->chains, p->length, 1);
    fq_file_put_sizes(w->file, output.name, 1, &output, p->predicted_index);
    put_draws(w, "y", output, p->predicted);
  }
  put_kept(w, "outputs", p->outputs);
  put_kept(w, "posterior_predictive", p->predictive);
}

static void put_run(writer *w) {
  const fdnnuq_posterior *p = w->p;
  fq_file *file = w->file;
  enter(w, "verdict");
  fq_file_put_size(file, "reliable", !(p->flags & FDNNUQ_VERDICT_FAULTS));
  fq_file_put_size(file, "flags", p->flags);
  fq_file_put_text(file, "text", p->verdict.length ? p->verdict.chars : "");
  fq_axis stat = {"stat", p->n_stats};
  enter(w, "stats");
  fq_file_put_texts(file, "stat", 1, &stat, p->stat_keys);
  fq_file_put(file, "value", 1, &stat, p->stat_values);
  enter(w, "options");
  fq_file_put_text(file, "method", p->method);
  fq_file_put_text(file, "kernel", p->kernel);
  fq_file_put_text(file, "seed", p->seed);
  fq_file_put_text(file, "given", p->options);
  fq_file_put_size(file, "superchains", p->superchains);
  fq_file_put_size(file, "output_stride", p->output_stride);
  if (p->n_audit) {
    const fq_axis axes[] = {{"point", p->n_audit}, {"parameter", p->dim}};
    enter(w, "audit");
    fq_file_put(file, "x", 2, axes, p->audit_x);
    fq_file_put(file, "excess", 1, axes, p->audit_excess);
  }
}

static fdnnuq_status fill(fq_file *file, const void *context) {
  const fdnnuq_posterior *p = context;
  FQ_SCRATCH(scratch);
  size_t rows = fq_max(p->chains * p->length, p->n_prior);
  size_t widest = 1;
  for (size_t i = 0; i < p->n_variables; i++)
    widest = fq_max(widest, p->variables[i].size);
  writer w = {file,
              p,
              &scratch,
              .stored = FQ_NEW(&scratch, const char *, p->n_variables),
              .buffer = fq_matrix(&scratch, rows, p->n_variables > 1 ? widest : 0),
              .counting = FQ_NEW(&scratch, size_t, fq_max(rows, fq_max(widest, p->n_out)))};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(put_parameters(&w, "posterior", p->chains, p->length, p->draws));
  put_sample_stats(&w);
  if (p->n_prior)
    FQ_TRY(put_parameters(&w, "prior", 1, p->n_prior, p->prior_draws));
  put_outputs(&w);
  put_run(&w);
  return put_summary(&w);
}

fdnnuq_status fdnnuq_posterior_write(const fdnnuq_posterior *p, const char *path) {
  FQ_REQUIRE_HANDLE(p, &fq_posterior_class);
  return fq_file_write(path, &fq_posterior_format, fill, p);
}

fdnnuq_status fq_posterior_encode(const fdnnuq_posterior *p, const char *path, fq_image *out) {
  return fq_file_encode(path, &fq_posterior_format, fill, p, out);
}
