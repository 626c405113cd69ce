/* Profile likelihoods. Each fit starts from its neighbour's, moving away from the calibration. */
#include "analysis/dynamics/study.h"

#include "numerics/linalg.h"
#include "numerics/special.h"

enum { MOST_FITS = 80, MOST_SECANTS = 4 };

/* A solver that rounds makes the profile a staircase. A stair this narrow, beside the way from the
 * calibration, and this low, in standard errors, places an end well enough. */
#define NARROW_STAIR 0.01
#define LOW_STAIR 0.3

typedef struct {
  fq_study *study;
  const fdnnuq_calibration *calibration;
  const char *label;
  size_t index;
  double *start, *point; /* in u */
  char doubt[300];
} profile;

static fdnnuq_status begin(profile *self, const char *options) {
  const fdnnuq_calibration *calibration = self->calibration;
  const char *label = self->label;
  FQ_REQUIRE_HANDLE(calibration, &fq_calibration_class);
  FQ_REQUIRE_POINTER(label);
  fq_study *study = self->study;
  const fdnnuq_prior *prior = calibration->problem->prior;
  self->index = fq_prior_find(prior, label);
  FQ_REQUIRE(self->index < prior->dim, "there is no parameter '%s'; the first is '%s'", label,
             prior->labels[0]);
  FQ_TRY(fq_study_configure(study, options, NULL, NULL));
  study->session.fingerprint = fq_hash(study->session.fingerprint, label, strlen(label));
  FQ_TRY(fq_study_resume(study, calibration, "profile"));
  self->start = fq_vector(&study->session.arena, study->dim);
  self->point = fq_vector(&study->session.arena, study->dim);
  return fq_arena_status(&study->session.arena);
}

/* Fits the others into `point`, from `start`, with the parameter held at u. */
static fdnnuq_status rise_at(profile *self, double u, double *rise) {
  fq_study *study = self->study;
  size_t i = self->index;
  fq_copy(study->dim, self->start, self->point);
  study->lower[i] = study->upper[i] = self->point[i] = u;
  fq_bounded_end end;
  FQ_TRY(fq_study_descend(study, self->point, &end));
  *rise = study->best - self->calibration->value;
  double x = fq_study_x(study, i, u);
  if (*rise < -(study->rough ? FQ_ROUGH_MISFIT : 1e-3) - 1e-6 * fabs(self->calibration->value))
    fq_format(self->doubt, sizeof self->doubt,
              "at %g the misfit is %.3g below the calibration's: calibrate again from there", x,
              -*rise);
  else if (!self->doubt[0] && (end == FQ_BOUNDED_STALLED || end == FQ_BOUNDED_UNFINISHED))
    fq_format(self->doubt, sizeof self->doubt, "the fit at %g did not converge", x);
  return FDNNUQ_OK;
}

