#include "analysis/pinn/loss.h"

#include "numerics/linalg.h"
#include <math.h>

static size_t rows_of(const fq_loss *loss, size_t block) {
  const fdnnuq_pinn *pinn = loss->pinn;
  if (block < fq_loss_data_block(loss))
    return loss->points;
  if (block < fq_loss_prior_block(loss))
    return pinn->series[block - pinn->n_states].count;
  const fq_curve *curve = loss->curves + pinn->n_states + (block - fq_loss_prior_block(loss)) / 2;
  return curve->n_weights > 1 ? loss->points : curve->n_weights;
}

static fdnnuq_status lay_out(fq_loss *loss, fq_arena *arena) {
  size_t blocks = fq_loss_prior_block(loss) + 2 * loss->pinn->n_parameters;
  fq_squares *squares = &loss->squares;
  *squares = (fq_squares){.arena = arena,
                          .n_blocks = blocks,
                          .n_groups = loss->n_curves,
                          .rows = FQ_NEW(arena, size_t, blocks + 1),
                          .columns = FQ_NEW(arena, size_t, loss->n_curves + 1),
                          .widest = FQ_NEW(arena, size_t, loss->n_curves),
                          .parts = FQ_NEW(arena, fq_part, blocks * loss->n_curves)};
  FQ_TRY(fq_arena_status(arena));
  for (size_t block = 0; block < blocks; block++)
    squares->rows[block + 1] = squares->rows[block] + rows_of(loss, block);
  for (size_t c = 0; c < loss->n_curves; c++)
    squares->widest[c] = loss->curves[c].n_weights;
  fq_loss_choose(loss, false);
  squares->weights = fq_vector(arena, squares->rows[blocks]);
  squares->residuals = fq_vector(arena, squares->rows[blocks]);
  return fq_arena_status(arena);
}

static fdnnuq_status take_data(fq_loss *loss, fq_arena *arena) {
  const fdnnuq_pinn *pinn = loss->pinn;
  const size_t *rows = loss->squares.rows + fq_loss_data_block(loss);
  size_t longest = 0;
  loss->targets = fq_vector(arena, rows[pinn->n_series] - rows[0]);
  FQ_TRY(fq_arena_status(arena));
  for (size_t s = 0; s < pinn->n_series; s++) {
    fq_copy(pinn->series[s].count, pinn->series[s].values, loss->targets + rows[s] - rows[0]);
    longest = fq_max(longest, pinn->series[s].count);
  }
  loss->measured = fq_trace_create(loss->curves, longest, 1, arena);
  return fq_arena_status(arena);
}

fdnnuq_status fq_loss_create(fq_loss *loss, const fdnnuq_pinn *pinn, fq_curve *curves,
                             size_t points, int rule, fq_arena *arena) {
  size_t n = pinn->n_states;
  size_t n_curves = n + pinn->n_parameters;
  size_t n_traces = (1 + pinn->n_delays) * n_curves;
  *loss = (fq_loss){.pinn = pinn,
                    .curves = curves,
                    .n_curves = n_curves,
                    .points = points,
                    .traces = FQ_NEW(arena, fq_trace, n_traces),
                    .levels = fq_vector(arena, pinn->n_parameters),
                    .derivatives = fq_matrix(arena, n, points),
                    .slopes = fq_matrix(arena, pinn->n_delays * n_curves, points),
                    .scales = fq_vector(arena, n),
                    .shares = fq_vector(arena, points),
                    .by_delay = fq_vector(arena, points),
                    .by_order = fq_vector(arena, points),
                    .recalled = fq_matrix(arena, points, curves->n_weights),
                    .past = fq_matrix(arena, 2, n)};
  FQ_TRY(fq_rates_create(&loss->rates, pinn, points, arena));
  for (size_t at = 0; at < n_traces; at++) {
    bool sloped = at < n_curves && (at >= n || pinn->orders[at] == FQ_NO_ORDER);
    loss->traces[at] = fq_trace_create(curves + at % n_curves, points, sloped ? 2 : 1, arena);
  }
  double step = (curves->end - curves->start) / (double)(points - 1);
  for (size_t k = 0; k < points; k++)
    loss->rates.times[k] = fmin(curves->start + (double)k * step, curves->end);
  if (fq_pinn_is_fractional(pinn))
    FQ_TRY(fq_memory_create(&loss->memory, pinn, points, step, rule, arena));
  FQ_TRY(lay_out(loss, arena));
  return take_data(loss, arena);
}

size_t fq_loss_choose(const fq_loss *loss, bool all) {
  size_t *columns = loss->squares.columns;
  for (size_t c = 0; c < loss->n_curves; c++)
    columns[c + 1] = columns[c] + (all ? loss->curves[c].n_weights : loss->curves[c].n_outer);
  return columns[loss->n_curves];
}

static size_t columns_of(const fq_loss *loss, size_t c) {
  return loss->squares.columns[c + 1] - loss->squares.columns[c];
}

static double *chosen_weights(const fq_loss *loss, size_t c) {
  return loss->curves[c].weights + loss->curves[c].n_weights - columns_of(loss, c);
}

