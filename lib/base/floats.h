/* The floating-point environment during a call. */
#ifndef FQ_BASE_FLOATS_H
#define FQ_BASE_FLOATS_H

#include <fenv.h>

static inline void fq_restore_floats(const fenv_t *host) {
  fesetenv(host);
}

/* Infinities and NaNs are ordinary values here, so a host that traps on them must not do so until
 * the scope ends. Its traps and flags are then as they were. New threads inherit the change. */
#define FQ_QUIET_FLOATS()                                                                          \
  fenv_t host_floats_ __attribute__((cleanup(fq_restore_floats)));                                 \
  feholdexcept(&host_floats_)

#endif
