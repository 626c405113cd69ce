/* A Fortran 77 routine with COMMON blocks, run by four workers. Threads would overwrite each
 * other's blocks, so the workers are processes, each with its own copy.
 *   examples/run fortran77 ["workers=8 processes=true journal=rod.journal"] */
#include "rod_problem.h"

int main(int argc, char **argv) {
  fdnnuq_problem *problem = NULL;
  fdnnuq_posterior *posterior = NULL;
  fdnnuq_status status = rod_problem_create(&problem);
  if (status == FDNNUQ_OK)
    status = fdnnuq_infer(&posterior, problem, argc > 1 ? argv[1] : "workers=4 processes=true");
  int exit_status = rod_report(status, posterior);
  fdnnuq_release(posterior);
  fdnnuq_release(problem);
  return exit_status;
}
