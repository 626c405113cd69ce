/* Introspection over every table that FQ_OPTION_TABLE has defined. */
#include "base/options.h"

#include <fdnnuq/options.h>
#include <string.h>

extern const fq_option_table *const first_table[] __asm__("__start_fq_option_tables");
extern const fq_option_table *const past_tables[] __asm__("__stop_fq_option_tables");

size_t fdnnuq_option_count(void) {
  size_t count = 0;
  for (const fq_option_table *const *table = first_table; table != past_tables; table++)
    count += (*table)->count;
  return count;
}

fdnnuq_status fdnnuq_option_describe(size_t index, const char *field, const char **value) {
  FQ_REQUIRE_OUT(value);
  FQ_REQUIRE_POINTER(field);
  FQ_REQUIRE(index < fdnnuq_option_count(), "there is no option %zu: there are %zu", index,
             fdnnuq_option_count());
  const fq_option_table *const *table = first_table;
  for (; index >= (*table)->count; table++)
    index -= (*table)->count;
  static const char *const types[] = {"integer", "real", "flag", "choice", "text"};
  const fq_option *option = &(*table)->options[index];
  const char *fields[][2] = {{"calls", (*table)->calls},    {"key", option->key},
                             {"type", types[option->type]}, {"default", option->preset},
                             {"range", option->range},      {"help", option->help}};
  for (size_t i = 0; i < FQ_COUNT(fields); i++)
    if (strcmp(field, fields[i][0]) == 0)
      *value = fields[i][1];
  FQ_REQUIRE(*value, "an option has calls, key, type, default, range and help, but no '%s'", field);
  return FDNNUQ_OK;
}
