/* R calls C with R objects, so this turns them into the library's numbers and pointers. */
#include <Rinternals.h>
#include <fdnnuq.h>
#include <string.h>

typedef struct {
  SEXP function;
  size_t n_in, n_out;
} r_model;

/* R_tryEval keeps an R error, or Ctrl-C, from jumping over the library's frames. */
static int32_t forward(void *user, const double *x, double *y) {
  const r_model *model = user;
  SEXP point = PROTECT(Rf_allocVector(REALSXP, model->n_in));
  memcpy(REAL(point), x, model->n_in * sizeof *x);
  int failed;
  SEXP result = R_tryEval(PROTECT(Rf_lang2(model->function, point)), R_GlobalEnv, &failed);
  if (!failed)
    memcpy(y, REAL(result), model->n_out * sizeof *y);
  UNPROTECT(2);
  return failed ? -1 : 0;
}

static const char *text(SEXP strings, size_t i) {
  return CHAR(STRING_ELT(strings, i));
}

SEXP infer(SEXP f, SEXP names, SEXP families, SEXP a, SEXP b, SEXP data, SEXP sd, SEXP options,
           SEXP path) {
  r_model user = {f, Rf_length(names), Rf_length(data)};
  fdnnuq_model *model = NULL;
  fdnnuq_prior *prior = NULL;
  fdnnuq_likelihood *noise = NULL;
  fdnnuq_problem *problem = NULL;
  fdnnuq_posterior *posterior = NULL;
  const double *draws = NULL;
  size_t chains = 0, length = 0, dim = 0;

  int failed = fdnnuq_prior_create(&prior);
  for (size_t i = 0; i < user.n_in && !failed; i++)
    failed = fdnnuq_prior_add(prior, text(names, i), text(families, i), REAL(a)[i], REAL(b)[i], "");
  failed = failed || fdnnuq_model_create(&model, user.n_in, user.n_out, forward, &user, "") ||
           fdnnuq_likelihood_gaussian(&noise, user.n_out, REAL(data), REAL(sd)) ||
           fdnnuq_problem_create(&problem, model, prior, noise) ||
           fdnnuq_infer(&posterior, problem, text(options, 0)) ||
           fdnnuq_posterior_draws(posterior, &draws, &chains, &length, &dim) ||
           (STRING_ELT(path, 0) != NA_STRING && fdnnuq_posterior_write(posterior, text(path, 0)));

  SEXP result = Rf_alloc3DArray(REALSXP, dim, length, chains);
  if (!failed)
    memcpy(REAL(result), draws, chains * length * dim * sizeof *draws);
  void *handles[] = {model, prior, noise, problem, posterior};
  for (int i = 0; i < 5; i++)
    fdnnuq_release(handles[i]);
  if (failed)
    Rf_error("%s", fdnnuq_last_error());
  return result;
}
