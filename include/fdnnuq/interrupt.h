/* Stopping the long calls that take no progress callback. */
#ifndef FDNNUQ_INTERRUPT_H
#define FDNNUQ_INTERRUPT_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns non-zero to stop the call that asks. It must not call the library. */
typedef int32_t (*fdnnuq_interrupt_fn)(void *user);

/* Later calls on this thread ask `function` whether to stop, at most every 0.05 s, while they make
 * a field, read or save a netCDF file, or wait for an executable or a server outside a run. A call
 * that is stopped gives FDNNUQ_ERROR_STOPPED, and replaces no file. One step of dense linear
 * algebra is always finished first. NULL removes the function. */
FDNNUQ_API void fdnnuq_set_interrupt(fdnnuq_interrupt_fn function, void *user);

#ifdef __cplusplus
}
#endif
#endif
