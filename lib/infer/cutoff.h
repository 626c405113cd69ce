/* How much of the posterior failed solves cut off. A cheap model, carried on into the places where
 * the solver fails, gives draws of the uncut posterior, and the solver is probed at some of them.
 */
#ifndef FQ_INFER_CUTOFF_H
#define FQ_INFER_CUTOFF_H

#include "base/text.h"
#include "infer/search.h"

#define FQ_ALLOW_FAILURES_OPTION(settings)                                                         \
  FQ_OPTION(settings, allow_failures, FQ_FLAG, "false", "",                                        \
            "Whether a result can be reliable though failed solves cut off over a twentieth of "   \
            "the posterior.")

typedef struct fq_points {
  size_t count;
  const double *values; /* [count][dim] */
} fq_points;

typedef struct fq_cut_off {
  double share;
  bool guessed; /* the budget allowed no probes */
  char where[200];
} fq_cut_off;

bool fq_cut_off_is_grave(double share);

/* Whether so many probes, of which `cut` failed, show on which side of the limit the share lies. */
bool fq_cut_off_is_settled(size_t probes, size_t cut);

/* Of the probes, `cut` failed all round. Counting those that failed by chance too, `failed` [2] are
 * in the half away from the known failures, and in the half towards them. */
double fq_cut_off_share(size_t probes, size_t cut, const size_t *failed);

/* Whether any solve has failed among the draws, in the user's units, or next to them. */
fdnnuq_status fq_failures_are_near(const fq_truth *truth, fq_points draws, bool *near);

/* `uncut` is in standard coordinates. `draws`, in the user's, are where the solver works; they
 * span the posterior as it is cut, or there are none. */
fdnnuq_status fq_cut_off_measure(fq_truth *truth, fq_points uncut, fq_points draws,
                                 fq_cut_off *out);

/* The same for the posterior of the model as it is linearised at one point. */
fdnnuq_status fq_cut_off_linearised(fq_truth *truth, const fq_linear *at, uint64_t seed,
                                    fq_cut_off *out);

/* A descent may have stalled at the edge of a whole mode that lies where the solver fails. Unless
 * *out is grave already, this replaces it if there is one that cuts off more. */
fdnnuq_status fq_cut_off_hidden_mode(fq_truth *truth, const fq_modes *modes, uint64_t seed,
                                     fq_cut_off *out);

/* Appends one line, without its end. `allowed` is the option allow_failures. */
void fq_cut_off_describe(const fq_cut_off *cut, bool allowed, fq_text *text);

#endif
