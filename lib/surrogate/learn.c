#include "surrogate/learn.h"

#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include <math.h>

#define FITS "fdnnuq_network_fit fdnnuq_surrogate_fit"

static const fq_option start_rows[] = {
    FQ_OPTION(fq_learning, last_layer, FQ_CHOICE, "affine", "plain|biased|affine",
              "What the last layer sees: the last hidden layer alone, a constant too, or the "
              "inputs as well."),
    FQ_SEED_OPTION(fq_learning),
};
FQ_OPTION_TABLE(fq_network_start_options,
                "fdnnuq_network_create fdnnuq_surrogate_train " FITS
                " fdnnuq_bayesian_network_regress fdnnuq_bayesian_network_classify",
                start_rows);

static const fq_option training_rows[] = {
    FQ_OPTION(fq_learning, training, FQ_CHOICE, "projection", "projection|bfgs",
              "Variable projection, or plain BFGS on all the weights with nothing rescaled."),
    FQ_OPTION(fq_learning, iterations, FQ_INTEGER, "1600", "[0, 1e9]",
              "The most steps of the optimiser. Projection stops sooner if the held-out error "
              "stops falling."),
    FQ_OPTION(fq_learning, directions, FQ_INTEGER, "", "[1, inf)",
              "Projection feeds the hidden layers this many combinations of the inputs, those that "
              "move the outputs most. By default the held-out error chooses."),
    FQ_OPTION(fq_learning, weight_decay, FQ_REAL, "1e-6", "[0, inf)",
              "With training=bfgs, the loss gains half this times the squared weights. Projection "
              "chooses its own."),
};
FQ_OPTION_TABLE(fq_training_options, "fdnnuq_surrogate_train " FITS, training_rows);

static const fq_option thread_rows[] = {
    FQ_OPTION(fq_learning, workers, FQ_INTEGER, "1", "[1, 4096]",
              "Threads that train. They do not change the result."),
};
FQ_OPTION_TABLE(fq_training_thread_options, FITS, thread_rows);

/* Up to this many inputs, the hidden layers see them all. */
enum { USUAL_DIRECTIONS = 12 };

fdnnuq_status fq_learning_check(const fq_learning *learning) {
  if (!learning->shape.width && learning->last_layer != FQ_AFFINE)
    return FQ_FAIL(FDNNUQ_ERROR_OPTION,
                   "width=0 needs last_layer=affine, or nothing would see the inputs");
  return FDNNUQ_OK;
}

fdnnuq_status fq_learning_parse_shape(const char *options, fq_learning *learning) {
  FQ_SCRATCH(scratch);
  fq_option_group groups[] = {{&fq_network_shape_options, &learning->shape},
                              {&fq_network_start_options, learning}};
  FQ_TRY(fq_options_parse_groups(options, FQ_COUNT(groups), groups, &scratch));
  return fq_learning_check(learning);
}

fdnnuq_status fq_examples_check(const fq_examples *examples) {
  FQ_TRY(fq_require_size("count", examples->rows));
  FQ_TRY(fq_require_size("n_in", examples->n_in));
  FQ_TRY(fq_require_size("n_out", examples->n_out));
  FQ_REQUIRE(examples->y, "y is NULL");
  return fq_require_finite("x", examples->rows * examples->n_in, examples->x);
}

/* Each input's mean, and the inverse of its sd; 0 for one that does not vary. */
static void standardise(const fq_examples *examples, double *centre, double *inverse) {
  size_t n_in = examples->n_in;
  double rows = (double)examples->rows;
  for (size_t j = 0; j < n_in; j++) {
    const double *x = examples->x + j;
    double shift = 0;
    double span = 0;
    for (size_t i = 0; i < examples->rows; i++) {
      shift += (x[i * n_in] - x[0]) / rows;
      span = fmax(span, fabs(x[i * n_in] - x[0]));
    }
    centre[j] = x[0] + shift;
    double squares = 0;
    for (size_t i = 0; i < examples->rows && span > 0; i++)
      squares += pow((x[i * n_in] - centre[j]) / span, 2);
    inverse[j] = span > 1e-300 ? 1 / (span * sqrt(squares / rows)) : 0;
  }
}

/* The rows of J'v for standardised inputs, whose second moment the directions diagonalise. */
static void add_sensitivities(size_t count, size_t n_in, const double *rows, size_t row,
                              const double *inverse, double weight, double *to) {
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < n_in; j++)
      to[i * n_in + j] = inverse[j] > 0 ? weight * rows[i * row + j] / inverse[j] : 0;
}

typedef struct {
  const fq_examples *examples;
  fq_network_fit fit;
  double *inverse;
  double *directions; /* [most][n_in]: the informed ones */
  size_t most;
} plan;

