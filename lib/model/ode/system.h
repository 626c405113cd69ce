/* A dynamical system, and its timeline: what changes and what is read, in order of time. */
#ifndef FQ_MODEL_ODE_SYSTEM_H
#define FQ_MODEL_ODE_SYSTEM_H

#include "base/options.h"
#include "model/model.h"
#include <fdnnuq/fractional.h>

typedef struct fq_equations {
  size_t n_states, n_parameters;
  fdnnuq_rate_fn rate;
  fdnnuq_rate_adjoint_fn adjoint;
  fdnnuq_start_fn adjust_start;
  fdnnuq_order_fn adjust_orders;
  void *user;
  double start_time;
  const double *start, *orders; /* [n_states]; orders is NULL in an ordinary system */
} fq_equations;

/* From `time` on, the parameter is the model's input `input`, or `value` if that is FQ_KNOWN. */
typedef struct fq_change {
  double time, value;
  size_t parameter, input;
} fq_change;
#define FQ_KNOWN SIZE_MAX

static inline double fq_change_value(const fq_change *change, const double *x) {
  return change->input == FQ_KNOWN ? change->value : x[change->input];
}

/* The output is state(time) or, for a gain, the sum of sign * state(time) over two readings. */
typedef struct fq_reading {
  double time, sign;
  size_t state, output;
  bool of_gain;
} fq_reading;

struct fdnnuq_system {
  fq_handle handle;
  fq_equations equations;
  size_t n_inputs, n_outputs, n_changes, n_readings;
  size_t change_room, reading_room;
  const char **parameter_names, **input_names;
  fq_change *changes; /* a parameter's first value is a change at minus infinity */
  fq_reading *readings;
};

extern const fq_class fq_system_class;
extern const fq_option_table fq_system_options; /* fills a model */

/* What the ordinary and the fractional model share. */
typedef struct fq_timeline {
  fdnnuq_model model;
  fdnnuq_system *system; /* kept for its arrays and its user's data, and not read */
  fq_equations equations;
  size_t n_changes, n_readings;
  fq_change *changes;
  fq_reading *readings;
  double end_time;
} fq_timeline;

/* Stores a model of `bytes` bytes, which begins with a timeline, in the pointer at `out`. The
 * caller releases it, also after a failure. */
fdnnuq_status fq_timeline_create(void *out, const fq_model_kind *kind, size_t bytes,
                                 fdnnuq_system *system);
void fq_timeline_destroy(fdnnuq_model *model);

/* Applies the changes from `next` on that are due by `time`, and returns the first that is not. */
size_t fq_timeline_apply(const fq_timeline *line, size_t next, double time, const double *x,
                         double *parameters);

/* When change `next` is due, or the end if that is sooner. */
double fq_timeline_stop(const fq_timeline *line, size_t next);

fdnnuq_status fq_first_state(const fq_equations *equations, const double *parameters,
                             double *state);

/* The status of a callback's code, with the time in the message. */
fdnnuq_status fq_status_at(int32_t code, const char *who, double time);

/* For long solves to call now and then: FDNNUQ_OK, or why the run no longer wants the result. */
fdnnuq_status fq_still_wanted(void);

#endif
