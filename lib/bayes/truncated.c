/* The exact maps of gamma, beta and the truncated families, from which their tables are made.
 * Probabilities are logarithms throughout, each taken from the nearer tail. */
#include "bayes/marginal.h"
#include "bayes/table.h"

/* x with log x and log(1 - x), and the logarithms of its distances from the ends of the support. */
typedef struct {
  double x, log_x, log_y, log_from_lower, log_to_upper;
} point;

static point point_at(const fq_marginal *self, double x) {
  return (point){x, x >= 0 ? log(x) : 0, self->family == FQ_BETA ? log1p(-x) : 0, NAN, NAN};
}

static double cauchy_log_tail(double t) {
  return t < 0 ? log1p(-atan2(1, -t) / M_PI) : log(atan2(1, t) / M_PI);
}

static fq_tails tails_at(const fq_marginal *self, point at) {
  double t = ((self->family == FQ_LOGNORMAL ? at.log_x : at.x) - self->a) / self->b;
  switch (self->family) {
  case FQ_GAMMA:
    return fq_gamma_tails(self->a, at.log_x + log(self->b));
  case FQ_BETA:
    return fq_beta_tails(self->a, self->b, at.log_x, at.log_y);
  case FQ_CAUCHY:
    return (fq_tails){cauchy_log_tail(-t), cauchy_log_tail(t)};
  default:
    return (fq_tails){fq_normal_log_cdf(t), fq_normal_log_cdf(-t)};
  }
}

static double log_density_at(const fq_marginal *self, point at) {
  return fq_family_log_density(self, at.x, at.log_x, at.log_y);
}

/* By four-point Gauss quadrature, from `end` over `width`, which may be negative. */
static double log_mean_density(const fq_marginal *self, double end, double width) {
  static const double nodes[] = {0.069431844202973712, 0.33000947820757187, 0.66999052179242813,
                                 0.93056815579702629};
  static const double weights[] = {0.17392742256872693, 0.32607257743127307, 0.32607257743127307,
                                   0.17392742256872693};
  double level = log_density_at(self, point_at(self, end));
  double sum = 0;
  for (size_t k = 0; k < FQ_COUNT(nodes); k++)
    sum += weights[k] * exp(log_density_at(self, point_at(self, end + width * nodes[k])) - level);
  return level + log(sum);
}

/* The mass between two points, one of which is `end`; `side` is 1 if that is the lower. A sliver
 * is integrated, because a difference of tails would cancel. */
static double log_mass(const fq_marginal *self, fq_tails from, fq_tails to, double end, double side,
                       double log_width) {
  bool from_below = to.below < from.above;
  double whole = from_below ? to.below : from.above;
  double removed = (from_below ? from.below : to.above) - whole;
  if (whole == -INFINITY || removed == -INFINITY)
    return whole;
  double smooth = self->family == FQ_NORMAL || self->family == FQ_CAUCHY ? INFINITY
                  : self->family == FQ_BETA                              ? fmin(end, 1 - end)
                                                                         : end;
  if (removed > -0.05 && exp(log_width) < 0.05 * smooth)
    return log_width + log_mean_density(self, end, side * exp(log_width));
  return whole + fq_log_complement(fmin(removed, 0));
}

static double score(const fq_marginal *self, point at) {
  fq_tails here = tails_at(self, at);
  double below = log_mass(self, self->at_lower, here, self->lower, 1, at.log_from_lower);
  if (below - self->log_mass < -M_LN2)
    return fq_normal_quantile_of_log(below - self->log_mass);
  double above = log_mass(self, here, self->at_upper, self->upper, -1, at.log_to_upper);
  return -fq_normal_quantile_of_log(above - self->log_mass);
}

double fq_truncated_unmap(const fq_marginal *self, double x) {
  point at = point_at(self, x);
  at.log_from_lower = log(x - self->lower);
  at.log_to_upper = log(self->upper - x);
  return score(self, at);
}

