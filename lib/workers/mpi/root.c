/* Rank 0: a dispatcher whose workers are the groups, its own among them unless it is dedicated. */
#include "team.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  bool busy, adjoint;
  double began;
} job;

typedef struct {
  fq_team *team;
  job *jobs;
  size_t away; /* jobs of other groups */
  double *inbox;
  MPI_Request receipt;
  const double *own_x, *own_v; /* a job of its own group that has not begun */
  double own_seconds;          /* what the last one took */
} root;

static int leader_of(const fq_team *team, size_t group) {
  return team->first_rank + (int)group * team->group_size;
}

static void write_order(fq_team *team, const double *x, const double *v) {
  team->order[0] = !x ? FQ_ORDER_END : v ? FQ_ORDER_ADJOINT : FQ_ORDER_SOLVE;
  if (x)
    memcpy(team->order + 1, x, team->n_in * sizeof *x);
}

static fdnnuq_status send_order(fq_team *team, int rank, const double *x, const double *v) {
  write_order(team, x, v);
  FQ_MPI(MPI_Send(team->order, 1 + (int)team->n_in, MPI_DOUBLE, rank, 0, team->all));
  if (v)
    FQ_MPI(MPI_Send(v, (int)team->n_out, MPI_DOUBLE, rank, 0, team->all));
  return FDNNUQ_OK;
}

/* Its own job is kept until it waits, by when the others have theirs. */
static fdnnuq_status start(void *user, size_t worker, const double *x, const double *v) {
  root *self = user;
  int rank = leader_of(self->team, worker);
  if (rank == 0) {
    self->own_x = x;
    self->own_v = v;
    return FDNNUQ_OK;
  }
  FQ_CHECK(send_order(self->team, rank, x, v));
  self->jobs[worker] = (job){true, v != NULL, MPI_Wtime()};
  self->away++;
  return FDNNUQ_OK;
}

static fdnnuq_status read_report(const fq_team *team, const double *report, bool adjoint,
                                 double *result) {
  if (report[0] != FDNNUQ_OK)
    return fdnnuq_set_error((fdnnuq_status)report[0], (const char *)(report + 1));
  memcpy(result, report + 1, (adjoint ? team->n_in : team->n_out) * sizeof *result);
  return FDNNUQ_OK;
}

static fdnnuq_status receive(root *self, double seconds, size_t *worker, double *result) {
  const fq_team *team = self->team;
  if (self->receipt == MPI_REQUEST_NULL)
    FQ_MPI(MPI_Irecv(self->inbox, team->report_length, MPI_DOUBLE, MPI_ANY_SOURCE, 0, team->all,
                     &self->receipt));
  MPI_Status facts;
  FQ_CHECK(fq_mpi_await(&self->receipt, seconds, &facts));
  *worker = (size_t)((facts.MPI_SOURCE - team->first_rank) / team->group_size);
  self->jobs[*worker].busy = false;
  self->away--;
  return read_report(team, self->inbox, self->jobs[*worker].adjoint, result);
}

static fdnnuq_status solve_own(root *self, size_t *worker, double *result) {
  fq_team *team = self->team;
  write_order(team, self->own_x, self->own_v);
  if (self->own_v)
    memcpy(team->v, self->own_v, team->n_out * sizeof *team->v);
  self->own_x = NULL;
  double began = MPI_Wtime();
  FQ_CHECK(fq_team_carry_out(team));
  self->own_seconds = MPI_Wtime() - began;
  *worker = 0;
  return read_report(team, team->report, self->own_v != NULL, result);
}

/* A group that finishes just after rank 0 has begun a solve would idle for all of it. So rank 0
 * first gives a little time to any job that is probably near its end. */
static double patience(const root *self) {
  double halfway = MPI_Wtime() - self->own_seconds / 2;
  for (int i = 0; i < self->team->groups; i++)
    if (self->jobs[i].busy && self->jobs[i].began < halfway)
      return self->own_seconds / 8;
  return 0;
}

static fdnnuq_status wait_for_job(void *user, double seconds, size_t *worker, double *result) {
  root *self = user;
  fdnnuq_status status = FDNNUQ_PENDING;
  if (self->away)
    status = receive(self, self->own_x ? patience(self) : seconds, worker, result);
  return status == FDNNUQ_PENDING && self->own_x ? solve_own(self, worker, result) : status;
}

static fdnnuq_status dismiss(fq_team *team) {
  for (size_t group = 0; group < (size_t)team->groups; group++)
    if (leader_of(team, group) != 0)
      FQ_CHECK(send_order(team, leader_of(team, group), NULL, NULL));
  write_order(team, NULL, NULL);
  return team->group_rank == 0 ? fq_team_carry_out(team) : FDNNUQ_OK;
}

fdnnuq_status fq_team_lead(fq_team *team, fdnnuq_body_fn body, void *user) {
  root self = {.team = team,
               .jobs = calloc((size_t)team->groups, sizeof(job)),
               .inbox = calloc((size_t)team->report_length, sizeof(double)),
               .receipt = MPI_REQUEST_NULL};
  fdnnuq_dispatcher table = {sizeof table, (size_t)team->groups, start, wait_for_job};
  fdnnuq_status status = self.jobs && self.inbox
                             ? fdnnuq_dispatch(team->model, &table, &self, body, user)
                             : fdnnuq_set_error(FDNNUQ_ERROR_MEMORY, "out of memory");
  free(self.jobs);
  free(self.inbox);
  FQ_CHECK(dismiss(team));
  return status;
}
