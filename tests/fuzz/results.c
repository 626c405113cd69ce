/* A results file is a failed solve that names its line, or gives finite values that survive being
 * written and read again. The first byte chooses the format and the number of values. */
#include "fuzz.h"
#include "model/external/formats.h"
#include "numerics/linalg.h"
#include <math.h>

static void check_round_trip(size_t count, const double *y) {
  FQ_SCRATCH(arena);
  fq_text text = {&arena};
  double *again = fq_vector(&arena, count);
  fq_plain_parameters(&text, count, y);
  HOLDS(fq_results_read("again", fq_span_of(text.chars), count, again, NULL) == FDNNUQ_OK);
  for (size_t i = 0; i < count; i++)
    HOLDS(isfinite(y[i]) && again[i] == y[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0)
    return 0;
  size_t count = 1 + data[0] % 8;
  double *y = malloc(count * sizeof *y);
  fq_fill(count, NAN, y);
  fq_span text = {(const char *)data + 1, (const char *)data + size};
  fdnnuq_status status =
      data[0] & 8 ? fq_dakota_results("results", text, &(fdnnuq_model){.n_out = count}, y)
                  : fq_results_read("results", text, count, y, NULL);
  if (status == FDNNUQ_OK)
    check_round_trip(count, y);
  else
    HOLDS(status == FDNNUQ_NO_SOLUTION && strstr(fdnnuq_last_error(), "results, line "));
  free(y);
  return 0;
}