void fq_loss_get(const fq_loss *loss, double *unknowns) {
  for (size_t c = 0; c < loss->n_curves; c++)
    fq_copy(columns_of(loss, c), chosen_weights(loss, c), unknowns + loss->squares.columns[c]);
}

void fq_loss_set(const fq_loss *loss, const double *unknowns) {
  for (size_t c = 0; c < loss->n_curves; c++) {
    fq_copy(columns_of(loss, c), unknowns + loss->squares.columns[c], chosen_weights(loss, c));
    fq_curve_refresh(loss->curves + c);
  }
}

/* Where curve c stands among the rate's arguments, in the copy for `lag`: 0 is the present. */
static const fq_arguments *argument_of(const fq_loss *loss, size_t lag, size_t c, size_t *column) {
  size_t n = loss->pinn->n_states;
  *column = c < n ? lag * n + c : lag * loss->pinn->n_parameters + c - n;
  return c < n ? &loss->rates.states : &loss->rates.parameters;
}

/* Before the start the user's history gives the states, on which the weights have no effect. */
static fdnnuq_status recall_history(fq_loss *loss, size_t lag, const double *times) {
  const fdnnuq_pinn *pinn = loss->pinn;
  size_t n = pinn->n_states;
  for (size_t k = 0; k < loss->points; k++) {
    if (!(times[k] < pinn->start_time))
      continue;
    fq_fill(2 * n, 0, loss->past);
    fq_callback_begin();
    FQ_TRY(fq_callback_status(pinn->history(pinn->user, times[k], loss->past, loss->past + n),
                              "the history"));
    for (size_t i = 0; i < n; i++) {
      loss->traces[lag * loss->n_curves + i].values[k] = loss->past[i];
      loss->traces[lag * loss->n_curves + i].gain[k] = 0;
      loss->slopes[((lag - 1) * loss->n_curves + i) * loss->points + k] = loss->past[n + i];
    }
  }
  return FDNNUQ_OK;
}

static fdnnuq_status trace_delayed(fq_loss *loss, size_t lag, bool jacobian) {
  const fdnnuq_pinn *pinn = loss->pinn;
  double *times = loss->shares;
  fq_subtract(loss->points, loss->rates.times,
              loss->traces[pinn->n_states + pinn->delays[lag - 1]].values, times);
  for (size_t c = 0; c < loss->n_curves; c++) {
    fq_trace *trace = loss->traces + lag * loss->n_curves + c;
    double *slopes = loss->slopes + ((lag - 1) * loss->n_curves + c) * loss->points;
    double pace = fq_curve_pace(loss->curves + c);
    fq_curve_trace(loss->curves + c, loss->points, times, false, jacobian ? columns_of(loss, c) : 0,
                   trace);
    for (size_t k = 0; jacobian && k < loss->points; k++)
      slopes[k] = times[k] < pinn->start_time ? 0 : pace * trace->gain[k] * trace->raw.slope[k];
  }
  return pinn->history ? recall_history(loss, lag, times) : FDNNUQ_OK;
}

static fdnnuq_status find_rates(fq_loss *loss, bool jacobian) {
  const fdnnuq_pinn *pinn = loss->pinn;
  for (size_t c = 0; c < loss->n_curves; c++)
    fq_curve_trace(loss->curves + c, loss->points, loss->rates.times,
                   loss->traces[c].raw.slope_by != NULL, jacobian ? columns_of(loss, c) : 0,
                   loss->traces + c);
  for (size_t lag = 0; lag <= pinn->n_delays; lag++) {
    if (lag)
      FQ_TRY(trace_delayed(loss, lag, jacobian));
    for (size_t c = 0; c < loss->n_curves; c++) {
      size_t column = 0;
      const fq_arguments *to = argument_of(loss, lag, c, &column);
      fq_copy_rows(loss->points, 1, loss->traces[lag * loss->n_curves + c].values, 1,
                   to->values + column, to->length);
    }
  }
  FQ_TRY(fq_rates_evaluate(&loss->rates));
  for (size_t i = 0; i < pinn->n_states; i++)
    loss->scales[i] = loss->curves[i].scale;
  return jacobian ? fq_rates_differentiate(&loss->rates, loss->scales) : FDNNUQ_OK;
}

/* Adds to equation i the effect of a traced curve's values, given by_value, which is destroyed. */
static void add_through(const fq_loss *loss, size_t i, size_t traced, double factor,
                        double *by_value) {
  const fq_trace *trace = loss->traces + traced;
  bool any = false;
  for (size_t k = 0; k < loss->points; k++) {
    by_value[k] *= trace->gain[k];
    any |= by_value[k] != 0;
  }
  if (any)
    fq_squares_add(&loss->squares, i, traced % loss->n_curves, factor, by_value, trace->raw.by);
}

