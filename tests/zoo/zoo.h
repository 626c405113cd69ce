/* A zoo of inverse problems whose posteriors are known without the library's samplers. */
#ifndef ZOO_H
#define ZOO_H

#include <fdnnuq.h>
#include <stdbool.h>

enum { ZOO_MEAN, ZOO_SD, ZOO_Q05, ZOO_Q95, ZOO_MEASURES };
enum { ZOO_MOST_DIM = 100, ZOO_MOST_MODES = 4 };

/* A value and its standard error. The value is NaN where it is not known. */
typedef struct zoo_figure {
  double value, error;
} zoo_figure;

typedef struct zoo_reference {
  size_t dim;
  zoo_figure measures[ZOO_MOST_DIM][ZOO_MEASURES];
  zoo_figure log_evidence;
  size_t n_modes; /* 0 if there is one */
  zoo_figure weights[ZOO_MOST_MODES];
  size_t (*mode_of)(const double *x);

  /* For two parameters, the quadrature grid, in the user's units; otherwise `side` is 0. Cell
   * i side + j is centred on (nodes[0][i], nodes[1][j]). Its probability is its normalised
   * density times widths[0][i] widths[1][j]. The grid holds all but about 1e-9 of the posterior. */
  size_t side;
  double *nodes[2], *widths[2], *log_density;
} zoo_reference;

typedef struct zoo_entry zoo_entry;
struct zoo_entry {
  const char *name, *about;
  size_t dim;
  bool quick; /* the reference and a default run take seconds */
  bool has_adjoint;
  /* The problem, with a thread-safe solver that has an adjoint only if that is asked for and
   * exists. Both give FDNNUQ_ERROR_UNAVAILABLE if outside data or PETSc are missing. */
  fdnnuq_status (*build)(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out);
  fdnnuq_status (*answer)(const zoo_entry *entry, zoo_reference *reference);
};

/* The options that it needs to be reliable, or "". */
const char *zoo_options(const zoo_entry *entry);

size_t zoo_count(void);
const zoo_entry *zoo_at(size_t index);
const zoo_entry *zoo_find(const char *name); /* NULL if there is none */

fdnnuq_status zoo_build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out);

/* Fills in the reference, which may take a second or two. Free it whatever the status. */
fdnnuq_status zoo_answer(const zoo_entry *entry, zoo_reference *reference);
void zoo_reference_free(zoo_reference *reference);

/* Diffusion-reaction, with data drawn from `seed` at any truth [2] and noise sd. Either of the
 * results may be NULL. The reference takes about 1,500 solves. */
fdnnuq_status zoo_diffusion_reaction(const double *truth, double sd, uint64_t seed, bool adjoint,
                                     fdnnuq_problem **problem, zoo_reference *reference);

/* The worst disagreement between a run and a reference. */
typedef struct zoo_finding {
  double errors; /* in combined standard errors; infinite if a chain is stuck */
  double got, expected;
  char quantity[64]; /* such as "sd of parameter 3" or "weight of mode 1" */
} zoo_finding;

/* Compares every known mean, sd, 5% and 95% quantile and mode weight. */
fdnnuq_status zoo_check(const zoo_reference *reference, const fdnnuq_posterior *posterior,
                        zoo_finding *worst);

/* The same for draws [chain][draw][parameter] from anywhere. */
fdnnuq_status zoo_check_draws(const zoo_reference *reference, size_t chains, size_t length,
                              const double *draws, zoo_finding *worst);

#endif
