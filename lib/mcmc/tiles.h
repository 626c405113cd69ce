/* Covering a cheap, curved density with small Gaussians, for jumps to propose from. */
#ifndef FQ_MCMC_TILES_H
#define FQ_MCMC_TILES_H

#include "mcmc/chains.h"

/* In more dimensions than this, no modest number of tiles covers anything. */
enum { FQ_MOST_TILED_DIM = 6 };

/* Adds parts to `mixture` wherever it is too thin for the target with its likelihood raised to
 * `power`. Each new part's draws reach a little further, so the tiles walk along ridges whose ends
 * a chain would seldom find, and seldom leave. */
fdnnuq_status fq_tile(fq_arena *arena, const fq_target *target, double power, fdnnuq_random *random,
                      fq_mixture *mixture);

#endif
