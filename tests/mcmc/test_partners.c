/* What makes the move to a partner reversible. */
#include "base/random.h"
#include "check.h"
#include "mcmc/partners.h"

static void partners_are_mutual_in_any_order(void **state) {
  fdnnuq_random random = fq_random_stream(1, "partners", 0);
  for (int trial = 0; trial < 500; trial++) {
    size_t dim = 2 + fq_random_below(&random, FQ_MOST_PARTNERED_DIM - 1);
    size_t count = 2 + 2 * fq_random_below(&random, FQ_MOST_PARTNERS / 2);
    double z[FQ_MOST_PARTNERS * FQ_MOST_PARTNERED_DIM];
    size_t order[FQ_MOST_PARTNERS];
    const double *points[FQ_MOST_PARTNERS], *shuffled[FQ_MOST_PARTNERS];
    fq_random_normals(&random, count * dim, z);
    fq_random_permutation(&random, count, order);
    for (size_t i = 0; i < count; i++)
      points[i] = shuffled[order[i]] = z + i * dim;
    fq_pairing pairing = fq_pairing_from(dim, count, z);
    for (size_t i = 0; i < count; i++) {
      size_t partner = fq_partner(&pairing, count, points, i);
      assert_int_not_equal(partner, i);
      assert_int_equal(fq_partner(&pairing, count, points, partner), i);
      assert_int_equal(fq_partner(&pairing, count, shuffled, order[i]), order[partner]);
    }
  }
}

static void opposites_pair_off(void **state) {
  const double z[] = {101, 102, 98, 99};
  const double *points[] = {z, z + 1, z + 2, z + 3};
  fq_pairing pairing = fq_pairing_from(1, 4, z);
  for (size_t i = 0; i < 4; i++)
    assert_true((z[i] - 100) * (z[fq_partner(&pairing, 4, points, i)] - 100) < 0);
}

TEST_MAIN(TEST(partners_are_mutual_in_any_order), TEST(opposites_pair_off))
