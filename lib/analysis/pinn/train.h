/* The training of one member. */
#ifndef FQ_ANALYSIS_PINN_TRAIN_H
#define FQ_ANALYSIS_PINN_TRAIN_H

#include "analysis/pinn/pull.h"

typedef struct fq_pinn_settings {
  size_t seed, ensemble, workers, width, depth, points, iterations;
  double gamma, end, physics_weight, roughness, tolerance;
  int rule;
  bool resample;
} fq_pinn_settings;

/* Root mean squares, of which all but `standardised` are relative. */
typedef struct fq_pinn_score {
  double misfit;       /* of the data, as given */
  double standardised; /* the same in units of their noise, or 0 if that is not known */
  double imbalance;    /* of the worst equation, on a grid twice as fine as training's */
  size_t worst;        /* that equation */
  double correlation;  /* of the data's residuals with their neighbours */
  double loss;
  bool sufficient; /* the loss is within the tolerance */
  size_t iterations;
  fq_pull pull; /* of the first member, unless its loss is sufficient */
} fq_pinn_score;

bool fq_pinn_misses_equations(const fq_pinn_score *score);
bool fq_pinn_misses_data(const fq_pinn_score *score);
bool fq_pinn_is_unreliable(const fq_pinn_score *score);

/* Between two that are alike in being reliable or not, the loss must fall by the share `margin`. */
bool fq_pinn_is_better(const fq_pinn_score *score, const fq_pinn_score *old, double margin);

typedef struct fq_pinn_job {
  const fdnnuq_pinn *pinn;
  const fq_pinn_settings *settings; /* whose width and end are decided */
  size_t member, attempt;
  fdnnuq_status (*poll)(void *context); /* at each iteration; a failure ends the training */
  void *context;
} fq_pinn_job;

/* The unknown function that curve c is, before fq_curve_create. */
fq_curve fq_pinn_outline(const fdnnuq_pinn *pinn, const fq_pinn_settings *settings, size_t c);

/* Makes the curves, states first, in `arena`, and trains them. */
fdnnuq_status fq_pinn_train(const fq_pinn_job *job, fq_arena *arena, fq_curve **curves,
                            fq_pinn_score *score);

/* Fits the states to the data alone, and leaves the loss evaluated on them, whether or not the rate
 * is defined there. Hidden states keep their first values. */
fdnnuq_status fq_pinn_smooth(const fq_pinn_job *job, fq_arena *arena, fq_loss *loss);

#endif
