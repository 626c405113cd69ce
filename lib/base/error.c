#include "base/error.h"

#include "base/text.h"
#include <math.h>
#include <string.h>

static _Thread_local char message[FQ_MESSAGE_BYTES];
static _Thread_local char explanation[FQ_MESSAGE_BYTES];

const char *fdnnuq_last_error(void) {
  return message;
}

void fq_explain(const char *format, ...) {
  char text[FQ_MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  fq_vformat(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

const char *fdnnuq_status_name(fdnnuq_status status) {
#define NAME(constant)                                                                             \
  case constant:                                                                                   \
    return #constant
  switch (status) {
    NAME(FDNNUQ_OK);
    NAME(FDNNUQ_UNRELIABLE);
    NAME(FDNNUQ_NO_SOLUTION);
    NAME(FDNNUQ_PENDING);
    NAME(FDNNUQ_ERROR_ARGUMENT);
    NAME(FDNNUQ_ERROR_OPTION);
    NAME(FDNNUQ_ERROR_MEMORY);
    NAME(FDNNUQ_ERROR_IO);
    NAME(FDNNUQ_ERROR_FORMAT);
    NAME(FDNNUQ_ERROR_STOPPED);
    NAME(FDNNUQ_ERROR_SOLVER);
    NAME(FDNNUQ_ERROR_NUMERICAL);
    NAME(FDNNUQ_ERROR_UNAVAILABLE);
    NAME(FDNNUQ_ERROR_BUDGET);
    NAME(FDNNUQ_ERROR_INTERRUPTED);
  default:
    return "unknown status";
  }
#undef NAME
}

bool fq_all_finite(size_t count, const double *values) {
  /* Adding one to an exponent of all ones carries into the sign bit. Integers vectorise. */
  uint64_t carries = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t bits;
    memcpy(&bits, values + i, sizeof bits);
    carries |= (bits & UINT64_C(0x7ff0000000000000)) + UINT64_C(0x0010000000000000);
  }
  return carries >> 63 == 0;
}

fdnnuq_status fq_require_finite(const char *what, size_t count, const double *values) {
  FQ_REQUIRE(values != NULL, "%s is NULL", what);
  if (fq_all_finite(count, values))
    return FDNNUQ_OK;
  size_t i = 0;
  while (isfinite(values[i]))
    i++;
  return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT, "%s[%zu] is %s, but must be finite", what, i,
                 isnan(values[i]) ? "NaN" : "infinite");
}

void fdnnuq_callback_explain(const char *text) {
  fq_format(explanation, sizeof explanation, "%s", text ? text : "");
}

void fq_callback_begin(void) {
  explanation[0] = '\0';
}

fdnnuq_status fq_callback_status(int32_t code, const char *who) {
  if (code == 0)
    return FDNNUQ_OK;
  fq_explain("%s %s (code %d)%s%s", who, code > 0 ? "found no solution" : "asked to stop",
             (int)code, explanation[0] ? ": " : "", explanation);
  return code > 0 ? FDNNUQ_NO_SOLUTION : FDNNUQ_ERROR_STOPPED;
}
