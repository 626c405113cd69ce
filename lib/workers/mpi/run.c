/* The collective calls. What can go wrong on one rank is agreed by all before any waits on it. */
#include "team.h"

#include <stdio.h>
#include <stdlib.h>

static fdnnuq_status refuse(const char *reason) {
  return fdnnuq_set_error(FDNNUQ_ERROR_ARGUMENT, reason);
}

static fdnnuq_status require_mpi(void) {
  int started;
  int ended;
  FQ_MPI(MPI_Initialized(&started));
  FQ_MPI(MPI_Finalized(&ended));
  return started && !ended ? FDNNUQ_OK : refuse("MPI is not running: call MPI_Init first");
}

static fdnnuq_status plan(fq_team *team, size_t group_size, uint32_t flags) {
  FQ_CHECK(fdnnuq_model_sizes(team->model, &team->n_in, &team->n_out));
  if (flags & ~(uint32_t)FDNNUQ_MPI_DEDICATED_ROOT)
    return refuse("flags has a bit that this release does not know");
  int ranks;
  FQ_MPI(MPI_Comm_size(team->all, &ranks));
  team->first_rank = flags & FDNNUQ_MPI_DEDICATED_ROOT ? 1 : 0;
  size_t solvers = (size_t)(ranks - team->first_rank);
  if (!group_size || !solvers || solvers % group_size) {
    char reason[160];
    (void)snprintf(reason, sizeof reason, "%zu ranks%s cannot be split into groups of %zu", solvers,
                   team->first_rank ? ", beside the dedicated root," : "", group_size);
    return refuse(reason);
  }
  team->group_size = (int)group_size;
  team->groups = (int)(solvers / group_size);
  int place = team->rank - team->first_rank;
  team->group_index = place < 0 ? -1 : place / team->group_size;
  team->group_rank = place < 0 ? -1 : place % team->group_size;
  size_t longest = team->n_in > team->n_out ? team->n_in : team->n_out;
  team->report_length = (int)(1 + longest + FQ_REASON_BYTES / sizeof(double));
  team->order = calloc(1 + team->n_in, sizeof(double));
  team->v = calloc(team->n_out, sizeof(double));
  team->report = calloc((size_t)team->report_length, sizeof(double));
  return team->order && team->v && team->report
             ? FDNNUQ_OK
             : fdnnuq_set_error(FDNNUQ_ERROR_MEMORY, "out of memory");
}

/* The largest of both a and -a agree with this rank's only if all ranks have the same a. */
static fdnnuq_status require_same_plan(const fq_team *team) {
  int own[] = {(int)team->n_in, (int)team->n_out, team->group_size, team->first_rank};
  int most[8];
  for (int i = 0; i < 8; i++)
    most[i] = i < 4 ? own[i] : -own[i - 4];
  FQ_MPI(MPI_Allreduce(MPI_IN_PLACE, most, 8, MPI_INT, MPI_MAX, team->all));
  for (int i = 0; i < 4; i++)
    if (most[i] != -most[i + 4])
      return refuse("the ranks differ in their model's sizes, in group_size or in flags");
  return FDNNUQ_OK;
}

static fdnnuq_status form_groups(fq_team *team) {
  FQ_CHECK(require_same_plan(team));
  int colour = team->group_index < 0 ? MPI_UNDEFINED : team->group_index;
  FQ_MPI(MPI_Comm_split(team->all, colour, team->rank, &team->group));
  if (team->group != MPI_COMM_NULL)
    FQ_MPI(MPI_Comm_dup(team->group, &team->lent));
  return FDNNUQ_OK;
}

static void disband(fq_team *team) {
  MPI_Comm *owned[] = {&team->lent, &team->group, &team->all};
  for (int i = 0; i < 3; i++)
    if (*owned[i] != MPI_COMM_NULL)
      MPI_Comm_free(owned[i]);
  free(team->order);
  free(team->v);
  free(team->report);
}

/* `status` is what this rank has made of its arguments so far. */
static fdnnuq_status run(fdnnuq_status status, fdnnuq_model *model, MPI_Comm comm,
                         size_t group_size, uint32_t flags, fdnnuq_body_fn body, void *user) {
  FQ_CHECK(require_mpi());
  if (comm == MPI_COMM_NULL)
    return refuse("comm is MPI_COMM_NULL");
  fq_team team __attribute__((cleanup(disband))) = {
      .model = model, .all = MPI_COMM_NULL, .group = MPI_COMM_NULL, .lent = MPI_COMM_NULL};
  FQ_MPI(MPI_Comm_dup(comm, &team.all));
  FQ_MPI(MPI_Comm_rank(team.all, &team.rank));
  if (status == FDNNUQ_OK)
    status = plan(&team, group_size, flags);
  FQ_CHECK(fq_mpi_agree(team.all, &status));
  FQ_CHECK(status);
  FQ_CHECK(form_groups(&team));
  status = team.rank == 0 ? fq_team_lead(&team, body, user) : fq_team_serve(&team);
  FQ_CHECK(fq_mpi_agree(team.all, &status));
  return status;
}

fdnnuq_status fdnnuq_mpi_run(fdnnuq_model *model, MPI_Comm comm, size_t group_size, uint32_t flags,
                             fdnnuq_body_fn body, void *user) {
  return run(FDNNUQ_OK, model, comm, group_size, flags, body, user);
}

fdnnuq_status fdnnuq_mpi_run_f(fdnnuq_model *model, int32_t comm, size_t group_size, uint32_t flags,
                               fdnnuq_body_fn body, void *user) {
  FQ_CHECK(require_mpi());
  return fdnnuq_mpi_run(model, MPI_Comm_f2c(comm), group_size, flags, body, user);
}

typedef struct {
  fdnnuq_posterior **out;
  fdnnuq_problem *problem;
  const char *options;
} inference;

static fdnnuq_status infer(void *user) {
  const inference *call = user;
  return fdnnuq_infer(call->out, call->problem, call->options);
}

fdnnuq_status fdnnuq_mpi_infer(fdnnuq_posterior **out, fdnnuq_problem *problem, MPI_Comm comm,
                               size_t group_size, uint32_t flags, const char *options) {
  if (out)
    *out = NULL;
  fdnnuq_model *model = NULL;
  fdnnuq_status status = fdnnuq_problem_parts(problem, &model, NULL);
  status = run(status, model, comm, group_size, flags, infer, &(inference){out, problem, options});
  if (status < 0 && out) {
    fdnnuq_release(*out);
    *out = NULL;
  }
  return status;
}

fdnnuq_status fdnnuq_mpi_infer_f(fdnnuq_posterior **out, fdnnuq_problem *problem, int32_t comm,
                                 size_t group_size, uint32_t flags, const char *options) {
  MPI_Comm converted = require_mpi() == FDNNUQ_OK ? MPI_Comm_f2c(comm) : MPI_COMM_NULL;
  return fdnnuq_mpi_infer(out, problem, converted, group_size, flags, options);
}
