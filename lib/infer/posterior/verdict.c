/* The summary table, and the verdict that follows from it. */
#include "infer/posterior/contents.h"

#include <math.h>
#include <string.h>

const fq_column_kind fq_columns[FQ_COLUMNS] = {[FQ_COLUMN_MEAN] = {"mean", FQ_MEAN},
                                               [FQ_COLUMN_SD] = {"sd", FQ_SD},
                                               [FQ_COLUMN_LOW] = {"q05", FQ_QUANTILE, 0.05},
                                               [FQ_COLUMN_MEDIAN] = {"q50", FQ_QUANTILE, 0.5},
                                               [FQ_COLUMN_HIGH] = {"q95", FQ_QUANTILE, 0.95},
                                               [FQ_COLUMN_MCSE] = {"mcse_mean", FQ_MCSE_MEAN},
                                               [FQ_COLUMN_BULK] = {"ess_bulk", FQ_ESS_BULK},
                                               [FQ_COLUMN_TAIL] = {"ess_tail", FQ_ESS_TAIL},
                                               [FQ_COLUMN_RHAT] = {"rhat", FQ_RHAT},
                                               [FQ_COLUMN_STUCK] = {"stuck_chain", FQ_STUCK_CHAIN}};

void fq_posterior_flag(fdnnuq_posterior *posterior, uint32_t flag, const char *format, ...) {
  char sentence[FQ_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  fq_vformat(sentence, sizeof sentence, format, arguments);
  va_end(arguments);
  posterior->flags |= flag;
  size_t length = strlen(fq_make_printable(sentence));
  if (!length)
    return;
  if (sentence[0] >= 'a' && sentence[0] <= 'z' && strcspn(sentence, "_=") > strcspn(sentence, " "))
    sentence[0] += 'A' - 'a';
  fq_append(&posterior->verdict, "%s%s%s", posterior->verdict.length ? "\n" : "", sentence,
            sentence[length - 1] == '.' ? "" : ".");
}

fdnnuq_status fq_posterior_status(const fdnnuq_posterior *posterior) {
  FQ_TRY(fq_arena_status(&posterior->handle.arena));
  if (posterior->flags & FDNNUQ_VERDICT_FAULTS)
    return FQ_FAIL(FDNNUQ_UNRELIABLE, "the posterior is unreliable. %s",
                   posterior->verdict.length ? posterior->verdict.chars : "");
  return FDNNUQ_OK;
}

typedef struct {
  const char *label;
  double value;
  size_t failing;
} worst;

/* The extreme of a column: its largest if sign is 1, its smallest if -1. */
static worst find_worst(const fdnnuq_posterior *p, fq_column column, double sign, double limit) {
  const double *values = fq_posterior_column(p, column);
  worst found = {p->labels[0], values[0], 0};
  for (size_t j = 0; j < p->dim; j++) {
    found.failing += sign > 0 ? values[j] >= limit : values[j] < limit;
    if (sign * values[j] > sign * found.value)
      found = (worst){p->labels[j], values[j], found.failing};
  }
  return found;
}

static void flag_few_draws(fdnnuq_posterior *p, const char *kind, worst ess, double needed) {
  if (ess.failing)
    fq_posterior_flag(p, FDNNUQ_VERDICT_ESS,
                      "Too few effective draws: the %s ESS is under %.0f for %zu of %zu "
                      "parameters, and is %.0f for '%s'.",
                      kind, needed, ess.failing, p->dim, floor(ess.value), ess.label);
}

fdnnuq_status fq_posterior_judge(fdnnuq_posterior *p, double bulk_ess, double tail_ess,
                                 fq_pool *pool) {
  p->table = fq_matrix(&p->handle.arena, FQ_COLUMNS, p->dim);
  FQ_TRY(fq_arena_status(&p->handle.arena));
  fq_request requests[FQ_COLUMNS];
  for (fq_column column = 0; column < FQ_COLUMNS; column++)
    requests[column] = (fq_request){fq_columns[column].measure, fq_posterior_column(p, column),
                                    fq_columns[column].probability};
  fq_draws draws = fq_packed_draws(p->draws, p->chains, p->length, p->dim);
  FQ_TRY(fq_measure_draws(&draws, p->superchains, pool, FQ_COLUMNS, requests));

  worst rhat = find_worst(p, FQ_COLUMN_RHAT, 1, FQ_RHAT_LIMIT);
  worst bulk = find_worst(p, FQ_COLUMN_BULK, -1, bulk_ess);
  worst tail = find_worst(p, FQ_COLUMN_TAIL, -1, tail_ess);
  worst stuck = find_worst(p, FQ_COLUMN_STUCK, 1, 0);
  fq_posterior_set_stat(p, "min_ess", bulk.value);
  fq_posterior_set_stat(p, "min_tail_ess", tail.value);
  fq_posterior_set_stat(p, "max_rhat", rhat.value);
  uint32_t unmeasured = FDNNUQ_VERDICT_RHAT | FDNNUQ_VERDICT_ESS;
  if (p->length < 4) {
    fq_posterior_flag(p, unmeasured, "The chains are too short to be judged.");
  } else if (stuck.failing) {
    fq_posterior_flag(p, unmeasured | FDNNUQ_VERDICT_STUCK,
                      "Chain %.0f is stuck: '%s' never moves in it.", stuck.value, stuck.label);
  } else {
    if (rhat.failing)
      fq_posterior_flag(p, FDNNUQ_VERDICT_RHAT,
                        "The chains disagree: %sR-hat is %g or more for %zu of %zu parameters, and "
                        "is %.3f for '%s'.",
                        p->superchains ? "nested " : "", FQ_RHAT_LIMIT, rhat.failing, p->dim,
                        rhat.value, rhat.label);
    flag_few_draws(p, "bulk", bulk, bulk_ess);
    flag_few_draws(p, "tail", tail, tail_ess);
  }
  return fq_arena_status(&p->handle.arena);
}
