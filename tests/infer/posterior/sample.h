/* Posteriors made from exact draws, so that their tests need no sampler. */
#ifndef TEST_POSTERIOR_SAMPLE_H
#define TEST_POSTERIOR_SAMPLE_H

#include "check.h"
#include "infer/posterior.h"

enum { DIM = 4, N_OUT = 3, STRIDE = 3 };

/* The parameters are a ~ N(3, 1), a vector of two N(0, 1) and one more N(0, 1), named as given.
 * The outputs are (a, 2 a, 0), of which the first has the datum 3 with sd 1, the second is only
 * predicted, and the third has the datum 0.5 with sd 2. So a | data is N(3, 1/2). */
fdnnuq_problem *make_problem(const char *const names[3]);

/* Independent draws from that posterior, with the last parameter marked as having no effect. */
fq_sample make_sample(fq_arena *arena, const fdnnuq_problem *problem, size_t chains, size_t length);

/* The two together, with names NULL for "a", "v" and "idle", and with an audit and some stats. */
fdnnuq_posterior *make_posterior(const char *const names[3], size_t chains, size_t length);

const char *summary_of(const fdnnuq_posterior *p, const char *options);

#define assert_contains(text, part)                                                                \
  do {                                                                                             \
    if (!strstr(text, part))                                                                       \
      fail_msg("'%s' is not in:\n%s", part, text);                                                 \
  } while (0)

#endif
