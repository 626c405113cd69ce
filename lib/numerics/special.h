/* Distribution functions. */
#ifndef FQ_NUMERICS_SPECIAL_H
#define FQ_NUMERICS_SPECIAL_H

double fq_normal_cdf(double z);

/* The inverse of fq_normal_cdf, to full relative accuracy in the lower tail. */
double fq_normal_quantile(double p);

#endif
