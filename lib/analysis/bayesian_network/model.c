/* A Bayesian network as a model: its means, and perhaps their error bars. */
#include "analysis/bayesian_network/ensemble.h"

#include "model/model.h"
#include "numerics/linalg.h"
#include <math.h>

enum { NO_BARS, SD, TOTAL_SD };

typedef struct {
  int error_bars;
} settings;

static const fq_option option_rows[] = {
    FQ_OPTION(settings, error_bars, FQ_CHOICE, "none", "none|sd|total_sd",
              "What follows the means among the outputs: nothing, their sds, or the sds of new "
              "observations."),
};
FQ_OPTION_TABLE(fq_bayesian_model_options, "fdnnuq_bayesian_network_model", option_rows);

typedef struct {
  fdnnuq_model model;
  fdnnuq_bayesian_network *ensemble;
  settings chosen;
} ensemble_model;

typedef struct {
  fq_ensemble_work ensemble;
  double *output_bar, *input_bar;
} workspace;

static fdnnuq_status create_work(fdnnuq_model *model, fq_arena *arena, void **out) {
  const fdnnuq_bayesian_network *ensemble = ((ensemble_model *)model)->ensemble;
  workspace *work = *out = FQ_NEW(arena, workspace, 1);
  FQ_TRY(fq_arena_status(arena));
  work->output_bar = fq_vector(arena, ensemble->n_out);
  work->input_bar = fq_vector(arena, ensemble->n_in);
  return fq_ensemble_work_create(&work->ensemble, ensemble, arena);
}

static double error_bar(const ensemble_model *self, const fq_ensemble_work *work, size_t at) {
  if (self->chosen.error_bars == SD)
    return sqrt(work->variance[at]);
  return sqrt(fq_observed_variance(self->ensemble, at % self->ensemble->n_out, work->mean[at],
                                   work->variance[at]));
}

static fdnnuq_status evaluate(fdnnuq_model *model, void *space, size_t count, const double *x,
                              double *y) {
  const ensemble_model *self = (ensemble_model *)model;
  const fq_ensemble_work *work = &((workspace *)space)->ensemble;
  size_t n_out = self->ensemble->n_out;
  for (size_t first = 0; first < count; first += FQ_ENSEMBLE_POINTS) {
    size_t points = fq_min(count - first, FQ_ENSEMBLE_POINTS);
    fq_ensemble_moments(self->ensemble, points, x + first * model->n_in, work);
    for (size_t i = 0; i < points; i++) {
      double *row = y + (first + i) * model->n_out;
      fq_copy(n_out, work->mean + i * n_out, row);
      for (size_t k = 0; self->chosen.error_bars != NO_BARS && k < n_out; k++)
        row[n_out + k] = error_bar(self, work, i * n_out + k);
    }
  }
  return FDNNUQ_OK;
}

/* n_draws times the derivative of output k's error bar in the draw's own output. */
static double bar_slope(const ensemble_model *self, const fq_ensemble_work *work, size_t k) {
  double bar = error_bar(self, work, k);
  bool of_a_class = self->chosen.error_bars == TOTAL_SD && !self->ensemble->noise_sd;
  return bar > 0 ? ((of_a_class ? 0.5 : work->outputs[k]) - work->mean[k]) / bar : 0;
}

static fdnnuq_status pull_back(fdnnuq_model *model, void *space, const double *x, const double *v,
                               double *jt_v) {
  const ensemble_model *self = (ensemble_model *)model;
  const fdnnuq_bayesian_network *ensemble = self->ensemble;
  const workspace *own = space;
  const fq_ensemble_work *work = &own->ensemble;
  size_t n_out = ensemble->n_out;
  bool has_bars = self->chosen.error_bars != NO_BARS;
  bool has_classes = !ensemble->noise_sd;
  if (has_bars)
    fq_ensemble_moments(ensemble, 1, x, work);
  fq_fill(model->n_in, 0, jt_v);
  for (size_t d = 0; d < ensemble->n_draws; d++) {
    if (has_bars || has_classes)
      fq_ensemble_outputs(ensemble, d, 1, x, work->outputs, work);
    for (size_t k = 0; k < n_out; k++)
      own->output_bar[k] = v[k] + (has_bars ? v[n_out + k] * bar_slope(self, work, k) : 0);
    double level = has_classes ? fq_dot(n_out, own->output_bar, work->outputs) : 0;
    for (size_t k = 0; has_classes && k < n_out; k++)
      own->output_bar[k] = work->outputs[k] * (own->output_bar[k] - level);
    fq_network_pullback(ensemble->draws[d], 1, x, own->output_bar, own->input_bar, work->network);
    fq_axpy(model->n_in, 1 / (double)ensemble->n_draws, own->input_bar, jt_v);
  }
  return FDNNUQ_OK;
}

static void destroy(fdnnuq_model *model) {
  fdnnuq_release(((ensemble_model *)model)->ensemble);
}

static const fq_model_kind kind = {.name = "Bayesian network",
                                   .batch = evaluate,
                                   .adjoint = pull_back,
                                   .work_create = create_work,
                                   .destroy = destroy};

fdnnuq_status fdnnuq_bayesian_network_model(fdnnuq_model **out, fdnnuq_bayesian_network *network,
                                            const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_HANDLE(network, &fq_bayesian_network_class);
  FQ_SCRATCH(scratch);
  settings chosen;
  FQ_TRY(fq_options_parse(options, &fq_bayesian_model_options, &chosen, &scratch));
  FQ_OWNED ensemble_model *self = NULL;
  FQ_TRY(fq_model_create(&self, &kind, sizeof *self, network->n_in,
                         network->n_out * (chosen.error_bars == NO_BARS ? 1 : 2)));
  self->ensemble = fdnnuq_retain(network);
  self->chosen = chosen;
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}
