/* libfdnnuq_mpi: true solves spread over the ranks of a communicator.
 * The host starts and ends MPI. The library calls it only on the caller's thread, on private copies
 * of the communicator, so MPI_THREAD_FUNNELED is enough. Each call whose name ends in _f takes or
 * gives a Fortran handle in place of an MPI_Comm, for Fortran and for any FFI. */
#ifndef FDNNUQ_MPI_H
#define FDNNUQ_MPI_H

#include <fdnnuq.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Flags. A dedicated rank 0 belongs to no group: it only samples, and hands out the solves. */
enum { FDNNUQ_MPI_DEDICATED_ROOT = 1 };

/* Collective. Runs fdnnuq_infer on rank 0, with each `group_size` consecutive ranks as one worker.
 * Every rank gives its own copy of the problem. A solve calls the model on all ranks of a group:
 * the outputs are those of its first rank, and the worst status wins. All ranks return the same
 * status, with the same fdnnuq_last_error. Rank 0 owns the posterior, and the others' *out is NULL.
 */
FDNNUQ_API fdnnuq_status fdnnuq_mpi_infer(fdnnuq_posterior **out, fdnnuq_problem *problem,
                                          MPI_Comm comm, size_t group_size, uint32_t flags,
                                          const char *options);
FDNNUQ_API fdnnuq_status fdnnuq_mpi_infer_f(fdnnuq_posterior **out, fdnnuq_problem *problem,
                                            int32_t comm, size_t group_size, uint32_t flags,
                                            const char *options);

/* Collective. The same for body(user), which runs on rank 0 and may make any number of calls that
 * take the option `workers`, such as fdnnuq_surrogate_train, on `model`. */
FDNNUQ_API fdnnuq_status fdnnuq_mpi_run(fdnnuq_model *model, MPI_Comm comm, size_t group_size,
                                        uint32_t flags, fdnnuq_body_fn body, void *user);
FDNNUQ_API fdnnuq_status fdnnuq_mpi_run_f(fdnnuq_model *model, int32_t comm, size_t group_size,
                                          uint32_t flags, fdnnuq_body_fn body, void *user);

/* Inside a callback: the communicator of the group that runs it, lent until the collective call
 * returns. fdnnuq_worker_index is the group's number. Elsewhere MPI_COMM_SELF. */
FDNNUQ_API MPI_Comm fdnnuq_mpi_group(void);
FDNNUQ_API int32_t fdnnuq_mpi_group_f(void);

#ifdef __cplusplus
}
#endif
#endif
