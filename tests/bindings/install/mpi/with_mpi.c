#include <fdnnuq_mpi.h>

int main(void) {
  return fdnnuq_mpi_group() != MPI_COMM_SELF;
}
