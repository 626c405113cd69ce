/* Proper orthogonal decomposition: a few orthonormal modes that span many snapshots. */
#ifndef FDNNUQ_POD_H
#define FDNNUQ_POD_H

#include <fdnnuq/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It never changes once made, so any threads may use it at once. */
typedef struct fdnnuq_pod fdnnuq_pod;

/* Finds the mean and the leading modes of snapshots [count][length]. Options: rank (the most
 * modes), tolerance and centre. The rank is never above the snapshots' numerical rank, and is 0 if
 * they are all the same. Fails on a value that is not finite. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_fit(fdnnuq_pod **out, size_t count, size_t length,
                                        const double *snapshots, const char *options);

/* The length of a snapshot, and the number of modes. Either pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_sizes(const fdnnuq_pod *pod, size_t *length, size_t *rank);

/* Lends the mean [length], the modes [rank][length] and their singular values [rank], which
 * descend. Any pointer may be NULL. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_modes(const fdnnuq_pod *pod, const double **mean,
                                          const double **modes, const double **singular_values);

/* What the modes leave out of the snapshots, as a share of their root-mean-square distance from
 * the mean. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_error(const fdnnuq_pod *pod, double *error);

/* coordinates [count][rank] = (snapshots [count][length] - mean) modes'. Fails on a value that is
 * not finite. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_project(const fdnnuq_pod *pod, size_t count,
                                            const double *snapshots, double *coordinates);

/* snapshots [count][length] = mean + coordinates [count][rank] modes. Fails likewise. */
FDNNUQ_API fdnnuq_status fdnnuq_pod_expand(const fdnnuq_pod *pod, size_t count,
                                           const double *coordinates, double *snapshots);

#ifdef __cplusplus
}
#endif
#endif
