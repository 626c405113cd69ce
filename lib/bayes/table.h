/* A quantile map x = T(z) as piecewise polynomials u(z) under a link x(u), which takes out the
 * singularities at the ends of the support and keeps the relative accuracy there. */
#ifndef FQ_BAYES_TABLE_H
#define FQ_BAYES_TABLE_H

#include "base/arena.h"

enum { FQ_TABLE_REACH = 8 }; /* in z */

/* With two finite ends the link is logistic, with one exponential, and with none it is
 * centre + scale sinh u. */
typedef struct fq_link {
  double lower, upper, centre, scale;
} fq_link;

/* For a distribution on (lower, upper) whose bulk is within some `scale`s of `centre`. */
fq_link fq_link_choose(double lower, double upper, double centre, double scale);
double fq_link_map(const fq_link *link, double u);
double fq_link_unmap(const fq_link *link, double x);

typedef struct fq_quantile_table fq_quantile_table;

/* Gives u(z). */
typedef fdnnuq_status (*fq_table_source)(void *context, double z, double *u);

/* Tabulates over [from, to], within the reach, to about 1e-11 in z or else to the source's noise.
 * Beyond that, u continues in a straight line. */
fdnnuq_status fq_table_create(const fq_quantile_table **out, fq_arena *arena, const fq_link *link,
                              double from, double to, fq_table_source source, void *context);

const fq_link *fq_table_link(const fq_quantile_table *table);
double fq_table_value(const fq_quantile_table *table, double z); /* u */
double fq_table_map(const fq_quantile_table *table, double z);
double fq_table_slope(const fq_quantile_table *table, double z, double x);
double fq_table_unmap(const fq_quantile_table *table, double x);
double fq_table_log_density(const fq_quantile_table *table, double x);

#endif
