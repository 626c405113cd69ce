/* The ranks of one collective call. This library uses only the core's public calls. */
#ifndef FQ_WORKERS_MPI_TEAM_H
#define FQ_WORKERS_MPI_TEAM_H

#include <fdnnuq_mpi.h>
#include <stdbool.h>

typedef enum { FQ_ORDER_END, FQ_ORDER_SOLVE, FQ_ORDER_ADJOINT } fq_order;

enum { FQ_REASON_BYTES = 2048 };

typedef struct fq_team {
  fdnnuq_model *model;
  size_t n_in, n_out;
  MPI_Comm all, group, lent; /* `lent` is the copy of `group` that the callback may use */
  int rank, first_rank, group_size, groups;
  int group_index, group_rank; /* -1 on a dedicated root */
  double *order;               /* an fq_order, then x */
  double *v;
  double *report; /* a status, then the result or else the reason as text */
  int report_length;
} fq_team;

/* Turns an MPI error code into a status. */
fdnnuq_status fq_mpi_status(int code);

#define FQ_CHECK(call)                                                                             \
  do {                                                                                             \
    fdnnuq_status checked_ = (call);                                                               \
    if (checked_ != FDNNUQ_OK)                                                                     \
      return checked_;                                                                             \
  } while (0)
#define FQ_MPI(call) FQ_CHECK(fq_mpi_status(call))

/* Waits for a request without holding a processor. Returns FDNNUQ_PENDING after `seconds`. */
fdnnuq_status fq_mpi_await(MPI_Request *request, double seconds, MPI_Status *facts);

/* Collective over a group: carries out its first rank's `order`, and fills that rank's `report`. */
fdnnuq_status fq_team_carry_out(fq_team *team);

/* What every rank but 0 does, until it is told to end. */
fdnnuq_status fq_team_serve(fq_team *team);

/* What rank 0 does: runs the body, then tells the others to end. */
fdnnuq_status fq_team_lead(fq_team *team, fdnnuq_body_fn body, void *user);

/* Collective. Sets *status and the last error to those of the rank whose status is worst. */
fdnnuq_status fq_mpi_agree(MPI_Comm comm, fdnnuq_status *status);

#endif
