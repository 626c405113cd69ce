/* What a group of ranks does with an order. */
#include "team.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* Set only for as long as a solve lasts. */
static _Thread_local const fq_team *solving;

MPI_Comm fdnnuq_mpi_group(void) {
  return solving ? solving->lent : MPI_COMM_SELF;
}

int32_t fdnnuq_mpi_group_f(void) {
  return MPI_Comm_c2f(fdnnuq_mpi_group());
}

fdnnuq_status fq_mpi_status(int code) {
  if (code == MPI_SUCCESS)
    return FDNNUQ_OK;
  char reason[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(code, reason, &length);
  return fdnnuq_set_error(FDNNUQ_ERROR_IO, reason);
}

/* MPI's own waits spin, which starves the solvers that share a node. Napping for a fixed share of
 * the time waited so far adds at most that share to a wait. */
fdnnuq_status fq_mpi_await(MPI_Request *request, double seconds, MPI_Status *facts) {
  for (double began = MPI_Wtime();;) {
    int done;
    FQ_MPI(MPI_Test(request, &done, facts));
    double waited = MPI_Wtime() - began;
    if (done || waited >= seconds)
      return done ? FDNNUQ_OK : FDNNUQ_PENDING;
    if (waited > 1e-4)
      nanosleep(&(struct timespec){0, (long)(1e9 * fmin(waited / 64, 2e-3))}, NULL);
  }
}

static int severity(fdnnuq_status status) {
  if (status == FDNNUQ_OK)
    return 0;
  return status > 0 ? 1 : status == FDNNUQ_ERROR_INTERRUPTED ? 2 : 3;
}

fdnnuq_status fq_mpi_agree(MPI_Comm comm, fdnnuq_status *status) {
  struct {
    int severity, rank;
  } worst = {severity(*status)};
  FQ_MPI(MPI_Comm_rank(comm, &worst.rank));
  FQ_MPI(MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_2INT, MPI_MAXLOC, comm));
  if (!worst.severity)
    return FDNNUQ_OK;
  struct {
    fdnnuq_status status;
    char reason[FQ_REASON_BYTES];
  } verdict = {*status};
  (void)snprintf(verdict.reason, sizeof verdict.reason, "%s", fdnnuq_last_error());
  FQ_MPI(MPI_Bcast(&verdict, sizeof verdict, MPI_BYTE, worst.rank, comm));
  *status = fdnnuq_set_error(verdict.status, verdict.reason);
  return FDNNUQ_OK;
}

fdnnuq_status fq_team_carry_out(fq_team *team) {
  MPI_Request request;
  FQ_MPI(MPI_Ibcast(team->order, 1 + (int)team->n_in, MPI_DOUBLE, 0, team->group, &request));
  FQ_CHECK(fq_mpi_await(&request, INFINITY, MPI_STATUS_IGNORE));
  if (team->order[0] == FQ_ORDER_END)
    return FDNNUQ_OK;
  bool adjoint = team->order[0] == FQ_ORDER_ADJOINT;
  if (adjoint)
    FQ_MPI(MPI_Bcast(team->v, (int)team->n_out, MPI_DOUBLE, 0, team->group));
  const fq_team *outer = solving;
  solving = team;
  fdnnuq_status status =
      fdnnuq_dispatch_solve(team->model, (size_t)team->group_index, team->order + 1,
                            adjoint ? team->v : NULL, team->group_rank ? NULL : team->report + 1);
  solving = outer;
  FQ_CHECK(fq_mpi_agree(team->group, &status));
  team->report[0] = status;
  if (status != FDNNUQ_OK)
    (void)snprintf((char *)(team->report + 1), FQ_REASON_BYTES, "%s", fdnnuq_last_error());
  return FDNNUQ_OK;
}

static fdnnuq_status receive_order(fq_team *team) {
  MPI_Request request;
  FQ_MPI(MPI_Irecv(team->order, 1 + (int)team->n_in, MPI_DOUBLE, 0, 0, team->all, &request));
  FQ_CHECK(fq_mpi_await(&request, INFINITY, MPI_STATUS_IGNORE));
  if (team->order[0] == FQ_ORDER_ADJOINT)
    FQ_MPI(MPI_Recv(team->v, (int)team->n_out, MPI_DOUBLE, 0, 0, team->all, MPI_STATUS_IGNORE));
  return FDNNUQ_OK;
}

static fdnnuq_status send_report(const fq_team *team) {
  size_t length = team->order[0] == FQ_ORDER_ADJOINT ? team->n_in : team->n_out;
  if (team->report[0] != FDNNUQ_OK)
    length = FQ_REASON_BYTES / sizeof(double);
  MPI_Request request;
  FQ_MPI(MPI_Isend(team->report, 1 + (int)length, MPI_DOUBLE, 0, 0, team->all, &request));
  return fq_mpi_await(&request, INFINITY, MPI_STATUS_IGNORE);
}

fdnnuq_status fq_team_serve(fq_team *team) {
  for (;;) {
    if (team->group_rank == 0)
      FQ_CHECK(receive_order(team));
    FQ_CHECK(fq_team_carry_out(team));
    if (team->order[0] == FQ_ORDER_END)
      return FDNNUQ_OK;
    if (team->group_rank == 0)
      FQ_CHECK(send_report(team));
  }
}
