/* What a surrogate model holds, and the steps by which one is made. */
#ifndef FQ_SURROGATE_SURROGATE_STATE_H
#define FQ_SURROGATE_SURROGATE_STATE_H

#include "surrogate/learn.h"
#include "surrogate/pod.h"
#include "surrogate/surrogate.h"
#include <fdnnuq/surrogate.h>

/* The numbers that fdnnuq_surrogate_stat gives, and that a file stores under the same names. */
enum {
  FQ_STAT_RANK,
  FQ_STAT_SNAPSHOTS,
  FQ_STAT_FAILED,
  FQ_STAT_ADJOINTS,
  FQ_STAT_RMS_ERROR,
  FQ_STAT_ERROR,
  FQ_STAT_POD_ERROR,
  FQ_STATS
};
extern const char *const fq_surrogate_stat_names[FQ_STATS];

typedef struct fq_surrogate {
  fdnnuq_model model;
  fq_surrogate_parts parts;
  fdnnuq_network *network;
  const double *errors; /* [n_out] */
  double stats[FQ_STATS];
} fq_surrogate;

extern const fq_model_kind fq_surrogate_kind;

/* Fails unless `surrogate` is one. */
fdnnuq_status fq_require_surrogate(const fdnnuq_model *surrogate);

typedef struct fq_reduction_settings {
  size_t rank;
  double tolerance;
  int scaling;
} fq_reduction_settings;

extern const fq_option_table fq_reduction_options;

/* Takes in runs a block at a time, reduces their outputs by POD, and trains on the coordinates. */
typedef struct fq_builder {
  fq_surrogate *self; /* a reference, dropped by fq_builder_free */
  fq_arena scratch;
  fq_pod_goal goal;
  bool each;      /* whether outputs are scaled one by one */
  double *scales; /* [n_out], once the first block is in; or NULL */
  size_t rows, failed;
  double *x; /* [rows][n_in] */
  fq_pod_stream *stream;
  fq_pod pod;
} fq_builder;

void fq_builder_free(fq_builder *builder);
#define FQ_BUILDER(name) fq_builder name __attribute__((cleanup(fq_builder_free))) = {0}

/* No more than `runs` will come. */
fdnnuq_status fq_builder_start(fq_builder *builder, size_t runs, size_t n_in, size_t n_out,
                               const fq_reduction_settings *settings);

/* How many runs to give at a time. */
size_t fq_builder_block(const fq_builder *builder);

/* Skips runs whose outputs are not all finite. */
fdnnuq_status fq_builder_add(fq_builder *builder, size_t count, const double *x, const double *y);

/* Divides y [count][n_out] by the outputs' scales, if they have any. */
void fq_builder_divide(const fq_builder *builder, size_t count, double *y);

/* Fills `pod`, and `examples` but for its derivatives. There must be a run that did not fail. */
fdnnuq_status fq_builder_reduce(fq_builder *builder, fq_examples *examples);

fdnnuq_status fq_builder_finish(fq_builder *builder, const fq_examples *examples,
                                const fq_learning *learning, fq_progress *progress,
                                fdnnuq_model **out);

#endif
