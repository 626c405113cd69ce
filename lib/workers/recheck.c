#include "workers/recheck.h"

#include "numerics/linalg.h"
#include "workers/schedule.h"
#include <math.h>

/* Of the checks, these many are for points that gave nothing; of those, for interruptions, which
 * may each take a whole time limit; and for second chances, since a solver may fail now and then by
 * chance. */
enum { LOSS_CHECKS = 3, INTERRUPTION_CHECKS = 1, SECOND_CHANCES = 2 };

/* Of max_seconds, so that a short sitting still makes headway. */
static const double share_of_time = 1.0 / 3;

/* The records from which points are picked, and the values that those may hold together. */
enum { MOST_CANDIDATES = 512, MOST_CANDIDATE_VALUES = 1 << 20 };

static fdnnuq_status find_ranks(size_t count, size_t dim, const double *x, double *ranks) {
  FQ_SCRATCH(scratch);
  double *column = fq_vector(&scratch, count);
  size_t *order = FQ_NEW(&scratch, size_t, count);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t j = 0; j < dim; j++) {
    for (size_t i = 0; i < count; i++)
      column[i] = x[i * dim + j];
    fq_order_by(count, column, order);
    for (size_t i = 0; i < count; i++)
      ranks[order[i] * dim + j] = (double)i;
  }
  return FDNNUQ_OK;
}

/* The distance to the nearest pick, plus that in each coordinate alone. It is 0 only for a pick. */
static double novelty(size_t dim, const double *ranks, size_t row, size_t count,
                      const size_t *picks) {
  double distances[FQ_MOST_CHECKS] = {0};
  double sum = 0;
  for (size_t j = 0; j < dim; j++) {
    double least = INFINITY;
    for (size_t k = 0; k < count; k++) {
      double gap = fabs(ranks[row * dim + j] - ranks[picks[k] * dim + j]);
      distances[k] += gap;
      least = fmin(least, gap);
    }
    sum += least;
  }
  double nearest = INFINITY;
  for (size_t k = 0; k < count; k++)
    nearest = fmin(nearest, distances[k]);
  return sum + nearest;
}

fdnnuq_status fq_pick_spread(size_t count, size_t dim, const double *x, size_t wanted,
                             size_t *picks) {
  FQ_SCRATCH(scratch);
  double *ranks = fq_matrix(&scratch, count, dim);
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(find_ranks(count, dim, x, ranks));
  for (size_t k = 0; k < wanted; k++) {
    picks[k] = count - 1;
    double best = 0;
    for (size_t row = 0; k > 0 && row < count; row++) {
      double value = novelty(dim, ranks, row, k, picks);
      picks[k] = value > best ? row : picks[k];
      best = fmax(best, value);
    }
  }
  return FDNNUQ_OK;
}

typedef struct {
  fq_door *door;
  fq_journal *journal;
  size_t count;
  fq_entry entries[FQ_MOST_CHECKS];
  fq_outcome outcomes[FQ_MOST_CHECKS];
  double *x, *y;
} checks;

static bool is_candidate(const fq_journal *journal, const fq_entry *entry, fq_record_kind kind) {
  return entry->kind == kind && !entry->adjoint && !entry->imported && !entry->forgotten &&
         (kind != FQ_RECORD_INTERRUPTED || entry->run == journal->run);
}

static fdnnuq_status read_point(fq_journal *journal, const fq_entry *entry, double *x) {
  fq_record record;
  FQ_TRY(fq_journal_read_point(journal, entry, &record));
  fq_copy(journal->file.n_in, record.x, x);
  return FDNNUQ_OK;
}

/* Adds up to `wanted` records of a kind. A run's later solves lie in its posterior, so candidates
 * thin out towards the start of the file: most come from its last quarter. */
static fdnnuq_status choose(checks *self, fq_record_kind kind, size_t wanted) {
  fq_journal *journal = self->journal;
  size_t n_in = journal->file.n_in;
  size_t most = fq_max(FQ_MOST_CHECKS, fq_min(MOST_CANDIDATES, MOST_CANDIDATE_VALUES / n_in));
  FQ_SCRATCH(scratch);
  size_t *places = FQ_NEW(&scratch, size_t, journal->count);
  double *x = fq_matrix(&scratch, most, n_in);
  FQ_TRY(fq_arena_status(&scratch));
  size_t total = 0;
  for (size_t i = 0; i < journal->count; i++)
    if (is_candidate(journal, &journal->entries[i], kind))
      places[total++] = i;
  size_t count = fq_min(most, fq_min(total, fq_max(total / 3, FQ_MOST_CHECKS)));
  for (size_t k = 0; k < count; k++) {
    size_t later = count - 1 - k;
    double skipped = (double)(total - count) * pow((double)later / (double)count, 5);
    places[k] = places[total - 1 - later - (size_t)skipped];
    FQ_TRY(read_point(journal, &journal->entries[places[k]], x + k * n_in));
  }
  size_t picks[FQ_MOST_CHECKS];
  wanted = fq_min(wanted, count);
  FQ_TRY(fq_pick_spread(count, n_in, x, wanted, picks));
  for (size_t k = 0; k < wanted; k++) {
    fq_copy(n_in, x + picks[k] * n_in, self->x + self->count * n_in);
    self->entries[self->count++] = journal->entries[places[picks[k]]];
  }
  return FDNNUQ_OK;
}

