/* A radix sort on the leading 32 bits in which the values differ, repeated within what ties. */
#include "mcmc/diagnostics/sort.h"

#include <string.h>

enum { DIGIT_BITS = 11, BUCKETS = 1 << DIGIT_BITS, DIGITS = 3, FEW = 48 };

/* An integer that orders as the value does. */
static inline uint64_t ordinal(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

/* An entry has its key in the upper half and its index in the lower. */
static inline size_t digit(uint64_t entry, int place) {
  return (entry >> (32 + place * DIGIT_BITS)) & (BUCKETS - 1);
}

static void insertion_sort(size_t count, const double *values, uint32_t *order) {
  for (size_t i = 1; i < count; i++) {
    uint32_t moving = order[i];
    size_t at = i;
    for (; at > 0 && values[order[at - 1]] > values[moving]; at--)
      order[at] = order[at - 1];
    order[at] = moving;
  }
}

/* Sorts the entries of `from` by key into `to`, using both. */
static void radix_sort(size_t count, uint64_t *from, uint64_t *to) {
  uint32_t next[DIGITS][BUCKETS] = {0};
  for (size_t i = 0; i < count; i++)
    for (int place = 0; place < DIGITS; place++)
      next[place][digit(from[i], place)]++;
  uint32_t total[DIGITS] = {0};
  for (size_t bucket = 0; bucket < BUCKETS; bucket++)
    for (int place = 0; place < DIGITS; place++) {
      uint32_t size = next[place][bucket];
      next[place][bucket] = total[place];
      total[place] += size;
    }
  for (int place = 0; place < DIGITS; place++) {
    const uint64_t *source = place % 2 ? to : from;
    uint64_t *target = place % 2 ? from : to;
    for (size_t i = 0; i < count; i++)
      target[next[place][digit(source[i], place)]++] = source[i];
  }
}

/* It recurs once at most, since what ties on 32 bits has only 32 left to differ in. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort(size_t count, const double *values, uint32_t *order, uint64_t *spare,
                 uint64_t *entries) {
  if (count <= FEW) {
    insertion_sort(count, values, order);
    return;
  }
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t key = spare[i] = ordinal(values[order[i]]);
    low = key < low ? key : low;
    high = key > high ? key : high;
  }
  if (low == high)
    return;
  int unused = __builtin_clzll(high - low);
  for (size_t i = 0; i < count; i++)
    spare[i] = ((spare[i] - low) << unused & ~(uint64_t)UINT32_MAX) | order[i];
  radix_sort(count, spare, entries);
  for (size_t first = 0, end = 0; first < count; first = end) {
    for (; end < count && (entries[end] ^ entries[first]) >> 32 == 0; end++)
      order[end] = (uint32_t)entries[end];
    if (end - first > 1 && unused < 32)
      sort(end - first, values, order + first, spare + first, entries + first);
  }
}

void fq_sort_order(size_t count, const double *values, uint32_t *order, uint64_t *work) {
  for (size_t i = 0; i < count; i++)
    order[i] = (uint32_t)i;
  sort(count, values, order, work, work + count);
}