static void differentiate_rate(const fq_loss *loss, size_t i) {
  const fdnnuq_pinn *pinn = loss->pinn;
  for (size_t lag = 0; lag <= pinn->n_delays; lag++) {
    fq_fill(loss->points, 0, loss->by_delay);
    for (size_t c = 0; c < loss->n_curves; c++) {
      size_t column = 0;
      const fq_arguments *of = argument_of(loss, lag, c, &column);
      fq_copy_rows(loss->points, 1, of->jacobian + i * of->length + column,
                   pinn->n_states * of->length, loss->shares, 1);
      for (size_t k = 0; lag && k < loss->points; k++)
        loss->by_delay[k] +=
            loss->shares[k] * loss->slopes[((lag - 1) * loss->n_curves + c) * loss->points + k];
      add_through(loss, i, lag * loss->n_curves + c, -1, loss->shares);
    }
    if (lag)
      add_through(loss, i, pinn->n_states + pinn->delays[lag - 1], 1, loss->by_delay);
  }
}

static void find_derivative(const fq_loss *loss, size_t i, bool jacobian) {
  const fq_tangents *raw = &loss->traces[i].raw;
  double *derivative = loss->derivatives + i * loss->points;
  double factor = loss->curves[i].scale;
  size_t order = loss->pinn->orders[i];
  if (order == FQ_NO_ORDER) {
    factor *= fq_curve_pace(loss->curves + i);
    fq_copy(loss->points, raw->slope, derivative);
    if (jacobian)
      fq_squares_add(&loss->squares, i, i, factor, NULL, raw->slope_by);
  } else {
    size_t c = loss->pinn->n_states + order;
    fq_memory_apply(&loss->memory, &(fq_recollection){loss->traces[c].values, raw->y, raw->by,
                                                      raw->columns, derivative, loss->recalled,
                                                      jacobian ? loss->by_order : NULL});
    if (jacobian) {
      fq_squares_add(&loss->squares, i, i, factor, NULL, loss->recalled);
      add_through(loss, i, c, factor, loss->by_order);
    }
  }
  fq_scale(loss->points, factor, derivative);
}

static void balance_equation(const fq_loss *loss, size_t i, bool jacobian) {
  double *residuals = loss->squares.residuals + loss->squares.rows[i];
  find_derivative(loss, i, jacobian);
  for (size_t k = 0; k < loss->points; k++)
    residuals[k] =
        loss->derivatives[i * loss->points + k] - loss->rates.values[k * loss->pinn->n_states + i];
  if (jacobian)
    differentiate_rate(loss, i);
}

static void compare_series(fq_loss *loss, size_t s, bool jacobian) {
  const fq_pinn_series *series = loss->pinn->series + s;
  const size_t *rows = loss->squares.rows + fq_loss_data_block(loss);
  double *residuals = loss->squares.residuals + rows[s];
  fq_copy(series->count, loss->targets + rows[s] - rows[0], residuals);
  fq_scale(series->count, -1, residuals);
  for (size_t i = 0; i < loss->pinn->n_states; i++)
    for (int side = 0; series->shares[i] != 0 && side < (series->from ? 2 : 1); side++) {
      double share = side ? -series->shares[i] : series->shares[i];
      fq_curve_trace(loss->curves + i, series->count, side ? series->from : series->times, false,
                     jacobian ? columns_of(loss, i) : 0, &loss->measured);
      fq_axpy(series->count, share, loss->measured.values, residuals);
      if (jacobian)
        fq_squares_add(&loss->squares, fq_loss_data_block(loss) + s, i, share, loss->measured.gain,
                       loss->measured.raw.by);
    }
}

static void restrain_parameter(const fq_loss *loss, size_t p, bool jacobian) {
  size_t block = fq_loss_prior_block(loss) + 2 * p;
  size_t c = loss->pinn->n_states + p;
  size_t rows = rows_of(loss, block);
  const fq_tangents *raw = &loss->traces[c].raw;
  double *residuals = loss->squares.residuals + loss->squares.rows[block];
  for (size_t k = 0; k < rows; k++) {
    residuals[k] = raw->slope[k];
    residuals[rows + k] = raw->y[k] - loss->levels[p];
  }
  if (jacobian) {
    fq_squares_add(&loss->squares, block, c, 1, NULL, raw->slope_by);
    fq_squares_add(&loss->squares, block + 1, c, 1, NULL, raw->by);
  }
}

fdnnuq_status fq_loss_evaluate(fq_loss *loss, bool jacobian, double *value) {
  const fdnnuq_pinn *pinn = loss->pinn;
  const fq_squares *squares = &loss->squares;
  FQ_TRY(find_rates(loss, jacobian));
  if (jacobian)
    fq_squares_clear(squares);
  for (size_t i = 0; i < pinn->n_states; i++)
    balance_equation(loss, i, jacobian);
  for (size_t s = 0; s < pinn->n_series; s++)
    compare_series(loss, s, jacobian);
  for (size_t p = 0; p < pinn->n_parameters; p++)
    restrain_parameter(loss, p, jacobian);
  for (size_t k = 0; k < squares->rows[squares->n_blocks]; k++)
    squares->residuals[k] *= squares->weights[k];
  *value = fq_squares_sum(squares, 0, squares->n_blocks);
  return fq_arena_status(squares->arena);
}
