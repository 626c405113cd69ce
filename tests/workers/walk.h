/* A caller of the door whose requests can be foreseen, so that every result can be checked. */
#ifndef TEST_WORKERS_WALK_H
#define TEST_WORKERS_WALK_H

#include "toy.h"
#include "workers/door.h"

enum { MOST_POINTS = 64 };

/* One door at a time: its options live until the next is opened. */
fdnnuq_status open_door(fq_door **out, fdnnuq_model *model, const char *options, uint64_t run,
                        fq_progress *progress);

/* The points of one step, [count][TOY_IN], in (0, 1). */
void walk_points(uint64_t step, size_t count, double *x);

/* Solves `count` points at each step from `first` to before `last`, hinting rightly and wrongly by
 * turns, with adjoints at every third step. Asserts that a point is solved rightly if x[0] <= edge,
 * and has the outcome `beyond` otherwise. */
fdnnuq_status walk(fq_door *door, uint64_t first, uint64_t last, size_t count, double edge,
                   fq_outcome beyond);

#endif
