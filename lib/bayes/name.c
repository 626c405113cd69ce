#include "bayes/name.h"

#include <string.h>

static bool is_letter_or_digit(unsigned char c) {
  return c >= 0x80 || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* ArviZ calls the axes of a vector c "c_dim_0" and so on. */
static bool names_an_axis(const char *name) {
  const char *last = strrchr(name, '_');
  return last && last - name >= 4 && strncmp(last - 4, "_dim", 4) == 0 && last[1] &&
         !last[1 + strspn(last + 1, "0123456789")];
}

fdnnuq_status fq_check_name(const char *name) {
  size_t length = strnlen(name, FQ_NAME_BYTES + 1);
  FQ_REQUIRE(length > 0, "the name is empty");
  FQ_REQUIRE(length <= FQ_NAME_BYTES, "the name is longer than %d bytes", FQ_NAME_BYTES);
  FQ_REQUIRE(is_letter_or_digit(name[0]), "a name must start with a letter or a digit");
  FQ_REQUIRE(name[length - 1] != ' ', "a name cannot end with a space");
  for (const unsigned char *c = (const unsigned char *)name; *c; c++)
    FQ_REQUIRE(*c >= ' ' && *c != 0x7f && *c != '/',
               "a name cannot hold a slash or a control character");
  FQ_REQUIRE(strcmp(name, "chain") != 0 && strcmp(name, "draw") != 0 &&
                 strcmp(name, "sample") != 0 && !names_an_axis(name),
             "the name is reserved for an axis of the posterior's file");
  return FDNNUQ_OK;
}