/* An output that is the difference of large terms is held only to the rounding of the largest. */
static fdnnuq_status compare_outputs(const fq_door *door, const double *recorded,
                                     const double *now) {
  const fdnnuq_model *model = door->model;
  double largest = 0;
  for (size_t i = 0; i < model->n_out; i++)
    largest = fmax(largest, fabs(recorded[i]));
  for (size_t i = 0; i < model->n_out; i++) {
    double allowed = door->settings.journal_tolerance * (fabs(recorded[i]) + 1e-6 * largest);
    if (fabs(now[i] - recorded[i]) > allowed)
      return FQ_FAIL(
          FDNNUQ_ERROR_FORMAT,
          "the journal '%s' is refused, because the solver has changed: at a recorded "
          "point, output %zu%s%s was %.17g and is now %.17g. Use a new journal, or raise "
          "journal_tolerance if the solver is not repeatable",
          door->settings.journal, i, model->output_names ? ", " : "",
          model->output_names ? model->output_names[i] : "", recorded[i], now[i]);
  }
  return FDNNUQ_OK;
}

static fdnnuq_status solve_again(checks *self, size_t first, size_t count) {
  const fdnnuq_model *model = self->door->model;
  return fq_door_solve(self->door, count, self->x + first * model->n_in,
                       self->y + first * model->n_out, self->outcomes + first);
}

/* With a time limit the checks go in rounds, and those that do not fit are dropped. */
static fdnnuq_status solve_in_time(checks *self) {
  const fq_door *door = self->door;
  double until = door->deadline - (1 - share_of_time) * door->settings.max_seconds;
  size_t done = 0;
  while (done < self->count && (done == 0 || fq_seconds() + door->longest < until)) {
    size_t round = fq_min(door->deadline > 0 ? door->width : SIZE_MAX, self->count - done);
    FQ_TRY(solve_again(self, done, round));
    done += round;
  }
  self->count = done;
  return FDNNUQ_OK;
}

/* One point that fails and then succeeds shows a solver that fails by chance, and excuses the rest.
 */
static fdnnuq_status verify(checks *self, size_t k, size_t *chances, bool *erratic) {
  fq_door *door = self->door;
  fq_record record;
  FQ_TRY(fq_journal_read_point(self->journal, &self->entries[k], &record));
  if (self->outcomes[k] != FQ_SOLVED && (*erratic || fq_door_is_absurd(door, record.rest)))
    return FDNNUQ_OK;
  for (; self->outcomes[k] != FQ_SOLVED && *chances > 0; --*chances) {
    door->failure.place = door->interruption.place = 0;
    FQ_TRY(solve_again(self, k, 1));
    *erratic = true;
  }
  if (self->outcomes[k] == FQ_SOLVED)
    return compare_outputs(door, record.rest, self->y + k * door->model->n_out);
  bool failed = self->outcomes[k] == FQ_FAILED;
  return FQ_FAIL(failed ? FDNNUQ_ERROR_FORMAT : FDNNUQ_ERROR_INTERRUPTED,
                 "the journal '%s' is refused, because a point that it records as solved no "
                 "longer is, so the solver has changed or is not working: %s",
                 door->settings.journal, failed ? door->failure.text : door->interruption.text);
}

static fdnnuq_status record_success(checks *self, size_t k) {
  const fdnnuq_model *model = self->door->model;
  fq_record record = fq_journal_answer(self->journal, self->x + k * model->n_in, NULL, FDNNUQ_OK,
                                       self->y + k * model->n_out, "");
  record.run = self->entries[k].run;
  return fq_journal_append(self->journal, &record, false);
}

/* Brings check k forward to `place`. */
static void promote(checks *self, size_t k, size_t place) {
  size_t n_in = self->door->model->n_in;
  fq_entry held = self->entries[place];
  self->entries[place] = self->entries[k];
  self->entries[k] = held;
  fq_swap(n_in, self->x + k * n_in, self->x + place * n_in);
}

/* The latest result comes first, in case there is time for no more. */
static fdnnuq_status choose_all(checks *self, size_t wanted) {
  size_t for_losses = fq_min(LOSS_CHECKS, wanted / 2);
  if (!self->door->settings.retry_interrupted)
    FQ_TRY(choose(self, FQ_RECORD_INTERRUPTED, fq_min(INTERRUPTION_CHECKS, for_losses)));
  FQ_TRY(choose(self, FQ_RECORD_FAILED, for_losses - self->count));
  size_t losses = self->count;
  FQ_TRY(choose(self, FQ_RECORD_SOLVED, wanted - losses));
  for (size_t k = losses; k > 0 && self->count > losses; k--)
    promote(self, k, k - 1);
  return self->count == 0 ? choose(self, FQ_RECORD_FAILED, wanted) : FDNNUQ_OK;
}

fdnnuq_status fq_recheck(fq_door *door, fq_journal *journal, size_t allowance, bool *mended) {
  FQ_SCRATCH(scratch);
  checks self = {door, journal, .x = fq_matrix(&scratch, FQ_MOST_CHECKS, door->model->n_in),
                 .y = fq_matrix(&scratch, FQ_MOST_CHECKS, door->model->n_out)};
  FQ_TRY(fq_arena_status(&scratch));
  FQ_TRY(choose_all(&self, fq_min(allowance, FQ_MOST_CHECKS - SECOND_CHANCES)));
  FQ_TRY(solve_in_time(&self));
  size_t chances = fq_min(allowance - self.count, SECOND_CHANCES);
  bool erratic = false;
  for (size_t k = 0; k < self.count; k++)
    if (self.entries[k].kind == FQ_RECORD_SOLVED)
      FQ_TRY(verify(&self, k, &chances, &erratic));
  for (size_t k = 0; k < self.count; k++)
    if (self.entries[k].kind != FQ_RECORD_SOLVED && self.outcomes[k] == FQ_SOLVED) {
      FQ_TRY(record_success(&self, k));
      *mended = true;
    }
  return FDNNUQ_OK;
}
