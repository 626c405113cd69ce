/* The standard normal distribution. */
#include "numerics/special.h"

double fq_normal_cdf(double z) {
  return erfc(-z * M_SQRT1_2) / 2;
}

/* NormalCDF(-t) / density(t) by Laplace's continued fraction, for t > 25. */
static double mills_ratio(double t) {
  double fraction = t;
  for (int k = 10; k > 0; k--)
    fraction = t + k / fraction;
  return 1 / fraction;
}

double fq_normal_log_cdf(double z) {
  if (z < -25)
    return fq_normal_log_density(z) + log(mills_ratio(-z));
  return z < 0 ? log(fq_normal_cdf(z)) : log1p(-fq_normal_cdf(-z));
}

/* The rational approximations of Wichura (1988), algorithm AS 241: numerator, then denominator. */
static const double centre[2][8] = {
    {3.3871328727963666080, 1.3314166789178437745e2, 1.9715909503065514427e3,
     1.3731693765509461125e4, 4.5921953931549871457e4, 6.7265770927008700853e4,
     3.3430575583588128105e4, 2.5090809287301226727e3},
    {1, 4.2313330701600911252e1, 6.8718700749205790830e2, 5.3941960214247511077e3,
     2.1213794301586595867e4, 3.9307895800092710610e4, 2.8729085735721942674e4,
     5.2264952788528545610e3}};
static const double shoulder[2][8] = {
    {1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550, 3.64784832476320460504,
     1.27045825245236838258, 2.41780725177450611770e-1, 2.27238449892691845833e-2,
     7.74545014278341407640e-4},
    {1, 2.05319162663775882187, 1.67638483018380384940, 6.89767334985100004550e-1,
     1.48103976427480074590e-1, 1.51986665636164571966e-2, 5.47593808499534494600e-4,
     1.05075007164441684324e-9}};
static const double tail[2][8] = {
    {6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580,
     2.96560571828504891230e-1, 2.65321895265761230930e-2, 1.24266094738807843860e-3,
     2.71155556874348757815e-5, 2.01033439929228813265e-7},
    {1, 5.99832206555887937690e-1, 1.36929880922735805310e-1, 1.48753612908506148525e-2,
     7.86869131145613259100e-4, 1.84631831751005468180e-5, 1.42151175831644588870e-7,
     2.04426310338993978564e-15}};

static double rational(const double c[2][8], double x) {
  double numerator = c[0][7];
  double denominator = c[1][7];
  for (int k = 6; k >= 0; k--) {
    numerator = numerator * x + c[0][k];
    denominator = denominator * x + c[1][k];
  }
  return numerator / denominator;
}

/* t such that log NormalCDF(-t) = log_p, for p < 0.075. */
static double tail_distance(double log_p) {
  double r = sqrt(-log_p);
  if (r <= 5)
    return rational(shoulder, r - 1.6);
  if (r <= 27)
    return rational(tail, r - 5);
  double t = M_SQRT2 * r;
  for (int step = 0; step < 4 && r < 1e100; step++)
    t += (fq_normal_log_cdf(-t) - log_p) * mills_ratio(t);
  return t;
}

double fq_normal_quantile(double p) {
  double q = p - 0.5;
  if (fabs(q) <= 0.425)
    return q * rational(centre, 0.180625 - q * q);
  return q < 0 ? -tail_distance(log(p)) : tail_distance(log(1 - p));
}

double fq_normal_quantile_of_log(double log_p) {
  if (log_p < -2.6)
    return -tail_distance(log_p);
  return log_p < -M_LN2 ? fq_normal_quantile(exp(log_p)) : -fq_normal_quantile(-expm1(log_p));
}
