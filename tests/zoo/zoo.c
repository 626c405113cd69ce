/* The table of problems, and the plumbing that they share. */
#include "parts.h"

static const zoo_entry *const larger[] = {
    &zoo_diffusion, &zoo_lotka_volterra, &zoo_lotka_volterra_callback,
    &zoo_rotated,   &zoo_groundwater,    &zoo_aristoff_bangerth,
    &zoo_linear};

/* Where that solver fails, the reactor has no steady state, so those points are impossible. */
const char *zoo_options(const zoo_entry *entry) {
  return strcmp(entry->name, "failing") == 0 ? "allow_failures=true" : "";
}

size_t zoo_count(void) {
  return zoo_small_count + ZOO_COUNT(larger);
}

const zoo_entry *zoo_at(size_t index) {
  return index < zoo_small_count ? zoo_small_entries[index] : larger[index - zoo_small_count];
}

const zoo_entry *zoo_find(const char *name) {
  for (size_t i = 0; i < zoo_count(); i++)
    if (strcmp(zoo_at(i)->name, name) == 0)
      return zoo_at(i);
  return NULL;
}

fdnnuq_status zoo_build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  *out = NULL;
  return entry->build(entry, adjoint, out);
}

void zoo_reference_clear(zoo_reference *reference, size_t dim) {
  *reference = (zoo_reference){.dim = dim, .log_evidence = {NAN, NAN}};
  for (size_t i = 0; i < dim; i++)
    for (size_t m = 0; m < ZOO_MEASURES; m++)
      reference->measures[i][m] = (zoo_figure){NAN, NAN};
}

fdnnuq_status zoo_answer(const zoo_entry *entry, zoo_reference *reference) {
  zoo_reference_clear(reference, entry->dim);
  return entry->answer(entry, reference);
}

void zoo_reference_free(zoo_reference *reference) {
  for (size_t axis = 0; axis < 2; axis++) {
    free(reference->nodes[axis]);
    free(reference->widths[axis]);
  }
  free(reference->log_density);
  *reference = (zoo_reference){0};
}

void zoo_release_at(void *pointer) {
  void *handle;
  memcpy((void *)&handle, pointer, sizeof handle);
  fdnnuq_release(handle);
}

void zoo_free_at(void *pointer) {
  free(*(double **)pointer);
}

double *zoo_doubles(size_t count) {
  double *values = calloc(count + 1, sizeof *values);
  if (!values)
    abort();
  return values;
}

/* The top bits of Knuth's 64-bit linear congruential generator. */
static double uniform(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return ((double)(*state >> 12U) + 0.5) * 0x1p-52;
}

double zoo_normal(uint64_t *state) {
  double angle = 2 * M_PI * uniform(state);
  return sqrt(-2 * log(uniform(state))) * cos(angle);
}

fdnnuq_status zoo_model(fdnnuq_model **out, size_t n_in, size_t n_out, fdnnuq_forward_fn forward,
                        fdnnuq_adjoint_fn adjoint) {
  ZOO_TRY(fdnnuq_model_create(out, n_in, n_out, forward, NULL, "thread_safe=true"));
  return fdnnuq_model_set_adjoint(*out, adjoint);
}

fdnnuq_status zoo_gaussian_problem(fdnnuq_problem **out, fdnnuq_model *model, fdnnuq_prior *prior,
                                   const double *data, double sd) {
  size_t n;
  ZOO_TRY(fdnnuq_model_sizes(model, NULL, &n));
  ZOO_FREED double *sds = zoo_doubles(n);
  for (size_t i = 0; i < n; i++)
    sds[i] = sd;
  ZOO_OWNED fdnnuq_likelihood *likelihood = NULL;
  ZOO_TRY(fdnnuq_likelihood_gaussian(&likelihood, n, data, sds));
  return fdnnuq_problem_create(out, model, prior, likelihood);
}

fdnnuq_status zoo_normal_prior(fdnnuq_prior **out, size_t dim) {
  char options[32];
  snprintf(options, sizeof options, "size=%zu", dim);
  ZOO_TRY(fdnnuq_prior_create(out));
  return fdnnuq_prior_add(*out, "c", "normal", 0, 1, options);
}

fdnnuq_status zoo_read(const char *path, size_t count, double *values) {
  FILE *file = fopen(path, "r");
  if (!file)
    return FDNNUQ_ERROR_UNAVAILABLE;
  size_t found = 0;
  char word[200];
  while (found < count && fscanf(file, "%199s", word) == 1)
    if (word[0] != '#')
      values[found++] = strtod(word, NULL);
    else if (!fgets(word, sizeof word, file))
      break;
  fclose(file);
  return found == count ? FDNNUQ_OK : FDNNUQ_ERROR_FORMAT;
}

void zoo_cholesky(size_t n, double *a) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j <= i; j++) {
      double sum = a[i * n + j];
      for (size_t k = 0; k < j; k++)
        sum -= a[i * n + k] * a[j * n + k];
      a[i * n + j] = i == j ? sqrt(sum) : sum / a[j * n + j];
    }
}

void zoo_solve_lower(size_t n, const double *factor, double *v) {
  for (size_t i = 0; i < n; i++) {
    for (size_t k = 0; k < i; k++)
      v[i] -= factor[i * n + k] * v[k];
    v[i] /= factor[i * n + i];
  }
}

void zoo_solve_upper(size_t n, const double *factor, double *v) {
  for (size_t i = n; i-- > 0;) {
    v[i] /= factor[i * n + i];
    for (size_t k = 0; k < i; k++)
      v[k] -= factor[i * n + k] * v[i];
  }
}
