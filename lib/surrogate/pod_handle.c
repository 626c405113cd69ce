/* The public POD handle. */
#include "base/handle.h"
#include "base/options.h"
#include "numerics/linalg.h"
#include "surrogate/arguments.h"
#include "surrogate/pod.h"
#include <fdnnuq/pod.h>
#include <math.h>

struct fdnnuq_pod {
  fq_handle handle;
  fq_pod pod;
};

static const fq_class pod_class = {"pod", NULL};

typedef struct {
  size_t rank;
  double tolerance;
  bool centre;
} settings;

static const fq_option rows[] = {
    FQ_OPTION(settings, rank, FQ_INTEGER, "", "[1, inf)", "The most modes to keep."),
    FQ_OPTION(settings, tolerance, FQ_REAL, "", "[0, 1)",
              "What the modes may leave out, as a share of the snapshots' root-mean-square spread. "
              "By default 1e-6, or 0 if a rank is given."),
    FQ_OPTION(settings, centre, FQ_FLAG, "true", "", "Whether to subtract the mean first."),
};
FQ_OPTION_TABLE(fq_pod_options, "fdnnuq_pod_fit", rows);

fdnnuq_status fdnnuq_pod_fit(fdnnuq_pod **out, size_t count, size_t length, const double *snapshots,
                             const char *options) {
  FQ_REQUIRE_OUT(out);
  FQ_REQUIRE_POINTER(snapshots);
  FQ_TRY(fq_require_size("count", count));
  FQ_TRY(fq_require_size("length", length));
  FQ_OWNED fdnnuq_pod *self = NULL;
  FQ_TRY(fq_handle_create(&self, &pod_class, sizeof *self));
  settings s;
  FQ_TRY(fq_options_parse(options, &fq_pod_options, &s, &self->handle.arena));
  double usual = s.rank ? 0 : 1e-6;
  fq_pod_goal goal = {
      count,   length, s.rank ? s.rank : SIZE_MAX, 0, isnan(s.tolerance) ? usual : s.tolerance,
      s.centre};
  FQ_TRY(fq_pod_fit(&goal, snapshots, &self->handle.arena, &self->pod));
  *out = fdnnuq_retain(self);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pod_sizes(const fdnnuq_pod *pod, size_t *length, size_t *rank) {
  FQ_REQUIRE_HANDLE(pod, &pod_class);
  FQ_GIVE(length, pod->pod.columns);
  FQ_GIVE(rank, pod->pod.rank);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pod_modes(const fdnnuq_pod *pod, const double **mean, const double **modes,
                               const double **singular_values) {
  FQ_REQUIRE_HANDLE(pod, &pod_class);
  FQ_GIVE(mean, pod->pod.mean);
  FQ_GIVE(modes, pod->pod.basis);
  FQ_GIVE(singular_values, pod->pod.values);
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pod_error(const fdnnuq_pod *pod, double *error) {
  FQ_REQUIRE_HANDLE(pod, &pod_class);
  FQ_REQUIRE_POINTER(error);
  *error = pod->pod.spread > 0 ? pod->pod.left / pod->pod.spread : 0;
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pod_project(const fdnnuq_pod *pod, size_t count, const double *snapshots,
                                 double *coordinates) {
  enum { BLOCK = 32 };
  FQ_REQUIRE_HANDLE(pod, &pod_class);
  FQ_REQUIRE_POINTER(coordinates);
  FQ_TRY(fq_require_size("count", count));
  const fq_pod *p = &pod->pod;
  FQ_TRY(fq_require_finite("snapshots", count * p->columns, snapshots));
  FQ_SCRATCH(scratch);
  double *centred = fq_matrix(&scratch, fq_min(count, BLOCK), p->columns);
  FQ_TRY(fq_arena_status(&scratch));
  for (size_t first = 0; first < count; first += BLOCK) {
    size_t block = fq_min(count - first, BLOCK);
    for (size_t i = 0; i < block; i++)
      fq_subtract(p->columns, snapshots + (first + i) * p->columns, p->mean,
                  centred + i * p->columns);
    fq_gemm("NT", block, p->rank, p->columns, 1, centred, p->basis, 0,
            coordinates + first * p->rank);
  }
  return FDNNUQ_OK;
}

fdnnuq_status fdnnuq_pod_expand(const fdnnuq_pod *pod, size_t count, const double *coordinates,
                                double *snapshots) {
  FQ_REQUIRE_HANDLE(pod, &pod_class);
  FQ_REQUIRE_POINTER(snapshots);
  FQ_TRY(fq_require_size("count", count));
  const fq_pod *p = &pod->pod;
  FQ_TRY(fq_require_finite("coordinates", count * p->rank, coordinates));
  for (size_t i = 0; i < count; i++)
    fq_copy(p->columns, p->mean, snapshots + i * p->columns);
  fq_gemm("NN", count, p->columns, p->rank, 1, coordinates, p->basis, 1, snapshots);
  return FDNNUQ_OK;
}
