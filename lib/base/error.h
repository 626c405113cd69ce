/* Setting and passing on errors. */
#ifndef FQ_BASE_ERROR_H
#define FQ_BASE_ERROR_H

#include <fdnnuq/base.h>
#include <stdbool.h>

enum { FQ_MESSAGE_BYTES = 2048 };

/* Sets this thread's message. The arguments may include fdnnuq_last_error(). */
void fq_explain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and yields the status. */
#define FQ_FAIL(status, ...) (fq_explain(__VA_ARGS__), (fdnnuq_status)(status))

/* Returns from the caller with any status but FDNNUQ_OK. */
#define FQ_TRY(call)                                                                               \
  do {                                                                                             \
    fdnnuq_status tried_ = (call);                                                                 \
    if (tried_ != FDNNUQ_OK)                                                                       \
      return tried_;                                                                               \
  } while (0)

#define FQ_REQUIRE(condition, ...)                                                                 \
  do {                                                                                             \
    if (!(condition))                                                                              \
      return FQ_FAIL(FDNNUQ_ERROR_ARGUMENT, __VA_ARGS__);                                          \
  } while (0)

#define FQ_REQUIRE_POINTER(pointer) FQ_REQUIRE((pointer) != NULL, "%s is NULL", #pointer)

/* First in a call that makes a handle, so that every failure leaves *out NULL. */
#define FQ_REQUIRE_OUT(out)                                                                        \
  do {                                                                                             \
    FQ_REQUIRE_POINTER(out);                                                                       \
    *(out) = NULL;                                                                                 \
  } while (0)

/* Fails, naming `what` and the index, on NULL or on a value that is not finite. */
fdnnuq_status fq_require_finite(const char *what, size_t count, const double *values);

bool fq_all_finite(size_t count, const double *values);

/* Call before a user's callback, and pass its code to fq_callback_status, which gives FDNNUQ_OK,
 * FDNNUQ_NO_SOLUTION or FDNNUQ_ERROR_STOPPED with the callback's own explanation. `who` reads
 * like "the solver". */
void fq_callback_begin(void);
fdnnuq_status fq_callback_status(int32_t code, const char *who);

#endif