typedef struct {
  const fq_marginal *marginal;
  fq_link link;
  double z, u, rate; /* the last root, and du/dz there */
} search;

/* The point x(u), with the distances that the link knows better than x does, and log dx/du. */
static point point_under(const search *self, double u, double *log_slope) {
  const fq_link *link = &self->link;
  const fq_marginal *marginal = self->marginal;
  point at = point_at(marginal, fq_link_map(link, u));
  if (isfinite(link->lower) && isfinite(link->upper)) {
    double log_width = log(link->upper - link->lower);
    double lesser = fq_softplus(-fabs(u));
    at.log_from_lower = log_width - lesser + fmin(u, 0);
    at.log_to_upper = log_width - lesser - fmax(u, 0);
    *log_slope = log_width - 2 * lesser - fabs(u);
  } else {
    at.log_from_lower = isinf(link->lower) ? log(fmax(at.x - marginal->lower, 0)) : u;
    at.log_to_upper = isinf(link->upper) ? log(fmax(marginal->upper - at.x, 0)) : -u;
    *log_slope = isfinite(link->lower)   ? u
                 : isfinite(link->upper) ? -u
                                         : log(link->scale * cosh(u));
  }
  at.log_x = link->lower == 0 ? at.log_from_lower : at.log_x;
  at.log_y = link->upper == 1 ? at.log_to_upper : at.log_y;
  return at;
}

static double score_under(const void *context, double u, double *slope) {
  const search *self = context;
  double log_slope;
  point at = point_under(self, u, &log_slope);
  if (isinf(at.x))
    return at.x;
  if (at.log_from_lower == -INFINITY || at.log_to_upper == -INFINITY)
    return at.log_from_lower == -INFINITY ? -INFINITY : INFINITY;
  double z = score(self->marginal, at);
  *slope = exp(log_density_at(self->marginal, at) - self->marginal->log_mass + log_slope -
               fq_normal_log_density(z));
  return z;
}

static fdnnuq_status next_root(void *context, double z, double *u) {
  search *self = context;
  *u = fq_invert(score_under, self, z, self->u + self->rate * (z - self->z));
  double rate = (*u - self->u) / (z - self->z);
  self->rate = isfinite(rate) && fabs(z - self->z) > 1e-12 ? rate : self->rate;
  self->z = z;
  self->u = *u;
  return FDNNUQ_OK;
}

double fq_truncated_map(const fq_marginal *self, double z) {
  search wanted = {self, *fq_table_link(self->table)};
  z = fmin(fmax(z, -1e4), 1e4);
  double guess = fq_table_value(self->table, z);
  return fq_link_map(&wanted.link, fq_invert(score_under, &wanted, z, guess));
}

static fq_link link_for(const fq_marginal *self) {
  switch (self->family) {
  case FQ_NORMAL:
  case FQ_CAUCHY:
    return fq_link_choose(self->lower, self->upper, self->a, self->b);
  default:
    return (fq_link){self->lower, self->upper};
  }
}

fdnnuq_status fq_truncated_prepare(fq_marginal *self, fq_arena *arena) {
  self->at_lower = tails_at(self, point_at(self, self->lower));
  self->at_upper = tails_at(self, point_at(self, self->upper));
  self->log_mass = log_mass(self, self->at_lower, self->at_upper, self->lower, 1,
                            log(self->upper - self->lower));
  FQ_REQUIRE(self->log_mass > -1e7,
             "lower=%g and upper=%g leave next to none of the distribution (under e^-1e7)",
             self->lower, self->upper);
  search roots = {self, link_for(self), .z = NAN};
  roots.u = fq_invert(score_under, &roots, -FQ_TABLE_REACH, 0);
  roots.z = -FQ_TABLE_REACH;
  return fq_table_create(&self->table, arena, &roots.link, -FQ_TABLE_REACH, FQ_TABLE_REACH,
                         next_root, &roots);
}
