/* PEST templates and instruction files. The input is such a file, a form feed, and then the
 * parameters' bytes or the solver's listing. */
#include "fuzz.h"
#include "model/external/formats.h"
#include "numerics/linalg.h"
#include <math.h>

static bool accepted(fdnnuq_status status, fdnnuq_status refusal) {
  HOLDS(status == FDNNUQ_OK || (status == refusal && strstr(fdnnuq_last_error(), ", line ")));
  return status == FDNNUQ_OK;
}

/* A numeral fits, has a point, and is right to at least one digit. */
static bool set_numeral(fq_numeral *numeral, double value) {
  if (!fq_numeral_set(numeral, value)) {
    HOLDS(numeral->width < 8 || fabs(value) > 1e308);
    return false;
  }
  HOLDS(strlen(numeral->chars) <= numeral->width && strchr(numeral->chars, '.'));
  double shown = fq_parse_real(numeral->chars, NULL);
  HOLDS(fabs(shown - value) <= (numeral->width < 24 ? 0.5 * fabs(value) : 0));
  return true;
}

static void try_template(fq_span text, fq_span bytes, fq_names *names) {
  fq_template deck;
  if (!accepted(fq_template_parse(&deck, "template", text, names), FDNNUQ_ERROR_FORMAT))
    return;
  fq_numeral *numerals = FQ_NEW(names->arena, fq_numeral, names->count);
  fq_template_narrow(&deck, numerals);
  for (size_t i = 0; i < names->count; i++) {
    double value = 1;
    if (fq_span_length(bytes) >= (i + 1) * sizeof value)
      memcpy(&value, bytes.start + i * sizeof value, sizeof value);
    if (!isfinite(value) || !set_numeral(&numerals[i], value))
      return;
  }
  char *input = malloc(fq_span_length(deck.body));
  fq_template_fill(&deck, numerals, input);
  free(input);
}

static void try_instructions(fq_span text, fq_span listing, fq_names *names) {
  fq_instructions steps;
  if (!accepted(fq_instructions_parse(&steps, "instructions", text, names), FDNNUQ_ERROR_FORMAT))
    return;
  double *values = malloc(names->count * sizeof *values);
  fq_fill(names->count, NAN, values);
  if (accepted(fq_instructions_read(&steps, "listing", listing, values), FDNNUQ_NO_SOLUTION))
    HOLDS(fq_all_finite(names->count, values));
  free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const uint8_t *cut = memchr(data, '\f', size);
  size_t length = cut ? (size_t)(cut - data) : size;
  char *first = fuzz_copy(data, length, 0);
  fq_span file = {first, first + length};
  fq_span rest = {(const char *)data + length + (cut != NULL), (const char *)data + size};
  FQ_SCRATCH(arena);
  fq_names parameters = {&arena};
  fq_names observations = {&arena};
  try_template(file, rest, &parameters);
  try_instructions(file, rest, &observations);
  fq_names_free(&parameters);
  fq_names_free(&observations);
  free(first);
  return 0;
}