static fdnnuq_status verdict(const profile *self) {
  if (self->doubt[0])
    return FQ_FAIL(FDNNUQ_UNRELIABLE, "the profile of %s is in doubt: %s", self->label,
                   self->doubt);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_profile(const fdnnuq_calibration *calibration, const char *label,
                                         size_t count, const double *values, double *rises,
                                         double *points, const char *options) {
  FQ_REQUIRE(count >= 1, "count is 0, but must be at least 1");
  FQ_REQUIRE_POINTER(rises);
  FQ_TRY(fq_require_finite("values", count, values));
  FQ_STUDY(study);
  study.session.fingerprint = fq_hash(FQ_HASH_START, values, count * sizeof *values);
  profile self = {&study, calibration, label};
  FQ_TRY(begin(&self, options));
  for (size_t k = 0; k < count; k++)
    FQ_TRY(fq_study_check(&study, self.index, values[k]));
  size_t *order = FQ_NEW(&study.session.arena, size_t, count);
  FQ_TRY(fq_arena_status(&study.session.arena));
  fq_order_by(count, values, order);
  size_t below = 0;
  while (below < count && values[order[below]] < calibration->x[self.index])
    below++;
  for (size_t done = 0; done < count; done++) {
    size_t k = order[done < below ? below - 1 - done : done];
    if (done == 0 || done == below)
      fq_study_to_u(&study, calibration->x, self.start);
    study.session.progress.fraction = (double)done / count;
    FQ_TRY(rise_at(&self, fq_study_u(&study, self.index, values[k]), &rises[k]));
    if (isfinite(rises[k]))
      fq_copy(study.dim, self.point, self.start);
    if (points)
      fq_study_to_x(&study, self.point, points + k * study.dim);
  }
  return verdict(&self);
}

static bool is_stair(const fq_study *study, double width, double below, double above) {
  bool hidden = study->rough && (above * above - below * below) / 2 < FQ_ROUGH_MISFIT;
  return width < NARROW_STAIR && (above - below < LOW_STAIR || hidden);
}

/* Finds where sqrt(2 rise), which is nearly linear, reaches `score` between the calibration and
 * `bound`. A fit from far away may miss the valley, so the end must be reached from close by. */
static fdnnuq_status find_end(profile *self, double score, double way, double bound, double *end) {
  fq_study *study = self->study;
  size_t i = self->index;
  fq_study_to_u(study, self->calibration->x, self->start);
  double origin = self->start[i];
  double horizon = study->logarithmic[i] ? 50 : 1e6 * (study->spread[i] + fabs(origin));
  double limit = fmin(fabs(bound - origin), horizon);
  double inner = 0;
  double inner_root = 0;
  int overshoots = 0;
  double stride = 0.02 * fmin(study->spread[i], study->logarithmic[i] ? 1 : INFINITY);
  for (int fit = 0; fit < MOST_FITS && inner < limit; fit++) {
    double distance = fmin(inner + stride, limit);
    double u = distance == fabs(bound - origin) ? bound : origin + way * distance;
    double rise;
    FQ_TRY(rise_at(self, u, &rise));
    double root = sqrt(2 * fmax(rise, 0));
    double share = (score - inner_root) / (root - inner_root);
    stride = distance - inner;
    *end = fq_study_x(study, i, u);
    if (fabs(root - score) < 1e-3) {
      *end = fq_study_x(study, i, origin + way * fmin(inner + stride * fmin(share, 2), limit));
      return FDNNUQ_OK;
    }
    if (root > score && is_stair(study, stride / distance, inner_root, root)) {
      *end = fq_study_x(study, i, origin + way * (inner + stride * share));
      return FDNNUQ_OK;
    }
    if (root > score && stride < 1e-6 * distance) {
      fq_format(self->doubt, sizeof self->doubt, "it jumps, or the solver fails, at %g", *end);
      return FDNNUQ_OK;
    }
    if (root > score) {
      /* On a level stair the secant would creep. */
      share = ++overshoots > MOST_SECANTS ? fmin(share, 0.5) : share;
      stride *= isinf(root) ? 0.25 : fmax(share, 0.02);
      continue;
    }
    fq_copy(study->dim, self->point, self->start);
    inner = distance;
    stride *= root > inner_root ? fmin(share - 1, 3) : 3;
    inner_root = root;
  }
  const fdnnuq_prior *prior = study->problem->prior;
  if (inner >= limit)
    *end = way > 0 ? prior->upper[i] : prior->lower[i];
  else
    fq_format(self->doubt, sizeof self->doubt, "the search for an end gave up at %g", *end);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_calibration_interval(const fdnnuq_calibration *calibration, const char *label,
                                          double level, double *lower, double *upper,
                                          const char *options) {
  FQ_REQUIRE(level > 0 && level < 1, "level is %g, but must be between 0 and 1", level);
  FQ_REQUIRE_POINTER(lower);
  FQ_REQUIRE_POINTER(upper);
  FQ_STUDY(study);
  study.session.fingerprint = fq_hash(FQ_HASH_START, &level, sizeof level);
  profile self = {&study, calibration, label};
  FQ_TRY(begin(&self, options));
  double score = -fq_normal_quantile((1 - level) / 2);
  double highest = study.upper[self.index];
  FQ_TRY(find_end(&self, score, -1, study.lower[self.index], lower));
  FQ_TRY(find_end(&self, score, 1, highest, upper));
  return verdict(&self);
}
