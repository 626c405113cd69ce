/* The same routine with each MPI rank as a worker. rod.slurm runs it on a cluster.
 *   mpirun -n 3 rod_mpi ["journal=rod.journal"] */
#include "rod_problem.h"
#include <fdnnuq_mpi.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  fdnnuq_problem *problem = NULL;
  fdnnuq_status status = rod_problem_create(&problem);
  if (status != FDNNUQ_OK)
    MPI_Abort(MPI_COMM_WORLD, rod_report(status, NULL));

  /* With many ranks, one that never solves keeps the others busier. */
  uint32_t flags = ranks > 8 ? FDNNUQ_MPI_DEDICATED_ROOT : 0;
  fdnnuq_posterior *posterior;
  status = fdnnuq_mpi_infer(&posterior, problem, MPI_COMM_WORLD, 1, flags, argc > 1 ? argv[1] : "");
  int exit_status = rank == 0 ? rod_report(status, posterior) : 0;

  fdnnuq_release(posterior);
  fdnnuq_release(problem);
  MPI_Finalize();
  return exit_status;
}