/* The directions along which the outputs move most, by an affine fit and any gradients. */
static fdnnuq_status find_directions(plan *p) {
  const fq_examples *examples = p->examples;
  size_t n_in = examples->n_in;
  size_t n_out = examples->n_out;
  size_t count = n_out + examples->n_gradients;
  size_t found = fq_min(count, n_in);
  fq_network_fit affine = p->fit;
  affine.shape.width = 0;
  affine.omitted = 0;
  FQ_OWNED fdnnuq_network *network = NULL;
  FQ_TRY(fq_network_train(&network, &affine));
  FQ_SCRATCH(scratch);
  double *rows = fq_matrix(&scratch, count, n_in);
  double *values = fq_vector(&scratch, found);
  double *vt = fq_matrix(&scratch, found, n_in);
  FQ_TRY(fq_arena_status(&scratch));
  add_sensitivities(n_out, n_in, fq_network_last(network) + 1, n_in + 1, p->inverse, 1, rows);
  add_sensitivities(examples->n_gradients, n_in, examples->gradients, n_in, p->inverse,
                    1 / sqrt((double)fq_max(examples->n_gradients, 1)), rows + n_out * n_in);
  FQ_TRY(fq_svd(count, n_in, rows, NULL, values, vt));
  p->most = fq_min(p->most, found);
  for (size_t k = 0; k < p->most; k++)
    for (size_t j = 0; j < n_in; j++)
      p->directions[k * n_in + j] = vt[k * n_in + j] * p->inverse[j];
  return FDNNUQ_OK;
}

static double held_out_length(const fq_network_fit *fit) {
  double length = 0;
  for (size_t i = 0; i < fit->rows * fit->n_out; i++)
    length = fit->held_out[i / fit->n_out] ? hypot(length, fit->left_out[i]) : length;
  return length;
}

static fq_network_fit informed(const plan *p, size_t count) {
  fq_network_fit fit = p->fit;
  fit.hidden_directions = p->directions;
  fit.n_hidden = count;
  return fit;
}

/* An affine fit is blind to an input whose effect is even, so a short trial of all the inputs
 * competes with those of the informed directions. The winner carries on. */
static fdnnuq_status choose_and_train(fdnnuq_network **out, const plan *p) {
  fq_network_fit trials[] = {informed(p, fq_min(p->most, USUAL_DIRECTIONS)), informed(p, p->most),
                             p->fit};
  FQ_OWNED fdnnuq_network *best = NULL;
  fq_network_fit winner = p->fit;
  double least = INFINITY;
  for (size_t i = 0; i < FQ_COUNT(trials); i++) {
    if (i && (trials[i].n_hidden == trials[i - 1].n_hidden || trials[i].n_hidden > p->fit.rows))
      continue;
    FQ_OWNED fdnnuq_network *network = NULL;
    trials[i].iterations = p->fit.iterations / 5;
    FQ_TRY(fq_network_train(&network, &trials[i]));
    double error = held_out_length(&trials[i]);
    if (error < least) {
      least = error;
      winner = trials[i];
      fq_handle_assign(&best, network);
    }
  }
  winner.start = best;
  winner.iterations = p->fit.iterations - p->fit.iterations / 5;
  return fq_network_train(out, &winner);
}

static fdnnuq_status project(fdnnuq_network **out, plan *p, size_t directions) {
  size_t n_in = p->fit.n_in;
  if (!p->fit.shape.width || n_in <= (directions ? directions : USUAL_DIRECTIONS))
    return fq_network_train(out, &p->fit);
  FQ_SCRATCH(scratch);
  p->most = directions ? directions : fq_min(n_in - 1, 2 * (size_t)USUAL_DIRECTIONS);
  p->directions = fq_matrix(&scratch, p->most, n_in);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(find_directions(p));
  fq_network_fit fit = informed(p, p->most);
  return directions ? fq_network_train(out, &fit) : choose_and_train(out, p);
}

static fdnnuq_status train(fdnnuq_network **out, plan *p, const fq_learning *learning) {
  FQ_TRY(fq_pool_create(&p->fit.pool, fq_min(learning->workers, fq_processors())));
  fdnnuq_status status = learning->training == FQ_ALL_WEIGHTS
                             ? fq_network_descend(out, &p->fit, learning->weight_decay)
                             : project(out, p, learning->directions);
  fq_pool_free(p->fit.pool);
  return status;
}

fdnnuq_status fq_network_learn(fdnnuq_network **out, const fq_examples *examples,
                               const fq_learning *learning, const fdnnuq_network *start,
                               fq_progress *progress, fq_arena *arena, fq_held_out *held_out) {
  size_t rows = examples->rows;
  size_t n_in = examples->n_in;
  size_t n_out = examples->n_out;
  double *centre = fq_vector(arena, n_in);
  plan p = {examples,
            {learning->shape, rows, n_in, n_out, examples->x, examples->y, .centre = centre,
             .n_hidden = n_in, .n_affine = n_in, .iterations = learning->iterations, .start = start,
             .seed = learning->seed, .progress = progress,
             .left_out = fq_matrix(arena, rows, n_out), .held_out = FQ_NEW(arena, bool, rows)},
            fq_vector(arena, n_in)};
  FQ_TRY(fq_arena_status(arena));
  p.fit.omitted = FQ_AFFINE - learning->last_layer;
  p.fit.slope = p.fit.omitted ? NULL : examples->slope;
  p.fit.scales = p.inverse;
  standardise(examples, centre, p.inverse);
  FQ_TRY(fq_progress_stage(progress, "training"));
  FQ_TRY(train(out, &p, learning));
  *held_out = (fq_held_out){0, p.fit.left_out};
  (*out)->error = held_out_length(&p.fit);
  for (size_t i = 0; i < rows; i++)
    if (p.fit.held_out[i])
      fq_copy(n_out, p.fit.left_out + i * n_out, held_out->errors + held_out->count++ * n_out);
  (*out)->error /= sqrt((double)held_out->count);
  return FDNNUQ_OK;
}
