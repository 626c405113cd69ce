/* What the door adds to a solve, measured with a solver that takes no time. */
#include "base/text.h"
#include "harness.h"
#include "workers/door.h"
#include <unistd.h>

enum { N_IN = 4, N_OUT = 16, BATCH = 4 };

static int32_t solve(void *user, const double *x, double *y) {
  for (size_t i = 0; i < N_OUT; i++)
    y[i] = x[i % N_IN];
  return 0;
}

static double time_solves(fdnnuq_model *model, const char *options, size_t solves) {
  FQ_SCRATCH(scratch);
  fq_door_settings settings;
  BENCH_OK(fq_options_parse(options, &fq_door_options, &settings, &scratch));
  double began = bench_wall_seconds();
  fq_door *door;
  BENCH_OK(fq_door_open(&door, model, &settings, 0, NULL));
  for (size_t done = 0; done < solves; done += BATCH) {
    double x[BATCH][N_IN] = {0};
    double y[BATCH][N_OUT];
    fq_outcome outcomes[BATCH];
    for (size_t i = 0; i < BATCH; i++)
      x[i][0] = (double)(done + i);
    BENCH_OK(fq_door_solve(door, BATCH, x[0], y[0], outcomes));
    bench_require(y[BATCH - 1][N_IN] == x[BATCH - 1][0], "a solve came back wrong");
  }
  fq_door_close(door);
  return (bench_wall_seconds() - began) / (double)solves;
}

int main(void) {
  static const char path[] = "door-overhead.journal";
  static const struct {
    const char *work, *options;
    size_t solves;
  } cases[] = {{"one worker", "", 100000},
               {"workers=4", "workers=4", 100000},
               {"workers=4 processes=true", "workers=4 processes=true", 4000},
               {"writing a journal", "journal=door-overhead.journal", 20000},
               {"replaying a journal", "journal=door-overhead.journal", 20000}};
  fdnnuq_model *model;
  BENCH_OK(fdnnuq_model_create(&model, N_IN, N_OUT, solve, NULL, "thread_safe=true"));
  double best[FQ_COUNT(cases)];
  for (int round = 0; round < 5; round++) {
    unlink(path);
    for (size_t i = 0; i < FQ_COUNT(cases); i++) {
      double seconds = time_solves(model, cases[i].options, cases[i].solves);
      best[i] = round && best[i] < seconds ? best[i] : seconds;
    }
  }
  unlink(path);
  for (size_t i = 0; i < FQ_COUNT(cases); i++) {
    char work[100];
    fq_format(work, sizeof work, "An empty solve with 16 outputs: %s", cases[i].work);
    BENCH_ROW(.work = work, .unit = "s", .ours = best[i]);
  }
  fdnnuq_release(model);
  return 0;
}
