#!/usr/bin/env bash
# Runs rod_mpi.c on three ranks of this machine, with or without a network.
#   examples/run mpi ["journal=rod.journal"]
set -euo pipefail
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 # for containers
export ASAN_OPTIONS=detect_leaks=0                               # Open MPI leaks
exec mpirun -n 3 --oversubscribe --mca plm isolated --mca pml ob1 --mca btl self,vader \
  "$FDNNUQ_BUILD/examples/legacy/rod_mpi" "$@"
