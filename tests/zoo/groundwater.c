/* Steady Darcy flow between two rivers, with recharge. The log permeability is 40 Karhunen-Loeve
 * modes of a Matern field with sd 1, and 25 wells give the head to 2% of the drop. */
#include "parts.h"
#include <pthread.h>

enum { MODES = 40, SIDE = 20, CELLS = SIDE * SIDE, WELLS = 25, WAVES = 8 };
static const double noise = 0.02;
static const double correlation_length = 0.25;

static const zoo_flow aquifer = {.n = SIDE, .closed = true, .left = 1, .source = 1, .sensors = 5};
static double modes[MODES][CELLS], data[WELLS];

static void permeability(const double *x, double *restrict k) {
  memset(k, 0, CELLS * sizeof *k);
  for (size_t m = 0; m < MODES; m++)
    for (size_t cell = 0; cell < CELLS; cell++)
      k[cell] += x[m] * modes[m][cell];
  for (size_t cell = 0; cell < CELLS; cell++)
    k[cell] = exp(k[cell]);
}

static int32_t forward(void *user, const double *x, double *y) {
  double k[CELLS];
  permeability(x, k);
  return zoo_flow_solve(&aquifer, k, y);
}

static int32_t adjoint_of(void *user, const double *x, const double *v, double *jt_v) {
  double k[CELLS];
  double in_log_k[CELLS];
  permeability(x, k);
  if (zoo_flow_adjoint(&aquifer, k, v, in_log_k) != 0)
    return 1;
  for (size_t m = 0; m < MODES; m++) {
    double sums[4] = {0};
    for (size_t cell = 0; cell < CELLS; cell += 4)
      for (size_t q = 0; q < 4; q++)
        sums[q] += modes[m][cell + q] * in_log_k[cell + q];
    jt_v[m] = sums[0] + sums[1] + sums[2] + sums[3];
  }
  return 0;
}

/* With reflecting sides, the modes of smoothness 3/2 are cosines, and the variance of wave numbers
 * (a, b) goes as (3 / length^2 + pi^2 (a^2 + b^2))^(-5/2). Returns it. */
static double write_mode(int a, int b, double *mode) {
  double variance = pow(3 / pow(correlation_length, 2) + M_PI * M_PI * (a * a + b * b), -2.5);
  double amplitude = sqrt(variance * (a ? 2 : 1) * (b ? 2 : 1));
  for (int j = 0; j < SIDE; j++)
    for (int i = 0; i < SIDE; i++)
      mode[j * SIDE + i] =
          amplitude * cos(M_PI * a * (i + 0.5) / SIDE) * cos(M_PI * b * (j + 0.5) / SIDE);
  return variance;
}

static void tabulate(void) {
  size_t count = 0;
  double total = 0;
  for (int radius = 0; count < MODES; radius++)
    for (int wave = 0; wave < WAVES * WAVES && count < MODES; wave++)
      if ((wave / WAVES) * (wave / WAVES) + (wave % WAVES) * (wave % WAVES) == radius)
        total += write_mode(wave / WAVES, wave % WAVES, modes[count++]);
  uint64_t state = 23;
  double truth[MODES];
  for (size_t m = 0; m < MODES; m++) {
    truth[m] = zoo_normal(&state);
    for (size_t cell = 0; cell < CELLS; cell++)
      modes[m][cell] /= sqrt(total);
  }
  forward(NULL, truth, data);
  for (size_t i = 0; i < WELLS; i++)
    data[i] += noise * zoo_normal(&state);
}

static fdnnuq_status build(const zoo_entry *entry, bool adjoint, fdnnuq_problem **out) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, tabulate);
  ZOO_OWNED fdnnuq_model *model = NULL;
  ZOO_OWNED fdnnuq_prior *prior = NULL;
  ZOO_TRY(zoo_model(&model, MODES, WELLS, forward, adjoint ? adjoint_of : NULL));
  ZOO_TRY(zoo_normal_prior(&prior, MODES));
  return zoo_gaussian_problem(out, model, prior, data, noise);
}

/* From a long run of the Hamiltonian sampler in long_run.c, which shares no code with the
 * library's. */
static fdnnuq_status answer(const zoo_entry *entry, zoo_reference *reference) {
  double figures[MODES * ZOO_MEASURES * 2];
  ZOO_TRY(zoo_read(SOURCE_ROOT "/tests/zoo/groundwater.txt", ZOO_COUNT(figures), figures));
  for (size_t i = 0; i < ZOO_COUNT(figures) / 2; i++)
    reference->measures[i / ZOO_MEASURES][i % ZOO_MEASURES] =
        (zoo_figure){figures[2 * i], figures[2 * i + 1]};
  return FDNNUQ_OK;
}

const zoo_entry zoo_groundwater = {
    "groundwater", "Darcy flow with 40 modes of permeability", MODES, false, true, build, answer};
