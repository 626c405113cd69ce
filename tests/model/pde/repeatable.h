/* A check that the built-in models share. */
#ifndef TEST_REPEATABLE_H
#define TEST_REPEATABLE_H

#include "check.h"
#include <pthread.h>

enum { ROUTE_POINTS = 12, ROUTE_THREADS = 4 };

typedef struct {
  fdnnuq_model *model;
  const double *points;
  size_t n_in, n_out, first;
  double *results; /* for each point, the outputs and then an adjoint */
} route;

static void *follow(void *context) {
  const route *way = context;
  for (size_t step = 0; step < ROUTE_POINTS; step++) {
    size_t point = (way->first + step * (way->first % 2 ? 5 : 1)) % ROUTE_POINTS;
    const double *x = way->points + point * way->n_in;
    double *y = way->results + point * (way->n_out + way->n_in);
    if (fdnnuq_model_eval(way->model, x, y) == FDNNUQ_OK)
      fdnnuq_model_adjoint(way->model, x, y, y + way->n_out);
  }
  return NULL;
}

/* Threads that visit the points at once, each in its own order, get one thread's bits. */
static void assert_repeatable(fdnnuq_model *model, const double *points) {
  size_t n_in, n_out;
  assert_ok(fdnnuq_model_sizes(model, &n_in, &n_out));
  size_t bytes = ROUTE_POINTS * (n_in + n_out) * sizeof(double);
  route ways[ROUTE_THREADS + 1];
  pthread_t threads[ROUTE_THREADS + 1];
  for (size_t i = 0; i <= ROUTE_THREADS; i++)
    ways[i] = (route){model, points, n_in, n_out, i, calloc(1, bytes)};
  follow(&ways[0]);
  assert_true(fabs(ways[0].results[n_out]) > 0);
  for (size_t i = 1; i <= ROUTE_THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, follow, &ways[i]), 0);
  for (size_t i = 1; i <= ROUTE_THREADS; i++) {
    pthread_join(threads[i], NULL);
    assert_memory_equal(ways[i].results, ways[0].results, bytes);
    free(ways[i].results);
  }
  free(ways[0].results);
}

#endif
