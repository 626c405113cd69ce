/* Libraries of candidate terms. */
#ifndef FQ_ANALYSIS_DISCOVERY_TERMS_H
#define FQ_ANALYSIS_DISCOVERY_TERMS_H

#include "base/handle.h"
#include <fdnnuq/discover.h>

enum { FQ_MOST_VARIABLES = 256, FQ_MOST_AXES = 3, FQ_MOST_ORDER = 4 };

/* The user's function, or else the product of `degree` variables, in rising order. */
typedef struct fq_term {
  size_t degree;
  const uint8_t *factors;
  fdnnuq_term_fn function;
  void *user;
} fq_term;

/* A variable as a derivative of a field. */
typedef struct fq_partial {
  size_t field, orders[FQ_MOST_AXES];
} fq_partial;

/* Without axes, every variable is a field. */
typedef struct fq_library {
  size_t n_variables, n_fields, n_axes, count;
  const char **variables, **names;
  fq_partial *partials; /* [n_variables] */
  fq_term *terms;
} fq_library;

struct fdnnuq_terms {
  fq_handle handle;
  fq_library library;
  size_t room;
};

extern const fq_class fq_terms_class;

/* Checks that the library can describe this many states. */
fdnnuq_status fq_terms_check(const fdnnuq_terms *terms, size_t n_states);

/* A copy that later additions leave alone. It lasts as long as both the arena and the original. */
fq_library fq_library_copy(const fq_library *library, fq_arena *arena);

/* As fdnnuq_terms_eval, for finite variables. */
fdnnuq_status fq_library_eval(const fq_library *library, size_t count, const double *variables,
                              double *design);

static inline double fq_monomial(const fq_term *term, const double *variables) {
  double product = 1;
  for (size_t k = 0; k < term->degree; k++)
    product *= variables[term->factors[k]];
  return product;
}

#endif
