/* An option string is refused with a message, or leaves every setting within its range. */
#include "base/options.h"
#include "fuzz.h"
#include <math.h>

typedef struct {
  size_t seed, chains;
  double rate, limit;
  bool refine;
  int kernel;
  const char *journal;
} settings;

static const fq_option first_rows[] = {
    FQ_SEED_OPTION(settings),
    FQ_OPTION(settings, chains, FQ_INTEGER, "4", "[1, 64]", ""),
    FQ_OPTION(settings, rate, FQ_REAL, "0.5", "(0, 1)", ""),
    FQ_OPTION(settings, limit, FQ_REAL, "", "", ""),
};
static const fq_option second_rows[] = {
    FQ_OPTION(settings, refine, FQ_FLAG, "true", "", ""),
    FQ_OPTION(settings, kernel, FQ_CHOICE, "auto", "auto|am|pcn", ""),
    FQ_OPTION(settings, journal, FQ_TEXT, "", "", ""),
};
static const fq_option_table first = {"", first_rows, FQ_COUNT(first_rows)};
static const fq_option_table second = {"", second_rows, FQ_COUNT(second_rows)};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  FQ_SCRATCH(arena);
  char *text = fuzz_copy(data, size, 1);
  settings got;
  fq_option_group groups[] = {{&first, &got}, {&second, &got}};
  fq_explain("%s", "");
  fdnnuq_status status = fq_options_parse_groups(text, FQ_COUNT(groups), groups, &arena);
  free(text);
  if (status != FDNNUQ_OK) {
    HOLDS(status == FDNNUQ_ERROR_OPTION && fdnnuq_last_error()[0]);
    return 0;
  }
  HOLDS(got.chains >= 1 && got.chains <= 64 && got.rate > 0 && got.rate < 1);
  HOLDS(got.kernel >= 0 && got.kernel <= 2);
  HOLDS(!got.journal || (got.journal[0] && strlen(got.journal) < size));
  return 0;
}
