/* Forecasts and scenarios: a model run on a posterior's draws. */
#ifndef FDNNUQ_FORECAST_H
#define FDNNUQ_FORECAST_H

#include <fdnnuq/model.h>
#include <fdnnuq/posterior.h>
#include <fdnnuq/random.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Does not change, so any thread may read it. */
typedef struct fdnnuq_forecast fdnnuq_forecast;

/* Changes `values` for one path, given its posterior draw [dim]. The random numbers depend only on
 * the seed and the path. Any code but 0 stops the call. */
typedef int32_t (*fdnnuq_path_fn)(void *user, const double *draw, fdnnuq_random *random,
                                  double *values);

/* Solves `model`, which usually runs further in time than the fitted one, at evenly spaced draws.
 * An input takes the parameter of its name; if no name matches and the sizes agree, they go in
 * order. `scenario` then changes the inputs [n_in], and must set those that had no parameter, which
 * arrive as NaN. `noise` changes each path's outputs [n_out], to turn them into observations. The
 * three callbacks may be NULL, get `user`, and run on this thread. With FDNNUQ_UNRELIABLE *out is
 * set too: the posterior is unreliable, or some paths have no solution. */
FDNNUQ_API fdnnuq_status fdnnuq_forecast_create(fdnnuq_forecast **out, fdnnuq_model *model,
                                                const fdnnuq_posterior *posterior,
                                                fdnnuq_path_fn scenario, fdnnuq_path_fn noise,
                                                const char *options, fdnnuq_progress_fn progress,
                                                void *user);

/* The effect of a scenario, `changed` less `base`, path by path. They must have the same sizes,
 * and come from the same draws and seed. FDNNUQ_UNRELIABLE, with *out set, if either is. */
FDNNUQ_API fdnnuq_status fdnnuq_forecast_difference(fdnnuq_forecast **out,
                                                    const fdnnuq_forecast *changed,
                                                    const fdnnuq_forecast *base);

/* Lends the paths, [count][n_out], with NaN in those that have no solution. Here and below, any
 * pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_forecast_paths(const fdnnuq_forecast *forecast,
                                               const double **paths, size_t *count, size_t *n_out);

/* Writes each output's median, and the central band that holds the share `level` of the solved
 * paths, [n_out] each. */
FDNNUQ_API fdnnuq_status fdnnuq_forecast_band(const fdnnuq_forecast *forecast, double level,
                                              double *lower, double *median, double *upper);

#ifdef __cplusplus
}
#endif
#endif
