/* Infers a fin's conductivity field, 100 coefficients, from 262 boundary temperatures. It writes
 * the true field, and the posterior's mean and sd, for ParaView.
 * Usage: thermal_fin [--sharp] [--vtk FILE] [options of fdnnuq_infer] */
#include "published.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_field(FILE *file, const char *name, size_t cells, const double *values) {
  fprintf(file, "SCALARS %s double 1\nLOOKUP_TABLE default\n", name);
  for (size_t i = 0; i < cells; i++)
    fprintf(file, "%.8g\n", values[i]);
}

static size_t write_mesh(FILE *file, const fdnnuq_model *fin) {
  size_t nodes;
  size_t cells;
  const double *points;
  const uint32_t *corners;
  check(fdnnuq_thermal_fin_mesh(fin, &nodes, &points, &cells, &corners));
  fprintf(file,
          "# vtk DataFile Version 3.0\nThermal fin\nASCII\nDATASET POLYDATA\nPOINTS %zu double\n",
          nodes);
  for (size_t i = 0; i < nodes; i++)
    fprintf(file, "%.10g %.10g 0\n", points[2 * i], points[2 * i + 1]);
  fprintf(file, "POLYGONS %zu %zu\n", cells, 5 * cells);
  for (const uint32_t *c = corners; c < corners + 4 * cells; c += 4)
    fprintf(file, "4 %u %u %u %u\n", c[0], c[1], c[2], c[3]);
  fprintf(file, "CELL_DATA %zu\n", cells);
  return cells;
}

static bool write_vtk(const char *path, const fdnnuq_model *fin, const double *truth,
                      const fdnnuq_posterior *posterior) {
  FILE *file = fopen(path, "w");
  if (!file)
    return false;
  size_t cells = write_mesh(file, fin);
  double *field = calloc(3 * cells, sizeof *field);
  if (field) {
    double *mean = field + cells;
    double *spread = mean + cells;
    const double *draws;
    size_t chains;
    size_t length;
    size_t dim;
    check(fdnnuq_posterior_draws(posterior, &draws, &chains, &length, &dim));
    for (size_t n = 1; n <= chains * length; n++, draws += dim) {
      check(fdnnuq_thermal_fin_conductivity(fin, draws, field));
      for (size_t i = 0; i < cells; i++) {
        double step = field[i] - mean[i];
        mean[i] += step / (double)n;
        spread[i] += step * (field[i] - mean[i]);
      }
    }
    for (size_t i = 0; i < cells; i++)
      spread[i] = sqrt(spread[i] / (double)(chains * length));
    check(fdnnuq_thermal_fin_conductivity(fin, truth, field));
    write_field(file, "true_conductivity", cells, field);
    write_field(file, "posterior_mean", cells, mean);
    write_field(file, "posterior_sd", cells, spread);
  }
  bool written = field && !ferror(file);
  free(field);
  return fclose(file) == 0 && written;
}

int main(int argc, char **argv) {
  bool sharp = false;
  const char *path = "thermal_fin.vtk";
  int used = 1;
  for (; used < argc && argv[used][0] == '-'; used++)
    if (strcmp(argv[used], "--sharp") == 0) {
      sharp = true;
    } else if (strcmp(argv[used], "--vtk") == 0 && used + 1 < argc) {
      path = argv[++used];
    } else {
      fputs("usage: thermal_fin [--sharp] [--vtk FILE] [key=value ...]\n", stderr);
      return 2;
    }
  published p = published_thermal_fin(false, sharp, 100);
  check(fdnnuq_problem_set_progress(p.problem, show_progress, NULL));
  fdnnuq_posterior *posterior;
  int status = check(fdnnuq_infer(&posterior, p.problem, join_options(argc - used, argv + used)));
  end_progress();

  const char *summary;
  double mean_error;
  double sd_error;
  check(fdnnuq_posterior_summary(posterior, &summary, NULL));
  compare_moments(&p, posterior, &mean_error, &sd_error);
  printf(
      "%s\nAgainst importance sampling, all means are within %.2f sd and all sds within %.0f%%.\n",
      summary, mean_error, 100 * sd_error);
  if (write_vtk(path, p.model, p.truth, posterior)) {
    printf("Wrote %s.\n", path);
  } else {
    perror(path);
    status = 1;
  }
  fdnnuq_release(posterior);
  published_free(&p);
  return status;
}
