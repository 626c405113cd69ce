/* A radix sort on short keys that ascend with the values, repeated wherever equal keys hide some
 * disorder. The first keys cut the range evenly, which tells nearly all draws apart. Later ones are
 * the leading bits in which the values differ, which ends in two rounds whatever they are. */
#include "mcmc/diagnostics/sort.h"

#include "base/inline.h"

#include <string.h>

enum { MOST_BITS = 11, MOST_DIGITS = 3, FEW = 32 };

/* An entry has its key in the upper half and its index in the lower. */
typedef struct {
  const double *values;
  uint32_t *order;
  double *sorted;
  uint64_t *entries, *spare;
} span;

static void insertion_sort(size_t count, span s) {
  for (size_t i = 1; i < count; i++) {
    uint32_t index = s.order[i];
    double value = s.sorted[i];
    size_t at = i;
    for (; at > 0 && s.sorted[at - 1] > value; at--) {
      s.order[at] = s.order[at - 1];
      s.sorted[at] = s.sorted[at - 1];
    }
    s.order[at] = index;
    s.sorted[at] = value;
  }
}

/* Sorts the entries of `from` by keys of `digits` times `bits`, and returns where they end up. */
FQ_INLINE uint64_t *radix_sort(int digits, int bits, size_t count, uint64_t *from, uint64_t *to) {
  uint32_t next[MOST_DIGITS][1 << MOST_BITS];
  size_t mask = ((size_t)1 << bits) - 1;
  for (int place = 0; place < digits; place++)
    memset(next[place], 0, (mask + 1) * sizeof **next);
  for (size_t i = 0; i < count; i++)
    for (int place = 0; place < digits; place++)
      next[place][from[i] >> (32 + place * bits) & mask]++;
  uint32_t total[MOST_DIGITS] = {0};
  for (size_t bucket = 0; bucket <= mask; bucket++)
    for (int place = 0; place < digits; place++) {
      uint32_t size = next[place][bucket];
      next[place][bucket] = total[place];
      total[place] += size;
    }
  for (int place = 0; place < digits; place++) {
    for (size_t i = 0; i < count; i++)
      to[next[place][from[i] >> (32 + place * bits) & mask]++] = from[i];
    uint64_t *filled = to;
    to = from;
    from = filled;
  }
  return from;
}

/* An integer that orders as the value does. */
static inline uint64_t ordinal(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

static void sort_by_bits(size_t count, span s);

/* Takes up sorted entries, and mends each run of one key whose values are out of order. */
// NOLINTNEXTLINE(misc-no-recursion)
static void settle(size_t count, const uint64_t *entries, span s) {
  for (size_t i = 0; i < count; i++)
    s.sorted[i] = s.values[s.order[i] = (uint32_t)entries[i]];
  for (size_t end = 1, done = 0; end < count; end++) {
    if (s.sorted[end - 1] <= s.sorted[end])
      continue;
    uint64_t key = entries[end] >> 32;
    size_t first = end - 1;
    while (first > done && entries[first - 1] >> 32 == key)
      first--;
    while (end < count && entries[end] >> 32 == key)
      end++;
    sort_by_bits(end - first, (span){s.values, s.order + first, s.sorted + first, s.entries + first,
                                     s.spare + first});
    done = end;
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void sort_by_bits(size_t count, span s) {
  if (count <= FEW) {
    insertion_sort(count, s);
    return;
  }
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t key = ordinal(s.sorted[i]);
    low = key < low ? key : low;
    high = key > high ? key : high;
  }
  int unused = __builtin_clzll((high - low) | 1);
  for (size_t i = 0; i < count; i++)
    s.entries[i] = ((ordinal(s.sorted[i]) - low) << unused & ~(uint64_t)UINT32_MAX) | s.order[i];
  settle(count, radix_sort(MOST_DIGITS, MOST_BITS, count, s.entries, s.spare), s);
}

/* Half of the least value, and half of the range, which cannot overflow. */
static double find_range(size_t count, const double *values, double *half_low) {
  enum { LANES = 4 };
  double low[LANES];
  double high[LANES];
  for (size_t lane = 0; lane < LANES; lane++)
    low[lane] = high[lane] = values[0];
  for (size_t at = 0; at < count; at += LANES) {
    const double *some = values + (at + LANES < count ? at : count - LANES);
    for (size_t lane = 0; lane < LANES; lane++) {
      low[lane] = some[lane] < low[lane] ? some[lane] : low[lane];
      high[lane] = some[lane] > high[lane] ? some[lane] : high[lane];
    }
  }
  for (size_t lane = 1; lane < LANES; lane++) {
    low[0] = low[lane] < low[0] ? low[lane] : low[0];
    high[0] = high[lane] > high[0] ? high[lane] : high[0];
  }
  *half_low = low[0] / 2;
  return high[0] / 2 - low[0] / 2;
}

void fq_sort(size_t count, const double *values, uint32_t *order, double *sorted, uint64_t *work) {
  span s = {values, order, sorted, work, work + count};
  double low = 0;
  double range = count > FEW ? find_range(count, values, &low) : 0;
  if (!(range > 1e-290 && range < 1e308)) {
    for (size_t i = 0; i < count; i++)
      sorted[i] = values[order[i] = (uint32_t)i];
    sort_by_bits(count, s);
    return;
  }
  /* Each draw has at least 32 keys to itself, on average over the range. */
  int needed = 64 - __builtin_clzll(count) + 5;
  int digits = needed > 2 * MOST_BITS ? 3 : 2;
  int bits = needed >= 30 ? 10 : needed >= 21 && digits == 2 ? MOST_BITS : needed / digits + 1;
  double scale = (double)((1 << digits * bits) - 1) / range;
  for (size_t i = 0; i < count; i++)
    work[i] = (uint64_t)(int32_t)((values[i] / 2 - low) * scale) << 32 | i;
  settle(count,
         digits == 2 ? radix_sort(2, bits, count, work, s.spare)
                     : radix_sort(3, bits, count, work, s.spare),
         s);
}
