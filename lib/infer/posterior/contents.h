/* What a posterior holds. It is plain data, so one read from a file is like any other. */
#ifndef FQ_INFER_POSTERIOR_CONTENTS_H
#define FQ_INFER_POSTERIOR_CONTENTS_H

#include "base/text.h"
#include "infer/posterior.h"
#include "io/file.h"

/* The columns of the summary table. */
typedef enum {
  FQ_COLUMN_MEAN,
  FQ_COLUMN_SD,
  FQ_COLUMN_LOW,
  FQ_COLUMN_MEDIAN,
  FQ_COLUMN_HIGH,
  FQ_COLUMN_MCSE,
  FQ_COLUMN_BULK,
  FQ_COLUMN_TAIL,
  FQ_COLUMN_RHAT,
  FQ_COLUMN_STUCK,
  FQ_COLUMNS
} fq_column;

typedef struct fq_column_kind {
  const char *name; /* in the file */
  fq_measure measure;
  double probability;
} fq_column_kind;

extern const fq_column_kind fq_columns[FQ_COLUMNS];

/* A posterior on a user's own draws has no problem behind it, and most arrays are then NULL. */
struct fdnnuq_posterior {
  fq_handle handle;
  size_t chains, length, dim, superchains;
  double *draws; /* [chains][length][dim] */
  const char **labels;
  size_t n_variables;
  fq_variable *variables;
  double *table;     /* [FQ_COLUMNS][dim] */
  double *no_effect; /* [dim]: 1 or 0 */

  double *log_density, *misfit, *acceptance; /* [chains][length] */
  size_t n_prior;
  double *prior_draws; /* [n_prior][dim] */

  size_t n_out;
  const char **output_names; /* NULL if the model has none */
  double *data;              /* [n_out], NaN where not fitted; NULL for a callback likelihood */
  size_t n_predicted;
  size_t *predicted_index;
  double *predicted; /* [chains][length][n_predicted] */
  size_t n_kept, output_stride;
  double *outputs, *predictive; /* [chains][n_kept][n_out] */

  size_t n_audit;
  double *audit_x, *audit_excess;

  const char *method, *kernel, *options, *seed;
  size_t n_stats, stat_capacity;
  const char **stat_keys;
  double *stat_values;
  uint32_t flags;
  fq_text verdict;

  _Atomic(char *)
      summaries[2]; /* without and with histograms; the first thread to ask fills each */
};

extern const fq_class fq_posterior_class;
extern const fq_file_format fq_posterior_format;

/* An empty posterior. */
fdnnuq_status fq_posterior_make(fdnnuq_posterior **out);

/* Replaces control characters and invalid UTF-8 in `text`, which may be NULL, and returns it. */
char *fq_make_printable(char *text);

/* A stat, or NaN if there is none of that name. */
double fq_posterior_find_stat(const fdnnuq_posterior *p, const char *key);

/* Fills the table, and sets the stats and flags that follow from it. */
fdnnuq_status fq_posterior_judge(fdnnuq_posterior *p, double bulk_ess, double tail_ess,
                                 fq_pool *pool);

static inline double *fq_posterior_column(const fdnnuq_posterior *p, fq_column column) {
  return p->table + column * p->dim;
}

#endif
