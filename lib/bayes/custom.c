/* A distribution given by the user's quantile and distribution functions. */
#include "bayes/marginal.h"
#include "bayes/table.h"

typedef struct {
  fdnnuq_distribution_fn quantile, cdf;
  void *user;
  double cut[2]; /* the probabilities that truncation removes below and above */
  double mass;   /* and the one that it leaves */
  fq_link link;
} distribution;

static fdnnuq_status call(const distribution *self, bool quantile, bool upper, double argument,
                          double *result) {
  const char *who = quantile ? "the quantile function" : "the distribution function";
  *result = NAN;
  fq_callback_begin();
  int32_t code = (quantile ? self->quantile : self->cdf)(self->user, upper, argument, result);
  if (fq_callback_status(code, who) != FDNNUQ_OK)
    return code < 0 ? FDNNUQ_ERROR_STOPPED : FDNNUQ_ERROR_ARGUMENT;
  FQ_REQUIRE(!isnan(*result), "%s gives NaN at %g, in the %s tail", who, argument,
             upper ? "upper" : "lower");
  return FDNNUQ_OK;
}

/* The probability of the whole distribution's nearer tail at z, and which tail that is. */
static double nearer_tail(const distribution *self, double z, bool *upper) {
  double below = self->cut[0] + self->mass * fq_normal_cdf(z);
  double above = self->cut[1] + self->mass * fq_normal_cdf(-z);
  *upper = above < below;
  return fmin(below, above);
}

static fdnnuq_status quantile_at(const distribution *self, double z, double *x) {
  bool upper;
  double p = nearer_tail(self, z, &upper);
  return call(self, true, upper, p, x);
}

static fdnnuq_status source(void *context, double z, double *u) {
  const distribution *self = context;
  double x;
  FQ_TRY(quantile_at(self, z, &x));
  *u = fq_link_unmap(&self->link, x);
  FQ_REQUIRE(isfinite(*u), "the quantile of probability %g is %g, which is not inside the support",
             fq_normal_cdf(z), x);
  return FDNNUQ_OK;
}

static fdnnuq_status find_support(distribution *self, fq_marginal *marginal, double lower,
                                  double upper) {
  double ends[2];
  FQ_TRY(call(self, true, false, 0, &ends[0]));
  FQ_TRY(call(self, true, true, 0, &ends[1]));
  marginal->lower = fmax(ends[0], lower);
  marginal->upper = fmin(ends[1], upper);
  FQ_REQUIRE(nextafter(marginal->lower, INFINITY) < marginal->upper,
             "the distribution has no values between %g and %g", marginal->lower, marginal->upper);
  double rest[2] = {1, 1}; /* the complements of the cuts */
  for (size_t side = 0; side < 2; side++) {
    double end = side ? marginal->upper : marginal->lower;
    if (isinf(end))
      continue;
    FQ_TRY(call(self, false, side, end, &self->cut[side]));
    FQ_TRY(call(self, false, !side, end, &rest[side]));
    FQ_REQUIRE(end != ends[side] || self->cut[side] < 1e-9,
               "the distribution function is %g at the end of the support, %g, but must be 0 there",
               self->cut[side], end);
  }
  self->mass = rest[0] < rest[1] ? rest[0] - self->cut[1] : rest[1] - self->cut[0];
  FQ_REQUIRE(self->mass > 1e-290, "lower=%g and upper=%g leave none of the distribution",
             marginal->lower, marginal->upper);
  return FDNNUQ_OK;
}

/* Whether x has too few digits left of its distance from a finite end. */
static bool crowds(double x, double end) {
  return isfinite(end) && fabs(x - end) < 1e-12 * fabs(end) + 1e-300;
}

static fdnnuq_status check_agreement(const distribution *self, double z, double x) {
  bool upper;
  double p = nearer_tail(self, z, &upper);
  double back;
  FQ_TRY(call(self, false, upper, x, &back));
  FQ_REQUIRE(
      fabs(back - p) <= 1e-4 * self->mass,
      "the %s-tail quantile of %g is %g, where the distribution function gives %g; they must "
      "be inverses, of a continuous distribution",
      upper ? "upper" : "lower", p, x, back);
  return FDNNUQ_OK;
}

/* Walks out from the median for as long as the quantiles are usable. Many quantile functions run
 * out of digits in the far tail, so there that is no error. */
static fdnnuq_status find_reach(const distribution *self, const fq_marginal *marginal, double side,
                                double median, double *reach) {
  double end = side < 0 ? marginal->lower : marginal->upper;
  double last = median;
  *reach = 0;
  for (int quarter = 1; quarter <= 4 * FQ_TABLE_REACH; quarter++) {
    double z = side * quarter / 4;
    double x;
    fdnnuq_status status = quantile_at(self, z, &x);
    bool usable = status == FDNNUQ_OK && side * (x - last) > 0 && side * (end - x) > 0;
    if (crowds(x, end) || (!usable && fabs(z) > 5 && status != FDNNUQ_ERROR_STOPPED))
      break;
    FQ_TRY(status);
    FQ_REQUIRE(usable,
               "the quantile of probability %g is %g; quantiles must increase, and stay between %g "
               "and %g, and a discrete distribution cannot be a prior",
               fq_normal_cdf(z), x, marginal->lower, marginal->upper);
    if (fabs(z) <= 3)
      FQ_TRY(check_agreement(self, z, x));
    last = x;
    *reach = z;
  }
  FQ_REQUIRE(fabs(*reach) >= 1, "a sixth of the distribution or more lies at its end, %g", end);
  return FDNNUQ_OK;
}

fdnnuq_status fq_marginal_custom(fq_marginal *self, fq_arena *arena,
                                 fdnnuq_distribution_fn quantile, fdnnuq_distribution_fn cdf,
                                 void *user, double lower, double upper) {
  distribution given = {quantile, cdf, user};
  *self = (fq_marginal){.family = FQ_CUSTOM};
  FQ_TRY(find_support(&given, self, lower, upper));
  fq_marginal_set_limits(self);
  double bulk[3];
  for (int k = 0; k < 3; k++)
    FQ_TRY(quantile_at(&given, k - 1, &bulk[k]));
  double from;
  double to;
  FQ_TRY(find_reach(&given, self, -1, bulk[1], &from));
  FQ_TRY(find_reach(&given, self, 1, bulk[1], &to));
  given.link = fq_link_choose(self->lower, self->upper, bulk[1], bulk[2] - bulk[0]);
  return fq_table_create(&self->table, arena, &given.link, from, to, source, &given);
}
