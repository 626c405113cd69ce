/* The benchmark of Aristoff and Bangerth (SIAM Review 65, 2023): a membrane's stiffness in 8 x 8
 * blocks, from 169 deflections. */
#include "parts.h"

enum { BLOCKS = 64, CELLS = 1024, OUTPUTS = 169 };

#define FOLDER ZOO_OUTSIDE "aristoff_bangerth/"

static const zoo_flow membrane = {.n = 32, .source = 10, .sensors = 13};

static size_t block_of(size_t cell) {
  return cell % 32 / 4 + 8 * (cell / 128);
}

static void spread(const double *theta, double *k) {
  for (size_t cell = 0; cell < CELLS; cell++)
    k[cell] = theta[block_of(cell)];
}

static int32_t forward(void *user, const double *x, double *y) {
  double k[CELLS];
  spread(x, k);
  return zoo_flow_solve(&membrane, k, y);
}

static int32_t adjoint_of(void *user, const double *x, const double *v, double *jt_v) {
  double k[CELLS];
  double in_log_k[CELLS];
  spread(x, k);
  if (zoo_flow_adjoint(&membrane, k, v, in_log_k) != 0)
    return 1;
  memset(jt_v, 0, BLOCKS * sizeof *jt_v);
  for (size_t cell = 0; cell < CELLS; cell++)
    jt_v[block_of(cell)] += in_log_k[cell] / k[cell];
  return 0;
}

/* The benchmark's prior is exp(-log(theta)^2 / 8) as a density in theta, so log theta has mean 4.
 */
static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  double data[OUTPUTS];
  ZOO_TRY(zoo_read(FOLDER "z_hat.txt", OUTPUTS, data));
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_TRY(zoo_model(&model, BLOCKS, OUTPUTS, forward, adjoint ? adjoint_of : NULL));
  ZOO_TRY(fdnnuq_prior_create(&prior));
  ZOO_TRY(fdnnuq_prior_add(prior, "theta", "lognormal", 4, 2, "size=64"));
  return zoo_gaussian_problem(out, model, prior, data, 0.05);
}

/* Only means are published, with errors of two sds. The copy is second-hand, so only the blocks
 * that the data fix well are used. */
static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  static const size_t used[] = {2,  3,  4,  5,  6,  9,  10, 15, 16, 17, 23, 24, 31,
                                32, 39, 40, 47, 48, 55, 57, 58, 59, 60, 61, 62, 63};
  double rows[3 * BLOCKS];
  ZOO_TRY(zoo_read(FOLDER "posterior_means.txt", ZOO_COUNT(rows), rows));
  for (size_t i = 0; i < ZOO_COUNT(used); i++) {
    const double *row = rows + 3 * used[i];
    reference->measures[used[i]][ZOO_MEAN] = (zoo_figure){row[1], row[2] / 2};
  }
  return FDNNUQ_OK;
}

const zoo_entry zoo_aristoff_bangerth = {
    "aristoff_bangerth", "64 stiffnesses, far from Gaussian", BLOCKS, false, true, build, answer};
