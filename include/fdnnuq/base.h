/* Statuses, errors, handles, progress and versions: what every other header stands on. */
#ifndef FDNNUQ_BASE_H
#define FDNNUQ_BASE_H

#include <stddef.h>
#include <stdint.h>

#define FDNNUQ_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The ABI that these headers describe. The major number is the soname's. */
enum { FDNNUQ_ABI_MAJOR = 1, FDNNUQ_ABI_MINOR = 0 };

/* Errors are negative, and leave *out NULL. fdnnuq_last_error explains all but FDNNUQ_OK. */
typedef int32_t fdnnuq_status;
enum {
  FDNNUQ_OK = 0,
  FDNNUQ_UNRELIABLE = 1,  /* there is a result, but it failed a check */
  FDNNUQ_NO_SOLUTION = 2, /* the model has no solution at this point */
  FDNNUQ_PENDING = 3,     /* the run waits for solves that the caller must supply */
  FDNNUQ_ERROR_ARGUMENT = -1,
  FDNNUQ_ERROR_OPTION = -2,
  FDNNUQ_ERROR_MEMORY = -3,
  FDNNUQ_ERROR_IO = -4,
  FDNNUQ_ERROR_FORMAT = -5,      /* a file is damaged, foreign or too new */
  FDNNUQ_ERROR_STOPPED = -6,     /* a callback asked to stop, or time ran out */
  FDNNUQ_ERROR_SOLVER = -7,      /* the model cannot be run, or fails everywhere */
  FDNNUQ_ERROR_NUMERICAL = -8,   /* a factorisation or a fit broke down */
  FDNNUQ_ERROR_UNAVAILABLE = -9, /* the call needs a part that is missing */
  FDNNUQ_ERROR_BUDGET = -10,     /* max_solves ran out before there was any result */
  FDNNUQ_ERROR_INTERRUPTED = -11 /* a solve timed out or was killed: no verdict on its point */
};

/* Explains this thread's latest status other than FDNNUQ_OK. Lent until its next call. */
FDNNUQ_API const char *fdnnuq_last_error(void);

/* The constant's name, such as "FDNNUQ_OK". Static storage. */
FDNNUQ_API const char *fdnnuq_status_name(fdnnuq_status status);

/* Called inside a callback that is about to fail: says why. The text is copied, and reaches
 * fdnnuq_last_error on the thread that called the library. */
FDNNUQ_API void fdnnuq_callback_explain(const char *message);

/* Adds a reference to any handle, and returns it. NULL is allowed. Any thread. */
FDNNUQ_API void *fdnnuq_retain(void *handle);

/* Drops a reference to any handle, in any order. NULL is allowed. Any thread. */
FDNNUQ_API void fdnnuq_release(void *handle);

typedef void (*fdnnuq_destructor_fn)(void *user);

/* Has destructor(user) run when the handle's last reference goes, on the thread that drops it.
 * A handle may have several, which run newest first. Not while another thread uses the handle.
 * On failure the destructor is not kept, and is not run. */
FDNNUQ_API fdnnuq_status fdnnuq_on_release(void *handle, fdnnuq_destructor_fn destructor,
                                           void *user);

/* What a handle is: "model", "prior" and so on; "" for NULL. Static storage. */
FDNNUQ_API const char *fdnnuq_handle_kind(const void *handle);

/* Reports a long call's progress, on the caller's thread, also while it waits for solves.
 * `fraction` is the share of this stage that is done, or negative if unknown; `solves` counts
 * the true solves so far; `note` is one line for people. Return non-zero to cancel. */
typedef int32_t (*fdnnuq_progress_fn)(void *user, const char *stage, double fraction,
                                      uint64_t solves, const char *note);

/* The release, such as "0.1.0". Static storage. */
FDNNUQ_API const char *fdnnuq_version(void);

/* The loaded library's ABI, as 1000 major + minor. It serves a program whose headers have the
 * same major number and no larger a minor one. */
FDNNUQ_API int32_t fdnnuq_abi_version(void);

#ifdef __cplusplus
}
#endif
#endif
