/* Whether a journal's records are still what the solver gives. */
#ifndef FQ_WORKERS_RECHECK_H
#define FQ_WORKERS_RECHECK_H

#include "workers/door.h"
#include "workers/journal.h"

enum { FQ_MOST_CHECKS = 10 };

/* Picks `wanted` of the `count` rows of x, from the last on, so that they spread over each
 * coordinate's quantiles and lie far from each other. */
fdnnuq_status fq_pick_spread(size_t count, size_t dim, const double *x, size_t wanted,
                             size_t *picks);

/* Solves recorded points again, in at most `allowance` runs, through a door that has no journal
 * yet. Refuses the journal if a result has changed. If a point that gave nothing now succeeds, this
 * records it, which makes the journal forget its losses, and sets *mended. */
fdnnuq_status fq_recheck(fq_door *door, fq_journal *journal, size_t allowance, bool *mended);

#endif
